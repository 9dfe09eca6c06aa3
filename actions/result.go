package actions

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A result is a draft after its task: a change that has landed and can be
// reverted, or a proposal that can be applied. Results are immutable, so they
// can be compared with a buffer outside any lock; settling a hunk makes a new one.
type result struct {
	Format int `json:"format"`
	origin `json:"origin"`
	Time   time.Time    `json:"time"`
	Why    string       `json:"why,omitempty"` // it is a proposal
	Files  []resultFile `json:"files"`
}

type resultFile struct {
	Path    string      `json:"path"`
	Base    string      `json:"base"`
	Hunks   []hunk      `json:"hunks"`
	Created bool        `json:"created,omitempty"`
	Deleted bool        `json:"deleted,omitempty"`
	From    string      `json:"from,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Like    string      `json:"like,omitempty"`
	Quiet   bool        `json:"quiet,omitempty"` // it shows no marks, but can be reverted
}

// A hunk is one edit of a resultFile's Base.
type hunk struct {
	Start   int    `json:"start"`
	End     int    `json:"end"`
	New     string `json:"new"`
	In      bool   `json:"in,omitempty"`      // it has been put in the file, and not reverted
	Settled bool   `json:"settled,omitempty"` // the user has decided on it

	// seen is the file's text when the user was last told or shown what this
	// hunk of a proposal would overwrite. It may overwrite that, and nothing typed later.
	seen *string
}

func (h hunk) edit() text.Edit {
	return text.Edit{Span: text.Span{Start: h.Start, End: h.End}, New: h.New}
}

func (r *result) proposed() bool { return r.Why != "" }

func newResult(from origin, changes []workspace.Change, why string, quiet bool) *result {
	r := &result{Format: resultFormat, origin: from, Time: time.Now(), Why: why}
	for _, c := range changes {
		f := resultFile{Path: c.Path, Base: c.Base, Created: c.Created, Deleted: c.Deleted, From: c.From, Mode: c.Mode, Like: c.Like, Quiet: quiet}
		edits := []text.Edit{{Span: text.Span{End: len(c.Base)}, New: c.Text}}
		if !c.Created && !c.Deleted {
			edits = text.Diff(c.Base, c.Text)
		}
		for _, edit := range edits {
			f.Hunks = append(f.Hunks, hunk{Start: edit.Start, End: edit.End, New: edit.New, In: why == ""})
		}
		r.Files = append(r.Files, f)
	}
	return r
}

// A scope is all of a result, one of its files, or one hunk of that. -1 means all.
type scope struct{ file, hunk int }

var whole = scope{-1, -1}

func (r *result) id(s scope) string { return fmt.Sprintf("%s %d %d", r.ID, s.file, s.hunk) }

// chosen reports whether a scope holds a hunk that is not yet settled. The two
// halves of a rename go together.
func (r *result) chosen(s scope, file, index int) bool {
	f := r.Files[file]
	if s.file >= 0 && s.file != file {
		return s.file < len(r.Files) && (r.Files[s.file].From == f.Path || f.From == r.Files[s.file].Path) && !f.Hunks[index].Settled
	}
	return (s.hunk < 0 || s.hunk == index) && !f.Hunks[index].Settled
}

// edits returns the hunks that are In, and those for which flip is true the other way round.
func (f resultFile) edits(flip func(int) bool) (edits []text.Edit) {
	for i, h := range f.Hunks {
		if h.In != flip(i) {
			edits = append(edits, h.edit())
		}
	}
	return edits
}

func none(int) bool { return false }

// changes returns what it takes to turn a scope's hunks round: to apply them
// in a proposal, and to revert them otherwise.
func (r *result) changes(s scope) (changes []workspace.Change) {
	for i, f := range r.Files {
		before, after := f.edits(none), f.edits(func(h int) bool { return r.chosen(s, i, h) })
		if len(before) == len(after) {
			continue
		}
		c := workspace.Change{Path: f.Path, Base: text.Apply(f.Base, before...), Text: text.Apply(f.Base, after...), Mode: f.Mode, Like: f.Like}
		if r.proposed() {
			c.Created, c.Deleted, c.From = f.Created, f.Deleted, f.From
		} else {
			c.Created, c.Deleted = f.Deleted, f.Created
		}
		changes = append(changes, c)
	}
	return changes
}

// seen returns the text of a file that the user has seen with all of a scope's hunks in it.
func (r *result) seen(s scope, path string) (seen string, ok bool) {
	file := slices.IndexFunc(r.Files, func(f resultFile) bool { return f.Path == path })
	for i, h := range r.Files[file].Hunks {
		if r.chosen(s, file, i) {
			if h.seen == nil || ok && *h.seen != seen {
				return "", false
			}
			seen, ok = *h.seen, true
		}
	}
	return seen, ok
}

// with returns a copy of r after change, which may alter any file or hunk.
func (r *result) with(change func(file int, f *resultFile)) *result {
	next := *r
	next.Files = slices.Clone(r.Files)
	for i := range next.Files {
		next.Files[i].Hunks = slices.Clone(next.Files[i].Hunks)
		change(i, &next.Files[i])
	}
	return &next
}

// settled returns r with a scope decided on, and turned round if flipped.
func (r *result) settled(s scope, flipped bool) *result {
	return r.with(func(file int, f *resultFile) {
		for i := range f.Hunks {
			if r.chosen(s, file, i) {
				f.Hunks[i].Settled, f.Hunks[i].In = true, f.Hunks[i].In != flipped
			}
		}
	})
}

func (f resultFile) open() bool {
	return slices.ContainsFunc(f.Hunks, func(h hunk) bool { return !h.Settled })
}

func (r *result) open() bool { return slices.ContainsFunc(r.Files, resultFile.open) }

// A liveHunk is an open hunk, at its place in a file's current text.
type liveHunk struct {
	index int
	span  text.Span
}

// live finds a file's open hunks in its current text. It leaves out those that
// the user has turned round by other means, such as undo.
func (f resultFile) live(now string) (found []liveHunk) {
	in := f.edits(none)
	was := text.Apply(f.Base, in...)
	typed := text.Diff(was, now)
	shift := 0
	for i, h := range f.Hunks {
		span, other := text.Span{Start: h.Start + shift, End: h.End + shift}, h.New
		if h.In {
			span.End, other = span.Start+len(h.New), f.Base[h.Start:h.End]
			shift += len(h.New) - (h.End - h.Start)
		}
		if h.Settled {
			continue
		}
		if !turned(was, text.Edit{Span: span, New: other}, typed) {
			found = append(found, liveHunk{i, text.Follow(span, typed)})
		}
	}
	return found
}

// turned reports whether one of the edits typed into a text does what flip does.
func turned(was string, flip text.Edit, typed []text.Edit) bool {
	// Among repeated lines a diff may put it a little way off, but not past another edit.
	i, _ := slices.BinarySearchFunc(typed, flip.Start, func(t text.Edit, start int) int { return t.Start - start })
	return slices.ContainsFunc(typed[max(0, i-1):min(len(typed), i+1)], func(t text.Edit) bool {
		if max(t.Start-flip.End, flip.Start-t.End) > 4<<10 || len(t.New)-(t.End-t.Start) != len(flip.New)-(flip.End-flip.Start) {
			return false
		}
		start, end := min(t.Start, flip.Start), max(t.End, flip.End)
		return was[start:t.Start]+t.New+was[t.End:end] == was[start:flip.Start]+flip.New+was[flip.End:end]
	})
}

// marks returns r's marks in a file. Those of files that no editor has open to
// show them, new and deleted ones, go on the file that the task was asked in.
func (r *result) marks(path string, now *text.Text) (marks []Mark) {
	keep, revert, kind, level, message := "Keep", "Revert", MarkChange, Done, r.Title+": changed here."
	if r.proposed() {
		keep, revert, kind, level = "Apply", "Discard", MarkProposal, Warning
		message = r.Title + ": a proposal waits, as " + r.Why + "."
	}
	offers := func(s scope, what string) []Offer {
		return []Offer{
			{Title: keep + what, Name: "keep", ID: r.id(s)}, {Title: revert + what, Name: "revert", ID: r.id(s)}, {Title: "Diff" + what, Name: "diff", ID: r.id(s)},
		}
	}
	var wider []Offer
	if len(r.Files) > 1 {
		wider = offers(whole, " all "+plural(len(r.Files), "file"))
	}
	if r.logged {
		wider = append(wider, Offer{Title: "Show log", Name: "log", ID: r.ID})
	}
	if r.proposed() && r.Action != "" {
		wider = append(wider, Offer{Title: "Retry", Name: "retry", ID: r.ID})
	}
	i := slices.IndexFunc(r.Files, func(f resultFile) bool { return f.Path == path })
	if i < 0 {
		if path != r.Path || !slices.ContainsFunc(r.Files, func(f resultFile) bool { return f.open() && !f.Quiet }) {
			return nil
		}
		head := firstLine(now, now.LineSpan(now.Line(r.target(now).Start)))
		if !r.proposed() {
			message = r.Title + ": changed " + filepath.Base(r.Files[0].Path) + "."
		}
		if len(r.Files) == 1 {
			wider = append(offers(whole, " "+filepath.Base(r.Files[0].Path)), wider...)
		}
		return []Mark{{Kind: kind, Level: level, Message: message, Span: head, Head: head, Wider: wider}}
	}
	if r.Files[i].Quiet {
		return nil
	}
	hunks := r.Files[i].live(now.String())
	if len(hunks) > 1 {
		wider = append(offers(scope{i, -1}, " file"), wider...)
	}
	for _, h := range hunks {
		span := text.Span{Start: h.span.Start, End: max(h.span.Start, h.span.End-1)}
		if span.Empty() {
			span = now.LineSpan(now.Line(span.Start))
		}
		marks = append(marks, Mark{Kind: kind, Level: level, Message: message, Span: span, Head: firstLine(now, span), Offers: offers(scope{i, h.index}, ""), Wider: wider, id: r.ID})
	}
	return marks
}
