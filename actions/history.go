package actions

import (
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

const (
	resultsDir = "results"
	// resultFormat is the version of a result's file. A file of another version is left alone.
	resultFormat = 1
	// keptChanges and keptProposals bound the results that are offered.
	keptChanges, keptProposals = 50, 200
)

func (e *Engine) resultsIn(root string) store.Dir {
	return e.opts.Cache.Sub(resultsDir, store.Key(root))
}

// record remembers changes that have landed, so that they can be reverted.
func (e *Engine) record(from origin, changes []workspace.Change, quiet bool) {
	if len(changes) > 0 {
		e.forgetUndone(changes)
		e.put(newResult(from, changes, "", quiet))
	}
}

// forgetUndone settles earlier changes that the user had undone before these
// landed. Otherwise making the same change again would bring their marks back.
func (e *Engine) forgetUndone(changes []workspace.Change) {
	for _, r := range locked(e, func() []*result { return e.results }) {
		next := r
		for i, f := range r.Files {
			c := latest(changes, func(c workspace.Change) bool { return c.Path == f.Path })
			if c.Path != "" && !r.proposed() && !f.Quiet && f.open() && len(f.live(c.Base)) == 0 {
				next = next.settled(scope{i, -1}, false)
			}
		}
		if next != r {
			e.put(next)
		}
	}
}

// seeing returns a proposal with the current text noted as seen for a scope's hunks.
func (e *Engine) seeing(r *result, s scope) *result {
	return r.with(func(file int, f *resultFile) {
		now, err := e.ws.Read(f.Path)
		for i := range f.Hunks {
			if err == nil && r.chosen(s, file, i) {
				f.Hunks[i].seen = &now.Text
			}
		}
	})
}

// put makes r the latest result, in memory and on disk. With nothing left to decide, it is forgotten.
func (e *Engine) put(r *result) {
	e.update(func() {
		e.results = slices.DeleteFunc(slices.Clone(e.results), func(old *result) bool { return old.ID == r.ID })
		if r.open() {
			e.results = bounded(append(e.results, r))
		}
	})
	e.save(r)
}

func (e *Engine) save(r *result) {
	dir, name := e.resultsIn(r.Root), r.ID+".json"
	if !r.open() {
		_ = os.Remove(dir.Path(name)) // it may never have been written
		return
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = dir.Write(name, data)
	}
	if err != nil {
		e.warnCache.Do(func() {
			e.editor.Tell(Warning, "The cache folder cannot be written ("+err.Error()+"), so proposals and Revert will not outlast this session.")
		})
	}
}

// bounded drops the oldest results past the limits.
func bounded(results []*result) []*result {
	room := map[bool]int{false: keptChanges, true: keptProposals}
	var kept []*result
	for _, r := range slices.Backward(results) {
		if room[r.proposed()]--; room[r.proposed()] >= 0 {
			kept = append(kept, r)
		}
	}
	slices.Reverse(kept)
	return kept
}

// restore loads, once, the results that earlier servers left in a workspace.
func (e *Engine) restore(root string) {
	locked(e, func() *rootState { return e.state(root) }).restored.Do(func() {
		dir := e.resultsIn(root)
		entries, _ := os.ReadDir(string(dir)) // most workspaces have none
		var stored []*result
		for _, entry := range entries {
			if r := readResult(dir.Path(entry.Name())); r != nil && time.Since(r.Time) < store.MaxAge {
				at, _ := slices.BinarySearchFunc(stored, r, func(a, b *result) int { return a.Time.Compare(b.Time) })
				stored = bounded(slices.Insert(stored, at, r))
			}
		}
		if len(stored) == 0 {
			return
		}
		e.update(func() {
			stored = slices.DeleteFunc(stored, func(r *result) bool { return e.resultByID(r.ID) != nil })
			e.results = bounded(append(stored, e.results...))
		})
	})
}

func readResult(path string) *result {
	if !strings.HasSuffix(path, ".json") {
		return nil
	}
	data, err := os.ReadFile(path)
	var r result
	if err != nil || json.Unmarshal(data, &r) != nil || r.Format != resultFormat || !r.sound() {
		slog.Warn("a stored result cannot be read", "file", path)
		return nil
	}
	if !r.proposed() {
		// Marks go at a save or with the session; Revert stays.
		return r.with(func(_ int, f *resultFile) { f.Quiet = true })
	}
	return &r
}

// sound reports whether every hunk lies in order within its file.
func (r *result) sound() bool {
	for _, f := range r.Files {
		at := 0
		for _, h := range f.Hunks {
			if h.Start < at || h.End < h.Start || h.End > len(f.Base) {
				return false
			}
			at = h.End
		}
	}
	return r.open()
}

// resultByID returns a result, or nil. The caller holds e.mu.
func (e *Engine) resultByID(id string) *result {
	return latest(e.results, func(r *result) bool { return r.ID == id })
}

// quieten takes the marks of changes and failures off a file that was saved.
func (e *Engine) quieten(path string) {
	e.update(func() {
		e.notes = slices.DeleteFunc(e.notes, func(n *note) bool { return n.kind == MarkFailure && n.path == path })
		e.results = slices.Clone(e.results)
		for i, r := range e.results {
			if !r.proposed() && r.touches(path) {
				elsewhere := !slices.ContainsFunc(r.Files, func(f resultFile) bool { return f.Path == path })
				e.results[i] = r.with(func(_ int, f *resultFile) { f.Quiet = f.Quiet || f.Path == path || elsewhere && f.Created })
			}
		}
	})
}

// touches reports whether r may have marks in a file.
func (r *result) touches(path string) bool {
	return slices.ContainsFunc(r.Files, func(f resultFile) bool { return !f.Quiet && (f.Path == path || r.Path == path) })
}
