package e2e_test

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/tui"
)

// The real terminal UI is in test/editors. This one shows every byte that it is sent.
func TestATerminalGetsOnlyWhatTheUserLetsOpenCodeRead(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	u := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.Helix}, Env: []string{"HOME=" + home}, Git: true, Files: shop(
		".opencode/lsp.jsonc", `{"bridge": true}`,
		"opencode.json", `{"permission": {"read": {"denied.txt": "deny", "asked.txt": "ask"}}}`,
		"denied.txt", "hidden words\n", "asked.txt", "hidden words\n", ".env", "KEY=hidden words\n",
		"key.txt", "hidden words\n-----BEGIN OPENSSH PRIVATE KEY-----\n"+strings.Repeat("b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n", 5),
	)})
	require.NoError(t, shared.OpenCode.ConfigFolder(u.Path(".opencode")))
	locks := func() []string {
		found, _ := filepath.Glob(tui.Folder(home).Path("*.lock")) // the pattern is right
		return found
	}
	b := u.Open("shop.go")
	b.Select("n / 2").Run("addToChat", "terminal")
	u.AwaitTold("No OpenCode terminal")
	require.Empty(t, locks(), "a project cannot turn it on")

	turn := func(on bool) {
		u.WriteSettings(testenv.Settings{"bridge": on})
		u.Notify("workspace/didChangeWatchedFiles", model.Args{"changes": []string{}})
		require.Eventually(t, func() bool { return (len(locks()) == 1) == on }, patience, patience/1000)
	}
	turn(true)
	b.Replace("n / 2", "n >> 1")
	b.Select("n >> 1").Actions()
	var lock struct{ AuthToken string }
	require.NoError(t, json.Unmarshal([]byte(contentOf(t, locks()[0])), &lock))
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	address := "ws://127.0.0.1:" + strings.TrimSuffix(filepath.Base(locks()[0]), ".lock")
	conn, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPHeader: http.Header{tui.TokenHeader: {lock.AuthToken}}}) //nolint:bodyclose // Dial does
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	next := func() string {
		_, message, err := conn.Read(ctx)
		require.NoError(t, err)
		return string(message)
	}
	require.NoError(t, wsjson.Write(ctx, conn, model.Args{"id": 1, "method": "initialize", "params": model.Args{"clientInfo": model.Args{"name": "opencode"}}}))
	require.Contains(t, next(), "serverInfo")
	require.Contains(t, next(), `"text":"n \u003e\u003e 1"`, "the unsaved selection from before it came")

	for _, name := range []string{"denied.txt", "asked.txt", ".env", "key.txt"} {
		hidden := u.Open(name).Select("hidden words")
		hidden.Actions().Click("Add to chat in the terminal")
		u.AwaitTold(name + " was not sent to the terminal")
		require.Regexp(t, `"filePath":"[^"]*shop.go".*"text":""`, next(), name)
	}
	b.Select("n >> 1").Run("addToChat", "")
	require.Regexp(t, `"at_mentioned".*shop.go`, next())
	u.AwaitTold("Added shop.go:", "save that")

	turn(false)
	_, _, err = conn.Read(ctx)
	require.Error(t, err)
	require.NoError(t, ctx.Err())
	turn(true)
	require.NoError(t, u.Close())
	require.Empty(t, locks())
}
