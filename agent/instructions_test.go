package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
)

func TestInstructionsComeFromTheFoldersBelowTheRoot(t *testing.T) {
	disk := map[string]string{
		"/w/AGENTS.md": "root", "/w/a/AGENTS.md": "a", "/w/a/CLAUDE.md": "second", "/w/a/b/c/CLAUDE.md": "c", "/w2/AGENTS.md": "outside",
	}
	exists := func(path string) bool { return disk[path] != "" }
	in := agent.Instructions{Names: []string{"AGENTS.md", "CLAUDE.md"}, Before: "<", After: ">"}
	for path, want := range map[string]string{
		"/w/a/b/c/x.go":  "\n\n<Instructions from: /w/a/b/c/CLAUDE.md\nc\n\nInstructions from: /w/a/AGENTS.md\na>",
		"/w/a/AGENTS.md": "", "/w/x.go": "", "/w2/x.go": "",
	} {
		require.Equal(t, want, in.Format(in.Files("/w", path, exists), func(path string) string { return disk[path] }), path)
	}
}
