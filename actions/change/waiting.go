package change

import (
	"path/filepath"
	"slices"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// Waiting is what is left of a proposal, for a later task to carry on from.
type Waiting struct {
	Changes []workspace.Change // merged with the user's typing, where they can be
	Branch  string
	// Open and Settled count the hunks that the user has yet to decide on, and has.
	Open, Settled int
}

// Waiting returns what is left of a workspace's proposal, which may be nothing.
func (m *Manager) Waiting(root, id string) (w Waiting) {
	m.Restore(root)
	r := m.history.byID(id)
	if r == nil { // another server, or the command line, may have made it since
		if stored, ok := store.ReadJSON[result](m.Dir.Sub(store.Key(root)), filepath.Base(id)+".json"); ok {
			r = &stored
			m.history.put(r)
		}
	}
	if r == nil || !r.proposed() {
		return w
	}
	for _, f := range r.Files {
		for _, h := range f.Hunks {
			if h.Settled {
				w.Settled++
			} else {
				w.Open++
			}
		}
	}
	w.Branch, w.Changes = r.Branch, carryTyping(r.changes(whole), m.current, false)
	for i, c := range w.Changes {
		if _, now, err := m.rebase(c); err == nil { // a conflict stays one, and holds the later task's result too
			w.Changes[i] = now
		}
	}
	w.Changes = slices.DeleteFunc(w.Changes, workspace.Change.Idle)
	return w
}
