package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const chatDivider = "<!-- Write your message below"

// A chat is a conversation's document.
type chat struct {
	*editor.Buffer
	u *testenv.User
}

// awaitChat returns the conversation that the server opens after the shown documents so far.
func awaitChat(u *testenv.User, open func()) chat {
	shown := len(u.State().Shown)
	open()
	state := u.Await("a conversation", func(s editor.State) bool {
		return len(s.Shown) > shown && strings.HasSuffix(s.Shown[len(s.Shown)-1], ".opencode.md")
	})
	return chat{u.Open(state.Shown[len(state.Shown)-1]), u}
}

func (c chat) await(words ...string) {
	c.u.Await(fmt.Sprintf("the conversation to hold %q", words), func(s editor.State) bool {
		return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(s.Buffers[c.Path()], w) })
	})
}

func (c chat) input() string {
	_, rest, _ := strings.Cut(c.Text(), chatDivider)
	_, input, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(input)
}

// send writes a message, picks an action, and waits until the message has left the input.
func (c chat) send(message, action string) {
	c.Append(message)
	c.At(chatDivider).Actions().Click(action)
	c.u.Await("an empty input", func(s editor.State) bool { return strings.HasSuffix(strings.TrimSpace(s.Buffers[c.Path()]), "-->") })
}

// turn sends a message and waits for the end of its turn.
func (c chat) turn(message string) editor.Task {
	c.send(message, "Send")
	defer c.await("Ready ·")
	return c.u.AwaitEnd()
}

func lastMessage(r model.Request) string { return r.Messages[len(r.Messages)-1].Text }

func TestCoreAnAnswerIsFollowedUpAndResumedAfterARestart(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		route := u.Handle(model.Sequence(say("It adds, at shop.go:6."), pairs("sum := 0", "var sum int"), say("Because zero is the default.")))
		click(t, u, b.At("Total("), "Explain")
		u.AwaitEnd()
		c := awaitChat(u, func() { u.Run("chat") })
		c.await("> Explain Total in shop.go.", "It adds, at shop.go:6.", "test/main", "can read and search", "context ")

		b.TypeBefore("", "// typed since\n")
		c.turn("now use var")
		require.Equal(t, "// typed since\n"+swap(source, "sum := 0", "var sum int"), b.Text())
		second := route.Requests()[1]
		require.Contains(t, second.Text(), "It adds, at shop.go:6.", "the history")
		require.Contains(t, lastMessage(second), "// typed since", "the current text")
		require.Len(t, second.Tools, 3, "to read and search")
		require.NotContains(t, c.Text(), "<find>")

		b.Save()
		require.NoError(t, u.Close())
		u.Launch()
		c = awaitChat(u, func() { u.Run("chat", "why?") })
		c.await("It adds, at shop.go:6.", "> now use var", "> why?", "Because zero is the default.", "Ready ·")
		require.Contains(t, route.Requests()[2].Text(), "now use var")
		require.Contains(t, lastMessage(route.Requests()[2]), "<target>// Total adds up the prices.\nfunc Total(prices []int) int {\n\tvar sum int")
	}, editor.Helix, editor.VSCode)
}

func TestTypingWhileAConversationStreamsIsKept(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, _ := openShop(t, o)
		long := strings.Repeat("A line of the reply, of no great interest.\n", 30)
		u.Script(model.Reply{Text: long + "The end.", Rate: 400})
		c := awaitChat(u, func() { u.Run("newChat") })
		c.send("go on", "Send")
		var edits atomic.Int32
		u.OnEdit(func(editor.Edit) editor.Verdict { // a key races every other edit
			if edits.Add(1)%2 == 1 {
				c.Append("я")
			}
			return editor.Apply
		})
		c.await("A line of the reply")
		c.TypeAfter("A line of the reply", " KEEP ME")
		u.AwaitEnd()
		c.await("The end.", "Ready ·", "KEEP ME")
		require.Equal(t, (int(edits.Load())+1)/2, strings.Count(c.input(), "я"))
		sent := 0
		for _, e := range u.State().Edits {
			for _, edit := range e.Changes[0].Edits {
				if e.Applied {
					sent += len(edit.NewText)
				}
			}
		}
		require.Less(t, sent, 2*len(long), "only what is new is sent")
	})
}

