package change

import (
	"io/fs"
	"slices"
	"time"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A result is a draft after its task: a change that has landed and can be
// reverted, or a proposal that can be applied. Results are immutable, so they
// can be compared with a buffer outside any lock; settling a hunk makes a new one.
type result struct {
	Format int `json:"format"`
	Origin `json:"origin"`
	Time   time.Time    `json:"time"`
	Why    string       `json:"why,omitempty"` // it is a proposal
	Files  []resultFile `json:"files"`

	anchor *document.Anchor
}

type resultFile struct {
	Path    string      `json:"path"`
	Base    string      `json:"base"`
	Hunks   []hunk      `json:"hunks"`
	Created bool        `json:"created,omitempty"`
	Deleted bool        `json:"deleted,omitempty"`
	From    string      `json:"from,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	OldMode fs.FileMode `json:"oldMode,omitempty"` // with it, the first hunk is empty and stands for the permissions
	Like    string      `json:"like,omitempty"`
	Quiet   bool        `json:"quiet,omitempty"` // it shows no marks, but can be reverted
	Head    string      `json:"head,omitempty"`  // stands for what the last commit had of it when it landed

	track      *track
	repository string // the work tree in which a commit ends its review, if any
	// revision is that of the buffer when it had just the hunks that are In, if that is known.
	revision *text.Revision
}

// A hunk is one edit of a resultFile's Base.
type hunk struct {
	Start   int    `json:"start"`
	End     int    `json:"end"`
	New     string `json:"new"`
	In      bool   `json:"in,omitempty"`      // it has been put in the file, and not reverted
	Settled bool   `json:"settled,omitempty"` // the user has decided on it
	Gone    bool   `json:"gone,omitempty"`    // as its track had it when it was stored
	// Reverted says which Revert settled it, for Redo. A later one has a higher number.
	Reverted int64     `json:"reverted,omitempty"`
	Comments []comment `json:"comments,omitempty"`

	// seen is the file's text when the user was last told or shown what this
	// hunk of a proposal would overwrite. It may overwrite that, and nothing typed later.
	seen *workspace.File
}

func (h hunk) edit() text.Edit {
	return text.Edit{Span: text.Span{Start: h.Start, End: h.End}, New: h.New}
}

// wanted reports whether it matters where the hunk is.
func (h hunk) wanted() bool { return !h.Settled || h.Comments != nil }

func (r *result) proposed() bool { return r.Why != "" }

func newResult(from Origin, changes []workspace.Change, why string, quiet bool) *result {
	r := &result{Format: resultFormat, Origin: from, Time: time.Now(), Why: why}
	for _, c := range changes {
		f := resultFile{Path: c.Path, Base: c.Base, Created: c.Created, Deleted: c.Deleted, From: c.From, Mode: c.Mode, OldMode: c.OldMode, Like: c.Like, Quiet: quiet}
		if why != "" {
			f.revision = c.Revision
		}
		edits := []text.Edit{{Span: text.Span{End: len(c.Base)}, New: c.Text}}
		if !c.Created && !c.Deleted {
			edits = text.Slide(c.Base, text.Diff(c.Base, c.Text))
		}
		if c.OldMode != 0 {
			edits = slices.Insert(edits, 0, text.Edit{})
		}
		for _, edit := range edits {
			f.Hunks = append(f.Hunks, hunk{Start: edit.Start, End: edit.End, New: edit.New, In: why == ""})
		}
		r.Files = append(r.Files, f)
	}
	return r.tracked()
}

// tracked readies a result that has just been made or read.
func (r *result) tracked() *result {
	r.anchor = new(document.Anchor)
	for i, f := range r.Files {
		r.Files[i].track, r.Files[i].repository = newTrack(f.Hunks), repositoryOf(f.Path)
	}
	return r
}

// withGone returns r with what its tracks know.
func (r *result) withGone() *result {
	return r.with(func(_ int, f *resultFile) {
		for i, p := range f.track.known() {
			f.Hunks[i].Gone = p.gone
		}
	})
}

func (f resultFile) indexes() []int {
	all := make([]int, len(f.Hunks))
	for i := range all {
		all[i] = i
	}
	return all
}

// A scope is all of a result, one of its files, or one hunk of that. -1 means all.
type scope struct {
	file, hunk int
	except     func(file, hunk int) bool // may leave some of those out
}

var whole = scope{file: -1, hunk: -1}

func (r *result) hunks(s scope) command.Hunks {
	return command.Hunks{Result: r.ID, File: s.file + 1, Hunk: s.hunk + 1}
}

// fileAt returns the index of r's file at path, or -1.
func (r *result) fileAt(path string) int {
	return slices.IndexFunc(r.Files, func(f resultFile) bool { return f.Path == path })
}

// chosen reports whether a scope holds a hunk that is not yet settled. The two
// halves of a rename go together.
func (r *result) chosen(s scope, file, index int) bool {
	f := r.Files[file]
	if s.except != nil && s.except(file, index) {
		return false
	}
	if s.file >= 0 && s.file != file {
		return s.file < len(r.Files) && (r.Files[s.file].From == f.Path || f.From == r.Files[s.file].Path) && !f.Hunks[index].Settled
	}
	return (s.hunk < 0 || s.hunk == index) && !f.Hunks[index].Settled
}

func (r *result) chosenIn(s scope, file int) bool {
	return slices.ContainsFunc(r.Files[file].indexes(), func(i int) bool { return r.chosen(s, file, i) })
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

func asIs(int) bool { return false }

// changes returns what it takes to turn a scope's hunks round: to apply them
// in a proposal, and to revert them otherwise.
func (r *result) changes(s scope) (changes []workspace.Change) {
	for i, f := range r.Files {
		before, after := f.edits(asIs), f.edits(func(h int) bool { return r.chosen(s, i, h) })
		if len(before) == len(after) {
			continue
		}
		c := workspace.Change{Path: f.Path, Base: text.Apply(f.Base, before...), Text: text.Apply(f.Base, after...), Mode: f.Mode, Like: f.Like}
		if c.Created, c.Deleted, c.From = f.Created, f.Deleted, f.From; r.chosen(s, i, 0) {
			c.OldMode = f.OldMode
		}
		if !r.proposed() {
			c.Base, c.Text = c.Text, c.Base
			c = inverse(c)
		}
		c.Revision = f.revision
		changes = append(changes, c)
	}
	return changes
}

// seen returns the text of a file that the user has seen with all of a scope's hunks in it.
func (r *result) seen(s scope, path string) (seen workspace.File, ok bool) {
	file := r.fileAt(path)
	for i, h := range r.Files[file].Hunks {
		if r.chosen(s, file, i) {
			if h.seen == nil || ok && h.seen.Text != seen.Text {
				return seen, false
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

// settled returns r with a scope decided on, and turned round if flipped. reverted is the stamp of the Revert that does so, or 0.
func (r *result) settled(s scope, flipped bool, reverted int64) *result {
	return r.with(func(file int, f *resultFile) {
		for i := range f.Hunks {
			if r.chosen(s, file, i) {
				f.Hunks[i].Settled, f.Hunks[i].In, f.Hunks[i].Reverted = true, f.Hunks[i].In != flipped, reverted
				if flipped {
					f.revision = nil
				}
			}
		}
	})
}

func (f resultFile) open() bool {
	return slices.ContainsFunc(f.Hunks, func(h hunk) bool { return !h.Settled })
}

func (r *result) open() bool { return slices.ContainsFunc(r.Files, resultFile.open) }
