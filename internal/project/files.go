// Package project says which files belong to a workspace, what git knows of
// them, and which hold a private key. It runs none of the project's code.
package project

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/workspace"
)

// MaxFiles is the largest number of files that is listed.
const MaxFiles = 200_000

// ErrTooMany is returned for a folder with more than MaxFiles.
var ErrTooMany = fmt.Errorf("the workspace has more than %d files; open a smaller folder, or list generated ones in .gitignore", MaxFiles)

// Files returns the project's files in order, relative to root and with forward
// slashes. As in git, a symlink is a file, and a tracked file is never ignored.
func Files(ctx context.Context, root string) ([]string, error) {
	entries, err := Open(ctx, root).Walk(ctx, root)
	var files []string
	for _, e := range entries {
		if !e.Ignored {
			files = append(files, e.Path)
		}
	}
	slices.Sort(files)
	return files, err
}

// Under returns the rest of name, and whether it is folder or lies in it.
// Both are clean and have forward slashes.
func Under(name, folder string) (string, bool) {
	if folder == "." && name != "." {
		return name, true
	}
	rest, found := strings.CutPrefix(name, folder)
	if found && rest != "" {
		return strings.CutPrefix(rest, "/")
	}
	return rest, found
}

// An Entry is a file, a symlink, or an ignored folder, which is not entered.
type Entry struct {
	Path    string // relative, with forward slashes
	Type    fs.FileMode
	Ignored bool
}

// A Project holds what decides about ignoring, besides the .gitignore files inside it.
type Project struct {
	prefix  string    // the root's path in its repository: "" or "a/b/"
	outer   []pattern // the user's, the repository's, and those of the folders above the root
	tracked string    // as git prints it; split only if something is ignored
}

// Open reads what the repository around root, if there is one, says about it.
func Open(ctx context.Context, root string) *Project {
	top, found := workspace.Repository(root)
	if !found {
		return &Project{}
	}
	// Without a working git, both answers are empty, and .gitignore alone decides.
	p := &Project{}
	var listing safe.Group
	listing.Go(func() (err error) { p.tracked, err = git(ctx, root, "ls-files", "-z"); return err })
	p.outer = readPatterns(nil, userIgnoreFile(ctx, root), "")
	_ = listing.Wait()
	p.outer = readPatterns(p.outer, filepath.Join(top, ".git", "info", "exclude"), "")
	for name := range strings.FieldsFuncSeq(filepath.ToSlash(root[len(top):]), func(r rune) bool { return r == '/' }) {
		p.outer = readPatterns(p.outer, filepath.Join(top, p.prefix, ".gitignore"), p.prefix)
		if ignored(p.outer, p.prefix+name, name, true) {
			return &Project{} // the repository disowns root, as one of dotfiles does
		}
		p.prefix += name + "/"
	}
	return p
}

func userIgnoreFile(ctx context.Context, root string) string {
	if path, err := git(ctx, root, "config", "--path", "core.excludesFile"); err == nil {
		return strings.TrimSpace(path)
	}
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "git", "ignore")
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".config", "git", "ignore")
}

// Walk lists dir, which is the project's root or a copy of it, in no order.
// It leaves out .git, special files, and folders that cannot be read.
func (p *Project) Walk(ctx context.Context, dir string) ([]Entry, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	w := &walk{Project: p, dir: dir}
	w.index = sync.OnceValue(func() []string { return strings.Split(strings.TrimSuffix(p.tracked, "\x00"), "\x00") })
	w.group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	w.group.Go(func() error { return w.folder(ctx, "", p.outer, false) })
	if err := w.group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(w.found...), nil
}

type walk struct {
	*Project
	dir   string
	index func() []string // tracked paths, in order
	group safe.Group

	mu    sync.Mutex // guards the fields below
	found [][]Entry
	count int
}

// folder lists rel, which is "" or ends in a slash. An excluded folder is
// entered only for the tracked files in it.
func (w *walk) folder(ctx context.Context, rel string, patterns []pattern, excluded bool) error {
	children, _ := os.ReadDir(filepath.Join(w.dir, rel)) // as much as can be read
	has := func(name string) bool {
		return slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == name })
	}
	if rel != "" && has(".git") {
		patterns = nil // a submodule has its own
	}
	if has(".gitignore") {
		patterns = readPatterns(patterns, filepath.Join(w.dir, rel, ".gitignore"), w.prefix+rel)
	}
	found := make([]Entry, 0, len(children))
	for _, child := range children {
		name, isDir := child.Name(), child.IsDir()
		if name == ".git" || child.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			continue
		}
		full := w.prefix + rel + name
		path := full[len(w.prefix):]
		out := excluded || ignored(patterns, full, name, isDir)
		if skip := out && !w.isTracked(path, isDir); skip || !isDir {
			found = append(found, Entry{Path: path, Type: child.Type(), Ignored: skip})
			continue
		}
		enter := func() error { return w.folder(ctx, path+"/", patterns, out) }
		if !w.group.TryGo(enter) {
			if err := enter(); err != nil {
				return err
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found, w.count = append(w.found, found), w.count+len(found)
	if w.count > MaxFiles {
		return ErrTooMany
	}
	return ctx.Err()
}

func (w *walk) isTracked(path string, isDir bool) bool {
	index := w.index()
	if !isDir {
		_, found := slices.BinarySearch(index, path)
		return found
	}
	i, _ := slices.BinarySearch(index, path+"/")
	return i < len(index) && strings.HasPrefix(index[i], path+"/")
}

// Matches reports whether any of the globs matches a name.
func Matches(name string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// HasPart reports whether a glob matches any part of a path, in any case.
func HasPart(name string, globs ...string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(filepath.ToSlash(name)), "/"), func(part string) bool { return Matches(part, globs...) })
}

// IsLink reports whether there is a symlink at a path.
func IsLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
