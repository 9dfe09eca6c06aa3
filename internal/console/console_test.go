package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/workspace"
)

func TestOutputIsReadAsItWasSeen(t *testing.T) {
	require.Equal(t, "FAIL cart\n100%\nlink", Plain("\x1b]633;C\a\x1b[1;31mFAIL\x1b(B\x1b[m cart\r\n 10%\r\x1b[K100%\r\n\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\r\n"))
}

func newProject(t *testing.T, names ...string) (root string) {
	root = workspace.Resolve(t.TempDir())
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), nil, 0o600))
	}
	return root
}

func listed(root string, out Output) (list string) {
	for _, file := range out.Files {
		name, _ := workspace.Rel(root, file.Path)
		list += fmt.Sprintln(name, file.Lines)
	}
	return list
}

func TestTheLinesThatRealToolsName(t *testing.T) {
	root := newProject(t, "cart/cart.go", "cart/other.go", "tax/tax.go", "tax/tax_test.go", "a.c", "a.h", "src/cart.rs", "src/main.rs",
		"src/cart.ts", "src/main.ts", "main.py", "run.py", "my pkg/cart.py", "cart.py", "testing.go", "stdio.h")
	archive, err := txtar.ParseFile("testdata/tools.txtar")
	require.NoError(t, err)
	for i := 0; i < len(archive.Files); i += 2 {
		printed, want := archive.Files[i], archive.Files[i+1]
		out := Read(t.Context(), strings.ReplaceAll(string(printed.Data), "$ROOT", root), root, root)
		require.Equal(t, string(want.Data), listed(root, out), printed.Name)
		require.NotContains(t, out.Text, "\x1b", printed.Name)
	}
}

func TestOnlyTheProjectsOwnFilesAreNamed(t *testing.T) {
	outside := newProject(t, "project/a.go", "project/sub/a.go", "project/x/b.go", "project/y/b.go", "project/node_modules/m/i.js", "project/app/[id]/p (1).ts", "other.go")
	root := filepath.Join(outside, "project")
	for printed, want := range map[string]string{
		"a.go:1: here":                     "sub/a.go [1]\n",
		"../a.go:2:3: above":               "a.go [2]\n",
		"[ERROR] a.go:[9,1] in brackets":   "sub/a.go [9]\n",
		"called a.go(1) twice":             "",
		"x/b.go:3: from the top":           "x/b.go [3]\n",
		"    b.go:4: from either":          "x/b.go [4]\ny/b.go [4]\n",
		"../app/[id]/p (1).ts(5,1): odd":   "app/[id]/p (1).ts [5]\n",
		"at f (" + root + "/a.go:6:1)":     "a.go [6]\n",
		"a.go:7: unlike ../a.go:8":         "sub/a.go [7]\na.go [8]\n",
		"../../other.go:1: outside":        "",
		"../node_modules/m/i.js:1: theirs": "",
		"ok  shop  12:30 localhost:8080":   "",
		"gone.go:1: absent; a.go:0":        "",
	} {
		require.Equal(t, want, listed(root, Read(t.Context(), printed, root, filepath.Join(root, "sub"))), printed)
	}
}
