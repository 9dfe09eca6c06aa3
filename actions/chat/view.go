package chat

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/document"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
)

// A view is the state of a conversation's document.
type view struct {
	shown   string   // the transcript last put in the buffer; "" takes whatever is there for ours
	sent    string   // a message to take out of the input
	add     []string // text to put in the input
	dirty   bool
	drawing bool
	// stuck is the buffer's version when an edit was not confirmed. Nothing more is sent until that changes.
	stuck *int32
}

// show opens a conversation's document, with the cursor where the user writes.
func (m *Manager) show(ctx context.Context, c *conversation) error {
	s := c.update(func(s *state) { s.path = cmp.Or(s.path, m.Dir.Sub(c.id).Path(phrase.Slug(s.title)+Suffix)) })
	m.touch(c, nil)
	m.Changed()
	file, _ := m.Documents.Snapshot(s.path) // a new conversation has no file yet
	content := file.Text.String()
	if !file.Open {
		_, input, _ := split(content)
		c.update(func(s *state) { input, s.view.add = withAdded(input, s.view.add), nil })
		content = c.get().transcript() + divider + input
		if err := store.Dir(filepath.Dir(s.path)).Write(filepath.Base(s.path), []byte(content)); err != nil {
			return store.Unwritable(err)
		}
	}
	m.save(c)
	if m.redraw(c); file.Open {
		drawn, cancel := context.WithTimeout(ctx, change.ConfirmWait)
		defer cancel()
		m.Documents.Await(drawn, func() bool {
			now, _ := m.Documents.Read(s.path)
			content = now.Text
			return len(s.view.add) == 0 || strings.HasSuffix(content, withAdded("", s.view.add))
		})
	}
	return m.Pages.Reveal(ctx, s.path, max(0, text.CountLines(content)-1))
}

// withAdded returns the input with more text after it. An empty input is one blank line.
func withAdded(input string, more []string) string {
	if len(more) == 0 {
		return cmp.Or(input, "\n")
	}
	if strings.TrimSpace(input) == "" {
		input = ""
	}
	for _, s := range more {
		if input != "" && !strings.HasSuffix(input, "\n") {
			input += "\n"
		}
		input += strings.TrimSuffix(s, "\n") + "\n"
	}
	return input
}

// DocumentChanged is told when a conversation's document is opened, edited or closed.
func (m *Manager) DocumentChanged(path string) {
	c, open := m.at(path), m.Documents.IsOpen(path)
	if c == nil {
		return
	}
	if v := c.update(func(s *state) {
		if !open {
			s.view.shown, s.view.stuck = "", nil
		}
	}).view; v.shown == "" || v.stuck != nil {
		m.redraw(c)
	}
}

// redraw brings a conversation's document up to date soon, if it is open. It does not block.
func (m *Manager) redraw(c *conversation) {
	open, idle := m.Documents.IsOpen(c.get().path), false
	c.update(func(s *state) {
		idle = open && !s.view.drawing
		s.view.dirty, s.view.drawing = true, s.view.drawing || idle
	})
	if idle {
		m.Work.Go(func() {
			for c.update(func(s *state) { s.view.drawing, s.view.dirty = s.view.dirty, false }).view.drawing && m.Work.Err() == nil {
				m.draw(c)
			}
		})
	}
}

// draw sends the buffer what it lacks, by the same confirmed edits as any result.
func (m *Manager) draw(c *conversation) {
	before := c.get()
	file, open := m.Documents.Buffer(before.path)
	if !open || before.view.stuck != nil && *before.view.stuck == file.Version {
		return
	}
	top, sent, err := before.transcript(), change.Landed, error(nil)
	if want := before.view.compose(file.Text.String(), top); want != file.Text.String() {
		sent, err = m.Changes.Sender.Send(m.Work, file, want, "")
	}
	open = m.Documents.IsOpen(before.path)
	c.update(func(s *state) {
		v := &s.view
		if v.stuck = nil; sent == change.Unconfirmed {
			v.stuck = &file.Version
		}
		if sent == change.Overtaken {
			v.dirty = true
		} else if err == nil && open {
			v.shown, v.add = top, v.add[min(len(before.view.add), len(v.add)):]
			if v.sent == before.view.sent {
				v.sent = ""
			}
		}
	})
}

// compose returns the document with a new transcript. Whatever the user has
// typed stays: where it is if it can, and otherwise in the input.
func (v view) compose(doc, transcript string) string {
	top, input, divided := split(doc)
	add := v.add
	if merged, clean := text.Merge(cmp.Or(v.shown, top), top, transcript); clean && divided {
		transcript = merged
	} else {
		add = append(typedInto(cmp.Or(v.shown, transcript), top), add...)
	}
	if before, after, found := strings.Cut(input, v.sent); found && v.sent != "" {
		if input = before + after; strings.TrimSpace(input) == "" {
			input = ""
		}
	}
	return transcript + divider + withAdded(input, add)
}

// typedInto returns the lines of now that the server did not put there.
func typedInto(shown, now string) (typed []string) {
	for _, edit := range text.Diff(shown, now) {
		for line := range strings.Lines(edit.New) {
			if strings.TrimSpace(line) != "" {
				typed = append(typed, line)
			}
		}
	}
	return typed
}

// input returns where the user writes in a conversation's document, if that is open.
func (m *Manager) input(c *conversation) (document.Target, bool) {
	now, open := m.Documents.Buffer(c.get().path)
	if !open {
		return document.Target{}, false
	}
	head := dividerSpan(now.Text)
	return document.Target{Snapshot: now, Span: text.Span{Start: head.Start, End: now.Text.Len()}, Head: head}, true
}

// dividerSpan returns the divider's line or, if the user has removed it, the last one.
func dividerSpan(doc *text.Text) text.Span {
	top, _, _ := split(doc.String())
	return doc.LineSpan(doc.Line(len(top)))
}
