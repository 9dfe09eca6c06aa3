// Package suggest gets code suggestions from the user's model while they type. It
// owns the one request in flight, the suggestions that are kept, the record of the
// latest edits, and the day's spend. It knows neither LSP nor tasks, and changes no text.
package suggest

import (
	"context"
	"slices"
	"sync"
	"time"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/text"
)

// A Suggester serves one editor. It is safe for concurrent use.
type Suggester struct {
	Documents *document.Store
	Settings  *config.Store
	Backends  *backend.Pool
	Symbols   *symbols.Indexes
	Display   editor.Display
	Work      *safe.Scope
	Dir       store.Dir
	// IsChat reports whether a path is a conversation's document.
	IsChat func(path string) bool

	ignores sync.Map // the latest ignoreCheck of each path

	mu        sync.Mutex // guards the fields below
	edits     []*Edit    // of all files, oldest first
	pace      pace
	kept      []kept // oldest first
	flight    *flight
	invited   bool // the user has asked for a suggestion, and typed nothing since
	health    health
	ready     func(document.Snapshot, text.Edit) // see Follow
	following *time.Timer
	today     spend // as last read or written
}

// Mode returns config.Off, Manual or Auto for a file, from memory. If it is not Off, Admit has the last word.
func (s *Suggester) Mode(file document.Snapshot) string {
	settings := s.Settings.Get(file.Root)
	if settings.Suggestions == config.Off || settings.Held != "" || !file.Open || s.Documents.Owns(file.Path) || s.IsChat(file.Path) {
		return config.Off
	}
	return settings.Suggestions
}

// Edited takes each change of an open buffer, in order. It does not block.
func (s *Suggester) Edited(before, after document.Snapshot) {
	mode := s.Mode(after)
	if mode == config.Off {
		return
	}
	edits, _ := after.EditsSince(before)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invited = false
	s.outdate(after.Path)
	s.record(before, after, edits)
	if s.pace.note(after, edits, time.Now()); s.ready != nil && mode == config.Auto {
		s.follow()
	}
}

// Closed forgets a buffer.
func (s *Suggester) Closed(path string) {
	s.ignores.Delete(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outdate(path)
	s.edits = slices.DeleteFunc(s.edits, func(e *Edit) bool { return e.Path == path })
	s.kept = slices.DeleteFunc(s.kept, func(k kept) bool { return k.path == path })
}

// outdate drops what rests on a file's earlier text. The caller holds mu.
func (s *Suggester) outdate(path string) {
	if s.flight != nil && s.flight.file.Path == path {
		s.flight.drop()
	}
	s.kept = slices.DeleteFunc(s.kept, func(k kept) bool { return slices.Contains(k.sources, path) })
}

// A Request asks for a suggestion at a cursor.
type Request struct {
	File    document.Snapshot
	Offset  int
	Invoked bool // the user pressed a key for it
}

// A Pending is a suggestion that is kept, or may be on its way. The zero value is none.
type Pending struct {
	s      *Suggester
	flight *flight
	edit   text.Edit
}

// Suggest does not block. Call it in order with Edited, and then Wait.
func (s *Suggester) Suggest(r Request) Pending {
	mode := s.Mode(r.File)
	if mode == config.Off {
		return Pending{}
	}
	at, usable := positionAt(r.File, r.Offset)
	s.mu.Lock()
	defer s.mu.Unlock()
	if edit, known := s.recall(at); usable && known && (edit.New != "" || !r.Invoked) {
		return Pending{edit: edit}
	}
	if f := s.flight; f != nil && f.join(r) {
		return Pending{s: s, flight: f}
	}
	if !usable || !r.Invoked && (mode != config.Auto || !s.pace.invites(at) || s.resting(r.File.Root)) {
		return Pending{}
	}
	f := s.newFlight(r)
	s.launch(f, s.pace.wait(at), func(ctx context.Context) error { return s.complete(ctx, f, at) })
	return Pending{s: s, flight: f}
}

// Kept returns the suggestion for a cursor if it needs no request. Its New is "" if there is none.
func (s *Suggester) Kept(file document.Snapshot, offset int) (edit text.Edit) {
	if s.Mode(file) == config.Off {
		return edit
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if at, usable := positionAt(file, offset); usable {
		edit, _ = s.recall(at)
	}
	return edit
}

// Ready reports whether Wait returns at once.
func (p Pending) Ready() bool { return p.flight == nil }

// Wait returns an edit at the cursor, whose New is "" if there is nothing to show.
// Its span is empty, or is the rest of the line, which New then holds too.
func (p Pending) Wait(ctx context.Context) text.Edit {
	if p.Ready() {
		return p.edit
	} else if p.s.await(ctx, p.flight) != nil {
		return text.Edit{}
	}
	return p.flight.edit
}

// Invite notes that the user wants a suggestion, in an editor whose requests do not say so.
func (s *Suggester) Invite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invited = true
}

// Invited reports, once, whether Invite was called since the latest edit.
func (s *Suggester) Invited() (invited bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	invited, s.invited = s.invited, false
	return invited
}

// Follow is for an editor that does not ask as the user types: the Suggester then asks for
// the place of each key itself, and calls ready when there is a suggestion to be had from Kept.
func (s *Suggester) Follow(ready func(file document.Snapshot, edit text.Edit)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = ready
}

// follow needs mu. One timer keeps the cost of a key low.
func (s *Suggester) follow() {
	if s.following != nil {
		s.following.Reset(Pause - lead)
		return
	}
	s.following = safe.AfterFunc(Pause-lead, func() {
		s.mu.Lock()
		latest, ready := s.pace, s.ready
		s.mu.Unlock()
		if file, _ := s.Documents.Buffer(latest.path); latest.typed && file.Text == latest.text {
			if edit := s.Suggest(Request{File: file, Offset: latest.cursor}).Wait(s.Work); edit.New != "" {
				ready(file, edit)
			}
		}
	})
}

// complete asks the model to go on from a position, and keeps the answer.
func (s *Suggester) complete(ctx context.Context, f *flight, at position) error {
	var sources []string
	said, err := s.call(ctx, f, func(may *Admission) string {
		c := s.gather(ctx, may, at)
		sources = c.sources()
		return c.prompt(at)
	})
	if err != nil {
		return err
	}
	edit, understood := read(at, said)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keep(at, edit, sources)
	f.edit = edit
	return s.health.judge(understood, edit.New != "")
}
