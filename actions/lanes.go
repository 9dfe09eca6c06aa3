package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"opencode-lsp/actions/reply"
	"opencode-lsp/agent"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/workspace"
)

// prepare gathers a task's context, as far as the user's rules let it be sent.
func (e *Engine) prepare(ctx context.Context, t *task, a agent.Agent, set *tools.Set) (agent.Request, error) {
	choice := t.settings.For(t.action.name)
	req := locked(e, func() agent.Request {
		c := t.conversation
		if t.inChat && c.choice.Model != "" {
			choice.Model, choice.Variant = c.choice.Model, c.choice.Variant
		}
		choice.Agent = cmp.Or(c.choice.Agent, choice.Agent)
		c.choice = choice
		return agent.Request{Dir: t.root, Session: c.session, Title: c.title, Model: choice.Model, Agent: choice.Agent, Variant: choice.Variant}
	})
	rules, err := a.Rules(ctx, t.root, choice.Agent)
	if err != nil {
		return req, err
	}
	if err := e.pinTarget(ctx, t, rules); err != nil {
		return req, err
	}
	attachments, err := e.attach(ctx, t, rules, t.Instruction)
	if err != nil {
		return req, err
	}
	if t.action.orChanges && t.path == "" {
		diff, err := e.uncommitted(ctx, t, rules)
		if err != nil {
			return req, err
		}
		attachments = append(attachments, diff)
	}
	req.Prompt = agent.Text(t.prompt(slices.Concat(t.attachments, attachments)))
	req.Reach, req.Tools = t.action.reach, e.toolsFor(t, set)
	req.Permit = t.gate.Permit
	req.Answer = func(ctx context.Context, q agent.Question) ([]string, error) { return e.relay(ctx, t, q) }
	if t.action.command != "" {
		req.Command = &agent.Invocation{Name: t.action.command, Arguments: t.Instruction}
	}
	return req, nil
}

// pinTarget moves a task to the current text, which may be newer than the
// request if it waited, and makes that text the start of its draft.
func (e *Engine) pinTarget(ctx context.Context, t *task, rules agent.Rules) error {
	p, err := e.current(t.place)
	switch {
	case err != nil && t.inChat:
		p = place{root: t.root} // a conversation outlives its target
	case err != nil:
		return err
	case p.span.Empty() && !t.span.Empty() && !t.inChat:
		return refuse("The target is no longer in %s; ask again where it is now.", p.file())
	}
	e.set(func() { t.place = p })
	if p.path == "" {
		return nil
	}
	if err := t.gate.Send(ctx, rules, p.path, p.text.String()); err != nil {
		return err
	}
	t.rules = rules
	if t.action.lane == editLane {
		if err := t.gate.Edit(ctx, rules, p.path); err != nil {
			return err
		}
	}
	t.draft.Pin(p.path, p.text.String())
	if t.action.lane == toolLane && !p.comment.Empty() && t.settings.Mode != config.Plan && t.gate.Effect(rules, agent.ActionEdit, p.path) == agent.Allow {
		return t.draft.Write(p.path, p.shown().Text)
	}
	return nil
}

func (e *Engine) uncommitted(ctx context.Context, t *task, rules agent.Rules) (attachment, error) {
	diff, err := tools.Uncommitted(ctx, t.gate, rules, &e.ws)
	if err == nil && strings.TrimSpace(diff) == "" {
		err = refuse("There are no uncommitted changes; select the code that you mean.")
	}
	return attachment{Kind: "diff", Text: diff}, err
}

func (e *Engine) toolsFor(t *task, set *tools.Set) []agent.Tool {
	names := without(t.action.tools, findingTool)
	if len(names) == 0 {
		return nil
	}
	if t.settings.Mode == config.Plan {
		names = readTools
	}
	all := set.Tools(names...)
	if slices.Contains(t.action.tools, findingTool) {
		all = append(all, e.findingTool(t))
	}
	return all
}

// conclude turns a complete reply into what the action is for.
func (e *Engine) conclude(ctx context.Context, t *task, said string) outcome {
	e.set(func() { t.turn.settle(said) })
	switch {
	case t.action.lane == answerLane, t.action.lane == chatLane && t.path == "":
		return e.answered(ctx, t, said)
	case t.action.lane != toolLane:
		return e.rewrite(ctx, t, said)
	case slices.Contains(t.action.tools, findingTool):
		return e.reviewed(ctx, t, said)
	}
	changes := t.changes()
	if len(changes) == 0 {
		out := e.answered(ctx, t, said)
		if !t.inChat {
			out.summary = "Changed nothing; see the reply"
		}
		return out
	}
	if !t.inChat && said != "" {
		e.editor.Tell(Done, "The agent says: "+clip(said, 500))
	}
	out := e.land(ctx, t.origin(), changes, "")
	out.offers = append(out.offers, Offer{Title: "Show log", Name: "log", ID: t.id})
	return out
}

// changes returns the draft's changes, unless all they do is remove the "ai!" comment.
func (t *task) changes() []workspace.Change {
	changes := t.draft.Changes()
	if len(changes) == 1 && !t.comment.Empty() && changes[0].Path == t.path && changes[0].Text == t.shown().Text {
		return nil
	}
	return changes
}

// answered shows a reply that changes nothing.
func (e *Engine) answered(ctx context.Context, t *task, said string) outcome {
	if strings.TrimSpace(said) == "" {
		return outcome{err: unusable(reply.ErrEmpty)}
	}
	if t.inChat {
		return outcome{summary: "Answered"}
	}
	t.streaming.Lock()
	defer t.streaming.Unlock()
	t.shownWhole = true
	return outcome{summary: "Answered", err: e.show(ctx, t.page(said), t.followUp())}
}

// rewrite applies a quick-lane reply to the target.
func (e *Engine) rewrite(ctx context.Context, t *task, said string) outcome {
	target := t.shown()
	apply := target.Apply
	if t.inChat {
		apply = target.ApplyTagged
	}
	after, err := apply(said)
	switch {
	case t.inChat && (errors.Is(err, reply.ErrNoCode) || t.settings.Mode == config.Plan):
		return e.answered(ctx, t, said)
	case err != nil:
		if !errors.Is(err, reply.ErrEmpty) {
			e.answered(ctx, t, said) // the failure is the news, whether or not the reply could be shown
		}
		return outcome{err: unusable(err)}
	case after == target.Text:
		return outcome{summary: "Found nothing to change", level: Info}
	case t.inChat:
		if err := t.gate.Edit(ctx, t.rules, t.path); err != nil {
			return outcome{err: err}
		}
	}
	if err := t.draft.Write(t.path, after); err != nil {
		return outcome{err: refuse("The result is too large: %v.", err)}
	}
	return e.land(ctx, t.origin(), t.draft.Changes(), "")
}

func unusable(why error) error {
	return refuse("The model's reply %v, so nothing was changed; retry, or change the model.", why)
}
