package e2e_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// echo is a command whose output, "ran 42", is not in its text.
const echo = "expr 6 '*' 7 | sed 's/^/ran /'"

func TestCoreACommandRunsOnlyAfterAYes(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		run := func(option string) string {
			t.Helper()
			route := u.Script(shell(echo), say("Done."))
			b.At("Half").Run("agent", "run it")
			if option != "" {
				answer(t, u, b, echo, option)
			}
			u.AwaitEnd()
			b.AwaitNoMarks()
			return results(route)[0]
		}
		require.NotContains(t, run("Reject"), "ran 42")
		require.Contains(t, run("Allow once"), "ran 42")
		require.Contains(t, run("Always allow"), "ran 42")
		require.NoError(t, u.Close())

		b = u.Launch().Open("shop.go")
		require.Contains(t, run(""), "ran 42")
		b.At("Half").Run("permissions", "")
		if u.Profile().HasPrompts() {
			list := u.AwaitPrompt("always allowed")
			u.Answer(list, list.Options[1])
		} else {
			b.AwaitMark("always allowed").Actions().Click("Revoke")
		}
		u.AwaitTold("Revoked")
		require.NotContains(t, run("Reject"), "ran 42")
	}, editor.Eglot, editor.Helix)
}

func TestPromptsTakeTurnsAndADismissedOneIsANo(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Eglot})
	route := u.Script(shell(echo), say("Done."))
	b.At("Half").Run("agent", "first")
	first := u.AwaitPrompt(echo)
	require.Equal(t, "Reject", first.Options[0], "Enter takes the first")
	b.At("Total(").Run("agent", "second")
	u.Await("both marks", func(s editor.State) bool {
		return len(slices.DeleteFunc(slices.Clone(s.Diagnostics[b.Path()]), func(d editor.Diagnostic) bool { return !strings.Contains(d.Message, echo) })) == 2
	})
	require.Len(t, u.State().Prompts, 1)

	u.Answer(first)
	require.NotContains(t, u.AwaitRequest(route, 2).Result(), "ran 42")
	u.AwaitPrompt(echo)
	b.At("Total(").Run("cancel", "")
	u.AwaitEnd()
	u.Await("the prompt to be withdrawn", func(s editor.State) bool { return !s.Prompts[1].Open })
	b.AwaitNoMarks()
}

func TestTheUsersRulesHoldInAutoMode(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Settings: testenv.Settings{"mode": "auto"}},
		"vault.txt", "the combination\n", "locked.txt", "old\n", "opencode.json",
		`{"permission": {"bash": {"rm *": "deny", "wc *": "ask"}, "read": {"*vault.txt": "deny"}, "edit": {"*locked.txt": "deny"}}}`)
	route := u.Script(
		shell(echo), shell("true && rm go.mod"), shell("wc -l shop.go"), shell(echo),
		read("vault.txt"), model.Use("grep", model.Args{"pattern": "combinatio."}), edit("locked.txt", "old", "new"), say("Done."))
	b.At("Half").Run("agent", "try things")
	answer(t, u, b, "auto mode", "Always allow")
	answer(t, u, b, "wc -l", "Reject")
	u.AwaitEnd()
	got := results(route)
	require.Len(t, got, 7)
	require.Contains(t, got[3], "ran 42")
	require.NotContains(t, got[2], "14 shop.go")
	require.NotContains(t, strings.Join(got, "\n"), "the combination")
	require.FileExists(t, u.Path("go.mod"))
	require.Empty(t, u.State().Edits)

	route = u.Script(say("An answer."))
	u.Open("vault.txt").Select("combination").Run("explain", "")
	require.Contains(t, u.AwaitEnd().End, "vault.txt")
	require.Empty(t, route.Requests())
}

func TestSensitiveTextIsSentOnlyAfterAYes(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		const secret = "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0"
		key := "PRIVATE KEY-----\n"
		u, _ := openShop(t, o, ".env", "TOKEN="+secret+"\n", "deploy.txt", "-----BEGIN "+key+secret+"\n-----END "+key)
		for _, name := range []string{".env", "deploy.txt"} {
			b, route := u.Open(name), u.Script(say("An answer."))
			b.Select(secret).Actions().Click("Explain")
			require.NotContains(t, answer(t, u, b, "send its text", "Reject"), secret)
			u.AwaitEnd()
			require.Empty(t, route.Requests(), name)

			b.Select(secret).Run("dismiss", "")
			b.AwaitNoMarks()
			b.Select(secret).Actions().Click("Explain")
			answer(t, u, b, "send its text", "Allow once")
			u.AwaitEnd()
			require.Contains(t, route.Requests()[0].Prompt(), secret)
		}
	}, editor.VSCode, editor.Helix)
}

