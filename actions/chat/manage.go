package chat

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

// maxTitle is the length in runes of the longest title.
const maxTitle = 100

const errRunning = phrase.Error("A turn is running; wait for it, or stop it.")

// meant returns the record of the conversation that a command names or is given in, or else of one
// that the user picks. If they pick none, its ID is "".
func (m *Manager) meant(ctx context.Context, at document.Target, id, verb string) (r record, err error) {
	if id = m.idAt(at, id); id == "" {
		if id, err = m.pick(ctx, at, verb, ""); id == "" {
			return r, err
		}
	}
	if c := m.byID(id); c != nil {
		return c.record(), nil
	} else if r, ok := m.recordOf(id); ok {
		return r, nil
	}
	return r, errUnknown
}

// Rename gives a conversation, and its session, another title.
func (m *Manager) Rename(ctx context.Context, at document.Target, cmd command.RenameSession) error {
	r, err := m.meant(ctx, at, cmd.Conversation, "Rename")
	if r.ID == "" {
		return err
	}
	title := cmd.Instruction
	if title == "" && !m.Editor.CanType() { // the conversation is the one place to type in
		c, err := m.find(ctx, at, r.ID)
		if err != nil {
			return err
		}
		m.Editor.Tell(editor.Info, "Write the new title after /rename, and send that.")
		m.giveBack(c, "/rename ")
		return m.show(ctx, c)
	} else if title == "" {
		title = m.Questions.Text(ctx, at, "A new title for “"+phrase.Line(cmp.Or(r.Title, "New chat"), 60)+"”")
	}
	if r.Title = phrase.Line(title, maxTitle); r.Title == "" {
		return nil
	}
	if r.Session != "" {
		sessions, err := backend.As[agent.SessionEditor](ctx, m.Backends, r.Root)
		if err == nil {
			err = sessions.Rename(ctx, r.Root, r.Session, r.Title)
		}
		if err != nil {
			return err
		}
	}
	c := m.byID(r.ID)
	if c == nil {
		c = m.fromRecord(r)
		m.write(r, m.namesOf(r)...)
		m.relist(r)
	} else {
		m.change(c, func(s *state) { s.title = r.Title })
	}
	if !c.get().view.fed { // a client's list of sessions has it all the same
		m.update(editor.Update{ID: r.ID, Header: new(m.header(c, c.get(), false))})
	}
	m.Editor.Tell(editor.Ack, "The conversation is now called “"+r.Title+"”.")
	return nil
}

// Delete removes a conversation and its session for good, once the user has agreed.
func (m *Manager) Delete(ctx context.Context, at document.Target, id string) error {
	r, err := m.meant(ctx, at, id, "Delete")
	if r.ID == "" {
		return err
	}
	busy := func() bool { c := m.byID(r.ID); return c != nil && c.get().busy }
	if busy() {
		return errRunning
	}
	title := "“" + phrase.Line(cmp.Or(r.Title, "New chat"), 60) + "”"
	if !m.Questions.Confirm(ctx, at, "Delete "+title+" from OpenCode's history? That cannot be undone. Your files stay as they are.", "Keep it", "Delete "+title) {
		return nil
	} else if busy() {
		return errRunning
	}
	if r.Session != "" {
		sessions, err := backend.As[agent.SessionEditor](ctx, m.Backends, r.Root)
		if err == nil {
			err = sessions.Delete(ctx, r.Root, r.Session)
		}
		if err != nil {
			return err
		}
	}
	if c := m.byID(r.ID); c != nil {
		c.saving.Lock()
		c.update(func(s *state) { s.deleted = true })
		c.saving.Unlock()
		m.forget(c)
		m.redraw(c)
	}
	m.erase(r)
	m.update(editor.Update{ID: r.ID, Closed: true})
	m.Changed()
	m.Editor.Tell(editor.Ack, "Deleted "+title+".")
	return nil
}

// erase removes all that the cache has of a conversation.
func (m *Manager) erase(r record) {
	m.listed.Delete(r.ID)
	m.listIfStopped(record{ID: r.ID, Root: r.Root})
	paths := []string{m.Dir.Path(copyName(r.ID)), m.Dir.Path(r.ID), m.Pages.Dir.Path(r.ID)}
	for _, name := range m.namesOf(r) {
		paths = append(paths, m.Dir.Path(name+".json"))
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			slog.Warn("a deleted conversation's file cannot be removed", "error", err)
		}
	}
}

// Fork opens a new conversation that has what was said before one of the user's messages, with that message ready to be changed.
func (m *Manager) Fork(ctx context.Context, at document.Target, cmd command.Fork) error {
	c, err := m.existing(ctx, at, cmd.Conversation)
	if err != nil {
		return err
	}
	from, err := m.forkPoint(ctx, at, c.get().turns, cmd)
	if from.log == nil {
		return err
	}
	r := c.record()
	r.ID, r.Document, r.Title = store.NewID(), "", phrase.Line("Fork of "+strings.TrimPrefix(r.Title, "Fork of "), maxTitle)
	r.Left, r.Queue, r.Endings = task.Left{}, nil, xslices.Filter(r.Endings, func(e ending) bool { return !e.Ended.IsZero() && !e.Ended.After(from.Began) })
	if c.get().turns[0].log == from.log {
		r.Session = ""
	} else if r.Session != "" {
		sessions, err := backend.As[agent.SessionEditor](ctx, m.Backends, c.root)
		if err == nil {
			r.Session, err = sessions.Fork(ctx, c.root, r.Session, r.Title, from.Began)
		}
		if err != nil {
			return err
		}
	}
	fork, err := m.resume(ctx, r)
	if err != nil {
		return err
	}
	source := c.get()
	fork.update(func(s *state) {
		s.target, s.wholeFile, s.view.add = source.target, source.wholeFile, []string{from.log.Message}
	})
	if slices.ContainsFunc(source.turns, func(t turn) bool { return len(t.Files) > 0 && !t.Began.Before(from.Began) }) {
		m.Editor.Tell(editor.Info, "Your files still have what the later turns changed; revert that if you want it gone.")
	}
	return m.show(ctx, fork)
}

// forkPoint returns the turn that a command names, or that the user picks. With none, its log is nil.
func (m *Manager) forkPoint(ctx context.Context, at document.Target, turns []turn, cmd command.Fork) (turn, error) {
	turns = xslices.Filter(turns, func(t turn) bool { return t.log.Message != "" })
	i := slices.IndexFunc(turns, func(t turn) bool { return t.Began.UnixMilli() >= cmd.Turn })
	switch {
	case len(turns) == 0:
		return turn{}, errNothingSaid
	case cmd.Instruction != "":
		number, _ := strconv.Atoi(cmd.Instruction) // 0 is none
		i = number - 1
	case cmd.Turn == 0:
		var titles []string
		for i, t := range turns {
			titles = append(titles, fmt.Sprintf("%s (message %d)", phrase.Line(t.log.Message, 70), i+1))
		}
		if i = m.Questions.Pick(ctx, at, "Fork from which of your messages?", titles); i < 0 {
			return turn{}, nil
		}
	}
	if i < 0 || i >= len(turns) {
		return turn{}, phrase.Errorf("Name one of your messages by its number, from 1 to %d.", len(turns))
	}
	return turns[i], nil
}
