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
			r = stored.tracked()
			m.history.put(r)
		}
	}
	if r == nil || !r.proposed() || !r.open() {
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
	w.Branch, w.Changes = r.Branch, m.Merged(r.changes(whole))
	return w
}

// Merged returns changes as they would be made to the current text, without those
// that it has already. One that conflicts stays as it is, and will hold its result.
func (m *Manager) Merged(changes []workspace.Change) []workspace.Change {
	changes = carryTyping(changes, m.current, false)
	for i, c := range changes {
		if _, now, err := m.rebase(c); err == nil {
			changes[i] = now
		}
	}
	return slices.DeleteFunc(changes, workspace.Change.Idle)
}
