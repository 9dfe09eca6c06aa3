package chat

import (
	"context"
	"time"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/task"
)

// While a turn streams, drawings are a frame apart, and a millisecond more for so many bytes of a
// document. An editor's work for an edit grows with the document, and must not for each word.
const (
	bytesPerDelay = 2 << 10
	longestFrame  = 500 * time.Millisecond
)

// A view is how a conversation is shown.
type view struct {
	add     []string // text to put in the input
	dirty   bool
	drawing bool

	// In a document.
	shown string // the transcript last put in the buffer; "" takes whatever is there for ours
	sent  string // a message to take out of the input
	// stuck is the buffer's version when an edit was not confirmed. Nothing more is sent until that changes.
	stuck *int32

	// In a client that draws conversations.
	fed, reset bool   // it gets updates; the next one is to hold everything
	show       string // for the next one
}

// show opens a conversation, with the cursor where the user writes.
func (m *Manager) show(ctx context.Context, c *conversation) error {
	if !m.drawn() {
		return m.openDocument(ctx, c)
	}
	m.touch(c, nil)
	m.present(c, editor.ShowFocused)
	m.Changed()
	m.save(c)
	return nil
}

// inSight reports whether the user has a conversation before them, as far as can be known.
func (m *Manager) inSight(c *conversation) bool {
	return m.inView.Load() == c || m.Documents.IsOpen(c.get().path)
}

// everShown reports whether the conversation has a document, or a client has been sent it.
func (s state) everShown() bool { return s.path != "" || s.view.fed }

// Refresh is told that questions, results or settings may have changed. It does not block.
func (m *Manager) Refresh() {
	for _, c := range m.all() {
		if m.inSight(c) {
			m.redraw(c)
		}
	}
}

// redraw brings what is shown of a conversation up to date at once. It does not block.
func (m *Manager) redraw(c *conversation) {
	select {
	case c.hurry <- struct{}{}:
	default:
	}
	m.redrawSoon(c)
}

// redrawSoon is redraw for the next frame.
func (m *Manager) redrawSoon(c *conversation) {
	idle := false
	c.update(func(s *state) {
		idle = s.everShown() && !s.view.drawing
		s.view.dirty, s.view.drawing = true, s.view.drawing || idle
	})
	if !idle {
		return
	}
	m.Work.Go(func() {
		for c.update(func(s *state) { s.view.drawing, s.view.dirty = s.view.dirty, false }).view.drawing && m.Work.Err() == nil {
			if s := m.draw(c); s.running != nil {
				select {
				case <-time.After(min(longestFrame, task.Frame+time.Duration(len(s.view.shown)/bytesPerDelay)*time.Millisecond)):
				case <-c.hurry:
				case <-m.Work.Done():
				}
			}
		}
	})
}

// draw brings up to date whatever shows a conversation, and returns the state that it drew.
func (m *Manager) draw(c *conversation) state {
	var v view
	c.update(func(s *state) {
		if v = s.view; v.fed {
			s.view.add, s.view.reset, s.view.show = nil, false, ""
		}
	})
	s := c.get()
	if v.fed && !s.deleted {
		m.drawFeed(c, v)
	}
	if m.Documents.IsOpen(s.path) {
		m.drawDocument(c, s)
	}
	return s
}

// giveBack puts text where the user writes.
func (m *Manager) giveBack(c *conversation, text ...string) {
	c.update(func(s *state) { s.view.add = append(s.view.add, text...) })
	m.redraw(c)
}
