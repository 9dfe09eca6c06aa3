package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/workspace"
)

// keptTasks is how many ended tasks keep their log.
const keptTasks = 20

// A task is one turn of a conversation, from the user's request to its outcome.
type task struct {
	request
	id, title    string
	root         string // the place's, which can be read without the lock
	action       action
	settings     config.Settings
	conversation *conversation
	inChat       bool         // its reply is read in the conversation's document
	attachments  []attachment // fixed when it was asked for
	draft        *workspace.Draft
	gate         *policy.Gate
	rules        agent.Rules
	progress     Progress
	admitted     chan struct{} // closed when it may run
	repaint      chan struct{} // says that the reply has grown

	streaming            sync.Mutex // guards the fields below, and orders the updates of the answer's page
	streamed, shownWhole bool

	// Guarded by Engine.mu.
	cancel   context.CancelCauseFunc
	running  bool
	activity string
	turn     *turnRecord
	usage    agent.Usage
	findings []*note
}

// An outcome is what a task has done, in words for the user.
type outcome struct {
	summary string
	details []string // whole sentences that the user must not miss
	level   Level
	offers  []Offer
	err     error
}

func (o outcome) sentence() string {
	return strings.Join(append([]string{o.summary + "."}, o.details...), " ")
}

// weight returns how much the outcome matters: details are always worth a message.
func (o outcome) weight() Level {
	if len(o.details) > 0 {
		return max(o.level, Info)
	}
	return o.level
}

// newTask returns a task that continues a conversation or, given none, starts one.
func (e *Engine) newTask(a action, req request, c *conversation) *task {
	t := &task{
		request: req, root: req.root, id: newID(), action: a, settings: e.Settings.Get(req.root), conversation: c, inChat: c != nil,
		draft: workspace.NewDraft(&e.ws), admitted: make(chan struct{}), repaint: make(chan struct{}, 1),
	}
	if a.orChanges && (req.span.Empty() || req.ID == idUncommitted) {
		t.place = place{root: req.root}
	}
	t.title = t.entitle()
	if len(req.Diagnostics) > 0 && t.path != "" {
		t.attachments = append(t.attachments, attachment{Kind: "diagnostics", Text: diagnosticsText(req.Diagnostics, req.text)})
	}
	if c == nil {
		t.conversation = &conversation{id: t.id, root: req.root, title: t.title, target: t.place, tools: a.toolsOf()}
	}
	t.gate = e.newGate(t.root, t.settings, func(ctx context.Context, q Question) []string { return e.askDuring(ctx, t, "permission", q) })
	return t
}

// entitle names a task by what tells it apart: the user's words, or else its target.
func (t *task) entitle() string {
	switch {
	case t.action.orChanges && t.path == "":
		return t.action.title + " uncommitted changes"
	case t.action.linker != "":
		return t.action.title + t.action.linker + t.place.String()
	case t.Instruction == "":
		return strings.TrimSpace(t.action.title + " " + t.place.String())
	case t.action.lane == toolLane || t.path == "":
		return t.action.title + ` "` + clip(t.Instruction, 40) + `"`
	}
	return t.action.title + " " + t.place.String() + ` "` + clip(t.Instruction, 30) + `"`
}

