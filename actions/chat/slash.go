package chat

import (
	"context"
	"fmt"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
)

const errNothingSaid = phrase.Error("Nothing has been said in this conversation yet.")

type slashCommand struct {
	description string
	yields      bool // to one of the user's OpenCode commands that has its name
	run         slashFunc
}

// A slashFunc asks its questions at a place.
type slashFunc func(ctx context.Context, at document.Target, c *conversation, argument string) error

// slashCommands are the ones that the server adds to OpenCode's.
func (m *Manager) slashCommands() map[string]slashCommand {
	choose := func(setting string) slashFunc {
		return func(ctx context.Context, at document.Target, c *conversation, value string) error {
			return m.Choose(ctx, at, command.Choose{Conversation: c.id, Setting: setting, Instruction: value})
		}
	}
	return map[string]slashCommand{
		"/new": {"Start a new conversation", false, func(ctx context.Context, _ document.Target, c *conversation, message string) error {
			return m.OpenNew(ctx, c.root, message)
		}},
		"/compact": {"Summarise the history to free the model's context", false, m.compact},
		"/model":   {"Change this conversation's model", false, choose("model")},
		"/agent":   {"Change this conversation's agent", true, choose("agent")},
		"/mode":    {"Change this conversation's mode", true, choose("mode")},
		"/cost": {"Show what has been spent", false, func(_ context.Context, _ document.Target, c *conversation, _ string) error {
			m.Editor.Tell(editor.Info, fmt.Sprintf("This conversation has cost %s, and all tasks since the editor started %s.", phrase.Dollars(c.get().usage.Cost), phrase.Dollars(m.Spent())))
			return nil
		}},
		"/sessions": {"Find a conversation by words of its title", true, func(ctx context.Context, at document.Target, c *conversation, words string) error {
			at.Root = c.root
			return m.PickSession(ctx, at, words)
		}},
		"/rename": {"Give this conversation another title", true, func(ctx context.Context, at document.Target, c *conversation, title string) error {
			return m.Rename(ctx, at, command.RenameSession{Conversation: c.id, Instruction: title})
		}},
		"/fork": {"Go another way from an earlier message", true, func(ctx context.Context, at document.Target, c *conversation, number string) error {
			return m.Fork(ctx, at, command.Fork{Conversation: c.id, Instruction: number})
		}},
		"/delete": {"Delete this conversation", true, func(ctx context.Context, at document.Target, c *conversation, _ string) error {
			return m.Delete(ctx, at, c.id)
		}},
	}
}

// idleSession returns a conversation's session, if it has one and no turn is running.
func (m *Manager) idleSession(ctx context.Context, c *conversation) (agent.SessionStore, string, error) {
	s := c.get()
	if s.session == "" {
		return nil, "", errNothingSaid
	} else if s.busy {
		return nil, "", errRunning
	}
	sessions, err := backend.As[agent.SessionStore](ctx, m.Backends, c.root)
	return sessions, s.session, err
}

func (m *Manager) compact(ctx context.Context, _ document.Target, c *conversation, _ string) error {
	sessions, session, err := m.idleSession(ctx, c)
	if err != nil {
		return err
	}
	progress := m.Editor.Begin(store.NewID(), "Compact the conversation")
	if err := sessions.Compact(ctx, c.root, session); err != nil {
		progress.End("Failed.")
		return err
	}
	m.change(c, func(s *state) {
		s.usage.Context, s.sent = 0, task.Sent{}
		s.addNote("The history so far was summarised.")
	})
	progress.End("Done.")
	return nil
}
