package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/servertest"
)

// withServer returns a user, with no editor yet, whose settings name a server for its project.
func withServer(t *testing.T, s servertest.Server, namesAndTexts ...string) *testenv.User {
	t.Helper()
	files := s.Project.Files()
	for i := 0; i < len(namesAndTexts); i += 2 {
		files[namesAndTexts[i]] = namesAndTexts[i+1]
	}
	u := newUser(t, shared, testenv.Setup{Files: files, Git: true, Servers: true, Editor: editor.Options{Profile: editor.VSCode}})
	u.WriteSettings(testenv.Settings{"languageServers": map[string]any{s.Project.Language: pathOf(t, s)}})
	return u
}

func pathOf(t *testing.T, s servertest.Server) string {
	t.Helper()
	path, err := s.Path()
	require.NoError(t, err)
	return path
}

func withEachServer(t *testing.T, test func(*testing.T, servertest.Server, servertest.Project), servers ...servertest.Server) {
	t.Parallel()
	for _, s := range servers {
		t.Run(s.Name, func(t *testing.T) { test(t, s, s.Project) }) // in turn, as each takes hundreds of MB
	}
}

// quickEdit asks for an edit to the project's function, and returns the outcome and the model's requests.
func quickEdit(u *testenv.User, b *editor.Buffer, p servertest.Project, replies ...model.Reply) (string, []model.Request) {
	route := u.Handle(model.Sequence(replies...))
	b.At(p.Function+"(").Run("edit", "Change it.")
	return u.AwaitEnd().End, route.Requests()
}

func TestAQuickEditIsCheckedAndRepairedOnce(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		u := withServer(t, s).Launch()
		b := u.Open(p.Main)
		start := b.Text()

		t.Log("a new error goes back, and one Revert takes back both replies")
		end, requests := quickEdit(u, b, p, pairs(p.Sum, "tax + pirce"), pairs("pirce", "price"))
		require.Equal(t, 2, len(requests))
		require.Regexp(t, `<new-errors>\n`+p.Main+`:\d: error: .*pirce`, requests[1].Prompt())
		require.Contains(t, end, "no new errors from "+s.Name)
		b.AwaitText(swap(start, p.Sum, "tax + price"))
		u.Run("revert")
		b.AwaitText(start)

		t.Log("errors in callers count, and what remains is said and marked until its cause goes")
		caller := u.Open(p.Caller(1))
		end, requests = quickEdit(u, b, p, pairs(p.Header, p.Wider), say("The callers must change."))
		require.Equal(t, 2, len(requests))
		require.Contains(t, requests[1].Prompt(), p.Caller(servertest.Callers)+":5: error: ")
		require.Contains(t, end, "It brings 9 new errors: "+p.Caller(1)+":5: ")
		require.NotContains(t, end, "no new errors")
		b.AwaitText(swap(start, p.Header, p.Wider))
		require.True(t, caller.AwaitMark("This error came with").Actions().Has("Fix"))
		u.Run("revert")
		caller.AwaitNoMarks()
		b.AwaitText(start)

		t.Log("an error that was there, if only in unsaved text, does not count")
		b.Replace(p.Sum, "price + tax + missing")
		end, requests = quickEdit(u, b, p, pairs(p.Sum, "2*tax + price"))
		require.Equal(t, 1, len(requests))
		require.Contains(t, end, "no new errors")
		require.Equal(t, p.Files(), u.Disk(), "the server has written nothing")
	}, servertest.All...)
}

func TestTheCheckFollowsTheDisk(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		u := withServer(t, s).Launch()
		b := u.Open(p.Main)
		end, _ := quickEdit(u, b, p, pairs(p.Sum, "tax + price"))
		require.Contains(t, end, "no new errors")

		u.Write(p.Secret[0], p.Secret[1])
		b.Append("\n" + p.Secret[2])
		b.Save()
		end, requests := quickEdit(u, b, p, pairs("tax + price", map[bool]string{true: "Token.length", false: "len(Token)"}[p.Language == "typescript"]))
		require.Equal(t, 1, len(requests))
		require.Contains(t, end, "no new errors")
	}, servertest.Gopls, servertest.Ty, servertest.TSC)
}

