package actions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/config"
)

// relay puts one of the agent's questions to the user.
func (e *Engine) relay(ctx context.Context, t *task, q agent.Question) ([]string, error) {
	answer := e.askDuring(ctx, t, "answer", Question{Message: q.Text, Options: q.Options, Multiple: q.Multiple, FreeText: q.FreeText || len(q.Options) == 0})
	if len(answer) == 0 {
		return nil, refusal("The user gave no answer.")
	}
	return answer, nil
}

// askDuring asks on a task's behalf: at its target, or in its conversation if
// the user is reading that. Its progress says what it waits for meanwhile.
func (e *Engine) askDuring(ctx context.Context, t *task, wanted string, q Question) []string {
	at, open := e.chatPlace(t.conversation)
	before := locked(e, func() string {
		if !open || !t.inChat {
			at = t.place
		}
		return t.activity
	})
	first, _, _ := strings.Cut(q.Message, "\n")
	e.report(t, "waiting for your "+wanted+": "+clip(first, 100))
	defer e.report(t, cmp.Or(before, "thinking"))
	q.Unprompted, q.task = true, t.id
	return e.ask(ctx, at, q)
}

// rulesOf returns a conversation's OpenCode, and the user's rules for its agent.
func (e *Engine) rulesOf(ctx context.Context, c *conversation) (agent.Agent, agent.Rules, error) {
	a, err := e.connectAloud(ctx, c.root)
	if err != nil {
		return nil, nil, err
	}
	rules, err := a.Rules(ctx, c.root, locked(e, func() string { return c.choice.Agent }))
	return a, rules, err
}

func (e *Engine) grants(root string) *policy.Grants {
	return policy.OpenGrants(e.opts.Cache.Sub("grants"), root)
}

// An asker returns the user's answer to a question.
type asker func(context.Context, Question) []string

func (e *Engine) askAt(p place) asker {
	return func(ctx context.Context, q Question) []string { return e.ask(ctx, p, q) }
}

// newGate returns the keeper of the user's rules for one task.
func (e *Engine) newGate(root string, s config.Settings, ask asker) *policy.Gate {
	return &policy.Gate{Root: root, Mode: s.Mode, Grants: e.grants(root), Ask: func(ctx context.Context, p policy.Prompt) policy.Reply {
		options := []string{policy.Reject: "Reject", policy.Once: "Allow once", policy.Always: "Always allow"}
		if !p.Always {
			options = options[:policy.Always]
		}
		answer := ask(ctx, Question{Message: p.Message, Options: options, Unprompted: true})
		if len(answer) == 0 {
			return policy.Reject
		}
		return policy.Reply(max(0, slices.Index(options, answer[0])))
	}}
}

// permissions lists what is always allowed in the workspace, and revokes what the user picks.
func (e *Engine) permissions(ctx context.Context, req request) error {
	grants := e.grants(req.root)
	granted := grants.List()
	if len(granted) == 0 {
		e.editor.Tell(Info, "Nothing is always allowed in this workspace.")
		return nil
	}
	options := []string{"Keep them all"}
	for _, grant := range granted {
		options = append(options, "Revoke: "+grant)
	}
	i := e.pick(ctx, req.place, "These are always allowed in this workspace.", options)
	if i < 1 {
		return nil
	}
	if err := grants.Revoke(granted[i-1]); err != nil {
		return cacheError(err)
	}
	e.editor.Tell(Done, "Revoked: "+granted[i-1])
	return nil
}
