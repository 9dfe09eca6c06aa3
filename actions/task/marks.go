package task

import (
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/xslices"
)

// keptNotes bounds the marks of failures and findings.
const keptNotes = 200

// A note is the mark of a failure or a finding, which stays until it is dealt with. It is immutable.
type note struct {
	editor.Mark
	at     document.Target
	anchor *document.Anchor // of at
	failed *Task            // nil for a finding
	stored string           // the name of a finding's file

	causes []document.Target // of a new error, which is shown only while they are unchanged
	blame  string            // what it says instead in an open file, where the editor's own language server shows it; or ""
}

func newNote(m editor.Mark, at document.Target, failed *Task) *note {
	// A fix that fails leaves its mark on the line of its finding.
	title := map[bool]string{false: "Dismiss", true: "Dismiss finding"}[failed == nil]
	m.Offers = append(slices.Clip(m.Offers), editor.Offer{Title: title, Command: command.Dismiss{Mark: m.ID}})
	return &note{Mark: m, at: at, anchor: new(document.Anchor), failed: failed}
}

func (b *books) addNotes(notes []*note) {
	all := slices.Concat(b.notes, notes)
	b.notes = all[max(0, len(all)-keptNotes):]
}

func (r *Runner) note(id string) *note {
	return xslices.Last(r.read().notes, func(n *note) bool { return n.ID == id })
}

func (r *Runner) dropNotes(match func(*note) bool) {
	gone := xslices.Filter(r.read().notes, match)
	r.update(func(b *books) {
		b.notes = xslices.Filter(b.notes, func(n *note) bool { return !slices.Contains(gone, n) })
	})
	r.storeFindings(gone)
}

// Unmended returns the latest task whose failure of the set-up still has its mark, and the offer that mends it.
func (r *Runner) Unmended() (*Task, []editor.Offer) {
	if n := xslices.Last(r.read().notes, func(n *note) bool { return n.Offers[0].Mends }); n != nil {
		return n.failed, n.Offers[:1:1]
	}
	return nil, nil
}

// Dismiss removes a finding or a failure's mark: by its id, at the target's range, or all of them.
func (r *Runner) Dismiss(at document.Target, id string) {
	r.dropNotes(func(n *note) bool { return n.ID == id || id == "" && (at.Range == nil || n.at.Touches(at)) })
	r.markRead(Query{ID: id, At: at}.matches)
}

// Saved takes the marks of failures off a file.
func (r *Runner) Saved(path string) {
	r.dropNotes(func(n *note) bool { return n.failed != nil && n.at.Path == path })
}

// HasMarks reports whether a file has the mark of a task, its summary, a failure or a finding.
func (r *Runner) HasMarks(path string) bool {
	b := r.read()
	return slices.ContainsFunc(b.active, func(t *Task) bool { return t.Target.Path == path }) ||
		slices.ContainsFunc(b.notes, func(n *note) bool { return n.at.Path == path }) || len(r.unreadIn(path)) > 0
}

// WithFindings returns the files that have a finding, each once.
func (r *Runner) WithFindings() []string { return filesOf(r.read().notes) }

func filesOf(notes []*note) (paths []string) {
	for _, n := range notes {
		if n.failed == nil && !slices.Contains(paths, n.at.Path) {
			paths = append(paths, n.at.Path)
		}
	}
	return paths
}

// Marks returns the marks of a file's tasks, then of its failures and findings, each newest first.
func (r *Runner) Marks(now document.Snapshot) (marks []editor.Mark) {
	b := r.read()
	for _, t := range slices.Backward(b.active) {
		if t.Target.Path == now.Path {
			offers := []editor.Offer{{Title: "Cancel " + t.Action.Title, Command: command.Cancel{Task: t.ID}}, t.showLog()}
			if slices.ContainsFunc(b.active, func(o *Task) bool { return o != t && o.Target.Path == now.Path && o.Action.Title == t.Action.Title }) {
				offers[0].Title, offers[1].Title = "Cancel "+t.Title, "Show log of "+t.Title // one menu may have both tasks'
			}
			marks = append(marks, editor.Mark{ID: t.ID, Kind: editor.MarkTask, Level: editor.Info, Message: t.Title + ": working…", Offers: offers}.At(t.Target, now))
		}
	}
	for _, n := range slices.Backward(b.notes) {
		if n.at.Path == now.Path && !r.outdated(n) {
			mark := n.At(n.anchor.Follow(n.at, now), now)
			if n.blame != "" && now.Open {
				mark.Level, mark.Message = editor.Done, n.blame
			}
			marks = append(marks, mark)
		}
	}
	return marks
}
