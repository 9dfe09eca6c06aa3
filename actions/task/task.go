package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Spec is what a task is to do, and in which conversation.
type Spec struct {
	prompt.Request
	Replaces string // the id of a proposal or a finding that goes once there is a result

	Conversation          string
	Session, SessionTitle string // OpenCode's; with no Session, the task starts one
	Choice                config.Choice
	Mode                  string // the conversation's own, if it has one
	InChat                bool   // its reply is read in the conversation's document
	Continues             bool   // it takes up a stopped task, and the user has added nothing
	Left                  Left   // by the turn before
	Sent                  Sent   // by the turns before

	// Progressed is told that State or Log has changed. It must not block.
	Progressed func()
	// Started is told that State has the session. It must not block.
	Started func()
	// Ended is told how the task has ended, before the user is.
	Ended func(State, error)
	// Input returns where the user writes in the conversation's document, if that is open.
	Input func() (document.Target, bool)
	// Show, if set, brings the conversation into view, in place of a page with the reply.
	Show func()
}

// A Task is one turn of a conversation, from the user's request to its outcome.
type Task struct {
	Spec
	ID  string
	Log *Log

	runner   *Runner
	settings config.Settings
	draft    *workspace.Draft
	gate     *policy.Gate
	code     tools.Code
	progress editor.Progress
	anchor   document.Anchor // of its summary
	answer   *answerPage
	meter    meter
	commit   commit
	began    time.Time      // when it pinned its target
	branch   string         // that was checked out then
	earlier  change.Waiting // what its draft began with
	sending  Sent           // what the model has been shown once it answers
	shown    []string       // the names of the files that it has pinned for a quick edit
	cancel   context.CancelCauseFunc
	admitted chan struct{} // closed by admit, when it may run
	admit    func()

	reporting sync.Mutex // orders the reports of its progress

	mu       sync.Mutex // guards the fields below
	state    State
	findings []*note
	asking   []string // what it waits for the user about, which is its activity meanwhile
	doing    string   // its activity otherwise
}

// State is how far a task has come.
type State struct {
	Target         document.Target // as the model was shown it, once it has been
	Activity       string          // or its outcome
	Session, Model string
	Usage          agent.Usage
	Left           Left
	Sent           Sent               // once the model has answered
	Summary        Summary            // once it has ended
	Offers         []editor.Offer     // of its outcome
	Changes        []workspace.Change // that it has made or proposed
	Findings       []Finding          // that it has reported
	Halfway        bool               // it was stopped after doing some of its work
}

// State returns the task's state.
func (t *Task) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

func (t *Task) update(change func(*State)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.state)
}

// New returns a task that the caller must Run, or why there can be none.
func (r *Runner) New(s Spec) (*Task, error) {
	t := &Task{
		Spec: s, ID: store.NewID(), Log: NewLog(s.Message()), runner: r, settings: r.Settings.Get(s.Target.Root),
		draft: workspace.NewDraft(r.Documents), admitted: make(chan struct{}), state: State{Target: s.Target, Session: s.Session, Left: s.Left},
	}
	switch t.settings.Mode = t.settings.ModeWith(s.Mode); {
	case t.settings.Held != "":
		return nil, phrase.Error(t.settings.Held)
	case t.plans() && s.Action.Edits():
		return nil, change.ErrPlan
	case s.Target.Span.End-s.Target.Span.Start > document.MaxTarget:
		return nil, phrase.Errorf("The selected code is larger than %d KB; select a smaller part.", document.MaxTarget>>10)
	}
	if !r.claim(t) {
		r.Editor.Tell(editor.Ack, t.Title+" is already running.")
		return nil, editor.ShownError{Err: errRunning}
	}
	t.meter.limit = t.settings.Budget
	t.admit = sync.OnceFunc(func() { close(t.admitted) })
	t.gate = r.Questions.Gate(s.Target, t.settings.Mode, func(ctx context.Context, q editor.Question) []string { return t.ask(ctx, "permission", q) })
	return t, nil
}

