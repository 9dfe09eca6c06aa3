package tui

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/store"
)

func listen(t *testing.T, dir store.Dir) *Server {
	s, err := Listen(dir, "/project", func() {})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// join returns why a client with those headers and that name is not served.
func join(t *testing.T, s *Server, header http.Header, client string) error {
	conn, _, err := websocket.Dial(t.Context(), "ws://127.0.0.1:"+strings.TrimSuffix(s.file, ".lock"), &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	require.NoError(t, wsjson.Write(t.Context(), conn, object{"id": 1, "method": "initialize", "params": object{"clientInfo": object{"name": client}}}))
	_, _, err = conn.Read(t.Context())
	return err
}

func TestOnlyOpenCodeWithTheTokenIsServed(t *testing.T) {
	dir := Folder(t.TempDir())
	s, other := listen(t, dir), listen(t, dir)
	l, _ := store.ReadJSON[lock](dir, s.file)
	require.NoError(t, join(t, s, http.Header{TokenHeader: {l.Token}}, "opencode"))
	require.ErrorContains(t, join(t, s, nil, "opencode"), "403")
	require.ErrorContains(t, join(t, other, http.Header{TokenHeader: {l.Token}}, "opencode"), "403")
	for _, origin := range []string{"https://example.com", "http://127.0.0.1:" + strings.TrimSuffix(s.file, ".lock"), "null"} {
		require.ErrorContains(t, join(t, s, http.Header{TokenHeader: {l.Token}, "Origin": {origin}}, "opencode"), "403")
	}
	require.Error(t, join(t, s, http.Header{TokenHeader: {l.Token}}, "another agent"))
	info, err := os.Stat(dir.Path(s.file))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestOnlyOurStaleLockFilesAreRemoved(t *testing.T) {
	dir := Folder(t.TempDir())
	live, killed, foreign := listen(t, dir), listen(t, dir), listen(t, dir)
	killed.Close()
	foreign.Close()
	require.NoError(t, killed.Announce())
	require.NoFileExists(t, dir.Path(killed.file))
	require.NoError(t, dir.WriteJSON(killed.file, killed.lock))
	require.NoError(t, dir.WriteJSON(foreign.file, lock{Editor: "Another editor"}))

	second := listen(t, dir)
	require.NoFileExists(t, dir.Path(killed.file))
	for _, s := range []*Server{live, foreign, second} {
		require.FileExists(t, dir.Path(s.file))
	}
}