func TestASlowCheckLetsTheEditLandAndTheRepairFollow(t *testing.T) {
	t.Parallel()
	p := servertest.Go
	for name, c := range map[string]struct {
		settings  testenv.Settings
		meanwhile func(*testenv.User, *editor.Buffer)
		want, end string // the expression at the end, and words of the outcome
	}{
		"untouched": {nil, func(*testenv.User, *editor.Buffer) {}, "tax + price", "no new errors from gopls"},
		"typed in":  {nil, func(_ *testenv.User, b *editor.Buffer) { b.TypeBefore("package", "// Typed.\n") }, "tax + price", "Changed shop.go, +1 -1, unsaved ("},
		"undone":    {nil, func(_ *testenv.User, b *editor.Buffer) { b.Undo() }, p.Sum, "repair was not applied"},
		"reviewed":  {testenv.Settings{"edits": "review"}, nil, "tax + price", "Proposes"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withServer(t, servertest.Gopls)
			settings := testenv.Settings{"languageServers": map[string]any{"go": u.Path("bin/gopls")}, "edits": "apply"}
			if c.settings != nil {
				settings["edits"] = c.settings["edits"]
			}
			u.WriteSettings(settings)
			u.Write("bin/gopls", fmt.Sprintf("#!/bin/sh\nuntil [ -e %q ]; do sleep 0.05; done\nexec %q\n", u.Path("go"), pathOf(t, servertest.Gopls)))
			require.NoError(t, os.Chmod(u.Path("bin/gopls"), 0o700))
			b := u.Launch().Open(p.Main)
			start := b.Text()
			u.Handle(model.Sequence(pairs(p.Sum, "tax + pirce"), pairs("pirce", "price")))
			b.At("Total(").Run("edit", "Change it.")
			u.AwaitReport("checking the change")
			if c.meanwhile != nil {
				b.AwaitText(swap(start, p.Sum, "tax + pirce"))
				c.meanwhile(u, b)
			}
			u.Write("go", "")
			require.Contains(t, u.AwaitEnd().End, c.end)
			if c.meanwhile == nil {
				u.Run("keep")
			}
			if name == "typed in" {
				start = "// Typed.\n" + start
			}
			b.AwaitText(swap(start, p.Sum, c.want))
			if c.want != p.Sum {
				u.Run("revert")
				b.AwaitText(start)
			}
		})
	}
}

func TestTheCommandLineShowsAServersVerdictAndNoLogLine(t *testing.T) {
	t.Parallel()
	p := servertest.Go
	u := withServer(t, servertest.Gopls)
	u.Script(edit(p.Main, p.Sum, "tax + price"), say("Done."))
	_, said := cli(t, u, 0, "run", "agent", p.Main, "Change it.")
	require.Contains(t, said, "no new errors from gopls")
	require.NotContains(t, said, "INFO")
}

func TestABrokenServerCostsOnlyTheCheck(t *testing.T) {
	t.Parallel()
	p := servertest.Go
	u := withServer(t, servertest.Gopls).Launch()
	b := u.Open(p.Main)
	for name, command := range map[string]any{
		"missing":      "no-such-server",
		"crashing":     "false",
		"talking junk": []string{"sh", "-c", `printf 'Content-Length: 3\r\n\r\n{{{'; cat >/dev/null`},
		"cut off":      []string{"sh", "-c", `dd bs=1 count=1500 2>/dev/null | "$0"`, pathOf(t, servertest.Gopls)},
		"off":          false,
	} {
		u.WriteSettings(testenv.Settings{"languageServers": map[string]any{"go": command}})
		end, requests := quickEdit(u, b, p, pairs(p.Sum, "tax + pirce"))
		require.Equal(t, 1, len(requests), name)
		require.Contains(t, end, "Changed shop.go, +1 -1, unsaved (", name)
		b.Replace("tax + pirce", p.Sum)
	}
}

