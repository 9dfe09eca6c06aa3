package opencode_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opencode-lsp/agent"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/opencodetest"
)

// writeCommands defines commands in each way that both generations read, and returns the workspace's root.
func writeCommands(t *testing.T, home string) string {
	t.Helper()
	t.Setenv("OPENCODE_CONFIG_DIR", "")
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	for name, content := range map[string]string{
		".config/opencode/commands/mine.md":      "---\ndescription: >\n  Two\n  lines\n---\nDo it.",
		".config/opencode/command/both.md":       "---\ndescription: The user's\n---\nDo it.",
		".config/opencode/opencode.jsonc":        `{"command": {"tidy": {"template": "Tidy.", "description": "Tidy up",},},} // mine`,
		"repo/.git/HEAD":                         "ref: refs/heads/main\n",
		"repo/.git/objects/keep":                 "",
		"repo/.git/refs/keep":                    "",
		"repo/opencode.json":                     `{"command": {"above": {"template": "Look up."}}}`,
		"repo/app/.opencode/commands/both.md":    "---\r\ndescription: \"The project's\"\r\nagent: build\r\n---\r\nDo it.\r\n",
		"repo/app/.opencode/commands/git/why.md": "No front matter.\n---\ndescription: none\n---\n",
		"repo/app/.opencode/command/colon.md":    "---\ndescription: Fix: the tests\n---\nDo it.",
		"repo/app/.opencode/command/marked.md":   "\uFEFF---\ndescription: With a mark\n---\nDo it.",
		"repo/app/.opencode/command/notes.txt":   "Not a command.",
	} {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(home, "repo", "app")
}

func TestCommandsComeFromFiles(t *testing.T) {
	root := writeCommands(t, t.TempDir())
	if err := os.WriteFile(filepath.Join(root, "opencode.json"), []byte(`{"commands": {"new": {"template": "2.x"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	want := []agent.Command{
		{Name: "both", Description: "The project's"}, {Name: "colon", Description: "Fix: the tests"}, {Name: "git/why", Description: ""}, {Name: "marked", Description: "With a mark"}, {Name: "new", Description: ""},
		{Name: "above", Description: ""}, {Name: "mine", Description: "Two lines"}, {Name: "tidy", Description: "Tidy up"},
	}
	if diff := cmp.Diff(want, opencode.Commands(root)); diff != "" {
		t.Error(diff)
	}
}

func TestCommandsAreTheOnesOpenCodeLists(t *testing.T) {
	oc, err := opencodetest.New(opencodetest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = oc.Close() })
	root := writeCommands(t, oc.Home)
	if err := oc.Start(); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OPENCODE_SERVER_PASSWORD", oc.Password())
	a := opencode.New(opencode.Options{URL: oc.URL, State: store.Dir(t.TempDir())})
	t.Cleanup(a.Close)
	catalog, err := a.Catalog(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	ours := opencode.Commands(root)
	if len(ours) != 7 {
		t.Errorf("found %v", ours)
	}
	for _, c := range ours {
		if !slices.ContainsFunc(catalog.Commands, func(theirs agent.Command) bool {
			return theirs.Name == c.Name && slices.Equal(strings.Fields(theirs.Description), strings.Fields(c.Description))
		}) {
			t.Errorf("OpenCode lacks %q among %q", c, catalog.Commands)
		}
	}
}
