package chat

import (
	"log/slog"
	"os"
	"time"

	"github.com/gofrs/flock"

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

func (m *Manager) turnLock(id string) *flock.Flock { return flock.New(m.Dir.Path(id + ".lock")) }

// showRunning lets other servers see that a conversation's turn runs, until release is called or this one is killed.
func (m *Manager) showRunning(id string) (release func()) {
	lock := m.turnLock(id)
	if m.Dir.Make() != nil || lock.RLock() != nil {
		return func() {} // then they cannot find its record either
	}
	return func() { _ = lock.Unlock() }
}

// isRunning tells a record of a turn that still runs from that of one whose server was killed.
func (m *Manager) isRunning(r record) bool {
	if !r.Left.Lost {
		return false
	}
	lock := m.turnLock(r.ID)
	defer func() { _ = lock.Unlock() }()
	free, err := lock.TryLock()
	return err == nil && !free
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
		if r, ok := store.ReadJSON[record](dir, entry.Name()); ok && time.Since(r.Active) < store.MaxAge && !m.isRunning(r) {
			consider(r)
		}
	}
	for _, c := range m.all() { // the cache may not be writable
		if c.root == root {
			m.catchUp(c)
			if r := c.record(); !m.isRunning(r) {
				consider(r)
			}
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
