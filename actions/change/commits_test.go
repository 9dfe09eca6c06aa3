package change_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/internal/workspace"
)

func awaitMarked(t *testing.T, e *fake.Engine, path string, want ...string) {
	t.Helper()
	require.Eventually(t, func() bool { return slices.Equal(want, marked(e, path)) }, time.Minute, 10*time.Millisecond, "waiting for %q", want)
}

func TestACommitEndsJustTheHunksThatItHas(t *testing.T) {
	for name, prepare := range map[string]func(root string){
		"a first commit": func(root string) { projecttest.Git(t, root, "init", "-q") },
		"with no reflog": func(root string) {
			projecttest.Git(t, root, "init", "-q")
			projecttest.Git(t, root, "config", "core.logAllRefUpdates", "false")
		},
		"a linked work tree": func(root string) {
			main := projecttest.New(t, projecttest.Files{"a.go": old})
			projecttest.Commit(t, main)
			projecttest.Git(t, main, "worktree", "add", "-q", root)
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := fake.New(t)
			prepare(e.Root)
			path, added := e.File("a.go", old), filepath.Join(e.Root, "[new].txt")
			commit := func(content string, names ...string) {
				projecttest.Write(t, e.Root, projecttest.Files{"a.go": content})
				projecttest.Git(t, e.Root, append([]string{"--literal-pathspecs", "add", "a.go"}, names...)...)
				projecttest.Git(t, e.Root, "commit", "-qm", "Some")
			}
			land(t, e, workspace.Change{Path: path, Base: old, Text: changed}, workspace.Change{Path: added, Created: true, Text: "new\n"})
			commit(strings.Replace(old, "\tlog(1)\n", "", 1))
			awaitMarked(t, e, path, all[0], all[2])
			require.Len(t, marked(e, added), 1)

			replace(e, path, "2*size", "3*size")
			commit(e.Text(path), "[new].txt")
			awaitMarked(t, e, path)
			awaitMarked(t, e, added)
			require.ErrorContains(t, e.Do(command.Revert{}), "the latest change has been")
		})
	}
}

func TestAChangeBackToTheCommittedTextOutlastsACommitOfOtherFiles(t *testing.T) {
	e := fake.New(t)
	path, other := e.File("a.txt", "a\n"), e.File("b.txt", "b\n")
	projecttest.Commit(t, e.Root)
	e.Retype(path, "the user's own work\n")
	land(t, e, workspace.Change{Path: path, Base: e.Text(path), Text: "a\n"})
	land(t, e, workspace.Change{Path: other, Base: "b\n", Text: "B\n"})
	projecttest.Write(t, e.Root, projecttest.Files{"b.txt": "B\n"})
	projecttest.Commit(t, e.Root)
	awaitMarked(t, e, other)
	require.NoError(t, e.DoAt(path, 1, command.Revert{}))
	require.Equal(t, "the user's own work\n", e.Text(path))
}
