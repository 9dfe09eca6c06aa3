package bridge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/internal/xslices"
)

func TestOtherSessionsUseTheEditorUnderTheirRulesWhileTheBridgeIsOn(t *testing.T) {
	e := fake.New(t)
	e.Settings.SetEditor([]byte(`{"bridge": true}`))
	path := e.File("a.txt", "one\n")
	e.File("secret.txt", "key\n")
	require.Empty(t, e.Seen().Bridged, "opening a folder sends nothing")
	require.NoError(t, e.Do(command.Status{}))
	call := func(name, arguments string) (string, error) {
		tool := xslices.Last(e.Seen().Bridged, func(t agent.Tool) bool { return t.Name == name })
		result, err := tool.Call(t.Context(), fake.Rules, []byte(arguments))
		return result.String(), err
	}
	_, err := call("edit", `{"path": "a.txt", "oldString": "one", "newString": "two"}`)
	require.NoError(t, err)
	require.Equal(t, "two\n", e.Text(path))
	open, err := call("open_files", `{}`)
	require.NoError(t, err)
	require.Equal(t, "a.txt (unsaved)", open)

	e.Settings.SetEditor(nil)
	_, err = call("read", `{"path": "a.txt"}`)
	require.ErrorContains(t, err, "stopped sharing")
}