// followsUp reports whether t is a later turn, which only makes sense in its conversation.
func (t *Task) followsUp() bool { return t.InChat || t.Continues }

func (t *Task) plans() bool { return t.settings.Mode == config.Plan }

// Run runs a task to its end, and tells the user how that was. Its error is an editor.ShownError.
func (t *Task) Run(ctx context.Context) error {
	ctx, t.cancel = context.WithCancelCause(ctx)
	defer t.cancel(nil)
	began := time.Now()
	t.progress, t.answer = t.runner.Editor.Begin(t.ID, t.Title), &answerPage{task: t}
	t.runner.update(func(b *books) {
		b.active = append(slices.Clip(b.active), t)
		b.notes = xslices.Filter(b.notes, func(n *note) bool { return !t.supersedes(n.failed) })
	})
	t.runner.markRead(func(earlier *Task) bool { return earlier.Conversation == t.Conversation })
	t.Progressed()
	var out editor.Outcome
	if err := safe.Do(func() { out = t.work(ctx) }); err != nil {
		out.Err = phrase.Error("The task met an internal error; nothing more was changed.")
	}
	if out.Err != nil && ctx.Err() != nil && !errors.Is(out.Err, change.ErrHeld) {
		out.Err = ErrCancelled
	}
	out = t.salvage(ctx, out)
	if t.finish(out, time.Since(began)); out.Err != nil {
		return editor.ShownError{Err: out.Err}
	}
	return nil
}

// supersedes reports whether t tries again what an earlier task failed at.
func (t *Task) supersedes(failed *Task) bool {
	return failed != nil && (failed.Conversation == t.Conversation ||
		failed.Target.Path == t.Target.Path && failed.Target.Name == t.Target.Name && failed.Action.Name == t.Action.Name)
}

// repeats reports whether t asks for just what an earlier task does, as after a double click.
func (t *Task) repeats(earlier *Task) bool {
	was, is := earlier.Target, t.Target
	return !t.followsUp() && !earlier.followsUp() && earlier.Action.Name == t.Action.Name && earlier.Action.Lane == t.Action.Lane &&
		earlier.Instruction == t.Instruction && earlier.Replaces == t.Replaces && earlier.Choice == t.Choice &&
		was.Root == is.Root && was.Path == is.Path && was.Text == is.Text && was.Span == is.Span
}

// report says what a task is doing now.
func (t *Task) report(activity string) { t.showActivity(func() { t.doing = activity }) }

// showActivity shows what follows from a change, which is made under t.mu. A question hides all else, as events go on arriving.
func (t *Task) showActivity(change func()) {
	t.reporting.Lock()
	defer t.reporting.Unlock()
	changed, activity := false, ""
	t.update(func(s *State) {
		change()
		activity = cmp.Or(cmp.Or(t.asking...), t.doing, "thinking")
		if changed = s.Activity != activity && s.Summary.Verdict == ""; changed {
			s.Activity = activity
		}
	})
	if changed {
		t.progress.Report(activity)
		t.runner.Editor.Refresh()
	}
	t.Progressed()
}

// ask asks on a task's behalf: at its target, or in its conversation if the
// user is reading that. Its progress says what it waits for meanwhile.
func (t *Task) ask(ctx context.Context, wanted string, q editor.Question) []string {
	at, open := t.Input()
	if !open || !t.InChat {
		at = t.State().Target
	}
	first, _, _ := strings.Cut(q.Message, "\n")
	waiting := "waiting for your " + wanted + ": " + phrase.Line(first, 100)
	t.showActivity(func() { t.asking = append(t.asking, waiting) })
	defer t.showActivity(func() {
		i := slices.Index(t.asking, waiting)
		t.asking = slices.Delete(t.asking, i, i+1)
	})
	q.Unprompted, q.Task, q.Conversation = true, t.Title, t.Conversation
	return t.runner.Questions.Ask(ctx, ask.Question{Question: q, At: at})
}
