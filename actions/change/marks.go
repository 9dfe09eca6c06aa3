package change

import (
	"path/filepath"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// HasMarks reports whether a file may have marks.
func (m *Manager) HasMarks(path string) bool {
	return slices.ContainsFunc(m.history.all(), func(r *result) bool { return r.marksIn(path) })
}

// Marks returns the marks of the results in a file, newest first. They are found by
// comparing texts, not tracked, so they come out right after undo, a formatter or a restart.
func (m *Manager) Marks(now document.Snapshot) (marks []editor.Mark) {
	for _, r := range slices.Backward(m.history.all()) {
		if r.marksIn(now.Path) {
			marks = append(marks, r.marks(now)...)
		}
	}
	return marks
}

// Proposals counts those that wait: all but the ones whose files are open and show no mark of them.
func (m *Manager) Proposals(marksOf func(document.Snapshot) []editor.Mark) (count int) {
	for _, r := range m.history.all() {
		if r.proposed() && slices.ContainsFunc(r.Files, func(f resultFile) bool {
			if now, open := m.Documents.Buffer(f.Path); open {
				return slices.ContainsFunc(marksOf(now), func(mark editor.Mark) bool { return mark.ID == r.ID && mark.Kind == editor.MarkProposal })
			}
			return f.open()
		}) {
			count++
		}
	}
	return count
}

// Saved takes the marks of changes off a file.
func (m *Manager) Saved(path string) {
	m.history.update(func(all []*result) []*result {
		for i, r := range all {
			if !r.proposed() && r.marksIn(path) {
				all[i] = r.with(func(_ int, f *resultFile) { f.Quiet = f.Quiet || f.Path == path || r.file(path) < 0 && f.Created })
			}
		}
		return all
	})
}

func (r *result) marksIn(path string) bool {
	return slices.ContainsFunc(r.Files, func(f resultFile) bool { return !f.Quiet && (f.Path == path || r.Path == path) })
}

// A liveHunk is an open hunk, at its place in a file's current text.
type liveHunk struct {
	index int
	span  text.Span
}

// live finds a file's open hunks in its current text. It leaves out those that
// the user has turned round by other means, such as undo.
func (f resultFile) live(now string, at *text.Revision) (found []liveHunk) {
	in := f.edits(asIs)
	was := text.Apply(f.Base, in...)
	typed, delta := text.Diff(was, now), text.Compare(was, f.revision, now, at)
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
			found = append(found, liveHunk{i, withoutLineEnd(delta.Follow(span))})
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

func withoutLineEnd(s text.Span) text.Span {
	return text.Span{Start: s.Start, End: max(s.Start, s.End-1)}
}

// offers returns Keep, Revert and Diff for a scope, with what after each title.
func (r *result) offers(s scope, what string) []editor.Offer {
	keep, revert, hunks := "Keep", "Revert", r.hunks(s)
	if r.proposed() {
		keep, revert = "Apply", "Discard"
	}
	return []editor.Offer{
		{Title: keep + what, Command: command.Keep(hunks)}, {Title: revert + what, Command: command.Revert(hunks)}, {Title: "Diff" + what, Command: command.Diff(hunks)},
	}
}

// marks returns r's marks in a file. Those of files that no editor has open to
// show them, new and deleted ones, go on the file that the task was asked in.
func (r *result) marks(now document.Snapshot) (marks []editor.Mark) {
	mark := editor.Mark{ID: r.ID, Kind: editor.MarkChange, Level: editor.Done, Message: r.Title + ": changed here."}
	if r.proposed() {
		mark.Kind, mark.Level, mark.Message = editor.MarkProposal, editor.Warning, r.Title+": a proposal waits, as "+r.Why+"."
	}
	if len(r.Files) > 1 {
		mark.Wider = r.offers(whole, " all "+phrase.Count(len(r.Files), "file"))
	}
	if r.Unfinished != "" {
		mark.Wider = slices.Insert(mark.Wider, 0, editor.Offer{Title: "Continue", Command: command.Continue{Task: r.ID}})
	}
	if r.HasLog {
		mark.Wider = append(mark.Wider, editor.Offer{Title: "Show log", Command: command.Log{Task: r.ID}})
	}
	if r.proposed() && r.Action != "" {
		mark.Wider = append(mark.Wider, editor.Offer{Title: "Retry", Command: command.Retry{Task: r.ID}})
	}
	i := r.file(now.Path)
	if i < 0 {
		if now.Path != r.Path || !slices.ContainsFunc(r.Files, func(f resultFile) bool { return f.open() && !f.Quiet }) {
			return nil
		}
		mark.Head = now.Text.FirstLine(now.Text.LineSpan(now.Text.Line(r.target(now).Start)))
		if mark.Span = mark.Head; !r.proposed() {
			mark.Message = r.Title + ": changed " + filepath.Base(r.Files[0].Path) + "."
		}
		if len(r.Files) == 1 {
			mark.Wider = append(r.offers(whole, " "+filepath.Base(r.Files[0].Path)), mark.Wider...)
		}
		return []editor.Mark{mark}
	}
	if r.Files[i].Quiet {
		return nil
	}
	hunks := r.Files[i].live(now.Text.String(), now.Revision)
	if len(hunks) > 1 {
		mark.Wider = append(r.offers(scope{i, -1}, " file"), mark.Wider...)
	}
	for _, h := range hunks {
		if mark.Span = h.span; h.span.Empty() {
			mark.Span = now.Text.LineSpan(now.Text.Line(h.span.Start))
		}
		mark.Head, mark.Offers = now.Text.FirstLine(mark.Span), r.offers(scope{i, h.index}, "")
		marks = append(marks, mark)
	}
	return marks
}
