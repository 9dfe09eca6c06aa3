// Package task runs one request to the model, from the queue to its outcome:
// context, budget, progress and log. It owns the running and the latest tasks,
// and the marks of their failures and findings. It knows a conversation only as
// the session that a task continues.
package task

import (
	"context"
	"slices"
	"sync"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/page"
	"opencode-lsp/actions/servers"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/xslices"
)

// keptTasks is how many ended tasks keep their log.
const keptTasks = 20

// ErrCancelled is the error of a task that the user has stopped.
const ErrCancelled = phrase.Error("Cancelled; nothing was changed.")

const errRunning = phrase.Error("That is already running.")

// Services are the other packages that a task works through.
type Services struct {
	Documents *document.Store
	Editor    editor.Editor
	Pages     *page.Viewer
	Settings  *config.Store
	Backends  *backend.Pool
	Questions *ask.Broker
	Changes   *change.Manager
	Work      *safe.Scope
	Changed   func() // marks or lenses have changed
}

// A Runner runs tasks, a few at a time. It is safe for concurrent use.
type Runner struct {
	Services
	Scratch     *scratch.Pool
	Symbols     *symbols.Indexes
	Servers     *servers.Pool
	ImagesDir   store.Dir // for those that the user has pasted
	FindingsDir store.Dir
	Highlights  Highlights
	Batch       bool // the user's side ends with its task: it reviews nothing, and sees no other task's findings
	// Billed, if set, is called after each task that has reached a model. It must not block.
	Billed func(root string)

	restored sync.Map   // a *sync.Once by root
	storing  sync.Mutex // orders writes to FindingsDir

	commitMessages sync.Map // a writtenMessage by work tree

	mu    sync.Mutex // guards books
	books books
}

// The books' slices are replaced and never changed, so a copy can be read without the lock.
type books struct {
	active  []*Task // running, then waiting; oldest first
	claimed []*Task // those, and the ones that are about to be
	ended   []*Task // the latest few
	notes   []*note
	spent   float64 // by the tasks that have ended
}

func (r *Runner) read() books {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.books
}

func (r *Runner) update(change func(*books)) {
	r.mu.Lock()
	change(&r.books)
	r.mu.Unlock()
	r.Admit()
	r.Changed()
}

// claim reserves a new task's place in the books, unless it repeats one that has not ended.
func (r *Runner) claim(t *Task) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.books.claimed, t.repeats) {
		return false
	}
	r.books.claimed = append(slices.Clip(r.books.claimed), t)
	return true
}

// Admit lets waiting tasks run, in order, up to the maxTasks setting.
func (r *Runner) Admit() {
	for i, t := range r.Active() {
		if i < max(1, r.Settings.Get(t.Target.Root).MaxTasks) {
			t.admit()
		}
	}
}

// Active returns the tasks that run or wait, oldest first.
func (r *Runner) Active() []*Task { return r.read().active }

// Recent returns the tasks that ended last, and then the active ones.
func (r *Runner) Recent() []*Task {
	b := r.read()
	return slices.Concat(b.ended, b.active)
}

// Spent returns the cost of all tasks so far.
func (r *Runner) Spent() float64 {
	b := r.read()
	for _, t := range b.active {
		b.spent += t.State().Usage.Cost
	}
	return b.spent
}

// A Query picks a task: by its id, else in a conversation, else at a target's range, else the latest.
type Query struct {
	ID, Conversation string
	At               document.Target
}

func (q Query) matches(t *Task) bool {
	switch {
	case q.ID != "":
		return t.ID == q.ID
	case q.Conversation != "":
		return t.Conversation == q.Conversation
	}
	return q.At.Range == nil || t.State().Target.Touches(q.At)
}

// Here is Target.Here, unless an id was looked for.
func (q Query) Here() string {
	if q.ID != "" {
		return ""
	}
	return q.At.Here()
}

// Ended returns the task that a query picks among those that have ended and are remembered, or nil.
func (r *Runner) Ended(q Query) *Task {
	if n := r.note(q.ID); n != nil {
		return n.failed
	}
	return xslices.Last(r.read().ended, q.matches)
}

// Cancel stops a task.
func (r *Runner) Cancel(q Query) error {
	t := xslices.Last(r.Active(), q.matches)
	if t == nil {
		return phrase.Errorf("No task is running%s.", q.Here())
	}
	t.cancel(ErrCancelled)
	return nil
}

// ShowLog shows all that a task has done.
func (r *Runner) ShowLog(ctx context.Context, q Query) error {
	t := xslices.Last(r.Recent(), q.matches)
	if t == nil {
		return phrase.Errorf("There is no task with a log%s; the sessions command has older ones.", q.Here())
	}
	return r.Pages.Show(ctx, editor.Page{ID: "log-" + t.ID, Title: "Log of " + t.Title, Text: t.Log.page(t.Title, t.State()), Conversation: t.Conversation})
}

func (t *Task) showLog() editor.Offer {
	return editor.Offer{Title: "Show log", Command: command.Log{Task: t.ID}}
}
