package actions

import (
	"context"
	"errors"
	"fmt"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
)

// warnAt is the share of a budget, or of the model's context, at which the user is warned.
const warnAt = 0.8

var errBudget = errors.New("the budget is spent")

// A meter follows one task's spending. Only the run's observer uses it.
type meter struct {
	limit                       config.Budget
	before                      agent.Usage // of the task's earlier runs
	warnedBudget, warnedContext bool
}

// share returns how much of the budget is used, by cost or by steps.
func (m *meter) share(u agent.Usage) float64 {
	share := 0.0
	if m.limit.Cost > 0 {
		share = u.Cost / m.limit.Cost
	}
	if m.limit.Steps > 0 {
		share = max(share, float64(u.Steps)/float64(m.limit.Steps))
	}
	return share
}

func (m *meter) total(run agent.Usage) agent.Usage {
	run.Cost, run.Steps = run.Cost+m.before.Cost, run.Steps+m.before.Steps
	return run
}

// warnings returns what the user has not yet been told of u.
func (m *meter) warnings(u agent.Usage, more bool) (warnings []string) {
	if share := m.share(u); more && share >= warnAt && share < 1 && !m.warnedBudget {
		m.warnedBudget = true
		warnings = append(warnings, fmt.Sprintf("%.0f%% of the budget is used (%s).", 100*share, spending(u)))
	}
	if share := contextShare(u); share >= warnAt && !m.warnedContext {
		m.warnedContext = true
		warnings = append(warnings, fmt.Sprintf("The model's context is %.0f%% full; send /compact in the conversation, or start a new one.", 100*share))
	}
	return warnings
}

func contextShare(u agent.Usage) float64 {
	if u.ContextLimit == 0 {
		return 0
	}
	return float64(u.Context) / float64(u.ContextLimit)
}

func spending(u agent.Usage) string { return dollars(u.Cost) + ", " + plural(u.Steps, "step") }

// runWithinBudget runs a request, and interrupts it at the budget's limit. The
// user may let it go on once, for as much again.
func (e *Engine) runWithinBudget(ctx context.Context, t *task, a agent.Agent, req agent.Request) (agent.Result, error) {
	m := &meter{limit: t.settings.Budget}
	result, err := e.runMetered(ctx, t, a, req, m)
	if !errors.Is(err, errBudget) {
		return result, err
	}
	m.before = m.total(result.Usage)
	question := Question{
		Message: fmt.Sprintf("%s has reached its budget (%s). Let it use as much again?", t.title, spending(m.before)),
		Options: []string{"Stop", "Continue once"},
	}
	if answer := e.askDuring(ctx, t, "decision", question); len(answer) == 0 || answer[0] != question.Options[1] {
		return result, errBudget
	}
	m.limit, m.warnedBudget = config.Budget{Cost: 2 * m.limit.Cost, Steps: 2 * m.limit.Steps}, false
	req.Session, req.Command, req.Prompt = result.Session, nil, agent.Text(withContext("Continue.", "")+"\n\n"+promptFile("continue"))
	return e.runMetered(ctx, t, a, req, m)
}

func (e *Engine) runMetered(ctx context.Context, t *task, a agent.Agent, req agent.Request, m *meter) (agent.Result, error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	req.Observe = func(event agent.Event) {
		e.observe(t, event)
		if event.Kind != agent.Stepped {
			return
		}
		usage := m.total(event.Usage)
		e.charge(t, usage)
		for _, warning := range m.warnings(usage, event.More) {
			e.spawn(func() { e.editor.Tell(Warning, t.title+": "+warning) })
		}
		if event.More && m.share(usage) >= 1 {
			interrupt(errBudget)
		}
	}
	result, err := a.Run(ctx, req)
	e.charge(t, m.total(result.Usage))
	if err != nil && errors.Is(context.Cause(ctx), errBudget) {
		err = errBudget
	}
	return result, err
}

// charge records a task's usage so far.
func (e *Engine) charge(t *task, usage agent.Usage) {
	e.set(func() {
		c, more := t.conversation, max(0, usage.Cost-t.usage.Cost)
		e.spent, c.usage.Cost = e.spent+more, c.usage.Cost+more
		t.usage.Cost, t.usage.Steps = t.usage.Cost+more, max(t.usage.Steps, usage.Steps)
		if usage.Context > 0 {
			c.usage.Context, c.usage.ContextLimit = usage.Context, usage.ContextLimit
		}
	})
}

// stopped holds what a task had done when its budget stopped it.
func (e *Engine) stopped(ctx context.Context, t *task) outcome {
	if changes := t.changes(); len(changes) > 0 {
		return e.land(ctx, t.origin(), changes, "the task was stopped at its budget")
	}
	return outcome{err: refuse("The task was stopped at its budget, and nothing was changed; raise the budget setting, or ask for less.")}
}
