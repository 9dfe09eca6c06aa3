package actions

import (
	"context"
	"slices"

	"opencode-lsp/internal/text"
)

// taskFor returns the task, among those given, that a request means: by its id, at its place, or the latest.
func (e *Engine) taskFor(req request, among func() []*task) *task {
	tasks := locked(e, func() []*task { return slices.Clone(among()) })
	if t := latest(tasks, func(t *task) bool { return t.id == req.ID }); t != nil || req.ID != "" {
		return t
	}
	c := e.conversationAt(req.path)
	return latest(tasks, func(t *task) bool {
		if c != nil {
			return t.conversation == c
		}
		p := locked(e, func() place { return t.place })
		return req.Span == nil || p.path == req.path && p.follow(req.text).span.Touches(req.span)
	})
}

func (e *Engine) cancel(_ context.Context, req request) error {
	t := e.taskFor(req, func() []*task { return e.tasks })
	if t == nil {
		return refuse("No task is running%s.", req.here())
	}
	locked(e, func() context.CancelCauseFunc { return t.cancel })(ErrCancelled)
	return nil
}

// here qualifies a message about something that was looked for at the request's place.
func (req request) here() string {
	if req.Span != nil && req.ID == "" {
		return " here"
	}
	return ""
}

// retry runs a task again on the current text, in place of its failure or its proposal.
func (e *Engine) retry(ctx context.Context, req request) error {
	t := e.taskFor(req, func() []*task { return e.ended })
	if n := e.noteByID(req.ID); n != nil {
		t = n.again
	}
	if t == nil {
		return e.retryResult(ctx, req)
	}
	if t.inChat {
		return e.say(ctx, t.conversation, t.words())
	}
	again := e.newTask(t.action, t.request, nil)
	again.attachments = t.attachments
	if locked(e, func() bool { return e.resultByID(t.id) != nil }) {
		again.replaces = t.id
	}
	return e.perform(ctx, again)
}

// retryResult asks again for a proposal whose task is no longer remembered.
func (e *Engine) retryResult(ctx context.Context, req request) error {
	r, _, err := e.resultFor(req)
	if err != nil || !r.proposed() {
		return refuse("There is no task to retry%s.", req.here())
	}
	a, ok := lookup(e.Settings.Get(r.Root), r.Action)
	if !ok {
		return refuse("The action that made this proposal is not known any more; ask for it anew.")
	}
	again, err := e.receive(Command{Path: r.Path, Instruction: r.Instruction})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(r.Files, func(f resultFile) bool { return f.Path == r.Path }); i >= 0 {
		again.text = text.New(r.Files[i].Base)
	}
	if again.root = r.Root; r.Path != "" {
		again.span = text.Span{Start: min(r.Target[0], again.text.Len()), End: min(r.Target[1], again.text.Len())}
		again.head = firstLine(again.text, again.span)
	}
	again.replaces = r.ID
	return e.perform(ctx, e.newTask(a, again, nil))
}
