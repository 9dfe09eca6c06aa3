package chat

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
)

// openDocument opens a conversation's document, with the cursor where the user writes.
func (m *Manager) openDocument(ctx context.Context, c *conversation) error {
	s := c.update(func(s *state) { s.path = cmp.Or(s.path, m.Dir.Sub(c.id).Path(phrase.Slug(s.title)+Suffix)) })
	m.touch(c, nil)
	m.Changed()
	content, open := "", m.Documents.IsOpen(s.path)
	if !open {
		var err error
		if content, err = m.writeDocument(c); err != nil {
			return store.Unwritable(err)
		}
	}
	m.save(c)
	limited, _ := editor.EditWindow(m.Editor)
	if limited { // what it has refused for coming late, it takes now
		c.update(func(s *state) { s.view.stuck = nil })
	}
	if m.redraw(c); open {
		drawn, cancel := context.WithTimeout(ctx, change.ConfirmWait)
		defer cancel()
		missed := ""
		if limited {
			missed = m.markdown(c)
		}
		m.Documents.Await(drawn, func() bool {
			now, _ := m.Documents.Read(s.path)
			content = now.Text
			return strings.HasPrefix(content, missed) && (len(s.view.add) == 0 || strings.HasSuffix(content, withAdded("", s.view.add)))
		})
	}
	return m.Pages.Reveal(ctx, s.path, max(0, text.CountLines(content)-1))
}

// writeDocument brings the file of a document that is not open up to date, and returns its text.
func (m *Manager) writeDocument(c *conversation) (string, error) {
	path := c.get().path
	file, _ := m.Documents.Read(path) // a new conversation has no file yet
	_, input, _ := split(file.Text)
	c.update(func(s *state) { input, s.view.add = withAdded(input, s.view.add), nil })
	content := m.markdown(c) + divider + input
	return content, store.Dir(filepath.Dir(path)).Write(filepath.Base(path), []byte(content))
}

// markdown returns a conversation's transcript as a document.
func (m *Manager) markdown(c *conversation) (doc string) {
	m.withTranscript(c, func(t transcript) { doc = t.markdown() })
	return doc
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

// DocumentOpened is told when the editor opens a conversation's document. An
// earlier server may have left it saying that a turn runs. It does not block.
func (m *Manager) DocumentOpened(path string) {
	if folder := filepath.Dir(path); IsDocument(path) && filepath.Dir(folder) == string(m.Dir) && m.at(path) == nil {
		m.Work.Go(func() {
			if m.recall(filepath.Base(folder)) != nil {
				m.Changed()
			}
		})
	}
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

// drawDocument sends the buffer what it lacks, by the same confirmed edits as any result.
func (m *Manager) drawDocument(c *conversation, before state) {
	file, open := m.Documents.Buffer(before.path)
	if _, takes := editor.EditWindow(m.Editor); !takes || !open || before.view.stuck != nil && *before.view.stuck == file.Version {
		return
	}
	top, sent, err := "*This conversation has been deleted.*\n", change.Landed, error(nil)
	if !before.deleted {
		top = m.markdown(c)
	}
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
	if !divided || v.shown != "" && v.shown != top {
		if merged, clean := text.Merge(v.shown, top, transcript); clean && divided {
			transcript = merged
		} else {
			add = append(typedInto(cmp.Or(v.shown, transcript), top), add...)
		}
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
