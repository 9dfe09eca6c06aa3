package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// A busyUser has a task at each stage: streaming in each lane, in a tool, and
// waiting for a permission. The agent lane's have each drafted an edit.
type busyUser struct {
	*testenv.User
	buffer  *editor.Buffer
	route   *model.Route
	streams []model.Request
	command int // the process of the one in a tool
}

func makeBusy(t *testing.T, env *testenv.Env) *busyUser {
	t.Helper()
	u := &busyUser{User: newUser(t, env, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}}).Launch()}
	u.buffer = u.Open("shop.go")
	sleep := uniqueSleep()
	endless, _ := held(replacement(newTotal))
	streams := make(chan model.Request, 64)
	u.route = u.Handle(func(r model.Request) model.Reply {
		switch {
		case len(r.Tools) > 0 && r.Step == 0:
			return edit("shop.go", "n / 2", "n >> 1")
		case strings.Contains(r.Text(), "stage-tool"):
			return shell("exec " + sleep)
		case strings.Contains(r.Text(), "stage-permission"):
			return shell("echo unanswered")
		}
		streams <- r
		return endless
	})
	u.buffer.At("Half").Run("agent", "stage-tool")
	u.Answer(u.AwaitPrompt("sleep 600"), "Allow once")
	u.buffer.At("Half").Run("agent", "stage-permission")
	u.buffer.At("Half").Run("agent", "stage-streaming")
	u.buffer.At("Total(").Run("refactor", "")
	u.AwaitPrompt("echo unanswered")
	eventually(t, "both streams and the command", func() bool {
		u.command = pidOf(sleep)
		return len(streams) == 2 && u.command != 0
	})
	u.Await("both replies to have begun", func(s editor.State) bool {
		return len(slices.DeleteFunc(slices.Clone(s.Tasks), func(task editor.Task) bool { return !slices.Contains(task.Reports, "writing") })) == 2
	})
	u.streams = []model.Request{<-streams, <-streams}
	return u
}

// requireStopped checks that nothing runs or spends any more, that no text has changed, and that the next action works.
func (u *busyUser) requireStopped(t *testing.T) {
	t.Helper()
	next := u.Script(pairs("sum := 0", "var sum int"))
	b := u.Open("shop.go")
	require.Equal(t, source, b.Text())
	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().End, "Changed shop.go")
	require.Equal(t, swap(source, "sum := 0", "var sum int"), b.Text())
	for _, request := range u.streams {
		awaitDropped(t, request)
	}
	eventually(t, "the command to end", func() bool { return !isRunning(u.command) })
	require.Equal(t, shop(), u.Disk())
	require.NotEmpty(t, next.Requests())
}

func TestOpenCodeIsKilledAtEachStage(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	u := makeBusy(t, env)
	require.NoError(t, env.OpenCode.Kill())
	state := u.Await("each task to end and the prompt to go", func(s editor.State) bool {
		return s.Running() == 0 && !s.Prompts[1].Open
	})
	for _, task := range state.Tasks {
		require.Regexp(t, `^Failed .*OpenCode.*try again`, task.End)
	}
	u.AwaitEnd()
	u.requireStopped(t)
}

func TestTheEditorGoesAtEachStage(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*testing.T, *busyUser){
		"quitting":     func(t *testing.T, u *busyUser) { require.NoError(t, u.Close()) },
		"being killed": func(t *testing.T, u *busyUser) { require.NoError(t, u.Crash()) },
		"with the server killed too": func(t *testing.T, u *busyUser) {
			require.NoError(t, u.Server.Process.Kill())
			require.Error(t, u.Wait())
			for _, request := range u.streams { // with no other server to stop them
				awaitDropped(t, request)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := makeBusy(t, shared)
			leave(t, u)
			u.Launch()
			u.requireStopped(t)
			require.NoError(t, u.Close())
			copies, err := os.ReadDir(filepath.Join(u.Home, "cache", "opencode-lsp", "scratch"))
			require.NoError(t, err)
			require.False(t, slices.ContainsFunc(copies, os.DirEntry.IsDir), "%v", copies)
		})
	}
}

func TestAProvidersFaultAfterAnEditLandsNothing(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	for words, fault := range map[string]model.Reply{
		"key":   {Status: http.StatusUnauthorized, Text: "bad key"},
		"funds": {Status: http.StatusPaymentRequired, Text: "no credit"},
	} {
		u.Script(edit("shop.go", "n / 2", "n >> 1"), fault)
		b.At("Half").Run("agent", "shift")
		require.Regexp(t, "^Failed .*"+words, u.AwaitEnd().End)
		require.Equal(t, source, b.Text())
	}
	// OpenCode retries these, and only the whole reply counts.
	u.Handle(model.Sequence(edit("shop.go", "n / 2", "n >> 1"), model.Reply{Status: http.StatusInternalServerError}, say("Done.")))
	b.At("Half").Run("agent", "shift")
	require.Contains(t, u.AwaitEnd().End, "Changed shop.go")
	require.Equal(t, swap(source, "n / 2", "n >> 1"), b.Text())
}

func TestWithAnUnwritableCacheEditsStillLandAndRevert(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Editor: editor.Options{Profile: editor.Helix}})
	u.Write(filepath.Join(u.Home, "cache", "opencode-lsp"), "a file where the folder should be")
	b := u.Launch().Open("shop.go")
	refactorWhile(t, u, b, func() {})
	require.Equal(t, refactored, b.Text())
	u.AwaitTold("cache folder cannot be written", "will not outlast")
	u.Run("revert")
	b.AwaitText(source)

	u.Script(say("An answer."))
	b.At("Total(").Run("explain", "")
	require.Contains(t, u.AwaitEnd().End, "make it writable")

	u.OnPrompt(func(editor.Prompt) []string { return []string{"Allow once"} })
	u.Script(edit("shop.go", "n / 2", "n >> 1"), say("Done."))
	b.At("Half").Run("agent", "shift")
	require.Contains(t, u.AwaitEnd().End, "Changed shop.go")
}

func TestAStartThatHangsEndsWithItsTaskOrItsEditor(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{})
	program, pidFile := filepath.Join(u.Home, "opencode"), filepath.Join(u.Home, "pid")
	u.Write(program, "#!/bin/sh\necho $$ > '"+pidFile+"'\nexec sleep 600\n")
	require.NoError(t, os.Chmod(program, 0o700))
	u.WriteSettings(testenv.Settings{"opencodePath": program, "opencodeUrl": ""})
	b := u.Launch().Open("shop.go")
	b.At("Total(").Run("refactor", "")
	pid := 0
	eventually(t, "the program to start", func() bool {
		pid = readPID(pidFile)
		return pid != 0
	})
	u.Run("cancel")
	require.Contains(t, u.AwaitEnd().End, "Cancelled")
	require.NoError(t, u.Close())
	eventually(t, "the program to end", func() bool { return !isRunning(pid) })
}

func TestAResultOnItsWayOutlivesTheEditor(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	u.OnEdit(func(editor.Edit) editor.Verdict { return editor.Ignore })
	u.Script(replacement(newTotal))
	b.At("Total(").Run("refactor", "")
	u.Await("the edit", func(s editor.State) bool { return len(s.Edits) == 1 })
	require.NoError(t, u.Crash())

	b = u.Launch().Open("shop.go")
	b.AwaitMark("proposal").Lenses().Click("Apply")
	b.AwaitText(refactored)
}

// readPID returns 0 until the file has been written.
func readPID(path string) int {
	data, _ := os.ReadFile(path)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(data)))
	return pid
}
