package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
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
	InChat                bool // its reply is read in the conversation's document
	Continues             bool // it takes up a stopped task, and the user has added nothing
	Left                  Left // by the turn before
	Sent                  Sent // by the turns before

	// Progressed is told that State or Log has changed. It must not block.
	Progressed func()
	// Started is told that State has the session. It must not block.
	Started func()
	// Ended is told how the task has ended, before the user is.
	Ended func(State, error)
	// Input returns where the user writes in the conversation's document, if that is open.
	Input func() (document.Target, bool)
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
	answer   *answerPage
	meter    meter
	commit   commit
	began    time.Time      // when it pinned its target
	branch   string         // that was checked out then
	earlier  change.Waiting // what its draft began with
	sending  Sent           // what the model has been shown once it answers
	cancel   context.CancelCauseFunc
	admitted chan struct{} // closed by admit, when it may run
	admit    func()

	mu       sync.Mutex // guards the fields below
	state    State
	findings []*note
}

// State is how far a task has come.
type State struct {
	Target         document.Target // as the model was shown it, once it has been
	Activity       string          // or its outcome
	Session, Model string
	Usage          agent.Usage
	Left           Left
	Sent           Sent // once the model has answered
	Halfway        bool // it was stopped after doing some of its work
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

// New returns a task that has not started, or why there can be none.
func (r *Runner) New(s Spec) (*Task, error) {
	t := &Task{
		Spec: s, ID: store.NewID(), Log: NewLog(s.Message()), runner: r, settings: r.Settings.Get(s.Target.Root),
		draft: workspace.NewDraft(r.Documents), admitted: make(chan struct{}), state: State{Target: s.Target, Session: s.Session, Left: s.Left},
	}
	switch {
	case t.settings.Held != "":
		return nil, phrase.Error(t.settings.Held)
	case t.plans() && s.Action.Edits():
		return nil, change.ErrPlan
	case s.Target.Span.End-s.Target.Span.Start > document.MaxTarget:
		return nil, phrase.Errorf("The target is larger than %d KB; select a smaller part.", document.MaxTarget>>10)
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

// finish takes a task off the books, and reports its outcome.
func (t *Task) finish(out editor.Outcome, took time.Duration) {
	r, state := t.runner, t.State()
	bill := fmt.Sprintf("(%.1f s, %s)", took.Seconds(), phrase.Dollars(state.Usage.Cost))
	out.Summary += " " + bill
	if len(out.Details) > 0 {
		out.Level = max(out.Level, editor.Info)
	}
	message, lead := out.String(), ""
	var failure []*note
	switch {
	case errors.Is(out.Err, ErrCancelled):
		message = strings.Join(append([]string{"Cancelled " + bill + "; nothing was changed."}, out.Details...), " ")
	case out.Err != nil && !errors.Is(out.Err, change.ErrHeld):
		message, lead, out.Level = strings.Join(append([]string{out.Err.Error()}, out.Details...), " "), "Failed "+bill+". ", editor.Error
		out.Offers = t.remedies(out.Err, out.Offers)
		mark := editor.Mark{ID: t.ID, Kind: editor.MarkFailure, Level: editor.Warning, Message: t.Title + " failed. " + out.Err.Error(), Offers: out.Offers}
		failure = []*note{newNote(mark, state.Target, t)}
	case t.Replaces != "" && !state.Halfway:
		r.Changes.Discard(t.Replaces)
		r.dropNotes(func(n *note) bool { return n.ID == t.Replaces })
	}
	t.update(func(s *State) { s.Activity = message })
	t.Log.End(message)
	r.update(func(b *books) {
		b.active, b.ended = xslices.Without(b.active, t), slices.Concat(b.ended[max(0, len(b.ended)+1-keptTasks):], []*Task{t})
		b.spent += state.Usage.Cost
		b.addNotes(failure)
	})
	t.Ended(t.State(), out.Err)
	t.answer.breakOff(message)
	if t.progress.End(lead + message); r.Work.Err() == nil {
		r.Editor.Tell(out.Level, t.Title+": "+message, out.Offers...)
	}
}

// remedies returns what may mend a failure, the likeliest first, around the offers for the work that was done.
func (t *Task) remedies(err error, forItsWork []editor.Offer) []editor.Offer {
	offers := slices.Concat(backend.Remedy(err, t.ID), forItsWork, []editor.Offer{{Title: "Retry", Command: command.Retry{Task: t.ID}}})
	if errors.Is(err, agent.ErrModel) {
		offers = append(offers, editor.Offer{Title: "Change model", Command: command.Model{Retry: t.ID}})
	}
	return offers
}

// report says what a task is doing now.
func (t *Task) report(activity string) {
	changed := false
	if t.update(func(s *State) { changed, s.Activity = s.Activity != activity, activity }); changed {
		t.progress.Report(activity)
		t.runner.Editor.Refresh()
	}
	t.Progressed()
}

// ask asks on a task's behalf: at its target, or in its conversation if the
// user is reading that. Its progress says what it waits for meanwhile.
func (t *Task) ask(ctx context.Context, wanted string, q editor.Question) []string {
	before := t.State()
	at, open := t.Input()
	if !open || !t.InChat {
		at = before.Target
	}
	first, _, _ := strings.Cut(q.Message, "\n")
	t.report("waiting for your " + wanted + ": " + phrase.Line(first, 100))
	defer t.report(cmp.Or(before.Activity, "thinking"))
	q.Unprompted = true
	return t.runner.Questions.Ask(ctx, ask.Question{Question: q, At: at, Task: t.Title, Conversation: t.Conversation})
}