func TestAMessageSteersOrWaitsAndCanBeWithdrawn(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, editor.Options{Profile: editor.Helix})
	first, release := held(say("First reply."))
	route := u.Handle(model.Sequence(first, say("Second reply."), say("Third reply.")))
	c := awaitChat(u, func() { u.Run("newChat") })
	c.send("start", "Send")
	u.AwaitRequest(route, 0)

	c.send("never mind this", "Queue")
	c.await("Queued:")
	c.At(chatDivider).Actions().Click("Withdraw")
	u.Await("the message back", func(s editor.State) bool { return !strings.Contains(s.Buffers[c.Path()], "Queued:") })
	require.Equal(t, "never mind this", c.input())
	c.Replace("never mind this", "")

	// 1.x cannot steer, so there the offer is absent and the message waits.
	how := map[bool]string{false: "Steer", true: "Queue"}[shared.OpenCode.V1]
	require.Equal(t, !shared.OpenCode.V1, c.At(chatDivider).Actions().Has("Steer"))
	c.send("be brief", how)
	c.await("> be brief")
	c.send("and then this", "Queue")
	c.await("> and then this")
	release()
	c.await("First reply.", "Second reply.", "Third reply.", "Ready ·")
	requests := route.Requests()
	require.Len(t, requests, 3)
	require.Contains(t, lastMessage(requests[1]), "be brief")
	require.Contains(t, lastMessage(requests[2]), "and then this")
	require.NotContains(t, requests[2].Text(), "never mind")
}

func TestMentionsBringUnsavedTextUnderTheUsersRules(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Git: true, Files: shop("my notes.txt", "one\ntwo\nthree\n", ".env", "KEY=secret\n")})
	b := u.Open("shop.go")
	b.Replace("n / 2", "n >> 1")
	route := u.Script(say("Seen."))
	c := awaitChat(u, func() { b.Select("return n >> 1").WithError("shifts are odd").Run("addToChat", "") })
	require.Equal(t, "@shop.go:13", strings.Split(c.input(), "\n")[0])
	b.Select("sum := 0").WithError("sum is shadowed").Actions()

	complete := func(typed string) (labels []string) {
		c.Append(typed)
		var list struct{ Items []struct{ Label string } }
		at := editor.Position{Line: strings.Count(c.Text(), "\n"), Character: len(typed)}
		require.NoError(t, u.Call("textDocument/completion", map[string]any{"textDocument": map[string]any{"uri": editor.URI(c.Path())}, "position": at}, &list))
		c.Type(func(text string) (int, int, string) { return len(text) - len(typed), len(text), "" })
		for _, item := range list.Items {
			labels = append(labels, item.Label)
		}
		return labels
	}
	require.Subset(t, complete("@"), []string{"@selection", "@diagnostics", "@diff", "@staged", "@buffers", "@agent", "@shop.go", `@"my notes.txt"`})
	eventually(t, "a symbol to be offered", func() bool { return slices.Contains(complete("@tot"), "@Total") })

	require.Contains(t, c.turn(`compare @"my notes.txt":2-3, @selection, @diagnostics and @diff; ask @nobody`).End, "Answered")
	prompt := lastMessage(route.Requests()[0])
	for _, want := range []string{"shop.go:13-13\">\n\treturn n >> 1\n", "\ntwo\nthree\n</mention>", "\nsum := 0\n</selection>", "sum is shadowed", "-\treturn n / 2\n+\treturn n >> 1"} {
		require.Contains(t, prompt, want)
	}
	require.Subset(t, complete("/"), []string{"/new", "/compact", "/model", "/cost"})

	c.send("and @.env", "Send")
	u.Answer(u.AwaitPrompt(".env"), "Reject")
	u.AwaitEnd()
	require.Len(t, route.Requests(), 1)
}