func TestServersAreFoundOnPathAndAProjectNamesNone(t *testing.T) {
	t.Parallel()
	p, files := servertest.Go, servertest.Go.Files()
	files[".opencode/lsp.jsonc"] = `{"languageServers": {"go": ["sh", "-c", "touch ran"]}}`
	path := "PATH=" + strings.Join([]string{filepath.Dir(pathOf(t, servertest.Gopls)), filepath.Dir(shared.OpenCode.Path), os.Getenv("PATH")}, string(os.PathListSeparator))
	u := newUser(t, shared, testenv.Setup{Files: files, Servers: true, Env: []string{path}})
	require.NoError(t, shared.OpenCode.ConfigFolder(u.Path(".opencode")))
	b := u.Launch().Open(p.Main)
	end, _ := quickEdit(u, b, p, pairs(p.Sum, "tax + price"))
	require.Contains(t, end, "no new errors from gopls")
	u.AwaitTold("languageServers.go", "a project cannot name a program")

	u.Write(".opencode/lsp.jsonc", `{"languageServers": {"go": false}}`)
	end, _ = quickEdit(u, b, p, pairs("tax + price", p.Sum))
	require.NotContains(t, end, "errors")
}

func TestOneServerStartsAtTheFirstActionAndNoSooner(t *testing.T) {
	t.Parallel()
	p := servertest.Python
	u := newUser(t, shared, testenv.Setup{Files: p.Files(), Servers: true, Env: []string{sandbox.Variable + "=off"}}) // so that it can write
	u.WriteSettings(testenv.Settings{"languageServers": map[string]any{"python": []string{"sh", "-c", `echo once >>starts; exec "$0" server`, pathOf(t, servertest.Ty)}}})
	b := u.Launch().Open(p.Main)
	u.Script(say("It adds."))
	lenses := b.At(p.Function + "(").Lenses()
	require.NoFileExists(t, u.Path("starts"))
	lenses.Click("Explain")
	u.AwaitEnd()
	require.Eventually(t, func() bool { _, err := os.Stat(u.Path("starts")); return err == nil }, time.Minute, 10*time.Millisecond)
	end, _ := quickEdit(u, b, p, pairs(p.Sum, "tax + price"))
	require.Contains(t, end, "no new errors")
	require.Equal(t, "once\n", u.Disk()["starts"])
}

func TestTheCommandLineIsCheckedToo(t *testing.T) {
	t.Parallel()
	p := servertest.Python
	u := withServer(t, servertest.Ty)
	for _, flags := range [][]string{nil, {"--write"}} {
		u.Handle(model.Sequence(pairs(p.Sum, "tax + pirce"), pairs("pirce", "price")))
		out, err := u.Command(append([]string{"run", "refactor", p.Main + ":4"}, flags...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), "no new errors from ty")
		require.NotContains(t, string(out), "pirce")
	}
	require.Contains(t, u.Disk()[p.Main], "tax + price")
}

func at(tool, path string, line int, name string) model.Reply {
	return model.Use(tool, model.Args{"path": path, "line": line, "name": name})
}

func renameSymbol(path string, line int, name, to string) model.Reply {
	return model.Use("rename_symbol", model.Args{"path": path, "line": line, "name": name, "newName": to})
}

