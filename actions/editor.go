// Package actions is what a user can ask for, and the life of the task that
// answers: context, prompt, draft, delivery and review. It knows neither LSP nor
// OpenCode's API, and reaches the user only through an Editor.
package actions

import (
	"context"
	"errors"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// An Editor is the user's side: an LSP client, or the command line. Its methods
// may block, so the engine calls none under a lock or from a request's handler,
// but for Refresh and CanType.
type Editor interface {
	// Edit asks for edits to one version of a file.
	Edit(ctx context.Context, file workspace.File, edits []text.Edit) (Receipt, error)
	// Delete asks for a file, and its buffer, to be removed.
	Delete(ctx context.Context, file workspace.File) error
	// Open shows a file, with the cursor on a line counted from 0; with Beside,
	// it leaves the cursor where the user is typing.
	Open(ctx context.Context, path string, line int) error
	// Begin starts the progress of a task, which a cancel Command with that id stops.
	Begin(id, title string) Progress
	// Tell shows a message, with offers as buttons where that does not get in the way.
	Tell(level Level, message string, offers ...Offer)
	// Ask returns the user's answer; none is a no. See ErrNoPrompt.
	Ask(ctx context.Context, q Question) ([]string, error)
	// CanType reports whether Ask can take free text.
	CanType() bool
	// Page shows a page, or its latest text. If it reports false, the engine opens a file.
	Page(p Page) bool
	// Diff shows changes. If it reports false, the engine opens a file.
	Diff(title string, changes []workspace.Change) bool
	// Refresh says that Marks, Lenses or Status may have changed.
	Refresh()
}

// Beside is the line at which to Open a file that the user only reads.
const Beside = -1

// ErrNoPrompt is Ask's error when the question can be answered only through its mark.
var ErrNoPrompt = errors.New("the editor cannot ask this")

// A Receipt is how far an editor's yes to an edit can be trusted.
type Receipt int

// The receipts.
const (
	Unknown  Receipt = iota // it may skip a stale edit, or apply it and report that late
	Claimed                 // it says yes also to a stale edit, which it skips
	Accepted                // it would have refused a stale edit
	Written                 // the text is on disk
)

// Progress is one task's. Report never blocks.
type Progress interface {
	Report(activity string)
	End(outcome string)
}

// Level is how much a message or a mark matters.
type Level int

// The levels.
const (
	Done Level = iota // repeats the end of a Progress, for editors that show none
	Info
	Warning
	Error
)

// A Question is put to the user.
type Question struct {
	Message    string
	Options    []string // a refusal comes first
	Multiple   bool
	FreeText   bool
	Unprompted bool // a running task asks, so the user may be typing

	task string // the id of that task
}

// A Page is read-only Markdown.
type Page struct {
	ID, Title, Text string
	Partial         bool // more follows
}

// A Command is one request of the user's.
type Command struct {
	Name        string
	Path        string
	Span        *text.Span // in the file's current text; nil for none
	OrLine      bool       // a cursor outside any definition means its line
	Instruction string
	Diagnostics []Diagnostic
	ID          string // what an Offer acts on
}

// A Diagnostic is a problem that another tool reports.
type Diagnostic struct {
	Line    int // counted from 0
	Message string
}

// An Offer is a command for the user to pick, at the place where it is shown.
type Offer struct {
	Title       string
	Name        string
	ID          string
	Instruction string
}

// A Lens is a row of offers on the line of Span.
type Lens struct {
	Span   text.Span
	Offers []Offer
}

// The kinds of Mark.
const (
	MarkTask     = "task"
	MarkChange   = "change"
	MarkProposal = "proposal"
	MarkQuestion = "question"
	MarkFailure  = "failure"
	MarkFinding  = "finding"
)

// A Mark is a place where something runs or waits.
type Mark struct {
	Kind    string
	Level   Level
	Message string
	Span    text.Span // where its offers apply
	Head    text.Span // where it is shown
	Offers  []Offer
	Wider   []Offer // for all of the file or the task; repeated on each of their marks

	id string // of its note or result
}
