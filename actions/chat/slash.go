package chat

import (
	"context"
	"fmt"
	"slices"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

type slashCommand struct {
	description string
	run         func(*Manager, context.Context, *conversation, string) error
}

// slashCommands are the ones that the server adds to OpenCode's.
func slashCommands() map[string]slashCommand {
	return map[string]slashCommand{
		"/new": {"Start a new conversation", func(m *Manager, ctx context.Context, c *conversation, message string) error {
			return m.OpenNew(ctx, c.root, message)
		}},
		"/compact": {"Summarise the history to free the model's context", (*Manager).compact},
		"/model":   {"Change this conversation's model", (*Manager).switchModel},
		"/cost": {"Show what has been spent", func(m *Manager, _ context.Context, c *conversation, _ string) error {
			m.Editor.Tell(editor.Info, fmt.Sprintf("This conversation has cost %s, and all tasks since the editor started %s.", phrase.Dollars(c.get().usage.Cost), phrase.Dollars(m.Spent())))
			return nil
		}},
	}
}

// idleSession returns a conversation's session, if it has one and no turn is running.
func (m *Manager) idleSession(ctx context.Context, c *conversation) (agent.SessionStore, string, error) {
	s := c.get()
	if s.session == "" {
		return nil, "", phrase.Error("Nothing has been said in this conversation yet.")
	} else if s.busy {
		return nil, "", phrase.Error("A turn is running; wait for it, or cancel it.")
	}
	sessions, err := backend.As[agent.SessionStore](ctx, m.Backends, c.root)
	return sessions, s.session, err
}

func (m *Manager) compact(ctx context.Context, c *conversation, _ string) error {
	sessions, session, err := m.idleSession(ctx, c)
	if err != nil {
		return err
	}
	progress := m.Editor.Begin(store.NewID(), "Compact the conversation")
	if err := sessions.Compact(ctx, c.root, session); err != nil {
		progress.End("Failed.")
		return err
	}
	done := task.NewLog("").End("The history so far was summarised.")
	c.update(func(s *state) { s.usage.Context, s.sent, s.turns = 0, task.Sent{}, append(s.turns, done) })
	progress.End("Done.")
	return nil
}

func (m *Manager) switchModel(ctx context.Context, c *conversation, name string) error {
	catalog, err := m.Backends.Catalog(ctx, c.root)
	if err != nil {
		return err
	}
	ids := xslices.Map(catalog.Models, func(m agent.Model) string { return m.ID })
	i := slices.Index(ids, name)
	if name == "" {
		at, _ := m.input(c)
		if i = m.Questions.Pick(ctx, at, "Pick the model for this conversation.", ids); i < 0 {
			return nil
		}
	} else if i < 0 {
		return phrase.Errorf("OpenCode lists no model named %s; send /model alone to pick one.", phrase.Line(name, 60))
	}
	c.update(func(s *state) { s.choice.Model, s.choice.Variant = ids[i], "" })
	return nil
}

// ForgetModel makes a conversation's next turn take its model from the settings.
func (m *Manager) ForgetModel(id string) {
	if c := m.byID(id); c != nil {
		c.update(func(s *state) { s.choice.Model = "" })
	}
}
