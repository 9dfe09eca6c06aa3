package document

import (
	"context"
	"maps"
	"slices"
	"sync"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A Store holds the open buffers, over the disk. It is safe for concurrent use,
// but Open, Change and Close are called in the editor's order, one at a time.
type Store struct {
	Folders
	// KeepsParses is for a short-lived process: a file that is not open is parsed once for each text, and that is never freed.
	KeepsParses bool

	parses sync.Map // the latest *buffer of each such file

	mu        sync.Mutex // guards the fields below, and each buffer's snapshot
	buffers   map[string]*buffer
	watchers  map[string]func(*text.Text)
	changed   chan struct{} // closed at the next change; nil while nobody waits
	selection Target
}

type buffer struct {
	snapshot Snapshot
	openedAs string
	parsing  sync.Mutex // guards index, and keeps snapshot in step with it; taken before Store.mu
	index    *codelens.Index
}

// NewStore returns a store with nothing open. The documents in cache are the server's own.
func NewStore(cache string) *Store {
	return &Store{Folders: Folders{cache: cache}, buffers: map[string]*buffer{}, watchers: map[string]func(*text.Text){}}
}

// Open records a buffer that the editor has opened.
func (s *Store) Open(path, language string, version int32, content string) (Snapshot, error) {
	if s.Close(path); len(content) > workspace.MaxFileSize {
		return Snapshot{}, workspace.ErrTooLarge
	}
	now := Snapshot{Root: s.RootOf(path), Path: path, Language: codelens.Detect(path, language), Open: true, Version: version, Revision: text.NewRevision()}
	now.setText(content)
	s.publish(&buffer{index: codelens.NewIndex(now.Language, path, now.Text)}, now)
	return now, nil
}

// Change records the next version of an open buffer. After an error the caller closes it.
func (s *Store) Change(path string, version int32, changes []Change) error {
	s.mu.Lock()
	b, watch := s.buffers[path], s.watchers[path]
	s.mu.Unlock()
	if b == nil {
		return nil
	}
	b.parsing.Lock()
	defer b.parsing.Unlock()
	now := b.snapshot
	for _, c := range changes {
		edit := now.apply(c)
		if now.Raw.Len() > workspace.MaxFileSize {
			return workspace.ErrTooLarge
		}
		now.Revision = now.Revision.Add(edit)
		if b.index.Edit(now.Text, edit); watch != nil {
			watch(now.Text)
		}
	}
	now.Version = version
	s.publish(b, now)
	return nil
}

func (s *Store) publish(b *buffer, now Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.snapshot, s.buffers[now.Path] = now, b
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// Close forgets a buffer, so that the disk shows again.
func (s *Store) Close(path string) {
	s.mu.Lock()
	b := s.buffers[path]
	delete(s.buffers, path)
	s.mu.Unlock()
	if b != nil {
		b.parsing.Lock()
		defer b.parsing.Unlock()
		b.index.Close()
		b.index = codelens.NewIndex(b.snapshot.Language, path, b.snapshot.Text) // for a reader that still holds b
	}
}

// Buffer returns the open buffer at path.
func (s *Store) Buffer(path string) (Snapshot, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buffers[path]; b != nil {
		return b.snapshot, true
	}
	return Snapshot{}, false
}

// IsOpen reports whether the editor has a buffer at path.
func (s *Store) IsOpen(path string) bool {
	_, open := s.Buffer(path)
	return open
}

// Snapshot returns the buffer at path, or else the file. With an error, which is workspace.ReadDisk's, its text is empty.
func (s *Store) Snapshot(path string) (Snapshot, error) {
	if now, open := s.Buffer(path); open {
		return now, nil
	}
	raw, err := workspace.ReadDisk(path)
	return Snapshot{
		Root: s.RootOf(path), Path: path, Language: codelens.Detect(path, ""),
		Text: text.New(text.Plain(raw)), Raw: text.New(raw), EOL: text.LineEnd(raw),
	}, err
}

// Read implements workspace.Files.
func (s *Store) Read(path string) (workspace.File, error) {
	if now, open := s.Buffer(path); open {
		return workspace.File{Text: now.Text.String(), Revision: now.Revision}, nil
	}
	raw, err := workspace.ReadDisk(path)
	return workspace.File{Text: text.Plain(raw)}, err
}

// OpenPaths implements workspace.Files.
func (s *Store) OpenPaths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.buffers))
}

// Unsaved reports whether the buffer at path differs from the disk.
func (s *Store) Unsaved(path string) bool {
	now, open := s.Buffer(path)
	if !open {
		return false
	}
	raw, err := workspace.ReadDisk(path)
	return err != nil || text.Plain(raw) != now.Text.String()
}

// Watch shows see each text that a buffer passes through, before any snapshot has it.
// A path has one watcher at a time, which must take no lock.
func (s *Store) Watch(path string, see func(*text.Text)) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[path] = see
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, path)
	}
}

// Await calls done now and after each change to any buffer, until it returns true or ctx ends.
func (s *Store) Await(ctx context.Context, done func() bool) {
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
