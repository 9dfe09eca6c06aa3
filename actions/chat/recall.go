package chat

import (
	"log/slog"
	"path/filepath"

	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

const copyFormat = 1

// A storedCopy is a conversation as it was last shown. An editor that starts with it on screen
// gets this, since opening a folder must not start OpenCode. Its first use reads OpenCode's history.
type storedCopy struct {
	Format int          `json:"format"`
	Usage  agent.Usage  `json:"usage"`
	Turns  []storedTurn `json:"turns"`
}

type storedTurn struct {
	ending
	Message string       `json:"message"`
	Entries []task.Entry `json:"entries"`
}

func (c storedCopy) Current() bool { return c.Format == copyFormat }

func copyName(id string) string { return filepath.Base(id) + ".shown.json" }

// saveCopy stores what a later server is to show, should this one stop now.
func (m *Manager) saveCopy(c *conversation) {
	s := c.get()
	if !s.everShown() || s.unread || s.title == "" {
		return
	}
	turns := xslices.Map(s.turns, func(t turn) storedTurn {
		if s.running != nil && t.log == s.running.Log {
			t.Outcome, t.Failed = cutOff, true
		}
		return storedTurn{t.ending, t.log.Message, t.log.Entries()}
	})
	if err := m.Dir.WriteJSON(copyName(c.id), storedCopy{copyFormat, s.usage, turns}); err != nil {
		slog.Warn("a conversation's transcript cannot be stored", "error", err)
	}
}

// recall returns a conversation from memory, or else as it was last shown, or else nil.
func (m *Manager) recall(id string) *conversation {
	if c := m.byID(id); c != nil {
		return c
	}
	r, known := m.recordOf(id)
	shown, stored := store.ReadJSON[storedCopy](m.Dir, copyName(id))
	if !known || !stored {
		return nil
	}
	c := m.fromRecord(r)
	c.state.usage, c.state.turns = shown.Usage, xslices.Map(shown.Turns, func(t storedTurn) turn {
		return turn{ending: t.ending, log: task.NewLog(t.Message, t.Entries...)}
	})
	return m.touch(c, func(c *conversation) bool { return c.id == r.ID })
}
