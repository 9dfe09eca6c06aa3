package task

import (
	"slices"
	"sync"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

// keptHighlights bounds those of all sessions together.
const keptHighlights = 100

// Highlights are the lines that agents have pointed at. They are safe for concurrent use.
type Highlights struct {
	mu  sync.Mutex  // guards all
	all []highlight // oldest first; replaced and never changed
}

type highlight struct {
	id, owner, note string
	at              document.Target
}

func (h *Highlights) read() []highlight {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.all
}

// replace drops the highlights that match, and adds others.
func (h *Highlights) replace(match func(highlight) bool, added ...highlight) {
	gone := xslices.Filter(h.read(), match) // which may take a diff
	h.mu.Lock()
	defer h.mu.Unlock()
	all := append(xslices.Filter(h.all, func(old highlight) bool {
		return !slices.ContainsFunc(gone, func(g highlight) bool { return g.id == old.id })
	}), added...)
	h.all = all[max(0, len(all)-keptHighlights):]
}

func (h *Highlights) add(owner, note string, at document.Target) {
	h.replace(func(old highlight) bool { return old.owner == owner && old.note == note && old.at.Touches(at) }, highlight{store.NewID(), owner, note, at})
}

// DismissHighlights is Dismiss for highlights.
func (r *Runner) DismissHighlights(at document.Target, id string) {
	r.Highlights.replace(func(h highlight) bool {
		return h.id == id || id == allHighlights || id == "" && (at.Range == nil || h.at.Touches(at))
	})
	r.Changed()
}

// allHighlights is the id that stands for every highlight.
const allHighlights = "highlights"

// Files returns those that have a highlight, each once.
func (h *Highlights) Files() []string {
	return xslices.SortedSet(xslices.Map(h.read(), func(h highlight) string { return h.at.Path }))
}

// In reports whether a file has a highlight.
func (h *Highlights) In(path string) bool {
	return slices.ContainsFunc(h.read(), func(h highlight) bool { return h.at.Path == path })
}

// Marks returns a file's, newest first. One whose lines have been deleted has none.
func (h *Highlights) Marks(now document.Snapshot) (marks []editor.Mark) {
	all := h.read()
	for _, one := range slices.Backward(all) {
		if one.at.Path != now.Path {
			continue
		}
		m := editor.Mark{ID: one.id, Kind: editor.MarkHighlight, Level: editor.Info, Message: one.note}.At(one.at, now)
		if m.Offers = []editor.Offer{{Title: "Dismiss highlight", Command: command.Dismiss{Mark: one.id}}}; len(all) > 1 {
			m.Wider = []editor.Offer{{Title: "Dismiss all highlights", Command: command.Dismiss{Mark: allHighlights}}}
		}
		if !m.Span.Empty() || one.at.Span.Empty() {
			marks = append(marks, m)
		}
	}
	return marks
}
