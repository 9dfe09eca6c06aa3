//go:build editors

package editors

import (
	"fmt"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// steps returns a reply of several screens, with a line for each of the numbers.
func steps(first, last int) string {
	var b strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&b, "Step %d: `Total` reads item_count, a List<T>.\n\n", i)
	}
	return b.String()
}

// longReply streams for seconds, and halts in the middle of a word in a code block until hold is closed.
func longReply(hold chan struct{}) model.Reply {
	return model.Reply{Text: steps(1, 40) + "```go\nfunc unbro", Hold: hold, Rest: "ken() {}\n```\n\n" + steps(41, 44), Rate: 200}
}

func expectOnScreen(t *testing.T, term *terminal, words ...string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%q on the screen", words), func() bool {
		screen := term.Screen()
		for _, word := range words {
			if !strings.Contains(screen, word) {
				return false
			}
		}
		t.Logf("the screen:\n%s", screen) // for whoever runs this with -v
		return true
	})
}

func TestNeovimKeepsAConversationsControlsInReach(t *testing.T) {
	w := newWorld(t)
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	hold := make(chan struct{})
	w.Model.Handle("walk me through", model.Script(longReply(hold)))
	w.Model.Handle("be brief", model.Script(model.Reply{Text: "Briefly,", Hold: make(chan struct{})}))

	t.Log("the reply scrolls while the user is back in their code")
	n.keys(":OpenCode newChat walk me through<CR>")
	n.term.Await("Step 1:")
	n.keys("<C-w>p")
	expectOnScreen(t, n.term, "func unbro", "Working: writing", "Steer | Queue | Stop", "Write your message")

	t.Log("steered in the middle of a word, and read from the top")
	n.keys("<C-w>pibe brief<C-s>")
	n.term.Await("> be brief")
	close(hold)
	expectOnScreen(t, n.term, "func unbroken() {}", "Briefly,")
	n.keys("then the tests<C-q><Esc>")
	n.term.Await("Queued:")
	n.keys("gg")
	expectOnScreen(t, n.term, "Step 1:", "<C-c> stops")
	if strings.Contains(n.bufferText("'%'"), `\`) {
		t.Error("the conversation has a backslash")
	}

	t.Log("the server is stopped, and started again")
	n.keys("G:lua vim.lsp.get_clients({ name = 'opencode-lsp' })[1]:stop(true)<CR>")
	n.term.Await("The server has stopped")
	if n.term.Shows("Working") {
		t.Error("it says Working with no server")
	}
	n.keys("<CR>")
	expectOnScreen(t, n.term, "Ready ·", "> then the tests", "Withdraw")
	w.Model.Handle("then the tests", model.Script(model.Reply{Text: "Testing,", Hold: make(chan struct{})}))
	n.keys("<CR>")
	n.term.Await("Testing,")
	n.keys("i")
	n.term.Await("<C-s> steers")
	n.keys("<C-c>")
	expectOnScreen(t, n.term, "Cancelled", "Ready ·")

	t.Log("a command that is sent from Insert mode shows at once what it did")
	n.keys("i/rename Walk<C-s>")
	n.term.Await("now called “Walk”")

	t.Log("a conversation whose window was closed comes back with the model's last words")
	last := make(chan struct{})
	w.Model.Handle("is it safe", model.Script(model.Reply{Text: "Do not deploy", Hold: last}))
	n.keys("iis it safe<C-s><Esc>")
	n.term.Await("Do not deploy")
	n.keys(":quit<CR>")
	n.term.awaitGone("Do not deploy")
	close(last)
	n.term.Await("Do not deploy")
	n.expect("vim.fn.expand('%:t')", "cart.go")
}

func TestHelixKeepsAConversationsControlsInReach(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	h := startHelix(t, w)
	hold := make(chan struct{})
	w.Model.Handle("walk me through", model.Script(longReply(hold)))
	w.Model.Handle("be brief", model.Script(model.Reply{Text: "Briefly,", Hold: make(chan struct{})}))
	send := func(message string) {
		h.terminal.Type("i" + message)
		h.leaveInsertMode()
		h.Keys("Space", "o", helixKeys["send"])
	}
	h.Keys("Space", "o", helixKeys["chat"])
	h.Await("Ready")
	send("walk me through")
	h.Await("Step 15:")

	t.Log("Helix scrolls only at a key, and the cursor is still where the user writes")
	awaitBelow := func(words ...string) {
		eventually(t, words[0], func() bool { h.Keys("g", "h"); return h.Shows(words[0]) })
		expectOnScreen(t, h.terminal, words...)
	}
	awaitBelow("func unbro", "Working: writing", "Write your message")
	send("be brief")
	awaitBelow("> be brief")
	close(hold)
	awaitBelow("Briefly,", "func unbroken() {}")
	h.terminal.Type("gg")
	h.Keys("Space", "a")
	expectOnScreen(t, h.terminal, "OpenCode: Steer", "OpenCode: Queue", "OpenCode: Stop")
	h.Keys("Down", "Down", "Enter")
	h.Await("Cancelled")

	h.terminal.Type("ge")
	send("/rename A walk")
	h.Await("now called")
	send("/delete")
	h.Await("cannot be undone")
	h.Keys("Space", "a")
	expectOnScreen(t, h.terminal, "Keep it", "Delete “A walk”")
	h.Keys("Down", "Enter")
	h.Await("Deleted “A walk”")
}