// perform runs a task to its end, and tells the user how that was.
func (e *Engine) perform(ctx context.Context, t *task) error {
	switch {
	case t.settings.Mode == config.Plan && t.action.edits():
		return errPlan
	case t.span.End-t.span.Start > maxSelection:
		return refuse("The target is larger than %d KB; select a smaller part.", maxSelection>>10)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	began := time.Now()
	t.progress = e.editor.Begin(t.id, t.title)
	mark := &note{id: t.id, kind: MarkTask, level: Info, place: t.place, message: t.title + ": working…",
		offers: []Offer{{Title: "Cancel " + t.action.title, Name: "cancel", ID: t.id}, {Title: "Show log", Name: "log", ID: t.id}}}
	e.update(func() {
		t.cancel, t.turn = cancel, &turnRecord{words: t.words()}
		e.tasks = append(e.tasks, t)
		e.notes = append(slices.DeleteFunc(e.notes, t.supersedes), mark)
		e.join(t)
		e.admit()
	})

	out := outcome{err: refusal("The task met an internal error; nothing more was changed.")}
	defer func() { // also after a panic, so that the progress ends and the next task runs
		e.finish(t, mark, out, time.Since(began))
	}()
	stopPainting := e.paint(t)
	t.nudge()
	defer stopPainting()
	out = e.work(ctx, t)
	if out.err != nil && ctx.Err() != nil && !errors.Is(out.err, ErrHeld) {
		out.err = ErrCancelled
	}
	if out.err != nil {
		return told{out.err}
	}
	return nil
}

var errPlan = refusal("The mode is plan, which changes nothing; set mode to build to edit.")

// supersedes reports whether n is the mark of an earlier failure that t tries again.
func (t *task) supersedes(n *note) bool {
	return n.kind == MarkFailure && n.path == t.path && n.name == t.name && n.again.action.name == t.action.name
}

// admit lets waiting tasks run, in order, up to maxTasks. The caller holds e.mu.
func (e *Engine) admit() {
	for i, t := range e.tasks {
		if !t.running && i < max(1, e.Settings.Get(t.root).MaxTasks) {
			t.running = true
			close(t.admitted)
		}
	}
}

func (e *Engine) work(ctx context.Context, t *task) outcome {
	if !locked(e, func() bool { return t.running }) {
		e.report(t, "waiting for its turn")
	}
	select {
	case <-t.admitted:
	case <-ctx.Done():
		return outcome{err: ErrCancelled}
	}
	a, err := e.connect(ctx, t.root, func() { e.report(t, "starting OpenCode") })
	if err != nil {
		return outcome{err: err}
	}
	set := tools.NewSet(t.gate, t.draft, e.scratch)
	defer set.Close()
	req, err := e.prepare(ctx, t, a, set)
	if err != nil {
		return outcome{err: err}
	}
	e.report(t, "thinking")
	result, err := e.runWithinBudget(ctx, t, a, req)
	var out outcome
	switch {
	case ctx.Err() != nil:
		return outcome{err: ErrCancelled}
	case errors.Is(err, errBudget):
		out = e.stopped(ctx, t)
	case err != nil:
		return outcome{err: err}
	default:
		out = e.conclude(ctx, t, result.Text)
	}
	if ran, ok := set.LastCommand(); ok {
		out.details = append(out.details, describeRun(ran))
	} else if slices.Contains(t.action.tools, "shell") && len(t.draft.Changes()) > 0 {
		out.details = append(out.details, "No command was run.")
	}
	return out
}

func describeRun(ran tools.Ran) string {
	verdict := "passed"
	switch {
	case ran.TimedOut:
		verdict = "timed out"
	case ran.Cut:
		verdict = "was cut short by its pipe"
	case ran.ExitCode != 0:
		verdict = fmt.Sprintf("failed with exit code %d", ran.ExitCode)
	}
	if ran.Stale {
		verdict += ", but on other text than the result"
	}
	return fmt.Sprintf("The last command, `%s`, %s.", clip(ran.Command, 200), verdict)
}

// finish takes a task off the books, and reports its outcome.
func (e *Engine) finish(t *task, mark *note, out outcome, took time.Duration) {
	cost := locked(e, func() float64 { return t.usage.Cost })
	bill := fmt.Sprintf("(%s, %s)", seconds(took), dollars(cost))
	failed := out.err != nil && !errors.Is(out.err, ErrHeld) && !errors.Is(out.err, ErrCancelled)
	out.summary += " " + bill
	message := out.sentence()
	switch {
	case failed:
		message, out.level = out.err.Error(), Error
		out.offers = []Offer{{Title: "Retry", Name: "retry", ID: t.id}, {Title: "Change model", Name: "model", ID: t.id}}
	case errors.Is(out.err, ErrCancelled):
		message = strings.Join(append([]string{"Cancelled " + bill + "; nothing was changed."}, out.details...), " ")
	}
	if t.replaces != "" && (out.err == nil || errors.Is(out.err, ErrHeld)) {
		e.discard(t.replaces)
	}
	e.update(func() {
		t.activity, t.turn.outcome = message, message
		e.tasks, e.ended, e.notes = without(e.tasks, t), lastN(append(e.ended, t), keptTasks), without(e.notes, mark)
		if failed {
			e.addNote(&note{id: t.id, kind: MarkFailure, level: Warning, place: t.place, message: t.title + " failed. " + message,
				offers: append(slices.Clone(out.offers), Offer{Title: "Dismiss", Name: "dismiss", ID: t.id}), again: t})
		}
		e.admit()
	})
	if t.streamed && !t.shownWhole { // the painter has stopped
		e.breakOff(t, message)
	}
	if failed {
		t.progress.End("Failed " + bill + ". " + message)
	} else {
		t.progress.End(message)
	}
	if e.ctx.Err() == nil {
		e.editor.Tell(out.weight(), t.title+": "+message, out.offers...)
	}
	e.leave(t, out.err == nil)
}

// report says what a task is doing now.
func (e *Engine) report(t *task, activity string) {
	if locked(e, func() bool {
		changed := t.activity != activity
		t.activity = activity
		return changed
	}) {
		t.progress.Report(activity)
		t.nudge()
		e.editor.Refresh()
	}
}
