package e2e_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/debugtest"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/servertest"
)

// withDebuggers starts an editor whose debuggers have a path of their own, which tells their processes from other tests'.
func withDebuggers(t *testing.T, setup testenv.Setup) (u *testenv.User, dir string) {
	t.Helper()
	path, dir := debugtest.Path(t), t.TempDir()
	for _, name := range []string{"dlv", "debugpy-adapter"} {
		require.NoError(t, os.Symlink(filepath.Join(filepath.SplitList(path)[0], name), filepath.Join(dir, name)))
	}
	setup.Env = append(setup.Env, "PATH="+dir+string(os.PathListSeparator)+path+string(os.PathListSeparator)+filepath.Dir(shared.OpenCode.Path))
	return launch(t, setup), dir
}

func debugTest(p debugtest.Project) model.Reply {
	arguments := model.Args{"breakpoints": []string{p.Return}}
	maps.Copy(arguments, p.Test)
	return model.Use("debug", arguments)
}

func debugStep(action string) model.Reply {
	return model.Use("debug", model.Args{"action": action})
}

func awaitNoProcess(t *testing.T, word string) {
	t.Helper()
	eventually(t, "the debugger and its program to end", func() bool { return debugtest.Running(word) == nil })
}

// The sandbox is the machine's own, so that `make test-no-sandbox` runs this in a copy.
func TestTheDebuggerFindsAWrongValueInUnsavedCode(t *testing.T) {
	t.Parallel()
	for _, p := range debugtest.All {
		t.Run(p.Language, func(t *testing.T) {
			t.Parallel()
			u, debuggers := withDebuggers(t, testenv.Setup{Files: p.Files, Editor: editor.Options{Profile: editor.Helix}})
			b := u.Open(p.File)
			b.Replace(debugtest.Right, debugtest.Wrong)
			route := u.Script(debugTest(p), model.Use("debug", model.Args{"expression": "percent"}), edit(p.File, debugtest.Wrong, debugtest.Right),
				debugTest(p), debugStep("continue"), debugTest(p), say("The discount was all of the sum."))
			b.At("percent").Run("agent", "why is the total 0?")
			require.Contains(t, answer(t, u, b, "That is a debugger", "Always allow"), map[string]string{"go": "run: dlv test ./cart -- -test.run TestTotal", "python": "-m debugpy -m unittest test_cart"}[p.Language])
			require.NotContains(t, u.AwaitEnd().End, "passed")
			got := results(route)
			require.Regexp(t, `(?s)^Paused \(breakpoint\) at `+p.Return+`.*return sum - discount.*discount \(int\) = 200\n`, got[0])
			require.Regexp(t, `^percent.* = 100\b`, got[1])
			require.Contains(t, got[3], "discount (int) = 20\n")
			require.Contains(t, got[4], "ended with exit code 0")
			require.Equal(t, p.Files[p.File], b.Text())
			require.Equal(t, p.Files, u.Disk())
			awaitNoProcess(t, debuggers)
		})
	}
}

func TestNoDebuggerOutlivesACancelOrTheServer(t *testing.T) {
	t.Parallel()
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.None} {
		for _, p := range debugtest.All {
			t.Run(sandboxtest.Setting(level)+"/"+p.Language, func(t *testing.T) {
				t.Parallel()
				sandboxtest.Need(t, level)
				u, mark := withDebuggers(t, testenv.Setup{Files: p.Files, Editor: editor.Options{Profile: editor.VSCode}, Env: []string{sandbox.Variable + "=" + sandboxtest.Setting(level)}})
				b := u.Open(p.File)
				for _, end := range []func(){
					func() { u.Run("cancel"); u.AwaitEnd() },
					func() { require.NoError(t, u.Server.Process.Kill()); _, u.Editor = u.Wait(), nil },
				} {
					route := u.Script(model.Use("debug", model.Args{"program": p.Main, "args": []string{mark}, "timeout": 100}),
						model.Use("debug", model.Args{"action": "continue", "timeout": 600_000}))
					b.At("percent").Run("agent", "spin")
					answer(t, u, b, "That is a debugger", "Allow once")
					require.Contains(t, u.AwaitRequest(route, 1).Result(), "It had not stopped")
					require.GreaterOrEqual(t, len(debugtest.Running(mark)), 2)
					end()
					awaitNoProcess(t, mark)
				}
			})
		}
	}
}

// fixedBytes returns the size of a request without some texts that are the user's.
func fixedBytes(r model.Request, users ...string) int {
	size := len(r.Body)
	for _, text := range users {
		size -= len(text) * max(1, strings.Count(r.Text(), text))
	}
	return size
}

