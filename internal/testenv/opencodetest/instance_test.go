package opencodetest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestOpenCodeTalksToTheScriptedModelAndLeavesNothing(t *testing.T) {
	llm := model.Start()
	defer llm.Close()
	llm.Handle("", model.Say("a title"))
	dir := t.TempDir()
	file := filepath.Join(dir, "a.txt")
	require.NoError(t, os.WriteFile(file, []byte("on the disk"), 0o600))
	route := llm.Handle("marker", model.Script(
		model.Use("read", model.Args{"path": file, "filePath": file}),
		model.Reply{Reasoning: "hm", Text: "all done", Rate: 500},
	))
	box, err := opencodetest.New(opencodetest.Options{ModelURL: llm.URL})
	require.NoError(t, err)
	defer func() { require.NoError(t, box.Close()) }()

	cmd := box.Command(t.Context(), "run", "--title", "t", "marker")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "all done")
	require.Contains(t, route.Requests()[1].Result(), "on the disk")

	require.NoError(t, box.Start())
	before, err := box.PIDs()
	require.NoError(t, err)
	require.Len(t, before, 1)
	require.NoError(t, box.Pause())
	require.NoError(t, box.Restart())
	require.NoError(t, box.Call(t.Context(), "GET", "/api/info", nil, nil))
	require.NoError(t, box.Kill())
	after, err := box.PIDs()
	require.NoError(t, err)
	require.Empty(t, after)
}
