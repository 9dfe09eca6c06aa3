package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (f *fixture) userFile() string {
	f.t.Helper()
	data, err := os.ReadFile(UserFile())
	require.NoError(f.t, err)
	return string(data)
}

// restarted returns the settings that a new process would have outside any project.
func (f *fixture) restarted() Settings {
	return NewStore(builtIns, func(p Problem) { f.t.Error(p) }).Get("")
}

func TestPickKeepsTheFileAsWritten(t *testing.T) {
	for _, c := range []struct{ name, action, before, after string }{
		{"no file", "", "", "{\n  \"model\": \"a/new\"\n}\n"},
		{"only a comment", "", "// Mine", "// Mine\n{\n  \"model\": \"a/new\"\n}\n"},
		{"replaced", "", "{ \"model\": \"a/old\" /* why */ }\n", "{ \"model\": \"a/new\" /* why */ }\n"},
		{"the last of two", "", `{"model": "a/1", "model": "a/2"}` + "\n", `{"model": "a/1", "model": "a/new"}` + "\n"},
		{"a comment stays with its key", "", "{\n\t\"edits\": \"review\" // safe\n}\n", "{\n\t\"edits\": \"review\", // safe\n\t\"model\": \"a/new\"\n}\n"},
		{"trailing comma and CRLF", "", "{\r\n  \"edits\": \"review\",\r\n}\r\n", "{\r\n  \"edits\": \"review\",\r\n  \"model\": \"a/new\",\r\n}\r\n"},
		{"a byte order mark", "", "\uFEFF{\"model\": \"a/old\"}\n", "\uFEFF{\"model\": \"a/new\"}\n"},
		{"the old model's variant", "", `{"model": "a/old", "variant": "high"}` + "\n", `{"model": "a/new", "variant": null}` + "\n"},
		{"its own variant", "", `{"model": "a/new", "variant": "high"}` + "\n", `{"model": "a/new", "variant": "high"}` + "\n"},
		{"in the section", "", `{"opencode-lsp": {"model": "a/old"}}` + "\n", `{"opencode-lsp": {"model": "a/new"}}` + "\n"},
		{
			"one action", "fix", "{\n    \"actions\": []\n}\n",
			"{\n    \"actions\": {\n        \"fix\": {\n            \"model\": \"a/new\"\n        }\n    }\n}\n",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := setUp(t, c.before, "")
			require.NoError(t, f.Pick(c.action, "model", "a/new"))
			equal(t, c.after, f.userFile())
			equal(t, "a/new", f.restarted().For("fix").Model)
		})
	}
}

func TestPickWinsUntilItsKeyIsEdited(t *testing.T) {
	f := setUp(t, "", `{"model": "a/project", "actions": {"todo": {"prompt": "Do it."}}}`)
	f.SetEditor([]byte(`{"model": "a/editor", "variant": "high"}`))
	require.NoError(t, f.Pick("", "model", "a/picked"))
	equal(t, Choice{Model: "a/picked"}, f.Get(f.root).Choice)
	require.NoError(t, f.Pick("", "variant", "low"))
	require.NoError(t, f.Pick("todo", "model", ""))
	equal(t, Choice{Model: "a/picked", Variant: "low"}, f.Get(f.root).For("fix"))
	equal(t, Choice{}, f.Get(f.root).For("todo"))
	equal(t, Choice{Model: "a/picked", Variant: "low"}, f.restarted().Choice)

	f.write(UserFile(), f.userFile()+"// more\n")
	equal(t, false, f.Reload())
	f.write(UserFile(), `{"model": "a/typed"}`)
	equal(t, true, f.Reload())
	equal(t, Choice{Model: "a/editor", Variant: "high"}, f.Get(f.root).Choice)
	equal(t, nil, f.problems)
}

func TestPickLeavesABrokenFileAlone(t *testing.T) {
	f := setUp(t, `{"mode": `, "")
	if err := f.Pick("", "agent", "mine"); err == nil || !strings.Contains(err.Error(), "not saved in "+UserFile()) {
		t.Errorf("got %v", err)
	}
	equal(t, `{"mode": `, f.userFile())
	equal(t, "mine", f.Get(f.root).Agent)
	if f.Pick("", "mode", "auto") == nil || f.Pick("", "model", "bare") == nil {
		t.Error("something that is no choice was picked")
	}
}

func TestPickWritesThroughALink(t *testing.T) {
	f := setUp(t, "{}", "")
	target := filepath.Join(t.TempDir(), "dotfile")
	require.NoError(t, os.Rename(UserFile(), target))
	require.NoError(t, os.Symlink(target, UserFile()))
	require.NoError(t, f.Pick("", "agent", "mine"))
	data, err := os.ReadFile(target)
	require.NoError(t, err)
	equal(t, "{\n  \"agent\": \"mine\"\n}\n", string(data))
	info, err := os.Stat(target)
	require.NoError(t, err)
	equal(t, 0o600, info.Mode().Perm())
}
