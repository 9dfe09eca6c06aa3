package project

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/workspace"
)

// A scope decides what is ignored in a folder, down to the next repository.
// Git decides; the patterns are for where it is missing or has no repository.
type scope struct {
	dir          string
	inRepository bool
	skip         int             // the length of dir's path in a walk
	listed       map[string]bool // what git lists, and the folders above it
	prefix       string          // dir's path in its repository: "" or "a/b/"
	patterns     []pattern
}

func openScope(dir string) scope {
	top, found := workspace.Repository(dir)
	if !found {
		return scope{dir: dir}
	}
	s := scope{dir: dir, inRepository: true, patterns: readPatterns(nil, filepath.Join(top, ".git", "info", "exclude"), "")}
	for name := range strings.FieldsFuncSeq(filepath.ToSlash(dir[len(top):]), func(r rune) bool { return r == '/' }) {
		s.patterns = readPatterns(s.patterns, filepath.Join(top, s.prefix, ".gitignore"), s.prefix)
		if ignored(s.patterns, s.prefix+name, name, true) {
			return scope{dir: dir} // the repository disowns dir, as one of dotfiles does
		}
		s.prefix += name + "/"
	}
	return s
}

// list asks git for all its files at once.
func (s scope) list(ctx context.Context) scope {
	if !s.inRepository {
		return s
	}
	out, err := git(ctx, s.dir, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil || out == "" && !isTop(s.dir) { // a folder that is ignored whole is still searched when it is named
		return s
	}
	s.listed = make(map[string]bool, strings.Count(out, "\x00"))
	for name := range strings.SplitSeq(out, "\x00") {
		for name = strings.TrimSuffix(name, "/"); name != "" && !s.listed[name]; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
			s.listed[name] = true
		}
	}
	return s
}

func (s scope) ignores(rel, name string, isDir bool) bool {
	if s.listed != nil {
		return !s.listed[rel]
	}
	return ignored(s.patterns, s.prefix+rel, name, isDir)
}

// Disowned reports whether root is a folder that the repository around it ignores.
func Disowned(ctx context.Context, root string) bool {
	top, found := workspace.Repository(root)
	if !found || top == root {
		return false
	}
	name, _ := workspace.Rel(top, root)
	out, _ := git(ctx, top, "check-ignore", "--no-index", "./"+name) // without git, nothing is known to be
	return out != ""
}

func isTop(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Ignored returns the ignored ones among the names of files under root, which need not exist.
func Ignored(ctx context.Context, root string, names []string) map[string]bool {
	tops, groups := map[string]string{".": "."}, map[string][]string{}
	var topOf func(dir string) string
	topOf = func(dir string) string {
		if tops[dir] == "" {
			if tops[dir] = topOf(path.Dir(dir)); isTop(filepath.Join(root, dir)) {
				tops[dir] = dir
			}
		}
		return tops[dir]
	}
	for _, name := range names {
		top := topOf(path.Dir(name))
		rest, _ := Under(name, top)
		groups[top] = append(groups[top], rest)
	}
	found := map[string]bool{}
	for top, group := range groups {
		for _, name := range openScope(filepath.Join(root, top)).among(ctx, group) {
			found[path.Join(top, name)] = true
		}
	}
	return found
}

func (s scope) among(ctx context.Context, names []string) []string {
	if !s.inRepository {
		return s.matching(names)
	}
	// With the index, git would search all of it for each name. "./" keeps a name from being read as a pattern.
	out, err := output(gitCommand(ctx, s.dir, "check-ignore", "-z", "--stdin", "--no-index"), "./"+strings.Join(names, "\x00./")+"\x00")
	if err != nil {
		return s.matching(names)
	} else if out == "" {
		return nil
	}
	tracked := Tracked(ctx, s.dir)
	return slices.DeleteFunc(strings.Split(strings.TrimSuffix(out[len("./"):], "\x00"), "\x00./"), func(name string) bool {
		_, isTracked := slices.BinarySearch(tracked, name)
		return isTracked
	})
}

// IgnoredByFiles returns the names that the .gitignore files under dir ignore, whatever git would say.
func IgnoredByFiles(dir string, names []string) []string { return scope{dir: dir}.matching(names) }

func (s scope) matching(names []string) []string {
	inForce := map[string][]pattern{}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		patterns, folder := s.patterns, ""
		for part := range strings.SplitAfterSeq(name, "/") {
			if _, read := inForce[folder]; !read {
				inForce[folder] = readPatterns(patterns, filepath.Join(s.dir, folder, ".gitignore"), s.prefix+folder)
			}
			base, isDir := strings.CutSuffix(part, "/")
			if patterns = inForce[folder]; ignored(patterns, s.prefix+folder+base, base, isDir) {
				return false
			}
			folder += part
		}
		return true
	})
}
