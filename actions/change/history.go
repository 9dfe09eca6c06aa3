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
	// keptWaiting bounds the proposals, and the changes that wait for review. keptOthers bounds the rest.
	keptWaiting, keptOthers = 200, 50
)

// A history holds the latest results. Those with something left to decide, redo or send are on disk too.
type history struct {
	dir      store.Dir
	display  editor.Display
	changed  func()
	warned   sync.Once
	restored sync.Map   // a *sync.Once by root
	saving   sync.Mutex // orders the writes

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

// put adds r as the latest result, or replaces an earlier version of it.
func (h *history) put(r *result) {
	h.update(func(all []*result) []*result {
		if i := slices.IndexFunc(all, func(old *result) bool { return old.ID == r.ID }); i >= 0 {
			return slices.Replace(all, i, i+1, r)
		}
		return append(all, r)
	})
	h.save(r)
}

// save stores the present version of a result.
func (h *history) save(r *result) {
	h.saving.Lock()
	defer h.saving.Unlock()
	dir, name := h.dir.Sub(store.Key(r.Root)), r.ID+".json"
	switch r = h.byID(r.ID); {
	case r != nil && (r.open() || r.reverted() != 0 || r.countComments() > 0):
		r = r.withGone()
	case r != nil && slices.ContainsFunc(h.all(), func(old *result) bool { return old.Root == r.Root && old.open() && old.Time.Before(r.Time) }):
		// Its name alone keeps "the latest" from meaning that older one after a restart.
		r = &result{Format: resultFormat, Origin: Origin{ID: r.ID, Root: r.Root, Title: r.Title}, Time: r.Time}
	default:
		_ = os.Remove(dir.Path(name)) // it may never have been written
		return
	}
	if err := dir.WriteJSON(name, r); err != nil {
		h.warned.Do(func() {
			h.display.Tell(editor.Warning, "The cache folder cannot be written ("+err.Error()+"), so proposals and Revert will not outlast this session.")
		})
	}
}

// bounded drops the oldest results past the limits.
func bounded(results []*result) (kept []*result) {
	proposals, changes, others := keptWaiting, keptWaiting, keptOthers
	for _, r := range slices.Backward(results) {
		room := &others
		if r.proposed() && r.open() {
			room = &proposals
		} else if r.shows() || r.countComments() > 0 {
			room = &changes
		}
		if *room > 0 {
			*room--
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
			at, _ := slices.BinarySearchFunc(stored, &r, func(a, b *result) int { return a.Time.Compare(b.Time) })
			stored = bounded(slices.Insert(stored, at, r.tracked().withoutCommitMarks()))
		}
	}
	return stored
}

// Current reports whether r has this format, with every hunk in order within its file.
func (r result) Current() bool {
	for _, f := range r.Files {
		at := 0
		if (f.Created || f.Deleted) && len(f.Hunks) == 0 {
			return false
		}
		for _, h := range f.Hunks {
			if h.Start < at || h.End < h.Start || h.End > len(f.Base) {
				return false
			}
			at = h.End
		}
	}
	return r.Format == resultFormat
}
