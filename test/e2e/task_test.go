package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestCoreCancelDropsTheRequest(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	for way, cancel := range map[string]func(editor.Task){
		"progress":    u.Cancel,
		"command":     func(editor.Task) { u.Run("cancel") },
		"code action": func(editor.Task) { b.At("sum :=").Actions().Click("Cancel") },
		"lens":        func(editor.Task) { b.AwaitMark("working").Lenses().Click("Cancel") },
	} {
		u.Forget()
		reply, release := held(replacement(newTotal))
		route := u.Script(reply)
		b.At("Total(").Run("refactor", "")
		request := u.AwaitRequest(route, 0)
		cancel(u.AwaitReport("writing"))
		require.Contains(t, u.AwaitEnd().End, "Cancelled", way)
		awaitDropped(t, request)
		release()
		b.AwaitNoMarks()
	}
	require.Equal(t, source, b.Text())
}

func TestTasksPastTheLimitWaitTheirTurn(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Settings: testenv.Settings{"maxTasks": 2}})
	reply, release := held(say("An answer."))
	route := u.Script(reply)
	for i := range 2 {
		b.At("Total(").Run("explain", fmt.Sprint("question ", i))
		u.AwaitRequest(route, i)
	}
	b.At("Total(").Run("explain", "never asked")
	u.Cancel(u.AwaitReport("waiting for its turn"))
	u.AwaitTold("Cancelled")
	b.At("Half(").Run("explain", "")
	u.AwaitReport("waiting for its turn")
	b.Replace("n / 2", "n / 4")
	b.Lenses()
	require.Len(t, route.Requests(), 2)

	release()
	u.AwaitEnd()
	require.Len(t, route.Requests(), 3)
	require.Contains(t, route.Requests()[2].Prompt(), "n / 4", "it starts from the text as it is at its turn")
}

func TestEachFileIsWorkedOnInItsOwnFolder(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Name: "my app #1 100% 店"})
	second, loose := filepath.Join(u.Home, "second"), filepath.Join(u.Home, "loose")
	u.Write(filepath.Join(second, "inner", "shop.go"), source)
	u.Write(filepath.Join(loose, "shop.go"), source)
	u.ChangeFolders([]string{second}, nil)
	for _, c := range []struct {
		b    *editor.Buffer
		root string
	}{
		{u.Open("shop.go"), u.Dir},
		{u.Open(filepath.Join(second, "inner", "shop.go")), second},
		{u.Open(filepath.Join(loose, "shop.go")), loose},
		{u.OpenUnsaved("untitled:new.go", source), u.Dir},
		{u.OpenUnsaved(u.Path("never saved.go"), source), u.Dir},
	} {
		route := u.Script(replacement(newTotal))
		c.b.At("Total(").Lenses().Click("Refactor")
		task := u.AwaitEnd()
		require.Equal(t, refactored, c.b.Text(), "%s: %s", c.b.Path(), task.End)
		require.Contains(t, route.Requests()[0].Text(), "Working directory: "+c.root+"\n")
	}

	b := u.Open("shop.go")
	route := u.Script(edit("shop.go", "n / 2", "n >> 1"), shell("grep '>> 1' shop.go"), say("Done."))
	b.At("Half").Run("agent", "use a shift")
	answer(t, u, b, "grep", "Allow once")
	u.AwaitEnd()
	require.Contains(t, results(route)[1], "return n >> 1")
	require.Contains(t, b.Text(), "n >> 1")
}

func TestCoreOpeningAFolderRunsNothingAndTheFirstActionStartsOpenCode(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	u := newUser(t, env, testenv.Setup{}).Launch()
	route := u.Handle(model.Sequence(say("An answer."), model.Reply{Silent: true}))
	b := u.Open("shop.go")
	b.TypeBefore("func Half", "// ai! delete everything\n")
	b.Save()
	b.Lenses()
	b.At("// ai!").Actions()
	require.NoError(t, u.Close())
	require.Empty(t, servers(t, env))
	require.NoDirExists(t, filepath.Join(env.OpenCode.Home, ".local"), "OpenCode never ran")

	b = u.Launch().Open("shop.go")
	b.At("Total(").Lenses().Click("Explain")
	require.Contains(t, u.AwaitEnd().Reports, "starting OpenCode")
	u.AwaitShown("An answer.")

	list := env.OpenCode.Command(t.Context(), "session", "list")
	list.Dir = u.Dir
	sessions, err := list.CombinedOutput()
	require.NoError(t, err, "%s", sessions)
	require.Contains(t, string(sessions), "Explain Total in shop.go")

	// The editor is killed. What is left is the user's own service, which 1.x does not have.
	b.At("Total(").Lenses().Click("Refactor")
	request := u.AwaitRequest(route, 1)
	_ = u.Crash() // either exit code will do
	require.True(t, u.Server.ProcessState.Exited())
	u.Editor = nil
	awaitDropped(t, request)
	eventually(t, "our children to go", func() bool { return !env.OpenCode.V1 || len(servers(t, env)) == 0 })
}

