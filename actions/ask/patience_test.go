package ask_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/testenv/fake"
)

func TestWhatTheUserOpenedNeverTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		in := e.Snapshot(e.File("a.txt", "a\n"))
		for _, q := range []editor.Question{{Message: "What should change?", FreeText: true}, {Message: "Which?", Options: []string{"this"}}} {
			answer := waiting(t, e, in, q)
			time.Sleep(30 * 24 * time.Hour) // on the fake clock
			require.NoError(t, e.Do(command.Answer{Instruction: "this"}))
			require.Equal(t, []string{"this"}, <-answer)
		}
	})
}

func TestYesAllowsOnceAndPicksNoOtherOption(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		in, q := e.Snapshot(e.File("a.txt", "a\n")), editor.Question{Message: "Which?", Options: []string{"Keep it", "Drop it"}, FreeText: true, Unprompted: true}
		answer := waiting(t, e, in, q)
		require.ErrorContains(t, e.Do(command.Answer{Accept: true}), "Answer with one of")
		require.NoError(t, e.Do(command.Answer{Decline: true}))
		require.Empty(t, <-answer)

		q.Options, q.Confirms = []string{"Reject", "Allow once", "Always allow"}, true
		answer = waiting(t, e, in, q)
		menu := waiting(t, e, in, editor.Question{Message: "Left open", Options: []string{"this"}})
		require.NoError(t, e.Do(command.Answer{Accept: true}))
		require.Equal(t, []string{"Allow once"}, <-answer)
		require.NoError(t, e.Do(command.Answer{Decline: true}))
		require.Empty(t, <-menu)
	})
}
