package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

func TestABareCommandGetsNoArgumentsWhenQueuedOrRetried(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix}, "opencode.json", `{"command": {"tidy": {"template": "Tidy up [$ARGUMENTS] now."}}}`)
	first, release := held(say("An answer."))
	route := u.Handle(model.Sequence(first, noFunds))
	c := awaitChat(u, func() { u.Run("newChat", "a question") })
	u.AwaitRequest(route, 0)
	c.send("/tidy", "Queue")
	c.await("*Queued:*")
	release()
	u.AwaitRequest(route, 1)
	u.AwaitEnd()
	for _, again := range []func(){
		func() { u.Run("retry") },
		func() { u.Run("retryTurn") },
		func() { b.At("Half").Run("run", "/tidy") },
		func() { u.Run("retry") },
	} {
		again()
		require.Contains(t, u.AwaitEnd().End, "Failed")
	}
	require.Len(t, route.Requests(), 6)
	for _, request := range route.Requests()[1:] {
		require.Contains(t, request.Prompt(), "Tidy up [] now.")
	}
}

func TestAFollowUpOnAnOldAnswerGoesToItsConversation(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	route := u.Handle(model.Sequence(say("The old answer."), say("The new answer."), say("Because.")))
	for _, name := range []string{"Total(", "Half("} {
		b.At(name).Run("explain", "")
		u.AwaitEnd()
	}
	old := u.State().Shown[0]
	require.NoError(t, u.Close())

	page := u.Launch().Open(old)
	c := awaitChat(u, func() { page.At("old answer").Actions().Click("Follow up") })
	c.turn("why?")
	require.Contains(t, route.Requests()[2].Text(), "The old answer.")
	require.NotContains(t, route.Requests()[2].Text(), "The new answer.")

	u.Run("chat", map[string]any{"id": "unknown", "instruction": "why?"})
	u.AwaitTold("not known any more")
	require.Len(t, route.Requests(), 3)
}

func TestAPromptThatIsPutAsideLetsTheNextOneShow(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode, Extensions: []string{"ask", "status"}}, "opencode.json", `{"permission": {"bash": "ask"}}`)
	u.Handle(func(r model.Request) model.Reply {
		if r.Step > 0 {
			return say("Done.")
		}
		return shell("echo " + strings.Fields(r.Prompt())[0])
	})
	b.At("Total(").Run("agent", "first")
	first := u.AwaitPrompt("echo first")
	b.At("Half(").Run("agent", "second")
	u.Await("both questions", func(s editor.State) bool {
		return s.Status.Questions == 2 && strings.Contains(s.Status.Question, "echo first")
	})
	u.Answer(first)
	u.Answer(u.AwaitPrompt("echo second"), "Reject")
	u.Await("the second task to end", func(s editor.State) bool {
		return slices.ContainsFunc(s.Tasks, func(task editor.Task) bool { return task.Ended })
	})
	b.AwaitMark("echo first").Actions().Click("Reject")
	u.AwaitEnd()
}
