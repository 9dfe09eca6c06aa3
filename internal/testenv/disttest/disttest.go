// Package disttest checks what `make dist` has built.
package disttest

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// CheckExtension checks that a .vsix is for one of VS Code's platforms, with that binary as its only server.
func CheckExtension(t *testing.T, vsix, binary, platform string) {
	t.Helper()
	files, err := zip.OpenReader(vsix)
	require.NoError(t, err)
	defer func() { require.NoError(t, files.Close()) }()
	manifest, err := fs.ReadFile(files, "extension.vsixmanifest")
	require.NoError(t, err)
	require.Contains(t, string(manifest), `TargetPlatform="`+platform+`"`)

	servers, err := fs.Glob(files, "extension/server/opencode-lsp*")
	require.NoError(t, err)
	require.Equal(t, []string{"extension/server/" + filepath.Base(binary)}, servers)
	packed, err := fs.ReadFile(files, servers[0])
	require.NoError(t, err)
	built, err := os.ReadFile(binary)
	require.NoError(t, err)
	require.True(t, bytes.Equal(built, packed), "the extension has another server")
}
