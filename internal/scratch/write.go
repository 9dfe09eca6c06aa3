package scratch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A writer does one Sync's changes. A command may have left any symlink in the
// copy, so it writes only new files, in folders that it has seen to be real.
type writer struct {
	*Copy
	admit   func(path string, holdsKey bool) bool
	folders map[string]bool // those seen to be real
}

func (w *writer) apply(ctx context.Context, wants []want, dependencies []string) error {
	if err := os.MkdirAll(filepath.Dir(w.dir), 0o700); err != nil {
		return err
	}
	if err := w.makeFolder("."); err != nil {
		return err
	}
	todo := w.plan(wants)
	if err := w.removeUnwanted(dependencies); err != nil {
		return err
	}
	for _, want := range todo {
		if err := w.makeFolder(path.Dir(want.path)); err != nil {
			return err
		}
	}
	if err := each(ctx, len(todo), func(i int) error { return w.write(todo[i]) }); err != nil {
		return err
	}
	for _, folder := range dependencies {
		if err := w.mirror(folder); err != nil {
			return err
		}
	}
	if len(todo) == 0 {
		return nil
	}
	return w.settle()
}

// plan gives each admitted want its file, and returns those that must be made.
func (w *writer) plan(wants []want) (todo []*want) {
	w.round++
	for i := range wants {
		want := &wants[i]
		if !want.admitted {
			continue
		}
		f := w.files[want.path]
		if f == nil {
			f = &file{stale: true}
			w.files[want.path] = f
		}
		f.round, f.ignored, want.file = w.round, want.ignored, f
		if f.output && !w.used && f.source == want.source {
			continue
		}
		if f.stale || f.output || f.source != want.source || f.key && w.admit(want.path, true) != (f.stamp != stamp{}) {
			f.stale, todo = true, append(todo, want)
		}
	}
	return todo
}

func (w *writer) removeUnwanted(dependencies []string) error {
	var unwanted []string
	for rel, f := range w.files {
		// Output stays for the task's next command, unless it was made over a file that is now withheld.
		if f.round != w.round && (!f.output || w.used || f.source != source{}) {
			unwanted = append(unwanted, rel)
		}
	}
	for folder := range w.mirrors {
		if !slices.Contains(dependencies, folder) {
			unwanted = append(unwanted, folder)
		}
	}
	for _, rel := range unwanted {
		if parent := filepath.Dir(w.path(rel)); workspace.Resolve(parent) == parent && stampOf(parent).mode.IsDir() {
			if err := removeAll(w.path(rel)); err != nil {
				return err
			}
			for parent != w.dir && os.Remove(parent) == nil {
				parent = filepath.Dir(parent)
			}
		}
		delete(w.files, rel)
	}
	maps.DeleteFunc(w.mirrors, func(folder string, _ mirror) bool { return !slices.Contains(dependencies, folder) })
	return nil
}

func (w *writer) makeFolder(rel string) error {
	if w.folders[rel] {
		return nil
	}
	dir := w.dir
	if rel != "." {
		if err := w.makeFolder(path.Dir(rel)); err != nil {
			return err
		}
		dir = w.path(rel)
	}
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		if err = nil; !stampOf(dir).mode.IsDir() {
			err = errors.Join(os.Remove(dir), os.Mkdir(dir, 0o700))
		}
	}
	w.folders[rel] = err == nil
	return err
}

// write makes one file, or leaves it out.
func (w *writer) write(want *want) error {
	f, to := want.file, w.path(want.path)
	if f.stamp != (stamp{}) {
		if err := removeAll(to); err != nil {
			return err
		}
	}
	f.source, f.stamp, f.key, f.output = want.source, stamp{}, false, false
	var err error
	switch {
	case want.source.isText:
		err = w.writeText(want, to)
	case want.source.stamp.mode&fs.ModeSymlink != 0:
		err = w.writeLink(want, to)
	case want.source.stamp.mode.IsRegular():
		err = w.writeFile(want, to)
	}
	// A file saved within the current tick can change again and keep its stamp.
	age := time.Since(time.Unix(0, want.source.stamp.modified))
	f.stamp, f.stale = stampOf(to), err != nil || age.Abs() < tick
	return err
}

// tick is more than the step of the clock that stamps files.
const tick = 20 * time.Millisecond

func (w *writer) admits(want *want, content string) bool {
	want.file.key = project.HoldsKey(content)
	return !want.file.key || w.admit(want.path, true)
}

func (w *writer) writeText(want *want, to string) error {
	content, like := want.source.text, cmp.Or(want.like, w.original(want.path))
	if !w.admits(want, content) {
		return nil
	}
	if raw, err := workspace.ReadDisk(like); err == nil {
		content = text.Respell(raw, content)
	}
	return create(to, cmp.Or(stampOf(like).mode.Perm(), 0o644), content, nil)
}

// writeLink points a symlink at its target's copy. One that leads out of the
// project is left out, as a command would write through it.
func (w *writer) writeLink(want *want, to string) error {
	target, inside := workspace.Rel(w.root, workspace.Resolve(linkTarget(w.original(want.path))))
	if !inside {
		return nil
	}
	relative, err := filepath.Rel(filepath.Dir(to), w.path(target))
	if err != nil {
		return err
	}
	return link(relative, to)
}

// searched is how much of a file is searched for a key.
const searched = 1 << 20

var heads = sync.Pool{New: func() any { return new([searched]byte) }}

func (w *writer) writeFile(want *want, to string) error {
	from, _ := os.OpenFile(w.original(want.path), os.O_RDONLY|nonblocking, 0)
	if from == nil {
		return nil // unreadable or gone, and so reported as missing
	}
	defer func() { _ = from.Close() }()
	info, head := want.source.stamp, heads.Get().(*[searched]byte)
	defer heads.Put(head)
	n, err := io.ReadAtLeast(from, head[:], int(min(info.size, searched)))
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) { // one that shrank has a new stamp
		return err
	}
	var rest io.Reader
	if n == searched {
		rest = from
	}
	content := unsafe.String(&head[0], n) // nothing keeps it past this call
	if !w.admits(want, content) {
		return nil
	}
	if err := create(to, info.mode.Perm(), content, rest); err != nil || !want.ignored {
		return err
	}
	// Keeping its age makes it older than every source, so that a build makes it again.
	return os.Chtimes(to, time.Time{}, time.Unix(0, info.modified))
}

// nonblocking means nothing to a regular file, but spares Go four system calls in opening one.
const nonblocking = syscall.O_NONBLOCK

// create writes a new file in the place of whatever is there.
func create(path string, mode fs.FileMode, head string, rest io.Reader) error {
	var f *os.File
	err := replacing(path, func() (err error) {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|nonblocking, mode|0o600)
		return err
	})
	if err != nil {
		return err
	}
	if _, err = f.WriteString(head); err == nil && rest != nil {
		_, err = io.Copy(f, rest)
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

// clock is the file that settle last wrote.
func (c *Copy) clock() string { return c.dir + ".clock" }

// settle returns once the file system's clock has moved, so that whatever a
// command writes gets a stamp other than ours.
func (c *Copy) settle() error {
	marker := c.clock()
	var first stamp
	for range 2000 { // milliseconds: the coarsest clock in use
		if err := create(marker, 0o600, "", nil); err != nil {
			return err
		}
		now := stampOf(marker)
		if first = cmp.Or(first, now); now.modified != first.modified {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}
