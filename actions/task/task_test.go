package task_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/fake"
)

const source = "package a\n\nfunc Only() {}\n"

var refactor, explain = command.Action{Name: "refactor"}, command.Action{Name: "explain"}

func TestAResultWaitsIfTheModeBecamePlanAndOutlivesAFailedRetry(t *testing.T) {
	e := fake.New(t)
	path := e.File("a.go", source)
	e.OnRun = func(context.Context, agent.Request) (agent.Result, error) {
		e.Settings.SetEditor([]byte(`{"mode": "plan"}`))
		return agent.Result{Text: "<find>Only</find><replace>Sole</replace>"}, nil
	}
	require.ErrorIs(t, e.DoAt(path, 3, refactor), change.ErrHeld)
	require.Equal(t, source, e.Text(path))

	e.Settings.SetEditor(nil)
	e.OnRun = func(context.Context, agent.Request) (agent.Result, error) { return agent.Result{}, agent.ErrModel }
	require.ErrorIs(t, e.Do(command.Retry{}), agent.ErrModel)
	require.Equal(t, 1, e.Status().Proposals)
	e.Replies("<find>Only</find><replace>One</replace>")
	require.NoError(t, e.Do(command.Retry{}))
	require.Contains(t, e.Text(path), "func One()")
	require.Zero(t, e.Status().Proposals)
}

func TestTasksWaitTheirTurnAndAPanicEndsOnlyItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		e.Settings.SetEditor([]byte(`{"maxTasks": 1}`))
		path, release, ended := e.File("a.go", source), make(chan bool), make(chan error)
		e.OnRun = func(context.Context, agent.Request) (agent.Result, error) {
			if <-release {
				panic("a fault of ours")
			}
			return agent.Result{Text: "It is empty."}, nil
		}
		for _, question := range []string{"one", "two", "three"} {
			go func() { ended <- e.DoAt(path, 3, command.Action{Name: "explain", Instruction: question}) }()
			synctest.Wait()
		}
		require.Len(t, e.Seen().Requests, 1)
		require.NoError(t, e.Do(command.Cancel{}))
		require.ErrorIs(t, <-ended, task.ErrCancelled)
		release <- true
		require.ErrorContains(t, <-ended, "internal error")
		release <- false
		require.NoError(t, <-ended)
		require.Len(t, e.Seen().Requests, 2)
		require.Equal(t, editor.MarkFailure, e.Marks(e.Snapshot(path))[0].Kind)
	})
}

func TestABudgetStopsARunUnlessTheUserLetsItGoOn(t *testing.T) {
	e := fake.New(t)
	e.Settings.SetEditor([]byte(`{"budget": {"cost": 1}}`))
	e.OnAsk = func(editor.Question) ([]string, error) { return []string{"Continue once"}, nil }
	e.OnRun = func(ctx context.Context, req agent.Request) (result agent.Result, err error) {
		for ctx.Err() == nil {
			result.Usage.Cost += 0.25
			req.Observe(agent.Event{Kind: agent.Stepped, More: true, Usage: result.Usage})
		}
		return result, ctx.Err()
	}
	require.ErrorContains(t, e.DoAt(e.File("a.go", source), 3, explain), "stopped at its budget")
	require.Len(t, e.Seen().Requests, 2)
	require.InDelta(t, 2, e.Status().Cost, 0.001)
}

func TestARestartDropsOnlyItsOwnSessionsCurrentStep(t *testing.T) {
	log := task.NewLog("")
	for _, event := range []agent.Event{
		{Kind: agent.Wrote, Text: "Kept."}, {Kind: agent.Stepped}, {Kind: agent.Wrote, Text: "Dropped."},
		{Kind: agent.Stepped, Subagent: "explore"}, {Kind: agent.Restarted}, {Kind: agent.Wrote, Text: "Aga"}, {Kind: agent.Wrote, Text: "in."},
	} {
		log.Add(event)
	}
	entries := log.Entries()
	require.Len(t, entries, 2)
	require.Equal(t, []string{"Kept.", "Again."}, []string{entries[0].Text, entries[1].Text})
}