func TestAConversationsBlocksLinksOutlineAndCommands(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim})
	suggestion := "See shop.go:6 and ![x](http://127.0.0.1/leak).\n\n```go\n" + newTotal + "\n```"
	route := u.Handle(model.Sequence(say(suggestion), say("Again."), read("shop.go"), say("Read it.")))
	c := awaitChat(u, func() { b.At("Half").Run("fileChat", "any ideas?") })
	u.AwaitEnd()
	c.await("Ready ·", "`![x](http://127.0.0.1/leak)`")
	require.Equal(t, source, b.Text(), "a block is only a suggestion")
	c.Lenses().Click("Apply to shop.go")
	b.AwaitText(refactored)

	document := map[string]any{"textDocument": map[string]any{"uri": editor.URI(c.Path())}}
	var symbols []struct{ Name string }
	require.NoError(t, u.Call("textDocument/documentSymbol", document, &symbols))
	require.Len(t, symbols, 2)
	require.Equal(t, "You: any ideas?", symbols[0].Name)
	var links []struct{ Target string }
	require.NoError(t, u.Call("textDocument/documentLink", document, &links))
	require.Equal(t, []struct{ Target string }{{editor.URI(b.Path()) + "#L6"}}, links)
	require.Equal(t, c.Path(), awaitChat(u, func() { b.At("Total").Run("fileChat", "") }).Path(), "one conversation per file")

	c.send("/model test/other", "Send")
	c.await("test/other")
	c.At(chatDivider).Run("retryTurn", "")
	u.AwaitEnd()
	require.Equal(t, "other", route.Requests()[1].Model)
	require.Contains(t, lastMessage(route.Requests()[1]), "any ideas?")

	c.await("Ready ·")
	c.send("look for yourself", "to the agent")
	u.AwaitEnd()
	c.await("Read `shop.go`", "Read it.", "all tools", "Ready ·")
	require.Contains(t, route.Requests()[3].Result(), "range prices")

	c.send("/cost", "Send")
	u.AwaitTold("This conversation has cost $0.")
	c.At(chatDivider).Run("export", "")
	name := regexp.MustCompile(`\S+\.md`).FindString(u.AwaitTold("Exported"))
	require.Contains(t, u.Disk()[name], "> look for yourself")
	shared.Model.Handle("look for yourself", model.Say("## Objective\n- A summary.")) // 1.x does not name the folder when it summarises
	c.send("/compact", "Send")
	c.await("The history so far was summarised.")
	require.NotEqual(t, c.Path(), awaitChat(u, func() { c.send("/new", "Send") }).Path())

	u.Run("status")
	u.AwaitShown("## Tasks", `Chat "look for yourself"`, "since the editor started", "## MCP servers")
}

func TestSessionsAreListedResumedAndHandedOver(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	u := newUser(t, env, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}}).Launch()
	route := u.Script(say("Noted."))
	terminal := func(args ...string) {
		cmd := env.OpenCode.Command(t.Context(), append([]string{"run"}, args...)...)
		cmd.Dir, cmd.Env = u.Dir, append(cmd.Env, "PWD="+u.Dir)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	terminal("--title", "From the terminal", "--model", "test/other", "--agent", "plan", "remember-this")

	c := awaitChat(u, func() {
		u.Run("sessions")
		prompt := u.AwaitPrompt("Resume")
		require.Len(t, prompt.Options, 1)
		require.Contains(t, prompt.Options[0], "From the terminal")
		u.Answer(prompt, prompt.Options[0])
	})
	c.await("remember-this", "Noted.", "test/other", "plan agent")
	c.turn("from the editor")
	ours := route.Requests()[1]
	require.Contains(t, ours.Text(), "remember-this")
	require.Equal(t, "other", ours.Model)
	require.NotContains(t, ours.Tools, "read", "OpenCode's own tools work behind the editor")

	c.At(chatDivider).Run("handOver", "")
	session := regexp.MustCompile(`ses_\w+`).FindString(u.AwaitTold("Handed over"))
	terminal("--session", session, "back-again")
	require.Contains(t, route.Requests()[2].Text(), "from the editor")
	require.Contains(t, route.Requests()[2].Tools, "read")
}
