package task

import (
	"context"
	"errors"
	"slices"
	"time"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// work waits for the task's turn, runs it, and does with the reply what the action is for.
func (t *Task) work(ctx context.Context) editor.Outcome {
	select {
	case <-t.admitted:
	default:
		t.report("waiting for its turn")
	}
	select {
	case <-t.admitted:
	case <-ctx.Done():
		return editor.Outcome{Err: ErrCancelled}
	}
	if t.Continues && t.Left.Printed {
		return t.landPrinted(ctx)
	}
	if t.usesIndex(t.Target) {
		t.index(t.Target) // it is built while OpenCode starts
	}
	a, err := t.runner.Backends.Connect(ctx, t.Target.Root, func() { t.report("starting OpenCode") })
	if err != nil {
		return editor.Outcome{Err: err}
	}
	rules, err := t.rules(ctx, a)
	if err != nil {
		return editor.Outcome{Err: err}
	}
	t.carryOn()
	set := tools.NewSet(t.gate, t.draft, t.runner.Scratch)
	defer set.Close()
	set.Merge = t.runner.Changes.Merged
	t.code = tools.Code{Set: set, Servers: &taskServers{pool: t.runner.Servers, root: t.Target.Root}}
	req, err := t.prepare(ctx, rules, set)
	if err != nil {
		return editor.Outcome{Err: err}
	}
	t.warm()
	t.report("thinking")
	result, err := t.runWithinBudget(ctx, a, req)
	set.EndDebugging()
	var out editor.Outcome
	switch {
	case ctx.Err() != nil:
		out.Err = ErrCancelled
	case atLimit(err):
		t.said(result.Text)
		out.Err = err
	case err != nil:
		out.Err = err
	default:
		t.update(func(s *State) {
			if !s.Usage.Compacted {
				s.Sent = t.sending
			}
		})
		out = t.conclude(ctx, rules, result.Text, func(message string) (string, error) {
			if t.meter.share(t.State().Usage) >= 1 {
				return "", errBudget
			}
			req.Session, req.Command, req.Prompt = result.Session, nil, agent.Text(message)
			again, err := t.runWithinBudget(ctx, a, req)
			return again.Text, err
		})
	}
	return t.withChecks(out, set)
}

// prepare gathers a task's context, as far as the user's rules let it be sent.
func (t *Task) prepare(ctx context.Context, rules agent.Rules, set *tools.Set) (req agent.Request, err error) {
	asked := t.Request
	t.began, t.branch = time.Now(), workspace.Branch(t.Target.Root)
	if asked.Target, err = t.pinTarget(ctx, rules); err != nil {
		return req, err
	}
	mentions := prompt.Mentions(t.Instruction)
	if t.Action.OrChanges && asked.Target.Path == "" && !slices.Contains(mentions, prompt.Mention{Name: "diff"}) {
		mentions = append(mentions, prompt.Mention{Name: "diff"})
	}
	attachments, err := t.attach(ctx, rules, mentions)
	if err == nil {
		attachments, err = t.readAround(ctx, rules, set, asked.Target.Path, attachments)
	}
	if err != nil {
		return req, err
	}
	asked.Target, attachments = t.inDraft(asked.Target), append(t.aboutEarlier(), attachments...)
	asked.Seen = t.Sent.Target
	related, sent := t.related(ctx, rules, asked)
	t.sending, attachments = sent, append(related, attachments...)
	t.logSent(asked, attachments)
	req = agent.Request{
		Dir: t.Target.Root, Session: t.Session, Title: t.SessionTitle, Model: t.Choice.Model, Agent: t.Choice.Agent, Variant: t.Choice.Variant,
		Prompt: prompt.WithImages(asked.Prompt(attachments, t.plans()), attachments), Reach: t.Action.Reach, Tools: slices.Concat(t.tools(set), t.debugTools(ctx, set), t.pointTools()), Permit: t.gate.Permit, Answer: t.relay,
	}
	if t.Action.Has("write") {
		t.draft.Show(prompt.WithoutTargetTags(req.Prompt.String()))
		if asked.Seen.Path != "" && asked.Target.Path != "" {
			t.draft.Show(prompt.WithoutTargetTags(asked.File()))
		}
	}
	if t.Action.Command != "" {
		req.Command = &agent.Invocation{Name: t.Action.Command, Arguments: t.Instruction}
	}
	return req, nil
}

// pinTarget moves a task to the current text, which may be newer than the
// request if it waited, and makes that text the start of its draft.
func (t *Task) pinTarget(ctx context.Context, rules agent.Rules) (document.Target, error) {
	if t.Action.Lane == prompt.CommitLane {
		return document.Workspace(t.Target.Root), nil // see commit
	}
	now, err := t.runner.Documents.Current(t.Target)
	switch {
	case err != nil && t.followsUp():
		now = document.Workspace(t.Target.Root) // a conversation outlives its target
	case err != nil:
		return now, err
	case now.Span.Empty() && !t.Target.Span.Empty() && !t.followsUp():
		return now, phrase.Errorf("That code is no longer in %s; ask again where it is now.", now.File())
	}
	if t.update(func(s *State) { s.Target = now }); now.Path == "" {
		return now, nil
	}
	err = t.gate.Send(ctx, rules, now.Path, now.Text.String())
	if err == nil && t.Action.Lane == prompt.EditLane {
		err = t.gate.Edit(ctx, rules, now.Path)
	}
	if err != nil {
		return now, err
	}
	t.draft.PinFile(now.Path, workspace.File{Text: now.Text.String(), Revision: now.Revision})
	if t.Action.Lane == prompt.ToolLane && !now.Comment.Empty() && !t.plans() && t.gate.Effect(rules, agent.ActionEdit, now.Path) == agent.Allow {
		shown, _ := now.Shown()
		err = t.draft.Write(now.Path, shown)
	}
	return now, err
}

func (t *Task) tools(set *tools.Set) []agent.Tool {
	names := t.Action.Tools
	if len(names) == 0 {
		return nil
	} else if t.plans() {
		names = slices.Concat(prompt.ReadTools, xslices.Filter(prompt.CodeTools, t.Action.Has))
	}
	offer := set.Tools
	if t.runner.Servers.Offered(t.Target.Root) {
		offer = t.code.Tools
	}
	if t.Action.Has(prompt.FindingTool) {
		return append(offer(names...), tools.Define(prompt.FindingTool, "Report one problem to the user, on its line.", t.addFinding))
	}
	return offer(names...)
}

// relay puts one of the agent's questions to the user.
func (t *Task) relay(ctx context.Context, q agent.Question) ([]string, error) {
	answer := t.ask(ctx, "answer", editor.Question{Message: q.Text, Options: q.Options, Multiple: q.Multiple, FreeText: q.FreeText || len(q.Options) == 0})
	if len(answer) == 0 {
		return nil, phrase.Error("The user gave no answer.")
	}
	return answer, nil
}

// CanSteer reports whether a running task takes more messages. A quick action's reply must stay one whole answer to one prompt.
func (t *Task) CanSteer() bool {
	return (t.InChat || t.Action.Lane == prompt.ToolLane) && t.runner.Backends.Known(t.Target.Root).Info.CanSteer
}

// Steer adds a message to a running task, and reports whether it could. With an error, a turn of its own would refuse it too.
func (t *Task) Steer(ctx context.Context, message string) (bool, error) {
	root, session := t.Target.Root, t.State().Session
	if session == "" || !t.CanSteer() {
		return false, nil
	}
	a, err := backend.As[interface {
		agent.Agent
		agent.Steerer
	}](ctx, t.runner.Backends, root)
	var rules agent.Rules
	if err == nil {
		rules, err = t.rules(ctx, a)
	}
	var attachments []prompt.Attachment
	if err == nil {
		attachments, err = t.attach(ctx, rules, prompt.Mentions(message))
	}
	sent := message
	if len(attachments) > 0 {
		sent = prompt.WithContext(message, prompt.Attached(attachments))
	}
	if err == nil {
		err = a.Steer(ctx, root, session, prompt.WithImages(sent, attachments))
	}
	if errors.Is(err, agent.ErrImage) {
		return false, err
	} else if err == nil {
		t.Log.Add(agent.Event{Kind: agent.Started, Text: message})
		t.Progressed()
	}
	return err == nil, nil
}
