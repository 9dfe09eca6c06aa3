package chat

import (
	"cmp"
	"context"
	"fmt"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// listedSessions is how many sessions the user is offered.
const listedSessions = 50

// PickSession lists a workspace's sessions, and opens the one that the user picks.
func (m *Manager) PickSession(ctx context.Context, at document.Target) error {
	sessions, err := backend.As[agent.SessionStore](ctx, m.Backends, at.Root)
	if err != nil {
		return err
	}
	all, err := sessions.Sessions(ctx, at.Root)
	if err != nil {
		return err
	}
	if all = all[:min(len(all), listedSessions)]; len(all) == 0 {
		return phrase.Error("This workspace has no sessions yet.")
	}
	titles := make([]string, len(all))
	for i, s := range all {
		titles[i] = fmt.Sprintf("%d. %s (%s, %s)", i+1, phrase.Line(s.Title, 60), s.Updated.Local().Format("Jan 2 15:04"), phrase.Dollars(s.Cost))
	}
	i := m.Questions.Pick(ctx, at, "Resume which session?", titles)
	if i < 0 {
		return nil
	}
	s := all[i]
	r, ok := store.ReadJSON[record](m.Dir, store.Key(s.ID)+".json")
	if !ok {
		if r = (record{ID: store.Key(s.ID), Root: at.Root, Title: s.Title, Session: s.ID}); !s.Quick {
			r.Tools = prompt.FullAgent
		}
	}
	if r.Choice.Agent = cmp.Or(s.Agent, r.Choice.Agent); s.Model != "" && s.Model != r.Choice.Model {
		r.Choice.Model, r.Choice.Variant = s.Model, "" // it may have gone on in the terminal
	}
	c, err := m.resume(ctx, r)
	if err != nil {
		return err
	}
	return m.show(ctx, c)
}

// Export writes a conversation to a new Markdown file in the workspace.
func (m *Manager) Export(ctx context.Context, at document.Target) error {
	c, err := m.existing(ctx, at)
	if err != nil {
		return err
	}
	s := c.get()
	name := phrase.Slug(s.title) + "-" + store.NewID()[:5] + ".md"
	path := workspace.ResolveIn(c.root, name)
	if err := store.Create(path, []byte(s.transcript()), 0); err != nil {
		return phrase.Errorf("The conversation was not exported (%v).", err)
	}
	m.Editor.Tell(editor.Info, "Exported the conversation to "+name+".")
	return m.Pages.Reveal(ctx, path, 0)
}

// HandOver readies a session for OpenCode's terminal UI, and says how to open it there.
func (m *Manager) HandOver(ctx context.Context, at document.Target) error {
	c, err := m.existing(ctx, at)
	if err != nil {
		return err
	}
	sessions, session, err := m.idleSession(ctx, c)
	if err != nil {
		return err
	}
	arguments, err := sessions.HandOver(ctx, c.root, session)
	if err != nil {
		return err
	}
	line := phrase.Command(arguments...)
	howTo := task.NewLog("").End("Handed over to the terminal.")
	howTo.Add(agent.Event{Kind: agent.Wrote, Text: markdown.Fenced("sh", line)})
	c.update(func(s *state) { s.turns = append(s.turns, howTo) })
	m.redraw(c)
	m.Editor.Tell(editor.Info, "Handed over. In "+c.root+", run: "+line)
	return nil
}
