package chat

import (
	"reflect"
	"slices"
	"strings"

	"opencode-lsp/actions/editor"
)

// A feed is what a client that draws conversations has been sent of one.
type feed struct {
	header  editor.Header
	waiting []editor.Item
	turns   []*shownTurn
	items   [][]editor.Item // of each of those
}

// drawn reports whether the client draws conversations itself.
func (m *Manager) drawn() bool {
	client, ok := m.Editor.(editor.Conversations)
	return ok && client.DrawsConversations()
}

// update sends the client an update, if it takes those and this one says anything.
func (m *Manager) update(u editor.Update) {
	if m.drawn() && !reflect.DeepEqual(u, editor.Update{ID: u.ID}) {
		m.Editor.(editor.Conversations).Conversation(u)
	}
}

// Resend sends a client all of a conversation again, and reports whether that is known. It does not start OpenCode.
func (m *Manager) Resend(id string) bool {
	c := m.recall(id)
	if c != nil {
		m.present(c, "")
	}
	return c != nil
}

// present sends a client all of a conversation, and from then on what changes. With show, the client brings it into view.
func (m *Manager) present(c *conversation, show string) {
	c.update(func(s *state) {
		if s.view.fed, s.view.reset = true, true; show != "" {
			s.view.show = show
		}
	})
	m.inView.Store(c)
	m.redraw(c)
}

// drawFeed sends the client what it lacks.
func (m *Manager) drawFeed(c *conversation, v view) {
	var u editor.Update
	m.withTranscript(c, func(t transcript) { u = c.feed.next(t, v.reset) })
	u.ID, u.Show, u.Insert = c.id, v.show, strings.Join(v.add, "\n")
	m.update(u)
}

// next returns what has changed since the last transcript.
func (f *feed) next(t transcript, reset bool) (u editor.Update) {
	if u.Reset = reset || len(t.turns) < len(f.turns) || !slices.Equal(f.turns, t.turns[:len(f.turns)]); u.Reset {
		*f = feed{}
	}
	if !reflect.DeepEqual(f.header, t.header) {
		f.header, u.Header = t.header, &t.header
	}
	if u.Reset || !reflect.DeepEqual(f.waiting, t.waiting) {
		f.waiting, u.Waiting = t.waiting, &t.waiting
	}
	for i, turn := range t.turns {
		if i == len(f.turns) {
			f.turns, f.items = append(f.turns, turn), append(f.items, nil)
		}
		if was, now := f.items[i], turn.items; len(was) != len(now) || len(was) > 0 && &was[0] != &now[0] {
			compare(&u, was, now)
			f.items[i] = now
		}
	}
	return u
}

// compare adds to an update what turns one list of items into another.
func compare(u *editor.Update, was, now []editor.Item) {
	old := make(map[string]editor.Item, len(was))
	for _, item := range was {
		old[item.ID] = item
	}
	for _, item := range now {
		before, known := old[item.ID]
		delete(old, item.ID)
		more, grown := growth(before.Addition, item.Addition)
		if before.Addition = item.Addition; !known || !grown || !reflect.DeepEqual(before, item) {
			u.Items = append(u.Items, item)
		} else if len(more.Text)+len(more.Blocks)+len(more.Links) > 0 {
			u.Append = append(u.Append, more)
		}
	}
	for id := range old {
		u.Remove = append(u.Remove, id)
	}
}

// growth returns what has been added to an item, and whether nothing else has changed of those parts.
func growth(was, now editor.Addition) (more editor.Addition, grown bool) {
	text, grown := strings.CutPrefix(now.Text, was.Text)
	if !grown || len(now.Blocks) < len(was.Blocks) || len(now.Links) < len(was.Links) {
		return more, false
	}
	return editor.Addition{ID: now.ID, Text: text, Blocks: now.Blocks[len(was.Blocks):], Links: now.Links[len(was.Links):]}, true
}
