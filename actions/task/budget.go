package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
)

// warnAt is the share of a budget, or of the model's context, at which the user is warned.
const warnAt = 0.8

const errBudget = phrase.Error("The task was stopped at its budget; continue it, raise the budget setting, or ask for less.")

// A meter follows one task's spending. Only the run's observer uses it.
type meter struct {
	limit                       config.Budget
	doubled                     bool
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

// warnings returns what the user has not yet been told of u.
func (m *meter) warnings(u agent.Usage, more bool) (warnings []string) {
	if share := m.share(u); more && share >= warnAt && share < 1 && !m.warnedBudget {
		m.warnedBudget = true
		warnings = append(warnings, fmt.Sprintf("%.0f%% of the budget is used (%s).", 100*share, spending(u)))
	}
	if u.ContextLimit > 0 && float64(u.Context) >= warnAt*float64(u.ContextLimit) && !m.warnedContext {
		m.warnedContext = true
		warnings = append(warnings, fmt.Sprintf("The model's context is %s full; send /compact in the conversation, or start a new one.", ContextShare(u)))
	}
	return warnings
}

// ContextShare returns how full the model's context is, such as "40%".
func ContextShare(u agent.Usage) string {
	return fmt.Sprintf("%.0f%%", 100*float64(u.Context)/float64(u.ContextLimit))
}

func spending(u agent.Usage) string {
	return phrase.Dollars(u.Cost) + ", " + phrase.Count(u.Steps, "step")
}

// runWithinBudget runs a request, and interrupts it at the budget's limit. The
// user may let it go on once, for as much again.
func (t *Task) runWithinBudget(ctx context.Context, a agent.Agent, req agent.Request) (agent.Result, error) {
	m := &t.meter
	result, err := t.runMetered(ctx, a, req, m)
	if !errors.Is(err, errBudget) || m.doubled {
		return result, err
	}
	question := editor.Question{
		Message: fmt.Sprintf("It has reached its budget (%s). Let it use as much again?", spending(t.State().Usage)),
		Options: []string{"Stop", "Continue once"}, Confirms: true,
	}
	if answer := t.ask(ctx, "decision", question); len(answer) == 0 || answer[0] != question.Options[1] {
		return result, errBudget
	}
	m.limit, m.doubled, m.warnedBudget = config.Budget{Cost: 2 * m.limit.Cost, Steps: 2 * m.limit.Steps}, true, false
	req.Session, req.Command, req.Prompt = result.Session, nil, agent.Text(prompt.Continue())
	return t.runMetered(ctx, a, req, m)
}

func (t *Task) runMetered(ctx context.Context, a agent.Agent, req agent.Request, m *meter) (agent.Result, error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	before := t.State().Usage // of the task's earlier runs
	charge := func(run agent.Usage) (total agent.Usage) {
		t.update(func(s *State) {
			s.Usage.Cost, s.Usage.Steps = max(s.Usage.Cost, before.Cost+run.Cost), max(s.Usage.Steps, before.Steps+run.Steps)
			if s.Usage.Compacted = s.Usage.Compacted || run.Compacted; run.Context > 0 {
				s.Usage.Context, s.Usage.ContextLimit = run.Context, run.ContextLimit
			}
			total = s.Usage
		})
		return total
	}
	req.Observe = func(event agent.Event) {
		if event.Kind == agent.Stepped {
			usage := charge(event.Usage)
			for _, warning := range m.warnings(usage, event.More) {
				t.runner.Work.Go(func() { t.runner.Editor.Tell(editor.Warning, t.Title+": "+warning) })
			}
			if event.More && m.share(usage) >= 1 {
				interrupt(errBudget)
			}
		}
		t.observe(event)
	}
	result, err := a.Run(ctx, req)
	if charge(result.Usage); err != nil && errors.Is(context.Cause(ctx), errBudget) {
		err = errBudget
	}
	return result, err
}

// observe records a run's event. It does not block.
func (t *Task) observe(event agent.Event) {
	if event.Kind == agent.Started {
		t.update(func(s *State) { s.Session = event.Text })
		t.Started()
		return
	}
	if t.Log.Add(event); t.Action.Lane == prompt.AnswerLane {
		t.answer.grow()
	}
	if event.Kind != agent.Stepped {
		t.report(activity(event))
		return
	}
	if event.Subagent == "" {
		t.update(func(s *State) { s.Model = cmp.Or(event.Text, s.Model) })
	}
	t.Progressed()
}
