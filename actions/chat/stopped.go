package chat

import (
	"log/slog"
	"os"
	"time"

	"opencode-lsp/internal/store"
)

// stoppedDir holds a copy of the record of each conversation in a workspace that can be continued.
func (m *Manager) stoppedDir(root string) store.Dir { return m.Dir.Sub("stopped", store.Key(root)) }

func (m *Manager) listIfStopped(r record) {
	dir, name := m.stoppedDir(r.Root), r.ID+".json"
	if !r.Left.Unfinished || r.Session == "" {
		_ = os.Remove(dir.Path(name)) // most never had one
	} else if err := dir.WriteJSON(name, r); err != nil {
		slog.Warn("a stopped task cannot be listed", "error", err)
	}
}

// latestStopped returns the record of the task that stopped last in a workspace, under any server. With none, its ID is "".
func (m *Manager) latestStopped(root string) (latest record) {
	consider := func(r record) {
		if c := m.byID(r.ID); r.Left.Unfinished && r.Active.After(latest.Active) && (c == nil || !c.get().busy) {
			latest = r
		}
	}
	dir := m.stoppedDir(root)
	entries, _ := os.ReadDir(string(dir)) // most workspaces have none
	for _, entry := range entries {
		if r, ok := store.ReadJSON[record](dir, entry.Name()); ok && time.Since(r.Active) < store.MaxAge {
			consider(r)
		}
	}
	for _, c := range m.all() { // the cache may not be writable
		if c.root == root {
			m.catchUp(c)
			consider(c.record())
		}
	}
	return latest
}

// catchUp takes over what a later turn has left, if another server or the command
// line has run one. The model remembers that turn, so the next draft must too.
func (m *Manager) catchUp(c *conversation) {
	r, ok := store.ReadJSON[record](m.Dir, c.id+".json")
	replaced := ""
	c.update(func(s *state) {
		if !ok || s.running != nil || !r.Active.After(s.active) {
			return
		}
		if s.left.Proposal != r.Left.Proposal {
			replaced = s.left.Proposal
		}
		s.left, s.active, s.endings = r.Left, r.Active, r.Endings
	})
	m.Changes.Discard(replaced)
}

// giveUp makes a conversation one that is not to be continued, as its task has been done anew.
func (m *Manager) giveUp(root, id string) {
	if c := m.byID(id); c != nil {
		c.update(func(s *state) { s.left.Unfinished = false })
		m.save(c)
	} else if id != "" {
		m.listIfStopped(record{ID: id, Root: root})
	}
}
