package opencode

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
)

func TestAServerIsWrittenWhereTheOthersAre(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	at := func(name string) string { return filepath.Join(home, name) }
	read := func(name string) string {
		data, err := os.ReadFile(at(name))
		require.NoError(t, err)
		return string(data)
	}
	const entry = `{"mcp": {"both": {"type": "remote", "url": "u"}}}` + "\n"
	var paths []string
	for _, file := range [][2]string{
		{"xdg/opencode.jsonc", "// mine\n{}\n"}, {"custom.json", entry}, {".opencode/opencode.json", entry},
		{"repo/opencode.json", entry}, {"repo/sub/.opencode/opencode.jsonc", "{}"},
	} {
		paths = append(paths, at(file[0]))
		require.NoError(t, os.MkdirAll(filepath.Dir(at(file[0])), 0o700))
		require.NoError(t, os.WriteFile(at(file[0]), []byte(file[1]), 0o600))
	}
	files := New(Options{Env: []string{"HOME=" + home, "OPENCODE_CONFIG=" + at("custom.json")}}).mcpFiles(at("repo/sub"), at("xdg"), paths)
	require.Equal(t, paths[3:], files.project)

	require.NoError(t, files.add(agent.NewServer{Name: "new", URL: "v"}, false))
	servers := []agent.Server{{Name: "both"}, {Name: "new"}, {Name: "plugin"}}
	files.locate(servers)
	require.Equal(t, []agent.Server{{Name: "both", UserFile: paths[2], ProjectFile: paths[3]}, {Name: "new", UserFile: paths[1]}, {Name: "plugin"}}, servers)

	require.NoError(t, files.remove("both"))
	require.NotContains(t, read("custom.json")+read(".opencode/opencode.json"), "both")
	require.Equal(t, entry, read("repo/opencode.json"))

	files = New(Options{Env: []string{"HOME=" + home}}).mcpFiles(at("repo"), at("xdg"), nil)
	require.NoError(t, files.add(agent.NewServer{Name: "first", URL: "v"}, false))
	require.NoError(t, files.enable("first", false))
	require.Equal(t, `// mine
{
  "mcp": {
    "servers": {
      "first": {
        "type": "remote",
        "url": "v",
        "disabled": true
      }
    }
  }
}
`, read("xdg/opencode.jsonc"))
	require.NoFileExists(t, at("xdg/opencode.json"))

	require.NoError(t, os.WriteFile(at("xdg/opencode.jsonc"), []byte("{oops"), 0o600))
	require.ErrorContains(t, files.add(agent.NewServer{Name: "second", URL: "v"}, false), "opencode.jsonc was not changed: it has a syntax error")
}