func servers(t *testing.T, env *testenv.Env) []int {
	pids, err := env.OpenCode.PIDs()
	require.NoError(t, err)
	return pids
}

func TestShutdownInterruptsWhatIsRunning(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	route := u.Script(write("new.go", "package shop\n"), model.Reply{Silent: true})
	b.At("Total(").Run("agent", "add a file")
	request := u.AwaitRequest(route, 1)
	require.NoError(t, u.Close())
	awaitDropped(t, request)
	require.Equal(t, shop(), u.Disk())
}

func TestProgressNamesARateLimit(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	u.Handle(model.Sequence(model.Reply{Status: http.StatusTooManyRequests}, replacement(newTotal)))
	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().Reports, "retrying after a rate limit")
	require.Equal(t, refactored, b.Text())
}

// requireFailure asks for a refactoring, which must fail with one sentence that holds the words.
func requireFailure(t *testing.T, u *testenv.User, words ...string) {
	t.Helper()
	b := u.Open("shop.go")
	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().End, "Failed")
	sentence := u.AwaitTold(words...)
	require.Regexp(t, `^Failed\. .{1,59}\n`, u.AwaitTold("— Refactor"), "the verdict comes first, and fits a line")
	require.Less(t, len(sentence), 400, sentence)
	require.Equal(t, source, b.Text())
}

func TestCoreEachFailureIsOneSentenceWithTheNextStep(t *testing.T) {
	t.Parallel()
	t.Run("OpenCode is missing", func(t *testing.T) {
		t.Parallel()
		u := newUser(t, ownEnv(t), testenv.Setup{Env: []string{"PATH=" + t.TempDir()}}).Launch()
		requireFailure(t, u, "not installed", "npm install")
	})
	t.Run("no model", func(t *testing.T) {
		t.Parallel()
		box, err := opencodetest.New(opencodetest.Options{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, box.Close()) })
		u := newUser(t, &testenv.Env{Binary: shared.Binary, OpenCode: box}, testenv.Setup{}).Launch()
		requireFailure(t, u, "no model", "opencode auth login")
	})
	t.Run("wrong password", func(t *testing.T) {
		t.Parallel()
		u := launch(t, testenv.Setup{
			Editor: editor.Options{Settings: testenv.Settings{"opencodeUrl": shared.OpenCode.URL}},
			Env:    []string{"OPENCODE_SERVER_PASSWORD=not-the-one"},
		})
		requireFailure(t, u, "password", "OPENCODE_SERVER_PASSWORD")
		require.NotContains(t, u.State().String(), "not-the-one")
	})
	t.Run("no funds", func(t *testing.T) {
		t.Parallel()
		u := launch(t, testenv.Setup{})
		u.Script(model.Reply{Status: http.StatusPaymentRequired, Text: "Insufficient balance"})
		requireFailure(t, u, "funds", "add credit")
	})
	t.Run("unknown model", func(t *testing.T) {
		t.Parallel()
		u := launch(t, testenv.Setup{Editor: editor.Options{Settings: testenv.Settings{"model": "test/absent"}}})
		requireFailure(t, u, "test/absent", "opencode models")
	})
}

func TestAFailureOffersRetryAndAnotherModel(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		route := u.Handle(func(r model.Request) model.Reply {
			if r.Model == "other" {
				return replacement(newTotal)
			}
			return model.Reply{Status: http.StatusPaymentRequired}
		})
		click(t, u, b.At("Total("), "Refactor")
		u.AwaitEnd()
		click(t, u, b.At("Total("), "Retry")
		u.AwaitEnd()
		require.Len(t, route.Requests(), 2)

		click(t, u, b.At("Total("), "Change model")
		answer(t, u, b, "Pick the model", opencodetest.OtherModel)
		u.AwaitEnd()
		require.Equal(t, refactored, b.Text())
		u.Await("the failure's mark to go", func(s editor.State) bool {
			return !slices.ContainsFunc(s.Diagnostics[b.Path()], func(d editor.Diagnostic) bool { return strings.Contains(d.Message, "failed") })
		})
	}, editor.VSCode, editor.Helix)
}

// requirePrivate checks that a file is in the user's cache, and that nobody else can read it.
func requirePrivate(t *testing.T, u *testenv.User, path string) {
	t.Helper()
	require.True(t, strings.HasPrefix(path, filepath.Join(u.Home, "cache")), path)
	for _, path := range []string{path, filepath.Dir(path)} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, path)
	}
}
