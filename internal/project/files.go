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
)

// MaxFiles is the largest number of files that is listed.
const MaxFiles = 200_000

// ErrTooMany is returned for a folder with more than MaxFiles.
var ErrTooMany = fmt.Errorf("the workspace has more than %d files; open a smaller folder, or list generated ones in .gitignore", MaxFiles)

// Files returns the project's files in order, relative to root and with forward
// slashes. As in git, a symlink is a file, and a tracked file is never ignored.
func Files(ctx context.Context, root string) ([]string, error) {
	entries, err := Walk(ctx, root)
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

// An Entry is a file, a symlink, or a folder that has only ignored files, which is not entered.
type Entry struct {
	Path    string // relative, with forward slashes
	Type    fs.FileMode
	Ignored bool
}

// Walk lists root, in no order. It leaves out .git, special files, and folders that cannot be read.
func Walk(ctx context.Context, root string) ([]Entry, error) {
	if _, err := os.Stat(root); err != nil {
		return nil, err
	}
	w := &walk{root: root}
	w.group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	w.group.Go(func() error { return w.folder(ctx, "", openScope(root).list(ctx)) })
	if err := w.group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(w.found...), nil
}

type walk struct {
	root  string
	group safe.Group

	mu    sync.Mutex // guards the fields below
	found [][]Entry
	count int
}

// folder lists rel, which is "" or ends in a slash.
func (w *walk) folder(ctx context.Context, rel string, in scope) error {
	dir := filepath.Join(w.root, rel)
	children, _ := os.ReadDir(dir) // as much as can be read
	has := func(name string) bool {
		return slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == name })
	}
	if rel != "" && has(".git") {
		in = scope{dir: dir, inRepository: true, skip: len(rel)}.list(ctx)
	}
	if in.listed == nil && has(".gitignore") {
		in.patterns = readPatterns(in.patterns, filepath.Join(dir, ".gitignore"), in.prefix+rel[in.skip:])
	}
	found := make([]Entry, 0, len(children))
	for _, child := range children {
		name, isDir := child.Name(), child.IsDir()
		if name == ".git" || child.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			continue
		}
		path := rel + name
		if out := in.ignores(path[in.skip:], name, isDir); out || !isDir {
			found = append(found, Entry{Path: path, Type: child.Type(), Ignored: out})
			continue
		}
		enter := func() error { return w.folder(ctx, path+"/", in) }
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
