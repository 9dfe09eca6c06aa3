// Package workspace shows files as the user sees them, open buffers over the
// disk, and holds the drafts that tasks write instead of either.
//
// A path is absolute, with symlinks resolved (see Resolve). A buffer that is no
// file has any other unique name, and no folder.
package workspace

import (
	"context"
	"maps"
	"slices"
	"sync"

	"opencode-lsp/internal/text"
)

// A Buffer is one version of a document that is open in the editor.
type Buffer struct {
	Path     string
	Language string // the editor's language id
	Text     *text.Text
	Version  int32
}

// A File is the current text of a path.
type File struct {
	Path    string
	Text    string
	Open    bool  // Text is a buffer's
	Version int32 // of that buffer
}

// Files are the user's files: open buffers over the disk.
type Files interface {
	// Read returns the buffer at path, or else the file. Its errors are ReadDisk's.
	Read(path string) (File, error)
	// OpenPaths returns the path of every open buffer, in order.
	OpenPaths() []string
}

// OpenPaths returns the path of every open buffer, in order.
func (w *Workspace) OpenPaths() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.buffers))
}

// Workspace is safe for concurrent use. The zero value has no buffers.
type Workspace struct {
	mu      sync.Mutex // guards the fields below
	buffers map[string]Buffer
	changed chan struct{} // closed at the next change; nil while nobody waits
}

// Put records a buffer as opened or changed.
func (w *Workspace) Put(b Buffer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buffers == nil {
		w.buffers = map[string]Buffer{}
	}
	w.buffers[b.Path] = b
	w.wake()
}

// Close forgets a buffer, so that the disk shows again.
func (w *Workspace) Close(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.buffers, path)
	w.wake()
}

func (w *Workspace) wake() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// Buffer returns the open buffer at path.
func (w *Workspace) Buffer(path string) (Buffer, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b, ok := w.buffers[path]
	return b, ok
}

// Buffers returns every open buffer, in no order.
func (w *Workspace) Buffers() []Buffer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.buffers))
}

// Read returns the buffer at path, or else the file. Its errors are ReadDisk's.
func (w *Workspace) Read(path string) (File, error) {
	if b, ok := w.Buffer(path); ok {
		return File{Path: path, Text: b.Text.String(), Open: true, Version: b.Version}, nil
	}
	raw, err := ReadDisk(path)
	return File{Path: path, Text: text.Plain(raw)}, err
}

// Unsaved reports whether the buffer at path differs from the disk.
func (w *Workspace) Unsaved(path string) bool {
	b, open := w.Buffer(path)
	if !open {
		return false
	}
	raw, err := ReadDisk(path)
	return err != nil || text.Plain(raw) != b.Text.String()
}

// Await calls done now and after each change to any buffer, until it returns
// true or ctx ends. It reports whether done did.
func (w *Workspace) Await(ctx context.Context, done func() bool) bool {
	for {
		w.mu.Lock()
		if w.changed == nil {
			w.changed = make(chan struct{})
		}
		changed := w.changed
		w.mu.Unlock()
		if done() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
