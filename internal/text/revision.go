package text

import "strings"

// maxHistory bounds the bytes of edits that one old revision can keep alive.
const maxHistory = 4 << 20

// A Revision is one point in a document's history. It links only forwards, so
// edits are forgotten as soon as nobody holds a revision from before them.
type Revision struct {
	history      *byte // the same for all revisions that are linked
	number, size int
	edit         Edit // that led here
	next         *Revision
}

// NewRevision starts a history.
func NewRevision() *Revision { return &Revision{history: new(byte)} }

// Add returns the revision after an edit of r, which must be the latest.
func (r *Revision) Add(e Edit) *Revision {
	const overhead = 64
	size := r.size + len(e.New) + overhead
	if size > maxHistory {
		return NewRevision()
	}
	r.next = &Revision{history: r.history, number: r.number + 1, size: size, edit: Edit{e.Span, strings.Clone(e.New)}}
	return r.next
}

// EditsTo returns the edits that led from r to later, each in the text that the
// one before it left. It reports false if they are not known.
func (r *Revision) EditsTo(later *Revision) (edits []Edit, known bool) {
	if r == nil || later == nil || r.history != later.history || r.number > later.number {
		return nil, false
	}
	for r != later {
		r = r.next
		edits = append(edits, r.edit)
	}
	return edits, true
}

// Reaching returns the first revision up to later whose text is want, or nil. That of r is t.
func (r *Revision) Reaching(t *Text, later *Revision, want string) *Revision {
	edits, _ := r.EditsTo(later)
	for _, e := range edits {
		if r, t = r.next, t.Apply(e); t.Is(want) {
			return r
		}
	}
	return nil
}
