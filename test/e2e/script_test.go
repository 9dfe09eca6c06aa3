package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// cliJSON runs the command line with --json, and returns the one object that it prints.
func cliJSON(t *testing.T, u *testenv.User, code int, args ...string) (report map[string]any) {
	t.Helper()
	out, _ := cli(t, u, code, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(out), &report), out)
	return report
}

// script returns a shell's command, with opencode-lsp on its PATH.
func script(u *testenv.User, lines string) *exec.Cmd {
	user, cmd := u.Command(), exec.Command("sh", "-ec", `PATH="$0:$PATH"; `+lines, filepath.Dir(shared.Binary))
	cmd.Dir, cmd.Env = user.Dir, slices.Concat(user.Env, []string{"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com"})
	return cmd
}

// documented returns the script in docs/cli.md that has some words.
func documented(t *testing.T, words string) string {
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if strings.Contains(block[1], words) {
			return block[1]
		}
	}
	require.FailNow(t, "no script has "+words)
	return ""
}

func TestFlagsChooseTheModelAndTheAgentForOneRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Files: shop("opencode.json", `{"agent": {"careful": {"mode": "primary", "permission": {"edit": "deny"}}}}`)})
	u.WriteSettings(testenv.Settings{"actions": testenv.Settings{"explain": testenv.Settings{"model": opencodetest.Model, "variant": "low"}}})
	route := u.Script(say("It adds them."))
	cli(t, u, 0, "run", "explain", "shop.go", "--model", opencodetest.OtherModel, "can it give", "-1", "--", "--ever?")
	cli(t, u, 0, "run", "--variant=high", "explain", "shop.go:5")
	asked := route.Requests()
	require.Equal(t, []string{"other", "", "main", "high"}, []string{asked[0].Model, asked[0].Effort, asked[1].Model, asked[1].Effort})
	require.Contains(t, asked[0].Prompt(), "can it give -1 --ever?")
	require.Contains(t, asked[0].Prompt(), "<target>"+strings.TrimSpace(source)+"</target>")

	_, said := cli(t, u, 1, "run", "refactor", "shop.go", "--agent", "careful")
	require.Contains(t, said, "rules deny")
	for _, misuse := range []string{"--agent=", "--agent --write", "--model main", "--fail-on error"} {
		cli(t, u, 2, append([]string{"run", "refactor", "shop.go"}, strings.Fields(misuse)...)...)
	}
	require.Len(t, route.Requests(), 2)

	u.Handle(model.Sequence(edit("shop.go", "sum := 0", "sum := 1"), noFunds))
	cli(t, u, 1, "run", "agent", "start at one")
	route = u.Handle(model.Sequence(say("It was all done.")))
	cli(t, u, 0, "run", "continue", "--write", "--model", opencodetest.OtherModel)
	require.Equal(t, "other", route.Requests()[0].Model)
}

func TestEachOutcomeIsOneJSONObject(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{})
	require.Equal(t, "refused", cliJSON(t, u, 2, "run", "--nonsense")["status"])
	require.Contains(t, cliJSON(t, u, 2, "run", "refactor", "absent.go")["summary"], "does not exist")
	u.Script(noFunds)
	require.Contains(t, cliJSON(t, u, 1, "run", "refactor", "shop.go:5")["summary"], "add credit")
	u.Script(pairs("return sum", "return (sum"))
	report := cliJSON(t, u, 3, "run", "refactor", "shop.go:5", "--write")
	require.Contains(t, report["heldDiff"], "+\treturn (sum")
	require.Equal(t, []any{"held", "", []any{}}, []any{report["status"], report["diff"], report["written"]})

	u.Script(replacement(strings.TrimSpace(refactored)))
	diff, _ := cli(t, u, 0, "run", "refactor", "shop.go")
	report = cliJSON(t, u, 0, "run", "refactor", "shop.go")
	require.Equal(t, []any{"done", diff, []any{}, opencodetest.Model}, []any{report["status"], report["diff"], report["written"], report["model"]})
	require.Positive(t, report["cost"])
	report = cliJSON(t, u, 0, "run", "refactor", "shop.go", "--write")
	require.Equal(t, []any{map[string]any{"file": "shop.go", "change": "changed"}}, report["written"])
	require.Equal(t, refactored, u.Disk()["shop.go"])

	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	for field := range report {
		require.Contains(t, string(page), "`"+field+"`")
	}
	require.Equal(t, true, cliJSON(t, u, 0, "doctor")["ready"])
	require.Contains(t, cliJSON(t, u, 0, "usage")["month"], opencodetest.Model)
}

func TestTheDocumentedHookAndCIStepFailOnFindings(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Git: true})
	reviews := func(severity string) *model.Route {
		return u.Script(model.Use("finding", model.Args{"path": "shop.go", "line": 6, "message": "It may overflow.", "severity": severity}), say("That is all."))
	}
	hook := filepath.Join(u.Dir, ".git", "hooks", "pre-commit")
	u.Write(hook, documented(t, "# Only findings"))
	require.NoError(t, os.Chmod(hook, 0o700))
	u.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	u.Write("shop.go", refactored)
	route := reviews("error")
	_, said := printed(t, script(u, "git commit -am Loop"), 1)
	require.Contains(t, said, "shop.go:6: It may overflow.\n")
	require.Contains(t, route.Requests()[0].Prompt(), "+\tfor _, price")
	reviews("warning")
	printed(t, script(u, "git commit -am Loop"), 0)

	route = reviews("error")
	out, _ := printed(t, script(u, documented(t, "merge-base")), 4)
	require.Equal(t, "shop.go:6: It may overflow.\n", out)
	require.Contains(t, route.Requests()[0].Prompt(), "+\tfor _, price")
	cli(t, u, 0, "run", "review")
	report := cliJSON(t, u, 4, "run", "review", "shop.go", "--fail-on", "info")
	require.Equal(t, []any{map[string]any{"file": "shop.go", "line": 6.0, "severity": "error", "message": "It may overflow."}}, report["findings"])
}

