package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// inTerminal runs a session of the user's own in the project, with a scripted model.
func inTerminal(t *testing.T, u *testenv.User, handler model.Handler) *model.Route {
	t.Helper()
	route := u.Handle(handler)
	cmd := shared.OpenCode.Command(t.Context(), "run", "--title", "Terminal", "go")
	cmd.Dir, cmd.Env = u.Dir, append(cmd.Env, "PWD="+u.Dir)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return route
}

func bridged(tools []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return !strings.HasSuffix(tool, "_"+name) })
}

func TestTheBridgeOpensTheEditorToATerminalSession(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode, Settings: testenv.Settings{"bridge": true}}, "notes.txt", "one\ntwo\n")
	b.Replace("n / 2", "n >> 1")
	require.Empty(t, bridged(inTerminal(t, u, model.Say("Hello.")).Requests()[0].Tools, "open_files"), "before the first action")

	u.Script(say("It halves."))
	b.At("Half").Run("explain", "")
	u.AwaitEnd()
	if shared.OpenCode.V1 {
		u.AwaitTold("not shared with OpenCode's terminal", "OpenCode 2")
		return
	}
	b.Select("n >> 1").WithError("shifts are odd").Actions()
	calls := []model.Call{
		{Name: "open_files"}, {Name: "selection"}, {Name: "read", Arguments: model.Args{"path": "shop.go"}},
		{Name: "edit", Arguments: model.Args{"path": "shop.go", "oldString": "n >> 1", "newString": "(n + 1) >> 1"}},
		{Name: "open", Arguments: model.Args{"path": "notes.txt", "line": 2}}, {Name: "open", Arguments: model.Args{"path": "../cache"}},
	}
	route := inTerminal(t, u, func(r model.Request) model.Reply {
		if r.Step == len(calls) {
			return say("Done.")
		}
		call := calls[r.Step]
		call.Name, call.Exact = strings.Join(bridged(r.Tools, call.Name), ""), true
		return model.Reply{Calls: []model.Call{call}}
	})
	got := results(route)
	require.Equal(t, "shop.go (unsaved)", got[0])
	require.Contains(t, got[1], "\nn >> 1\n")
	require.Contains(t, got[1], "shifts are odd")
	require.Contains(t, got[2], "return n >> 1")
	require.Equal(t, swap(source, "n / 2", "(n + 1) >> 1"), b.Text())
	require.Equal(t, source, u.Disk()["shop.go"])
	require.Contains(t, u.State().Shown, u.Path("notes.txt"))
	require.Contains(t, got[5], "not a file of this workspace")
	b.AwaitMark("another session").Actions().Click("Revert")
	b.AwaitText(swap(source, "n / 2", "n >> 1"))

	// A second editor on the same project has tools of its own, and its tasks see only those.
	other := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.Helix, Folders: []string{u.Dir}, Settings: testenv.Settings{"bridge": true}}})
	second := other.Open(u.Path("shop.go"))
	second.Replace("n / 2", "n / 3")
	route = u.Script(read("shop.go"), say("Done."))
	second.At("Half").Run("agent", "look")
	other.AwaitEnd()
	require.Len(t, bridged(route.Requests()[0].Tools, "read"), 1)
	require.Contains(t, results(route)[0], "n / 3")
	require.Len(t, bridged(inTerminal(t, u, model.Say("Hello.")).Requests()[0].Tools, "open_files"), 2)
}
