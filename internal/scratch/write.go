package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A writer does one Sync's changes. A command may have left any symlink in the
// tree, so it writes only new files, in folders that it has seen to be real.
type writer struct {
	*Tree
	folders map[string]bool // those seen to be real
}

func (w *writer) apply(ctx context.Context, wants []want) error {
	if err := os.MkdirAll(filepath.Dir(w.dir), 0o700); err != nil {
		return err
	}
	if err := w.makeFolder("."); err != nil {
		return err
	}
	planned := w.plan(wants)
	if err := w.removeUnwanted(); err != nil {
		return err
	}
	var todo []*want
	for _, want := range planned {
		f := want.file
		if want.source.absent && stampOf(w.path(want.path)) == (stamp{}) && (w.isCovered(want.path) || stampOf(w.original(want.path)) == stamp{}) {
			f.source, f.stamp, f.stale, f.output = want.source, stamp{}, false, false
		} else if err := w.makeFolder(path.Dir(want.path)); err != nil {
			return err
		} else {
			todo = append(todo, want)
		}
	}
	return each(ctx, len(todo), func(i int) error { return w.write(todo[i]) })
}

// plan gives each want its file, and returns those that must be made.
func (w *writer) plan(wants []want) (todo []*want) {
	w.round++
	for i := range wants {
		want := &wants[i]
		f := w.files[want.path]
		if f == nil {
			f = &file{stale: true}
			w.files[want.path] = f
		}
		f.round, f.ignored, want.file = w.round, want.ignored, f
		if f.output && !w.used && f.source == want.source {
			continue
		}
		// The user may have made the file that should be absent.
		if f.stale || f.output || f.source != want.source || want.source.absent && !exists(w.path(want.path)) {
			f.stale, todo = true, append(todo, want)
		}
	}
	return todo
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (w *writer) removeUnwanted() error {
	for rel, f := range w.files {
		// Output stays for the task's next command, unless in a copy it was made over a file that is now withheld.
		if f.round == w.round || f.output && !w.used && (w.layered() || f.source == source{}) {
			continue
		}
		at := w.path(rel)
		if parent := filepath.Dir(at); workspace.Resolve(parent) == parent && exists(at) && !stampOf(at).mode.IsDir() {
			if err := os.Remove(at); err != nil {
				return err
			}
			for dir := path.Dir(rel); dir != "." && !(w.layered() && exists(w.original(dir))) && os.Remove(w.path(dir)) == nil; {
				dir = path.Dir(dir)
			}
		}
		delete(w.files, rel)
	}
	return nil
}

func (w *writer) makeFolder(rel string) error {
	if w.folders[rel] {
		return nil
	}
	if rel != "." {
		if err := w.makeFolder(path.Dir(rel)); err != nil {
			return err
		}
	}
	dir := w.path(rel)
	inTheWay := exists(dir) && !stampOf(dir).mode.IsDir()
	if inTheWay {
		if err := os.Remove(dir); err != nil {
			return err
		}
	}
	err := sandbox.MakeLike(dir, w.original(rel))
	if err == nil && inTheWay && w.layered() {
		err = sandbox.MakeOpaque(dir) // what was hidden stays so
	}
	w.folders[rel] = err == nil
	return err
}

// write makes one file, or leaves it out.
func (w *writer) write(want *want) error {
	f, to, from := want.file, w.path(want.path), want.source
	if f.stamp != (stamp{}) {
		if err := removeAll(to); err != nil {
			return err
		}
	}
	var err error
	switch {
	case from.absent:
		err = replacing(to, func() error { return sandbox.Whiteout(to) })
	case from.isText:
		err = w.writeText(want, to)
	case from.stamp.mode.IsDir():
		err = link(workspace.Resolve(w.original(want.path)), to)
	case from.stamp.mode&fs.ModeSymlink != 0:
		err = w.writeLink(want, to)
	case from.stamp.mode.IsRegular():
		err = w.writeFile(want, to)
	}
	f.source, f.stamp, f.stale, f.output = from, stampOf(to), err != nil || stamp{modified: from.stamp.modified}.isRecent(), false
	return err
}

func (w *writer) writeText(want *want, to string) error {
	content, like := want.source.text, cmp.Or(want.like, w.original(want.path))
	if raw, err := workspace.ReadDisk(like); err == nil {
		content = text.Respell(raw, content)
	}
	theirs := stampOf(like)
	mode := cmp.Or(want.source.mode, theirs.mode.Perm(), 0o644)
	if err := errors.Join(create(to, mode, content, nil), os.Chmod(to, mode|0o600)); err != nil {
		return err
	}
	// Python trusts the user's bytecode for a source of the same size and second.
	if ours := stampOf(to); strings.HasSuffix(to, ".py") && ours.size == theirs.size && ours.modified/1e9 == theirs.modified/1e9 {
		return os.Chtimes(to, time.Time{}, time.Unix(ours.modified/1e9+1, 0))
	}
	return nil
}

// writeLink makes a symlink. In a copy it leads to its target's copy, and one
// that leads out of the project is left out, as a command would write through
// it, unless it is an installed package's, such as a virtualenv's interpreter.
func (w *writer) writeLink(want *want, to string) error {
	from := w.original(want.path)
	if target, err := os.Readlink(from); err == nil && w.layered() {
		return link(target, to)
	}
	named := linkTarget(from)
	target, inside := workspace.Rel(w.root, filepath.Join(workspace.Resolve(filepath.Dir(named)), filepath.Base(named)))
	if !inside {
		target, inside = workspace.Rel(w.root, workspace.Resolve(named))
	}
	if !inside && want.ignored && (project.IsInstalled(want.path) || isLauncher(want.path)) {
		return link(named, to)
	} else if !inside {
		return nil
	}
	relative, err := filepath.Rel(filepath.Dir(to), w.path(target))
	if err != nil {
		return err
	}
	return link(relative, to)
}

// isLauncher reports whether an ignored file may be one in which an installer wrote the project's path.
func isLauncher(rel string) bool {
	return project.Matches(path.Base(path.Dir(rel)), "bin", ".bin", "Scripts", "site-packages") || path.Base(rel) == "pyvenv.cfg"
}

func (w *writer) writeFile(want *want, to string) error {
	info, original := want.source.stamp, w.original(want.path)
	if !w.layered() && want.ignored && isLauncher(want.path) && info.size <= maxScanned {
		if raw, err := workspace.ReadDisk(original); err == nil {
			return create(to, info.mode.Perm(), w.relocate(raw), nil)
		}
	}
	from, _ := os.OpenFile(original, os.O_RDONLY|nonblocking, 0)
	if from == nil {
		return nil // unreadable or gone, and so reported as missing
	}
	defer func() { _ = from.Close() }()
	if err := create(to, info.mode.Perm(), "", from); err != nil || !want.ignored {
		return err
	}
	// Keeping its age makes it older than every source, so that a build makes it again.
	return os.Chtimes(to, time.Time{}, time.Unix(0, info.modified))
}

// relocate returns a launcher's text with the project's path changed to the copy's.
func (w *writer) relocate(raw string) string {
	if line, rest, _ := strings.Cut(raw, "\n"); strings.HasPrefix(line, "#!"+w.root) && strings.Contains(w.dir, " ") {
		// The kernel would end the interpreter's path at the space.
		program, flags, _ := strings.Cut(strings.TrimPrefix(line, "#!"+w.root), " ")
		raw = fmt.Sprintf("#!/usr/bin/env -S '%s' %s\n%s", w.root+program, flags, rest)
	}
	return w.mask(raw)
}

// nonblocking means nothing to a regular file, but spares Go four system calls in opening one.
const nonblocking = syscall.O_NONBLOCK

// create writes a new file in the place of whatever is there, from a reader or else a text.
func create(path string, mode fs.FileMode, content string, from io.Reader) error {
	var f *os.File
	err := replacing(path, func() (err error) {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|nonblocking, mode|0o600)
		return err
	})
	if err != nil {
		return err
	}
	if from != nil {
		_, err = io.Copy(f, from)
	} else {
		_, err = f.WriteString(content)
	}
	return errors.Join(err, f.Close())
}

func link(target, path string) error {
	return replacing(path, func() error { return symlink(target, path) })
}

func replacing(path string, build func() error) error {
	if err := build(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := removeAll(path); err != nil {
		return err
	}
	return build()
}

// linkTarget returns the absolute path that a symlink names, or "".
func linkTarget(path string) string {
	target, err := os.Readlink(path)
	if err != nil || filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}