func TestAllowSandboxedAllowsNothingElse(t *testing.T) {
	t.Parallel()
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.None} {
		t.Run(sandboxtest.Setting(level), func(t *testing.T) {
			t.Parallel()
			sandboxtest.Need(t, level)
			u := newUser(t, shared, testenv.Setup{
				Files: shop("opencode.json", `{"permission": {"bash": {"seq *": "deny", "wc *": "ask"}}}`),
				Env:   []string{sandbox.Variable + "=" + sandboxtest.Setting(level)},
			})
			route := u.Script(shell(echo), shell("true && seq 3"), shell("wc -l shop.go"), model.Use("shell", model.Args{"command": echo, "network": true}), say("Done."))
			cli(t, u, 0, "run", "agent", "look around", "--allow-sandboxed")
			got := results(route)
			require.Equal(t, level == sandbox.Bubblewrap, strings.Contains(got[0], "ran 42"), got[0])
			require.Contains(t, got[1], "rules deny")
			require.NotContains(t, strings.Join(got[1:], "\n"), "Exit code")

			route = u.Script(shell(echo), say("Done."))
			_, said := cli(t, u, 0, "run", "agent", "look again")
			require.NotContains(t, results(route)[0], "ran 42", "nothing was remembered")
			require.Equal(t, level == sandbox.Bubblewrap, strings.Contains(said, "--allow-sandboxed"), said)
		})
	}
}

func TestACompilersErrorsInSeveralFilesAreFixedTogether(t *testing.T) {
	t.Parallel()
	const use = "package shop\n\nvar Price = Halve(2)\n"
	u := newUser(t, shared, testenv.Setup{Files: shop("shop.go", swap(source, "return sum", "return summ"), "use.go", use,
		"vault.go", "package shop\n", "opencode.json", `{"permission": {"read": {"*vault.go": "deny"}}}`)})
	piped := func(input string, code int) (stdout, stderr string) {
		cmd := u.Command("run", "fix", "--write")
		cmd.Stdin = strings.NewReader(input)
		return printed(t, cmd, code)
	}
	compile := func() string {
		build := exec.Command("go", "build", "./...")
		build.Dir = u.Dir
		out, _ := build.CombinedOutput() // it fails if it prints anything
		return string(out)
	}
	route := u.Script(edit("shop.go", "summ", "sum"), edit("use.go", "Halve", "Half"), say("Mended two names."))
	_, said := piped(compile()+"see @go.mod\nAPI_KEY=hush\n", 0)
	require.Contains(t, said, "Changed 2 files")
	asked := route.Requests()[0].Prompt()
	for _, part := range []string{"undefined: summ", "undefined: Halve", "return summ", "var Price"} {
		require.Contains(t, asked, part)
	}
	require.NotContains(t, asked, "hush")
	require.NotContains(t, asked, "module shop", "the output has no mentions")
	require.Empty(t, compile())

	route = u.Script(say("Never asked."))
	for _, c := range []struct {
		input, want string
		code        int
	}{
		{"", "Nothing to fix", 0},
		{"ok  \tshop\t0.002s\n", "Nothing to fix", 0},
		{"shop.go:1: bad\nvault.go:1:1: bad\n    1 | package shop\n", "rules deny", 1},
		{strings.Repeat("shop.go:1: bad\n", 20_000), "longer than 256 KB", 2},
	} {
		_, said = piped(c.input, c.code)
		require.Contains(t, said, c.want)
	}
	require.Empty(t, route.Requests())
	cli(t, u, 2, "run", "fix")
}

func TestPipedOutputIsNotSentIfItQuotesADeniedFileThatIsNotTheProjectsOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Files: shop("node_modules/private/a.js", "x\n", "node_modules/open/a.js", "x\n",
		"opencode.json", `{"permission": {"read": {"*": "allow", "*private*": "deny"}}}`)})
	outside := t.TempDir()
	u.Write(filepath.Join(outside, "a.py"), "x\n")
	u.Write(filepath.Join(outside, "private.py"), "x\n")
	require.NoError(t, os.Symlink(filepath.Join(outside, "a.py"), u.Path("private_link.py")))
	route := u.Script(say("It is fine."))
	fix := func(code int, name string) string {
		cmd := u.Command("run", "fix")
		cmd.Stdin = strings.NewReader("shop.go:5: called here\n" + name + ":1: its quoted line\n")
		_, said := printed(t, cmd, code)
		return said
	}
	for _, name := range []string{"node_modules/private/a.js", "private_link.py", filepath.Join(outside, "private.py")} {
		require.Contains(t, fix(1, name), "Nothing was sent")
	}
	require.Empty(t, route.Requests())
	fix(0, "node_modules/open/a.js")
	require.Contains(t, route.Requests()[0].Prompt(), "its quoted line")
}
