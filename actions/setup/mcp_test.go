package setup

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
)

func TestATypedServerStaysText(t *testing.T) {
	for line, want := range map[string]agent.NewServer{
		"https://example.com/mcp?a=1&b=$x":       {URL: "https://example.com/mcp?a=1&b=$x"},
		`npx -y @scope/server "my files" a\ b *`: {Command: []string{"npx", "-y", "@scope/server", "my files", "a b", "*"}},
		`run '$HOME; ~' {env:KEY} --a=b c=d ''`:  {Command: []string{"run", "$HOME; ~", "{env:KEY}", "--a=b", "c=d", ""}},
		"DB=postgres://u@h/db serve https://x/y": {Command: []string{"serve", "https://x/y"}, Environment: map[string]string{"DB": "postgres://u@h/db"}},
	} {
		got, err := parseServer(line)
		require.NoError(t, err, line)
		require.Equal(t, want, got)
	}
	for _, line := range []string{
		"run $(hunter2)", "run `hunter2`", `run "$hunter2"`, "run hunter2 | b", "a; hunter2", "run >hunter2", "run 'hunter2", "run ~/hunter2", "run {hunter2,b}",
		"KEY=hunter2", "ftp://hunter2", "https://", "https://x hunter2",
	} {
		_, err := parseServer(line)
		require.Error(t, err, line)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