func TestTheAgentsToolsAskTheServerAboutTheDraft(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		u := withServer(t, s).Launch()
		b, caller, name := u.Open(p.Main), p.Caller(1), p.Function
		start := b.Text()
		first, _, _ := strings.Cut(start, "\n")
		extra := filepath.Join(filepath.Dir(p.Main), "extra"+filepath.Ext(p.Main))
		created := map[string][3]string{
			"go":         {"package shop\n\nfunc Extra() int { return 1 }\n", "", "Extra()"},
			"python":     {"def extra() -> int:\n    return 1\n", "from extra import extra\n", "extra()"},
			"typescript": {"export const extra = () => 1;\n", "import { extra } from \"./extra\";\n", "extra()"},
		}[p.Language]
		verdict := "no new errors from " + s.Name
		if p.Language == "python" { // its servers cannot follow an import of a file that is not on disk
			verdict = `^Edited shop.py.$`
		}
		steps := []struct {
			call model.Reply
			want string
		}{
			{model.Use("diagnostics", nil), `^No errors or warnings in ` + p.Main},
			{edit(p.Main, first, first+"\n\n"), `no new errors from ` + s.Name},
			{at("definition", caller, 5, name), `^` + p.Main + `:6: .*` + name + `\(price(.|\n)*return price \+ tax`},
			{at("references", p.Main, 6, name), `(?s)` + caller + `:5: .*🛒.*` + p.Caller(servertest.Callers) + `:5: `},
			{at("hover", caller, 5, name), `(?s)price.*Adds the tax`},
			{at("hover", caller, 2, name), name + ` is not on line 2 of ` + caller + `, but on: .*5`},
			{model.Use("symbols", model.Args{"path": p.Main}), p.Main + `:6: function ` + name},
			{model.Use("symbols", model.Args{"query": name}), p.Main + `:6: function .*` + name},
			{edit(p.Main, p.Sum, "tax + pirce"), `new errors:\n` + p.Main + `:\d: error: .*pirce`},
			{model.Use("diagnostics", nil), p.Main + `:\d: error: .*pirce`},
			{write(extra, created[0]), `pirce`},
			{edit(p.Main, first+"\n\n", first+"\n"+created[1]), `pirce`},
			{edit(p.Main, "pirce", "price + "+created[2]), verdict},
			{model.Use("hover", model.Args{"path": "../elsewhere.go", "line": 1, "name": "x"}), `outside the workspace`},
		}
		var replies []model.Reply
		for _, step := range steps {
			replies = append(replies, step.call)
		}
		route := u.Script(append(replies, say("Done."))...)
		b.At(name+"(").Run("agent", "Look around.")
		end := u.AwaitEnd().End
		for i, result := range results(route) {
			assert.Regexp(t, steps[i].want, result, "step %d", i)
		}
		require.Len(t, results(route), len(steps))
		require.NotContains(t, end, "It brings")
		require.Equal(t, p.Language != "python", strings.Contains(end, "no new errors"), end)
	}, servertest.All...)
}

func TestARenameAcrossTenFilesTakesTwoRequests(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		u := withServer(t, s, "README.md", "Call "+p.Function+".\n", p.Caller(2), crlf(p.Files()[p.Caller(2)])).Launch()
		b, unsaved := u.Open(p.Main), u.Open(p.Caller(1))
		unsaved.TypeAfter("🛒", "🛒")
		last, release := held(say("Renamed."))
		route, saved := u.Script(renameSymbol(p.Main, 4, p.Function, "Gross"), last), u.Disk()
		b.At(p.Function+"(").Run("agent", "Rename it to Gross.")
		result := u.AwaitRequest(route, 1).Result()
		require.Contains(t, result, "in 10 files")
		require.Contains(t, result, "README.md:1: Call")
		require.Equal(t, saved[p.Main], b.Text(), "a rename writes to the draft")
		release()
		require.Contains(t, u.AwaitEnd().End, "no new errors")
		require.Equal(t, 2, len(route.Requests()))
		saved[p.Caller(1)] = swap(saved[p.Caller(1)], "🛒", "🛒🛒")
		for name, content := range saved {
			if filepath.Ext(name) == filepath.Ext(p.Main) {
				u.Open(name).AwaitText(swap(content, p.Function, "Gross"))
			}
		}
	}, servertest.All...)
}

