package editor

import (
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

// An Offer is a command for the user to pick, at the place where it is shown.
type Offer struct {
	Title   string
	Command command.Command
	Mends   bool // it is the way out of a failure, so a message that has no buttons says where it is
}

// A Lens is a row of offers on the line of Span.
type Lens struct {
	Span       text.Span
	Definition string // the name of the one that it stands on
	About      string // the message of the mark that it is from
	Offers     []Offer
}

// The kinds of Mark.
const (
	MarkTask       = "task"
	MarkChange     = "change"
	MarkProposal   = "proposal"
	MarkQuestion   = "question"
	MarkFailure    = "failure"
	MarkFinding    = "finding"
	MarkSummary    = "summary"
	MarkSuggestion = "suggestion"
	MarkHighlight  = "highlight" // the agent points at some lines
	MarkComment    = "comment"
)

// A Mark is a place where something runs or waits.
type Mark struct {
	ID      string // of that task, result, question or finding
	Kind    string
	Level   Level
	Message string
	Span    text.Span // where its offers apply
	Head    text.Span // where it is shown
	Offers  []Offer
	Wider   []Offer // for all of the file or the task; repeated on each of their marks
	// Argument is what Keep, Revert and the like take for it, if they apply.
	Argument command.Command
	Hunk     *Hunk      // if it stands for lines that have changed, or would
	Ghost    *text.Edit // what a proposal inserts, if it is to show as ghost text
}

// A Hunk is what a mark shows of changed lines. They are those of the mark's Span.
type Hunk struct {
	Pending bool // the buffer still has Removed, and not yet Added
	// Removed and Added are whole lines, with their line ends.
	Removed, Added string
	Lines          int // how many the mark covers; with none, it stands before the line of its Span
	Comments       []Comment
}

// A Drawer is an editor that may draw a hunk's lines itself, rather than show it as a diagnostic.
type Drawer interface{ Draws() bool }

// A Comment is the user's remark on a hunk, not yet sent.
type Comment struct {
	Text   string
	Remove command.Comment
}

// At returns the mark on a target, in a later snapshot of its file.
func (m Mark) At(target document.Target, now document.Snapshot) Mark {
	target = target.Follow(now)
	m.Span, m.Head = target.Span, now.Text.FirstLine(target.Head)
	return m
}
