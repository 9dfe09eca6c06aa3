// Package change takes a draft to the user's files: it is checked, merged with
// their typing, delivered, and kept as a result to revert, or as a proposal to
// apply. It owns the results. It does not know what made a draft.
package change

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/page"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// ErrHeld is the error of an outcome that waits as a proposal.
var ErrHeld = errors.New("the result waits as a proposal")

// ErrPlan refuses a change in plan mode.
const ErrPlan = phrase.Error("The mode is plan, which changes nothing; set mode to build to edit.")

// Options are what a Manager works with.
type Options struct {
	Documents *document.Store
	Editor    editor.Editor
	Sender    *Sender
	Pages     *page.Viewer
	Settings  *config.Store
	Work      *safe.Scope // an edit that has been sent is followed up until this ends
	Dir       store.Dir   // for the results
	Changed   func()      // marks have changed
	Preview   bool        // show each draft as a diff, change nothing, and store only what its Origin says to Keep
}

// A Manager lands drafts, and lets the user decide on them. It is safe for concurrent use.
type Manager struct {
	Options
	history *history
	commits *commits
	// delivering is held while a result is merged, sent and recorded, so that two never merge against the same version.
	delivering *semaphore.Weighted
	// justReverted is what the latest Revert really did, typing and formatting included, by heldID. delivering guards it.
	justReverted map[string][]workspace.Change
}

// NewManager returns a manager that has read no stored result yet.
func NewManager(o Options) *Manager {
	m := &Manager{Options: o, delivering: semaphore.NewWeighted(1)}
	m.commits = &commits{m: m, watched: map[string]context.CancelFunc{}}
	m.history = &history{dir: o.Dir, display: o.Editor, changed: func() {
		m.commits.watch()
		o.Changed()
	}}
	return m
}

// An Origin is what made a result, and enough to ask for it again after a restart.
type Origin struct {
	ID          string `json:"id"`
	Root        string `json:"root"`
	Title       string `json:"title"`
	Action      string `json:"action,omitempty"`
	Instruction string `json:"instruction,omitempty"`
	Path        string `json:"path,omitempty"`
	Target      [2]int `json:"target"`           // in the Base of that file
	Branch      string `json:"branch,omitempty"` // that was checked out when its task began
	// Conversation is the one that comments on it go to.
	Conversation string `json:"conversation,omitempty"`
	// Of is the proposal that it was applied from.
	Of string `json:"of,omitempty"`
	// Unfinished is the conversation that can continue it, if its task was stopped.
	Unfinished string `json:"unfinished,omitempty"`

	// These last until a restart.
	ghost  *text.Edit      // that a proposal shows as
	Asked  document.Target `json:"-"` // the target, in a form that can follow typing
	Began  time.Time       `json:"-"` // when its task first read a file
	Keep   bool            `json:"-"` // as a proposal, even if it is only previewed
	HasLog bool            `json:"-"` // its task used tools
}

// another returns the origin of a further result with the same cause.
func (o Origin) another() Origin {
	o.ID, o.HasLog, o.Unfinished, o.Of = store.NewID(), false, "", ""
	return o
}
