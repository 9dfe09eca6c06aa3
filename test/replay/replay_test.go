package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
)

// The project's own commits are real ones, in Go, Lua, TypeScript, YAML and Markdown. The
// replay starts from the first release, so that it is the same in every later checkout.
func TestTheProjectsOwnHistoryLandsExactly(t *testing.T) {
	repo := filepath.Join(t.TempDir(), "history.git")
	out, err := exec.Command("git", "clone", "--quiet", "--bare", "--shared", "../..", repo).CombinedOutput()
	require.NoError(t, err, "this test needs a full clone of the repository: %s", out)
	err = exec.Command("git", "-C", repo, "update-ref", "--no-deref", "HEAD", "7a920db").Run()
	require.NoError(t, err, "this test needs a full clone of the repository")
	binary, err := testenv.Build(t.TempDir())
	require.NoError(t, err)
	var report strings.Builder
	counts, err := replay(t, binary, repo, map[bool]int{false: 120, true: 1000}[os.Getenv("SOAK") == "full"], &report)
	require.NoError(t, err)
	require.Zero(t, counts[altered], report.String())
	require.Equal(t, strings.Count(report.String(), ".txtar:"), counts[held], "only a fixture with a reply's own tags may be held:\n%s", &report)
	require.GreaterOrEqual(t, counts[exact], 119)
}
