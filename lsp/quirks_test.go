package lsp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"go.lsp.dev/uri"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
)

func profileOf(t *testing.T, name, version, declared string) profile {
	t.Helper()
	var can capabilities
	require.NoError(t, json.Unmarshal([]byte(declared), &can))
	return newProfile(clientInfo{name, version}, can)
}

func TestHelixGoesByItsCapabilitiesAndVersion(t *testing.T) {
	old := profileOf(t, "helix", "22.12 (96ff64a8)", `{}`)
	require.Equal(t, editor.Unknown, old.receipt)
	require.False(t, old.showDocument)

	released := profileOf(t, "helix", "25.07.1 (a05c151b)", `{}`)
	require.Equal(t, editor.Accepted, released.receipt)
	require.True(t, released.showDocument && released.splits && released.noPrompts)

	// A build from source has the last release's version.
	newer := profileOf(t, "helix", "25.07.1 (079a789e)", `{"window":{"showMessage":{},"showDocument":{"support":true}}}`)
	require.True(t, newer.showDocument && newer.grabs)
	require.False(t, newer.splits || newer.noPrompts)
}

func TestAForkOfVSCodeIsKnownByItsCapabilities(t *testing.T) {
	const library = `{"general":{"markdown":{"parser":"marked"}},"workspace":{"workspaceEdit":{"failureHandling":"textOnlyTransactional"}}}`
	require.True(t, profileOf(t, "Any Fork", "1.0", library).sharesAll)
	require.False(t, profileOf(t, "Cursor", "1.0", `{}`).sharesAll)
	require.False(t, profileOf(t, "Specialized", "1.0", `{}`).showsEdited)
}

func TestKateIsToldFromAnEditorInItsTerminal(t *testing.T) {
	t.Setenv("KATE_PID", "1")
	require.True(t, profileOf(t, "", "", `{}`).onCommand)
	require.False(t, profileOf(t, "", "", `{"workspace":{"applyEdit":true}}`).onCommand)
	require.False(t, profileOf(t, "emacs", "", `{}`).widens)
}

func TestALineOrAWordCouldBeACursor(t *testing.T) {
	const source = "sum := größe_2\nreturn sum\n"
	for selected, want := range map[string]bool{"größe_2": true, "sum := größe_2\n": true, "sum := größe_2": false, source: false} {
		start := strings.Index(source, selected)
		require.Equal(t, want, couldBeCursor(text.New(source), text.Span{Start: start, End: start + len(selected)}), selected)
	}
}

func TestAFileIsNoWorkspaceFolder(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "a.go")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	all := []folderParams{{string(uri.File(file))}, {string(uri.File(dir))}}
	require.Equal(t, all[1:], withoutFiles(append([]folderParams{}, all...)))
}