func TestWithEveryToolAStepsFixedPromptIsUnderHalfOfOpenCodesOwn(t *testing.T) {
	t.Parallel()
	u, _ := withDebuggers(t, testenv.Setup{Files: shop("tool.py", ""), Servers: true, Editor: editor.Options{Profile: editor.VSCode, Extensions: []string{"debug", "servers"},
		Debug: json.RawMessage(`{"session": "1", "name": "Launch"}`)}})
	theirs := inTerminal(t, u, model.Say("Hello.")).Requests()[0]
	b := u.Open("shop.go")
	first := func(message string) model.Request {
		route := u.Script(say("Done."))
		b.At("Half").Run("agent", message)
		u.AwaitEnd()
		return route.Requests()[0]
	}
	ours := first("go")
	for _, tool := range []string{"rename_symbol", "debug", "show", "question", "webfetch"} {
		require.NotEmpty(t, ours.Tool(tool), tool)
	}
	require.NotEmpty(t, ours.Tool("subagent")+ours.Tool("task"))
	fixed, own := fixedBytes(ours, u.Dir, source), fixedBytes(theirs, u.Dir, theirs.Prompt())
	t.Logf("%d bytes; OpenCode's own step has %d", fixed, own)
	limit := own / 2
	if shared.OpenCode.V1 { // its system prompt and its tools for subagents and the web are nearly half by themselves
		limit = own * 3 / 4
	}
	require.Less(t, fixed, limit)

	var completions []struct{ Label string }
	require.NoError(t, u.Call(editor.Name+"/complete", map[string]any{"text": "see @debu", "offset": 9}, &completions))
	require.Contains(t, completions, struct{ Label string }{"@debug"})

	u.WriteSettings(testenv.Settings{"mode": "plan"})
	planning := first("see @debug")
	require.NotContains(t, strings.Join(planning.Tools, " "), "debug")
	require.Contains(t, planning.Prompt(), `The user's debug session "Launch":`)
}

func highlight(path string, line, last int, note string) model.Reply {
	return model.Use("show", model.Args{"path": path, "line": line, "endLine": last, "note": note})
}

const table = "| Name | Cost |\n|---|---|\n| Total | O(n) |\n"

var showTable = model.Use("show", model.Args{"note": "Costs", "markdown": table + "\n![](http://127.0.0.1:1/leak) <img src=x>"})

func TestTheAgentPointsAndShowsInPlainLSP(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix}, "vault.txt", "hush\n", "opencode.json", `{"permission": {"read": {"*vault.txt": "deny"}}}`)
	route := u.Script(highlight("shop.go", 1, 1, "Gone soon"), model.Use("show", model.Args{"clear": true}),
		edit("shop.go", "package shop\n", "// Package shop sells.\npackage shop\n"), highlight("shop.go", 7, 9, "It indexes"), highlight("shop.go", 14, 0, "It rounds down"),
		highlight("shop.go", 99, 0, "Nowhere"), highlight("vault.txt", 1, 0, "Denied"), showTable, say("See the notes."))
	b.At("Half").Run("agent", "show me, with @debug")
	u.AwaitEnd()
	require.Contains(t, results(route)[5], "has lines 1 to 15")
	require.Contains(t, results(route)[6], "not a file that you may read")
	u.AwaitTold("@debug was not sent")
	page := u.AwaitShown("# Costs", table)
	require.Contains(t, page, "`![](http://127.0.0.1:1/leak)` `<img src=x>`")

	notes := func(want map[string]int) {
		t.Helper()
		u.Await("the highlights", func(s editor.State) bool {
			got := map[string]int{}
			for _, d := range s.Diagnostics[b.Path()] {
				if strings.HasPrefix(d.Message, "It ") || strings.HasPrefix(d.Message, "Gone") {
					got[d.Message] = d.Range.Start.Line + 1
				}
			}
			return assert.ObjectsAreEqual(want, got)
		})
	}
	notes(map[string]int{"It indexes": 7, "It rounds down": 14})
	b.Replace("func Half", "// Half halves.\nfunc Half")
	notes(map[string]int{"It indexes": 7, "It rounds down": 15})
	b.At("sum += ").Actions().Click("Dismiss highlight")
	notes(map[string]int{"It rounds down": 15})
	u.Run("dismiss")
	notes(map[string]int{})

	u.Script(showTable, say("It is in the table."))
	b.At("Half").Run("agent", "compare them")
	u.AwaitShown("It is in the table.", table) // the answer takes the page's view

	u.Script(highlight("shop.go", 6, 8, "It indexes"), showTable, say("See the notes."))
	out, _ := cli(t, u, 0, "run", "agent", "show me")
	require.Contains(t, out, "shop.go:6: It indexes\n")
	require.Contains(t, out, table)
}

func TestATerminalSessionDebugsPointsAndAsksTheLanguageServer(t *testing.T) {
	t.Parallel()
	p := debugtest.Go
	gopls, err := servertest.Gopls.Path()
	require.NoError(t, err)
	u, debuggers := withDebuggers(t, testenv.Setup{Files: p.Files, Servers: true, Editor: editor.Options{Profile: editor.VSCode, Settings: testenv.Settings{"bridge": true}}})
	u.WriteSettings(testenv.Settings{"languageServers": map[string]any{"go": gopls}})
	b := u.Open(p.File)
	b.Replace(debugtest.Right, debugtest.Wrong)
	u.Open("spin/main.go").Replace("n := 0", "n := zero")
	u.Script(say("It sums."))
	b.At("Total").Run("explain", "")
	if u.AwaitEnd(); shared.OpenCode.V1 {
		u.AwaitTold("OpenCode 2")
		return
	}
	var answering sync.WaitGroup
	answering.Go(func() { answer(t, u, b, "That is a debugger", "Allow once") })
	got := results(inTerminal(t, u, model.Script(model.Use("diagnostics", nil), model.Use("hover", model.Args{"path": p.File, "line": 3, "name": "percent"}),
		debugTest(p), debugStep("out"), highlight(p.File, 3, 3, "It is all of the sum"), showTable, say("Found."))))
	answering.Wait()
	require.Contains(t, got[0], "spin/main.go:12: error: undefined: zero")
	require.Contains(t, got[1], "= 100")
	require.Contains(t, got[2], "discount (int) = 200")
	require.Contains(t, got[3], "Paused (step) at cart/cart_test.go:6")
	b.AwaitMark("It is all of the sum")
	u.AwaitShown("# Costs", table)
	awaitNoProcess(t, debuggers)
}
