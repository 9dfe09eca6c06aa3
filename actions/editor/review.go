package editor

import (
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Diff is changes to look at, and perhaps to decide on.
type Diff struct {
	ID, Title string
	Kind      string // MarkChange or MarkProposal
	Update    bool   // it is what is left of the diff with this ID, and must not open by itself
	Part
	Files []FileDiff
}

// A Part of a diff is what Keep and Revert take for it. It is empty if they do not apply.
type Part struct {
	Hunks  command.Hunks
	Offers []Offer
}

// A FileDiff is one file of a Diff.
type FileDiff struct {
	Change workspace.Change
	Part
	Runs []Run // one for each of text.Diff's edits, or none
}

// A Run is a stretch of changed lines.
type Run struct {
	Before, After Lines
	Part
}

// Lines are a first line, counted from 0, and a length.
type Lines struct {
	Line  int `json:"line"`
	Lines int `json:"lines"`
}

// Changes returns the diff's changes.
func (d Diff) Changes() []workspace.Change {
	return xslices.Map(d.Files, func(f FileDiff) workspace.Change { return f.Change })
}

// A Review is everything that waits for the user's review.
type Review struct {
	Results            []Entry // each has its files, and those have their hunks
	Findings, Comments []Entry
}

// An Entry is one row of a Review.
type Entry struct {
	Kind          string // that of its mark
	Label, Detail string
	Level         Level
	In            document.Snapshot // of its file, if it has one
	Span          text.Span
	Argument      command.Command
	Offers        []Offer
	Children      []Entry
}

// A Lister is an editor that may have a view of its own for a Review.
type Lister interface {
	// ShowList brings that view up, and reports whether there is one.
	ShowList() bool
}

// Clip returns at most a number of lines, each with its line end, and then one that counts the rest.
func Clip(lines string, most int) string {
	end := 0
	for n := 0; n < most && end < len(lines); n++ {
		end = text.NextLine(lines, end)
	}
	if end < len(lines) {
		return lines[:end] + "… and " + phrase.Count(text.CountLines(lines[end:]), "more line") + "\n"
	} else if lines != "" && !strings.HasSuffix(lines, "\n") {
		return lines + "\n"
	}
	return lines
}

// Diff returns a hunk as the lines of a diff, with at most a number of them on each side.
func (h Hunk) Diff(most int) string {
	var b strings.Builder
	for i, side := range []string{h.Removed, h.Added} {
		for line := range strings.Lines(Clip(side, most)) {
			b.WriteString("-+"[i:i+1] + line)
		}
	}
	return b.String()
}

// Mark returns a comment as a mark of its own.
func (c Comment) Mark(at text.Span) Mark {
	return Mark{ID: c.Remove.Remove, Kind: MarkComment, Level: Info, Message: "Your comment: " + c.Text, Span: at, Head: at}
}
