// Package editor is the user's side as the features see it: small interfaces to
// apply, show and ask, and the values that they carry. It has no state, and
// does not know whether an LSP client or a terminal is behind them.
package editor

import (
	"context"
	"errors"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

// An Editor is all of the user's side. Its methods may block, so none is called
// under a lock or from a request's handler, but for Refresh and CanType.
type Editor interface {
	Applier
	Display
	Prompter
}

// An Applier changes the user's files.
type Applier interface {
	// Edit asks for edits to one version of a file.
	Edit(ctx context.Context, file document.Snapshot, edits []text.Edit) (Receipt, error)
	// Delete asks for a file, and its buffer, to be removed.
	Delete(ctx context.Context, file document.Snapshot) error
}

// A Display shows things.
type Display interface {
	// Open shows a file, with the cursor on a line counted from 0, or Beside.
	Open(ctx context.Context, path string, line int) error
	// Browse opens a web page in the user's browser.
	Browse(ctx context.Context, url string) error
	// Begin starts the progress of a task, which command.Cancel with that id stops.
	Begin(id, title string) Progress
	// Tell shows a message, with offers as buttons where that does not get in the way.
	Tell(level Level, message string, offers ...Offer)
	// Page shows a page, or its latest text, and reports whether it could.
	Page(p Page) bool
	// Diff shows changes, and reports whether it could.
	Diff(d Diff) bool
	// Refresh says that marks, lenses or the status may have changed.
	Refresh()
}

// A Prompter asks the user.
type Prompter interface {
	// Ask returns the user's answer; none is a no. See ErrNoPrompt and ErrPutAside.
	Ask(ctx context.Context, q Question) ([]string, error)
	// CanType reports whether Ask can take free text.
	CanType() bool
}

// Beside is the line at which to Open a file that the user only reads: the cursor stays where they are typing.
const Beside = -1

// ErrNoPrompt is Ask's error when the question can be answered only through its mark.
var ErrNoPrompt = errors.New("the editor cannot ask this")

// ErrPutAside is Ask's error when the user has put off an Unprompted question, which then waits at its mark.
var ErrPutAside = errors.New("the question was put aside")

// ErrOpened is Edit's error when the editor has opened the file instead, and the edit must be made for its buffer.
var ErrOpened = errors.New("the file is open now")

// A Receipt is how far an editor's yes to an edit can be trusted.
type Receipt int

// The receipts.
const (
	Unknown  Receipt = iota // it may skip a stale edit, or apply it and report that late
	Claimed                 // it says yes also to a stale edit, which it skips
	Accepted                // it would have refused a stale edit
	Written                 // the text is on disk
	Bypassed                // the text is on disk, and the editor may have an older one
)

// Progress is one task's. Report never blocks.
type Progress interface {
	Report(activity string)
	End(outcome string)
}

// A Question is put to the user.
type Question struct {
	Message    string
	Command    string   // the part of Message that is a shell command, if any
	Options    []string // a refusal comes first
	Multiple   bool
	FreeText   bool
	Secret     bool // the text is a key: it must not be shown, or kept in a history
	Unprompted bool // a running task asks, so the user may be typing
	Confirms   bool // its second option is a plain yes
	Declines   bool // its first option is a plain no, as it is if it Confirms

	Task, Conversation string // the title of the task that asks, if one does, and that task's conversation
}

// A Page is read-only Markdown.
type Page struct {
	ID, Title, Text string
	Conversation    string // that a follow-up on it goes to, if any
	Partial         bool   // more follows
	Quiet           bool   // it only brings up to date a page that may be on screen
}
