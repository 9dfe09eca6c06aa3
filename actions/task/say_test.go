package task_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/fake"
)

func TestEventsThatArriveLateDoNotHideAQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		path, observe := e.File("a.go", source), make(chan func(agent.Event), 1)
		e.OnRun = func(ctx context.Context, req agent.Request) (agent.Result, error) {
			observe <- req.Observe
			_, err := req.Answer(ctx, agent.Question{Text: "Which?", Options: []string{"x", "y"}})
			<-ctx.Done()
			return agent.Result{}, err
		}
		e.Work.Go(func() { _ = e.DoAt(path, 3, explain) }) // it is cancelled below
		synctest.Wait()
		(<-observe)(agent.Event{Kind: agent.Reasoned, Text: "Hm."})
		status := e.Status()
		require.Contains(t, status.Activity, "waiting for your answer: Which?")
		require.NoError(t, e.Do(command.Answer{Question: status.QuestionID, Option: 2}))
		synctest.Wait()
		require.Contains(t, e.Status().Activity, "thinking")
		require.NoError(t, e.Do(command.Cancel{}))
	})
}