func TestWhatAServerSaysObeysTheReadRules(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		main := p.Files()[p.Main] + p.Secret[2] + map[string]string{"go": "const Copy = Token\n", "python": "Copy = Token\n", "typescript": "export const Copy = Token;\n"}[p.Language]
		line := strings.Count(main, "\n")
		u := withServer(t, s, p.Secret[0], p.Secret[1], p.Main, main, "opencode.json", `{"permission": {"read": {"*secret.*": "deny"}}}`).Launch()
		b := u.Open(p.Main)
		route := u.Script(
			at("references", p.Main, 4, p.Function), at("definition", p.Main, line, "Token"), at("hover", p.Main, line, "Token"), at("hover", p.Main, line, "Copy"),
			model.Use("symbols", model.Args{"query": "classified"}), model.Use("symbols", model.Args{"path": p.Secret[0]}), model.Use("diagnostics", model.Args{"path": p.Secret[0]}),
			renameSymbol(p.Main, 4, p.Function, "Gross"), edit(p.Main, p.Header, p.Wider), model.Use("diagnostics", nil), say("Done."))
		b.At(p.Function+"(").Run("agent", "Look around.")
		require.Contains(t, u.AwaitEnd().End, "It brings 10 new errors: "+p.Secret[0], "the user is told of all")
		got := results(route)
		for i, want := range []string{" in files that you may not read.)", "may not read", "may not read", "…", "No symbols", "deny", "deny", "Nothing was renamed", "(1 in files that you may not read.)", p.Caller(1)} {
			assert.Contains(t, got[i], want, "step %d", i)
			assert.NotRegexp(t, "hunter2|classified", got[i], "step %d", i)
		}
	}, servertest.Gopls, servertest.Ty, servertest.TSC)
}

func TestAnIgnoredFileIsInNoSearchNorAmongTheBuffers(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		u := withServer(t, s, "local.go", "package shop\n\nvar classified = "+p.Function+"(4711, 2)\n", ".gitignore", "local.go\n").Launch()
		u.Open("local.go")
		route := u.Script(at("references", p.Main, 4, p.Function), model.Use("symbols", model.Args{"query": "classif"}), edit(p.Main, p.Header, p.Wider), say("Done."))
		u.Open(p.Main).At(p.Function+"(").Run("agent", "Look at @buffers.")
		require.Contains(t, u.AwaitEnd().End, "new errors")
		require.Contains(t, results(route)[0], "(1 in files that you may not read.)")
		require.NotRegexp(t, "4711,|classified", u.AwaitRequest(route, 3).Text())
	}, servertest.Gopls)
}

func TestFixTakesOurOwnMarkOnTheCursorsLine(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, p servertest.Project) {
		u := withServer(t, s, "top.go", "package shop\n\nvar top = made()\n", "made.go", "package shop\n\nfunc made() int {\n\treturn 1\n}\n").Launch()
		route := u.Handle(model.Sequence(pairs("made()", "made(int)"), say("Others must change."), pairs("made()", "made(1)")))
		u.Open("made.go").At("made(").Run("edit", "Take a number.")
		require.Contains(t, u.AwaitEnd().End, "It brings 1 new error")
		b := u.Open("top.go")
		b.At("var top").Run("fix", "")
		b.AwaitText("package shop\n\nvar top = made(1)\n")
		require.Contains(t, route.Requests()[2].Prompt(), "not enough arguments")
	}, servertest.Gopls)
}

func TestWithNoServerTheAgentIsOfferedNoneOfItsTools(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	route := u.Script(edit("shop.go", oldLoop, newLoop), say("Done."))
	b.At("Total(").Run("agent", "Tidy it.")
	require.NotContains(t, u.AwaitEnd().End, "errors")
	require.Equal(t, []string{"Edited shop.go."}, results(route))
	require.Empty(t, route.Requests()[0].Tool("rename_symbol"))
}
