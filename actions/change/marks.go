package change

import (
	"path/filepath"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// HasMarks reports whether a file may have marks.
func (m *Manager) HasMarks(path string) bool {
	return slices.ContainsFunc(m.history.all(), func(r *result) bool { return r.marksIn(path) })
}

// Marked returns the files that may have marks, open or not, some more than once.
func (m *Manager) Marked() (paths []string) {
	for _, r := range m.history.all() {
		for _, f := range r.Files {
			if f.marked() {
				paths = append(paths, f.Path, r.Path)
			}
		}
	}
	return xslices.Without(paths, "")
}

// Marks returns the marks of the results in a file, newest first.
func (m *Manager) Marks(now document.Snapshot) (marks []editor.Mark) {
	for _, r := range slices.Backward(m.history.all()) {
		if i := r.fileAt(now.Path); i >= 0 && r.Files[i].marked() {
			marks = append(marks, m.marksOfFile(r, i, now)...)
		} else if i < 0 && r.Path == now.Path && r.shows() {
			marks = append(marks, r.markOfWhole(now))
		}
	}
	return marks
}

// Proposals counts those that wait: all but the ones whose files are open and show no mark of them.
func (m *Manager) Proposals(marksOf func(document.Snapshot) []editor.Mark) (count int) {
	for _, r := range m.history.all() {
		if r.proposed() && slices.ContainsFunc(r.Files, func(f resultFile) bool {
			if now, open := m.Documents.Buffer(f.Path); open && f.open() {
				return slices.ContainsFunc(marksOf(now), func(mark editor.Mark) bool { return mark.ID == r.ID && mark.Kind == editor.MarkProposal })
			}
			return f.open()
		}) {
			count++
		}
	}
	return count
}

// Closed ends the review of a commit message, whose file will be another commit's next.
func (m *Manager) Closed(path string) {
	if project.IsCommitMessage(path) && m.HasMarks(path) {
		m.history.update(func(all []*result) []*result { return xslices.Map(all, (*result).withoutCommitMarks) })
	}
}

func (r *result) withoutCommitMarks() *result {
	return r.with(func(_ int, f *resultFile) { f.Quiet = f.Quiet || !r.proposed() && project.IsCommitMessage(f.Path) })
}

func (f resultFile) marked() bool {
	return slices.ContainsFunc(f.Hunks, func(h hunk) bool { return !h.Settled && !f.Quiet || h.Comments != nil })
}

func (r *result) marksIn(path string) bool {
	return slices.ContainsFunc(r.Files, func(f resultFile) bool { return (f.Path == path || r.Path == path) && f.marked() })
}

// shows reports whether a hunk of r waited for review when its file was last looked at.
func (r *result) shows() bool {
	return slices.ContainsFunc(r.Files, func(f resultFile) bool { return !f.Quiet && len(f.live(f.track.known())) > 0 })
}

// live returns the hunks that are neither decided on nor gone.
func (f resultFile) live(places []place) (hunks []int) {
	for i, h := range f.Hunks {
		if !h.Settled && !places[i].gone {
			hunks = append(hunks, i)
		}
	}
	return hunks
}

func (r *result) kind() string {
	if r.proposed() {
		return editor.MarkProposal
	}
	return editor.MarkChange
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

// mark returns what r's marks have in common. ofFile are the offers for the file that they are in.
func (r *result) mark(ofFile []editor.Offer) editor.Mark {
	mark := editor.Mark{ID: r.ID, Kind: r.kind(), Level: editor.Done, Message: r.Title + ": changed here."}
	if r.proposed() {
		mark.Level, mark.Message = editor.Warning, r.Title+": a proposal waits, as "+r.Why+"."
	}
	if r.Unfinished != "" {
		mark.Wider = []editor.Offer{{Title: "Continue", Command: command.Continue{Task: r.ID}}}
	}
	mark.Wider = append(mark.Wider, r.sendOffer()...)
	if len(r.Files) > 1 {
		what, renamed := " all", len(xslices.Filter(r.Files, func(f resultFile) bool { return f.From != "" && r.fileAt(f.From) >= 0 }))
		if files := len(r.Files) - renamed; files > 1 {
			what += " " + phrase.Count(files, "file")
		}
		mark.Wider, ofFile = append(mark.Wider, r.offers(whole, what)...), ofFile[:min(2, len(ofFile))]
	}
	mark.Wider = append(mark.Wider, ofFile...)
	if r.proposed() && r.Action != "" {
		mark.Wider = append(mark.Wider, editor.Offer{Title: "Retry", Command: command.Retry{Task: r.ID}})
	}
	if r.HasLog {
		mark.Wider = append(mark.Wider, editor.Offer{Title: "Show log", Command: command.Log{Task: r.ID}})
	}
	return mark
}

// markOfWhole stands for a result in the file that it was asked in, and has not changed.
func (r *result) markOfWhole(now document.Snapshot) editor.Mark {
	var ofFile []editor.Offer
	name := filepath.Base(r.Files[0].Path)
	if len(r.Files) == 1 {
		ofFile = r.offers(whole, " "+name)
	}
	mark := r.mark(ofFile)
	mark.Head = now.Text.FirstLine(now.Text.LineSpan(now.Text.Line(r.target(now).Start)))
	if mark.Span, mark.Argument = mark.Head, command.Keep(r.hunks(whole)); !r.proposed() {
		mark.Message = r.Title + ": changed " + name + "."
	}
	return mark
}

func (m *Manager) marksOfFile(r *result, file int, now document.Snapshot) (marks []editor.Mark) {
	f, places := r.Files[file], m.places(r, file, now)
	var ofFile []editor.Offer
	if len(f.live(places)) > 1 {
		ofFile = r.offers(scope{file: file, hunk: -1}, " file")
	}
	common := r.mark(ofFile)
	for i, h := range f.Hunks {
		s, span := scope{file: file, hunk: i}, places[i].span
		if h.Settled || f.Quiet || places[i].gone {
			marks = append(marks, r.commentMarks(s, headOf(now.Text, span))...)
			continue
		}
		mark := common
		mark.Ghost = r.ghostIn(now)
		mark.Span, mark.Head, mark.Argument = withoutLineEnd(now.Text, span), headOf(now.Text, span), command.Keep(r.hunks(s))
		mark.Hunk = &editor.Hunk{Pending: r.proposed(), Removed: f.Base[h.Start:h.End], Added: h.New, Comments: r.comments(s)}
		if !span.Empty() {
			mark.Hunk.Lines = now.Text.Line(span.End-1) - now.Text.Line(span.Start) + 1
		} else if lines := text.CountLines(mark.Hunk.Removed); lines > 0 && !r.proposed() {
			mark.Message = r.Title + ": removed " + phrase.Count(lines, "line") + " here."
		}
		mark.Offers = append(r.offers(s, ""), m.commentOffers(r, s)...)
		marks = append(marks, mark)
	}
	return marks
}

func withoutLineEnd(in *text.Text, s text.Span) text.Span {
	if !s.Empty() && in.Slice(s.End-1, s.End) == "\n" {
		s.End--
	}
	return s
}

// headOf returns where a hunk's mark is shown. That of one with no lines covers no text, and is on a line that the file has.
func headOf(in *text.Text, lines text.Span) text.Span {
	if lines.Empty() && lines.Start == in.Len() {
		end := withoutLineEnd(in, text.Span{End: in.Len()}).End
		return text.Span{Start: end, End: end}
	}
	return in.FirstLine(lines)
}
