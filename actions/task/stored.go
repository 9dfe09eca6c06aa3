package task

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

const findingsFormat = 1

// storedFindings are what is left of one review's findings in one file.
type storedFindings struct {
	Format   int       `json:"format"`
	Time     time.Time `json:"time"`
	Path     string    `json:"path"`
	Text     string    `json:"text"` // as it was reviewed, so that a finding can follow its line
	Findings []finding `json:"findings"`
}

type finding struct {
	ID      string       `json:"id"`
	Line    int          `json:"line"` // counted from 1
	Level   editor.Level `json:"level"`
	Message string       `json:"message"`
}

// Current reports whether s has this format, with every finding on a line of its text.
func (s storedFindings) Current() bool {
	lines := text.CountLines(s.Text)
	return s.Format == findingsFormat && !slices.ContainsFunc(s.Findings, func(f finding) bool { return f.Line < 1 || f.Line > lines })
}

// storeFindings brings up to date the stored files of some notes, which have come or gone.
func (r *Runner) storeFindings(changed []*note) {
	r.storing.Lock()
	defer r.storing.Unlock()
	done := map[string]bool{"": true}
	for _, n := range changed {
		if done[n.stored] || !filepath.IsAbs(n.at.Path) {
			continue
		}
		done[n.stored] = true
		left := xslices.Map(xslices.Filter(r.read().notes, func(o *note) bool { return o.stored == n.stored }), func(o *note) finding {
			return finding{o.ID, o.at.Text.Line(o.at.Span.Start) + 1, o.Level, o.Message}
		})
		dir, name := r.FindingsDir.Sub(store.Key(n.at.Root)), n.stored+".json"
		if len(left) == 0 {
			_ = os.Remove(dir.Path(name)) // it may never have been written
		} else if err := dir.WriteJSON(name, storedFindings{findingsFormat, time.Now(), n.at.Path, n.at.Text.String(), left}); err != nil {
			slog.Warn("findings cannot be stored", "error", err)
		}
	}
}

// Restore loads, once, the findings that earlier servers left in a workspace.
func (r *Runner) Restore(root string) {
	if !r.Batch {
		r.restore(root, "")
	}
}

// restore is Restore for the files whose names have a prefix.
func (r *Runner) restore(root, prefix string) {
	once, _ := r.restored.LoadOrStore(root, new(sync.Once))
	once.(*sync.Once).Do(func() {
		dir := r.FindingsDir.Sub(store.Key(root))
		entries, _ := os.ReadDir(string(dir)) // most workspaces have none
		var notes []*note
		for _, entry := range entries {
			if s, ok := store.ReadJSON[storedFindings](dir, entry.Name()); ok && time.Since(s.Time) < store.MaxAge && strings.HasPrefix(entry.Name(), prefix) {
				in := reviewedText(root, s.Path, s.Text)
				notes = append(notes, xslices.Map(s.Findings, func(f finding) *note { return newFinding(strings.TrimSuffix(entry.Name(), ".json"), in, f) })...)
			}
		}
		if len(notes) > 0 {
			r.update(func(b *books) { b.addNotes(notes) })
		}
	})
}
