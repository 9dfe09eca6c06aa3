package change

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

const (
	// resultFormat is the version of a result's file.
	resultFormat = 1
	// keptChanges and keptProposals bound the results that are offered.
	keptChanges, keptProposals = 50, 200
)

// A history holds the results that have something left to decide, in memory and on disk.
type history struct {
	dir      store.Dir
	display  editor.Display
	changed  func()
	warned   sync.Once
	restored sync.Map // a *sync.Once by root

	mu      sync.Mutex // guards results
	results []*result  // oldest first; replaced, never changed
}

func (h *history) all() []*result {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.results
}

func (h *history) byID(id string) *result {
	return xslices.Last(h.all(), func(r *result) bool { return r.ID == id })
}

// update replaces the results with what change makes of a copy of them.
func (h *history) update(change func([]*result) []*result) {
	defer h.changed()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.results = bounded(change(slices.Clone(h.results)))
}

// put makes r the latest result. With nothing left to decide, it is forgotten.
func (h *history) put(r *result) {
	h.update(func(all []*result) []*result {
		return append(slices.DeleteFunc(all, func(old *result) bool { return old.ID == r.ID }), r)
	})
	dir, name := h.dir.Sub(store.Key(r.Root)), r.ID+".json"
	if !r.open() {
		_ = os.Remove(dir.Path(name)) // it may never have been written
	} else if err := dir.WriteJSON(name, r); err != nil {
		h.warned.Do(func() {
			h.display.Tell(editor.Warning, "The cache folder cannot be written ("+err.Error()+"), so proposals and Revert will not outlast this session.")
		})
	}
}

// bounded drops the results that are settled, and the oldest past the limits.
func bounded(results []*result) (kept []*result) {
	room := map[bool]int{false: keptChanges, true: keptProposals}
	for _, r := range slices.Backward(results) {
		if r.open() && room[r.proposed()] > 0 {
			room[r.proposed()]--
			kept = append(kept, r)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Restore loads, once, the results that earlier servers left in a workspace.
func (m *Manager) Restore(root string) {
	once, _ := m.history.restored.LoadOrStore(root, new(sync.Once))
	once.(*sync.Once).Do(func() {
		if stored := readResults(m.Dir.Sub(store.Key(root))); len(stored) > 0 {
			m.history.update(func(all []*result) []*result {
				return append(slices.DeleteFunc(stored, func(r *result) bool {
					return slices.ContainsFunc(all, func(newer *result) bool { return newer.ID == r.ID })
				}), all...)
			})
		}
	})
}

func readResults(dir store.Dir) (stored []*result) {
	entries, _ := os.ReadDir(string(dir)) // most workspaces have none
	for _, entry := range entries {
		r, ok := store.ReadJSON[result](dir, entry.Name())
		if !ok && strings.HasSuffix(entry.Name(), ".json") {
			slog.Warn("a stored result cannot be read", "file", dir.Path(entry.Name()))
		}
		if ok && time.Since(r.Time) < store.MaxAge {
			for i := range r.Files { // a change's marks go at a save or with the session; Revert stays
				r.Files[i].Quiet = !r.proposed()
			}
			at, _ := slices.BinarySearchFunc(stored, &r, func(a, b *result) int { return a.Time.Compare(b.Time) })
			stored = bounded(slices.Insert(stored, at, &r))
		}
	}
	return stored
}

// Current reports whether r has this format, with every hunk in order within its file.
func (r result) Current() bool {
	for _, f := range r.Files {
		at := 0
		for _, h := range f.Hunks {
			if h.Start < at || h.End < h.Start || h.End > len(f.Base) {
				return false
			}
			at = h.End
		}
	}
	return r.Format == resultFormat
}
