package tools

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/project/projecttest"
)

func TestSchemasAreValidAndSmall(t *testing.T) {
	all := NewSet(&policy.Gate{}, nil, nil).Tools("read", "edit", "write", "grep", "glob", "shell", "delete", "rename")
	require.Len(t, all, 8)
	size := 0
	for _, tool := range all {
		assert.True(t, json.Valid(tool.Schema), tool.Name)
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	t.Log(size, "bytes")
	assert.Less(t, size, 3000)
}

func TestAToolsParametersComeFromAStruct(t *testing.T) {
	type arguments struct {
		Text  string `json:"text" jsonschema:"What to say"`
		Twice *bool  `json:"twice,omitempty"`
	}
	echo := Define("echo", "", func(_ context.Context, _ agent.Rules, a arguments) (agent.Content, error) {
		return agent.Text(a.Text), nil
	})
	assert.JSONEq(t, `{"type":"object","properties":{"text":{"type":"string","description":"What to say"},"twice":{"type":"boolean"}}}`, string(echo.Schema))
	content, err := echo.Call(t.Context(), nil, []byte(`{"text":"hello","unknown":1}`))
	require.NoError(t, err)
	assert.Equal(t, "hello", content.String())
	for _, bad := range []string{``, `{}`, `{"text":null}`, `{"text":1}`, `[]`} {
		_, err := echo.Call(t.Context(), nil, []byte(bad))
		assert.ErrorContains(t, err, "Bad call", bad)
	}

	bare := Define("bare", "", func(context.Context, agent.Rules, struct{}) (agent.Content, error) { return nil, nil })
	assert.JSONEq(t, `{"type":"object","properties":{}}`, string(bare.Schema))
	_, err = bare.Call(t.Context(), nil, nil)
	assert.NoError(t, err)
}

func TestToolsSeeDraftOverBufferOverDisk(t *testing.T) {
	f := newFixture(t, files{"a.go": "disk\n", "crlf.go": "\uFEFFone\r\ntwo\r\n", "gone.go": "word\n", "old.go": "word\n", ".gitignore": "dep/\n", "dep/x/y.go": "word\n"})
	f.keepsDisk()
	f.open("a.go", "word\n")
	f.open("sub/unsaved.go", "word\n")
	assert.Equal(t, "1: word\n", f.ok("read", args{"path": "a.go"}))
	f.open("a.go", "word\ntyped\n")
	f.ok("edit", args{"path": "a.go", "oldString": "word", "newString": "Word"})
	f.ok("edit", args{"path": "crlf.go", "oldString": "one\r\ntwo", "newString": "1\r\n2"})
	f.ok("write", args{"path": "new/b.go", "content": "word\r\n"})
	f.ok("delete", args{"path": "gone.go"})
	f.ok("rename", args{"path": "old.go", "newPath": "moved.go"})

	assert.Equal(t, "a.go\ncrlf.go\nmoved.go\nnew/b.go\nsub/unsaved.go\n", f.ok("glob", args{"pattern": "**/*.go"}))
	assert.Equal(t, "new/b.go\n", f.ok("glob", args{"pattern": "*.{go,js}", "path": "new"}))
	assert.Equal(t, "moved.go:1: word\nnew/b.go:1: word\nsub/unsaved.go:1: word\n", f.ok("grep", args{"pattern": "^word$"}))
	assert.Equal(t, "a.go:1: Word\n", f.ok("grep", args{"pattern": "word", "caseSensitive": false, "include": "a.*"}))
	assert.Equal(t, "dep/x/y.go:1: word\n", f.ok("grep", args{"pattern": "word", "path": "dep"}))
	assert.Equal(t, ".gitignore\na.go\ncrlf.go\ndep/\nmoved.go\nnew/\nsub/\n", f.ok("read", args{"path": "."}))
	assert.Equal(t, files{"a.go": "word\n => Word\n", "crlf.go": "one\ntwo\n => 1\n2\n", "new/b.go": " => word\n",
		"gone.go": "word\n => ", "old.go": "word\n => ", "moved.go": " => word\n"}, f.changes())
	assert.Len(t, f.draft.Seen(), 6, "a search pins nothing")
}

func TestGuards(t *testing.T) {
	f := newFixture(t, files{"../outside": "x", "out": "-> ../outside", "up": "-> ..", "broken": "-> ../nowhere", ".git/config": "x", "git": "-> .git",
		"bin": "x\x00", "a": "x x x", "alias": "-> a", "dir/f": "x"})
	f.keepsDisk()
	for path, message := range map[string]string{
		"../outside": "outside", "out": "outside", "up/new": "outside", f.root + "2/a": "outside", "broken": "broken symlink", "broken/new": "broken symlink",
		".git/config": ".git", "git/config": ".git", "dir/.GIT/x": ".git", "bin": "binary", "a/b": "cannot be used",
	} {
		for _, tool := range []string{"read", "edit", "write", "delete", "rename"} {
			f.fails(tool, args{"path": path, "oldString": "x", "newString": "y", "content": "y", "newPath": "b"}, message)
		}
		f.fails("rename", args{"path": "dir/f", "newPath": path}, message)
	}
	f.fails("grep", args{"pattern": "x", "path": "up"}, "outside")
	f.fails("grep", args{"pattern": "("}, "RE2")
	f.fails("shell", args{"command": "true", "workdir": "up"}, "outside")
	f.fails("edit", args{"path": "a", "oldString": "x x", "newString": "y"}, "more than once")
	f.fails("edit", args{"path": "a", "oldString": "z", "newString": "y"}, "not found")
	f.fails("edit", args{"path": "a", "oldString": "x x x"}, "newString is missing")
	f.fails("write", args{"path": "a", "content": "y"}, "Read it before")
	f.fails("write", args{"path": "dir", "content": "y"}, "folder")
	f.fails("write", args{"path": "b", "content": "\x00"}, "NUL")
	f.fails("delete", args{"path": "alias"}, "symlink")
	f.fails("rename", args{"path": "a", "newPath": "dir/f"}, "exists already")
	assert.Equal(t, "a:1: x x x\ndir/f:1: x\n", f.ok("grep", args{"pattern": "x"}))
	assert.Empty(t, f.changes())
	assert.Empty(t, f.prompts)
	f.ok("write", args{"path": "b", "content": "y"})
	f.fails("write", args{"path": "b/c", "content": "y"}, "both a file and a folder")
}

func TestResultsAreBounded(t *testing.T) {
	f := newFixture(t, files{"tall": strings.Repeat("x\n", 9000), "wide": strings.Repeat(strings.Repeat("я", 9000)+"\n", 200)})
	for _, path := range []string{"tall", "wide"} {
		for _, out := range []string{f.ok("read", args{"path": path}), f.ok("grep", args{"pattern": ".", "path": path, "limit": 1e6}), f.sh("cat " + path)} {
			assert.Less(t, len(out), 50<<10)
			assert.Less(t, strings.Count(out, "\n"), 2000)
			assert.Regexp(t, "go on with offset|There are more|left out", out)
		}
	}
	assert.Equal(t, "5: x\n(9000 lines in all; go on with offset 6)", f.ok("read", args{"path": "tall", "offset": 5, "limit": 1}))
}

func TestUncommitted(t *testing.T) {
	f := newFixture(t, files{"same": "1\r\n", "saved": "1\n", "typed": "1\n", "gone": "1\n", "a.env": "hush\n", "secret": "hush\n", "key": projecttest.Key(),
		"link": "-> same", ".gitignore": "out/\n"}, rule{agent.ActionRead, "secret", agent.Deny})
	diff := func() (string, error) { return Uncommitted(t.Context(), f.gate, f.rules, f.ws) }
	_, err := diff()
	require.ErrorContains(t, err, "not a git repository")
	projecttest.Git(t, f.root, "init", "-q")
	out, err := diff()
	require.NoError(t, err)
	assert.Contains(t, out, "+++ b/saved")
	projecttest.Commit(t, f.root)
	out, err = diff()
	require.NoError(t, err)
	assert.Empty(t, out)
	projecttest.Write(t, f.root, files{"bin": "\x00"})
	_, err = diff()
	require.ErrorContains(t, err, "Only binary files have uncommitted changes (bin)")

	projecttest.Write(t, f.root, files{"saved": "2\n", "a.env": "x\n", "secret": "x\n", "key": "x\n", "bin": "\x00", "out/x": "1\n", "big": strings.Repeat("x\n", maxDiffSize)})
	require.NoError(t, os.Remove(filepath.Join(f.root, "gone")))
	f.open("typed", "2\n")
	f.open("new", "2\n")
	f.open("out/x", "2\n")
	out, err = diff()
	require.NoError(t, err)
	assert.Equal(t, "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+2\n"+
		"--- a/saved\n+++ b/saved\n@@ -1 +1 @@\n-1\n+2\n--- a/typed\n+++ b/typed\n@@ -1 +1 @@\n-1\n+2\n"+
		"\nLeft out as binary: bin\n\nLeft out as sensitive: a.env, key, secret\n\nLeft out for size: big\n", out)
	assert.Empty(t, f.prompts)
}