func TestToolsStayInsideTheWorkspace(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true, Files: shop("image.bin", "\x00\x01", "latin.txt", "caf\xe9\n")})
	outside := filepath.Join(u.Home, "outside", "notes.txt")
	u.Write(outside, "private words\n")
	require.NoError(t, os.Symlink(filepath.Dir(outside), u.Path("link")))
	before := u.Disk()
	route := u.Script(model.Reply{Calls: slices.Concat(
		read("../outside/notes.txt").Calls, read("link/notes.txt").Calls, write("link/new.txt", "x").Calls,
		write(".git/hooks/pre-commit", "x").Calls, write("image.bin", "x").Calls, edit("latin.txt", "caf", "tea").Calls,
	)}, say("I could not."))
	u.Open("shop.go").At("Half").Run("agent", "wander")
	require.Contains(t, u.AwaitEnd().End, "Changed nothing")
	for i, why := range []string{"outside", "outside", "outside", ".git", "UTF-8", "UTF-8"} {
		require.Contains(t, results(route)[i], why)
	}
	require.NotContains(t, strings.Join(results(route), "\n"), "private words")
	require.Equal(t, before, u.Disk())
}

func TestCoreASubagentAsksTheUserAndSharesTheDraft(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	errand := "An errand for " + u.Home
	sub := shared.Model.Handle(errand, model.Script(shell(echo), edit("shop.go", "n / 2", "n >> 1"), say("Errand done.")))
	u.Handle(func(r model.Request) model.Reply {
		switch {
		case r.Step > 0:
			return say("Done.")
		case r.Tool("task") != "":
			return model.Use("task", model.Args{"subagent_type": "general", "description": "Errand", "prompt": errand})
		}
		return model.Use("subagent", model.Args{"agent": "general", "description": "Errand", "prompt": errand})
	})
	b.At("Half").Run("agent", "delegate")
	require.Contains(t, answer(t, u, b, echo, "Allow once"), "general")
	task := u.AwaitEnd()
	require.Contains(t, results(sub)[0], "ran 42")
	require.Contains(t, task.Reports, "general: editing shop.go")
	require.Equal(t, swap(source, "n / 2", "n >> 1"), b.Text())
}

func question(text string, multiple bool, labels ...string) model.Reply {
	return model.Use("question", model.Args{"question": text, "options": labels, "multiple": multiple})
}

func TestTheAgentsQuestionsAreAnsweredInHelix(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	route := u.Script(question("Which colour?", false, "Red", "Blue"), question("Which sizes?", true, "Small", "Medium", "Large"),
		question("Which name?", false, "Shop"), say("Thanks."))
	b.At("Half").Run("agent", "ask me")
	answer(t, u, b, "Which colour?", "Blue")
	for _, size := range []string{"Small", "Large"} {
		answer(t, u, b, "Which sizes?", size)
		eventually(t, "the tick", func() bool { return b.At("Half").Actions().Has("[x] " + size) })
	}
	answer(t, u, b, "Which sizes?", "Done")
	b.AwaitMark("Which name?")
	u.Run("answer", "Corner store")
	u.AwaitEnd()
	got := results(route)
	require.Contains(t, got[0], "Blue")
	require.Regexp(t, "Small.*Large", got[1])
	require.NotContains(t, got[1], "Medium")
	require.Contains(t, got[2], "Corner store")
}

func TestTheUsersOwnMCPServerWorksUnderTheirRules(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "stock"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "count"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "17 in stock"}}}, nil, nil
	})
	stock := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer stock.Close()
	u, b := openShop(t, editor.Options{}, "opencode.json",
		`{"mcp": {"stock": {"type": "remote", "url": "`+stock.URL+`", "oauth": false, "codemode": false}}, "permission": {"stock_count": "ask"}}`)
	route := u.Script(model.Use("count", nil), say("Done."))
	b.At("Half").Run("agent", "count the stock")
	answer(t, u, b, "stock_count", "Allow once")
	u.AwaitEnd()
	require.Contains(t, results(route)[0], "17 in stock")
	require.Equal(t, !shared.OpenCode.V1, route.Requests()[0].Tool("execute") != "", "with an MCP server there may be tools to script")

	route = u.Script(say("No tests."))
	b.At("Half").Run("tests", "")
	u.AwaitEnd()
	require.Empty(t, route.Requests()[0].Tool("count"), "Tests gets only our tools")
}
