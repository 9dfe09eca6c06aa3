package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

func TestADocumentReadsPlainlyAndOffersOnlyWhatFits(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim})
	u.Handle(model.Sequence(model.Reply{Text: longAnswer, Rate: 1000}, shell("rm -r *_test.go"), say("I was not allowed to.")))
	b.At("Total(").Run("explain", "why my_func and List<T>?")
	c := awaitChat(u, func() { u.AwaitReport("writing"); u.Run("chat") })
	c.await("That is all.", "Ready ·", "slice_of_prices", "`List<T>`")
	require.Equal(t, []string{"Apply to shop.go", "Send", "Send to the agent", "More…"}, c.Lenses().Titles())

	c.send("clean up", "to the agent")
	c.await("- Wants to run `rm -r *_test.go`", "Waiting for your answer ·")
	u.Answer(u.AwaitPrompt("rm -r"), "Reject")
	c.await("- Not allowed to run `rm -r *_test.go`", "I was not allowed to.", "Ready ·")
	require.NotContains(t, c.Text(), `\`)
	for _, e := range u.State().Edits {
		require.NotContains(t, e.Changes[0].Edits[0].NewText, `\`, "nor on the way")
	}
	c.Lenses().Click("Apply")
	b.AwaitText(refactored)
}

func TestADocumentLeftByAKilledServerIsMendedWithoutOpenCode(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, editor.Options{Profile: editor.Helix})
	route := u.Handle(model.Sequence(endless("Half a")))
	c := awaitChat(u, func() { u.Run("newChat", "start") })
	c.await("Half a")
	c.send("and then this", "Queue")
	c.await("Queued:", "Working")
	c.Append("unsent")
	c.Save()
	eventually(t, "the queue to be stored", func() bool {
		record, _ := os.ReadFile(filepath.Dir(c.Path()) + ".json")
		return strings.Contains(string(record), "and then this")
	})
	require.NoError(t, u.Server.Process.Kill())
	require.Error(t, u.Wait())

	u.WriteSettings(map[string]any{"opencodePath": u.Path("none"), "opencodeUrl": ""})
	c.Buffer = u.Launch().Open(c.Path())
	c.await("> start", "Cut off", "*Queued:*\n\n> and then this", "Ready ·")
	require.NotContains(t, c.Text(), "Working")
	require.Equal(t, "unsent", c.input())
	require.Empty(t, u.State().Messages)
	require.Len(t, route.Requests(), 1)
}

func TestHelixManagesSessionsFromTheConversation(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	u.Handle(model.Sequence(say("First."), say("Second.")))
	c := awaitChat(u, func() { b.At("Total(").Run("fileChat", "one") })
	c.await("First.", "Ready ·")
	c.send("two", "Send")
	c.await("Second.", "Ready ·")
	c.At(chatDivider).Run("renameSession", "")
	c.await("-->\n/rename")
	c.Replace("/rename \n", "")
	c.send("/rename Tax rules", "Send")
	c.await("# Tax rules")

	fork := awaitChat(u, func() {
		c.send("/fork", "Send")
		c.AwaitMark("Fork from which").Actions().Click("two (message 2)")
	})
	fork.await("# Fork of Tax rules", "First.")
	require.NotContains(t, fork.Text(), "Second.")
	require.Equal(t, "two", fork.input())

	c.send("/delete", "Send")
	c.AwaitMark("cannot be undone").Actions().Click("Delete “Tax rules”")
	c.await("has been deleted")
	b.At("Total(").Run("sessions", "tax")
	menu := b.AwaitMark("Resume which").Actions()
	require.Equal(t, 1, strings.Count(strings.Join(menu.Titles(), "\n"), "Tax rules"))
	require.Equal(t, fork.Path(), awaitChat(u, func() { menu.Click("Fork of") }).Path())
}
