package actions

import (
	"context"
	"slices"

	"opencode-lsp/internal/text"
)

// keptNotes bounds the marks of failures and findings.
const keptNotes = 200

// A note is a mark that is no result's. It is immutable.
type note struct {
	place
	id, kind string
	level    Level
	message  string
	offers   []Offer
	again    *task // what a failure's Retry runs
}

// addNote adds a note that stays until it is dealt with. The caller holds e.mu.
func (e *Engine) addNote(n *note) {
	if len(e.notes) >= keptNotes {
		if i := slices.IndexFunc(e.notes, func(n *note) bool { return n.kind == MarkFailure || n.kind == MarkFinding }); i >= 0 {
			e.notes = slices.Delete(e.notes, i, i+1)
		}
	}
	e.notes = append(e.notes, n)
}

func (e *Engine) noteByID(id string) *note {
	return locked(e, func() *note { return latest(e.notes, func(n *note) bool { return n.id == id }) })
}

// marked reports whether a file may have marks. The caller holds e.mu.
func (e *Engine) marked(path string) bool {
	return slices.ContainsFunc(e.notes, func(n *note) bool { return n.path == path }) ||
		slices.ContainsFunc(e.results, func(r *result) bool { return r.touches(path) })
}

// Marked returns the files that may have marks: open ones, and any with a finding.
func (e *Engine) Marked() []string {
	return locked(e, func() (paths []string) {
		for path := range e.documents {
			if e.marked(path) {
				paths = append(paths, path)
			}
		}
		for _, n := range e.notes {
			if n.kind == MarkFinding && !slices.Contains(paths, n.path) {
				paths = append(paths, n.path)
			}
		}
		return paths
	})
}

// Marks returns a file's marks, and the text that they are in.
//
// Marks are found afresh by comparing texts, not tracked, so they come out right
// after undo, a formatter or a restart. That happens here, outside the
// document's lock; a request for the menu makes do with the last ones, moved along.
func (e *Engine) Marks(path string) (marks []Mark, in *text.Text) {
	if e.view(path, func(d *document) { in = d.text }) != nil {
		return nil, nil
	}
	marks, revision := e.findMarks(path, in)
	if d := e.open(path); d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.text == in {
			d.marks, d.marksAt = slices.Clone(marks), revision
		}
	}
	return marks, in
}

// marksOf returns a locked document's marks.
func (e *Engine) marksOf(d *document) []Mark {
	if d.marksAt != e.Revision() {
		d.marks, d.marksAt = e.findMarks(d.path, d.text)
	}
	return d.marks
}

func (e *Engine) findMarks(path string, now *text.Text) (marks []Mark, revision int) {
	var notes []*note
	var results []*result
	e.set(func() { notes, results, revision = slices.Clone(e.notes), e.results, e.revision })
	diffs := map[*text.Text][]text.Edit{} // notes often share their text
	for _, n := range slices.Backward(notes) {
		if n.path != path {
			continue
		}
		if _, ok := diffs[n.text]; !ok && n.text != now {
			diffs[n.text] = text.NarrowDiff(n.text.String(), now.String())
		}
		head := firstLine(now, text.Follow(n.head, diffs[n.text]))
		marks = append(marks, Mark{Kind: n.kind, Level: n.level, Message: n.message, Span: text.Follow(n.span, diffs[n.text]), Head: head, Offers: n.offers, id: n.id})
	}
	for _, r := range slices.Backward(results) {
		if r.touches(path) {
			marks = append(marks, r.marks(path, now)...)
		}
	}
	return marks, revision
}

// dismiss removes a finding or a failure's mark: by its id, at the place, or all of them.
func (e *Engine) dismiss(_ context.Context, req request) error {
	notes := slices.DeleteFunc(locked(e, func() []*note { return slices.Clone(e.notes) }), func(n *note) bool {
		switch {
		case n.kind != MarkFailure && n.kind != MarkFinding:
			return true
		case req.ID != "":
			return n.id != req.ID
		}
		return req.Span != nil && (n.path != req.path || !n.follow(req.text).span.Touches(req.span))
	})
	e.update(func() {
		e.notes = slices.DeleteFunc(e.notes, func(n *note) bool { return slices.Contains(notes, n) })
	})
	return nil
}
