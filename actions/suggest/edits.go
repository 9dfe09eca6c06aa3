package suggest

import (
	"slices"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

// mostEdits bounds the record, for all files together. A change of more parts is a tool's, and is left out.
const mostEdits = 24

// An Edit is a run of changes in one place, such as the keys that retype a name. It never changes.
type Edit struct {
	Path          string
	Before, After *text.Text // all of the file
	Old, New      text.Span  // what differs, in Before and in After
}

// Edits returns a file's latest edits, oldest first. They are recorded only while its Mode is not off.
// The last one's After is the buffer's text, unless a tool has changed many places at once since.
func (s *Suggester) Edits(path string) (edits []Edit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.edits {
		if e.Path == path {
			edits = append(edits, *e)
		}
	}
	return edits
}

// record needs mu.
func (s *Suggester) record(before, after document.Snapshot, edits []text.Edit) {
	if len(edits) > mostEdits/2 {
		return
	}
	from := before.Text
	for i, change := range edits {
		e := &Edit{Path: after.Path, Before: from, After: after.Text, Old: change.Span, New: text.Span{Start: change.Start, End: change.Start + len(change.New)}}
		if i < len(edits)-1 {
			e.After = from.Apply(change)
		}
		if n := len(s.edits); n > 0 && s.edits[n-1].continuesAs(e) {
			e, s.edits = s.edits[n-1].then(e), s.edits[:n-1]
		}
		if from = e.After; !e.idle() {
			s.edits = append(slices.Delete(s.edits, 0, max(0, len(s.edits)+1-mostEdits)), e)
		}
	}
}

// continuesAs reports whether next follows at once, on one of the same lines.
func (e *Edit) continuesAs(next *Edit) bool {
	t := e.After
	return t == next.Before && (e.New.Touches(next.Old) || t.Line(min(e.New.End, next.Old.End)) == t.Line(max(e.New.Start, next.Old.Start)))
}

// then returns both edits as one.
func (e *Edit) then(next *Edit) *Edit {
	start, end := min(e.New.Start, next.Old.Start), max(e.New.End, next.Old.End)
	return &Edit{
		Path: e.Path, Before: e.Before, After: next.After,
		Old: text.Span{Start: start, End: end + e.Before.Len() - e.After.Len()}, New: text.Span{Start: start, End: end + next.After.Len() - next.Before.Len()},
	}
}

// idle reports whether the edit was taken back.
func (e *Edit) idle() bool {
	return e.Before.Len() == e.After.Len() && e.Before.Slice(e.Old.Start, e.Old.End) == e.After.Slice(e.New.Start, e.New.End)
}
