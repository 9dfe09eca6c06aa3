//go:build unix

package workspace_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/workspace"
)

// requirePatch applies the patch of changes, whose paths are relative, with each real tool in a folder.
func requirePatch(t *testing.T, folder string, changes []workspace.Change) {
	t.Helper()
	for _, tool := range [][]string{{"git", "apply"}, {"patch", "-p1"}} {
		root := t.TempDir()
		dir := filepath.Join(root, folder)
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, exec.Command("git", "init", "-q", root).Run())
		var placed []workspace.Change
		want := map[string]string{}
		for _, c := range changes {
			c.Path, c.From = filepath.Join(dir, c.Path), filepath.Join(dir, c.From)
			mode := c.Mode
			if c.OldMode != 0 {
				mode = c.OldMode
			}
			if !c.Created {
				require.NoError(t, os.WriteFile(c.Path, []byte(c.Base), 0o644|mode))
			}
			if placed = append(placed, c); !c.Deleted {
				want[c.Path] = (c.Mode & 0o100).String() + c.Text
			}
		}
		patch, err := workspace.Patch(root, dir, placed)
		require.NoError(t, err)
		cmd := exec.Command(tool[0], tool[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(patch), append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s\n%s", tool, out, patch)

		got := map[string]string{}
		require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err != nil || info.Name() == ".git" {
				return fs.SkipDir
			}
			if data, err := os.ReadFile(path); err == nil {
				got[path] = (info.Mode() & 0o100).String() + string(data)
			}
			return nil
		}))
		require.Equal(t, want, got, "%s: %s", tool, out)
	}
}

func TestGitAndPatchMakeTheChange(t *testing.T) {
	anywhere := []workspace.Change{
		{Path: "a b.txt", Base: "\ufeffa\r\nb\r\n", Text: "\ufeffc\r\nb"},
		{Path: "naïve 名.txt", Base: "a", Text: "a\n"},
		{Path: "é\t\"q\"\\.txt", Base: "-- a\n", Text: "++ b\n"},
		{Path: "emptied", Base: "a\n"},
		{Path: "filled", Text: "a\n"},
		{Path: "run.sh", Base: "a\n", Text: "b\n", Mode: 0o755},
		{Path: "new folder/new", Text: "a\r\n", Created: true},
		{Path: "gone now", Base: "a", Deleted: true},
		{Path: "old name", Base: "a\nb\n", Deleted: true, Mode: 0o644},
		{Path: "to/new name", Text: "a\nc\n", Created: true, From: "old name", Mode: 0o644},
	}
	requirePatch(t, "sub folder", anywhere)
	onlyAtTop := []workspace.Change{
		{Path: "p q/__init__.py", Created: true},
		{Path: "was empty", Deleted: true},
		{Path: "mode only", Base: "a\n", Text: "a\n", OldMode: 0o644, Mode: 0o755},
		{Path: "mode too", Base: "a\n", Text: "b\n", OldMode: 0o755, Mode: 0o644},
		{Path: "new.sh", Text: "a\n", Created: true, Mode: 0o755},
		{Path: "x y.sh", Base: "a\n", Deleted: true, Mode: 0o755},
		{Path: "bin/x é.sh", Text: "a\n", Created: true, From: "x y.sh", Mode: 0o755},
		{Path: ".keep", Deleted: true, Mode: 0o644},
		{Path: "k/.keep", Created: true, From: ".keep", Mode: 0o644},
	}
	requirePatch(t, "", append(onlyAtTop, anywhere...))
	requirePatch(t, "", append(anywhere, onlyAtTop...))
}

// Few distinct lines give a hunk with a wrong line number many places to land.
func TestHunksLandWhereTheyBelong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	line := func() string { return []string{"a\n", "a\n", "a\n", "a\n", "\n", "b\r\n"}[random.IntN(6)] }
	var changes []workspace.Change
	for i := range 300 {
		c := workspace.Change{Path: strconv.Itoa(i)}
		for range random.IntN(80) {
			switch l := line(); random.IntN(20) {
			case 0:
				c.Base += l
			case 1:
				c.Text += l
			default:
				c.Base, c.Text = c.Base+l, c.Text+l
			}
		}
		c.Base, c.Text = c.Base+"z"[:random.IntN(2)], c.Text+"z"[:random.IntN(2)]
		if !c.Idle() {
			changes = append(changes, c)
		}
	}
	requirePatch(t, "", changes)
}

func TestAChangeWithNoExactPatchIsRefused(t *testing.T) {
	for _, c := range []struct {
		dir    string
		change workspace.Change
		want   string
	}{
		{"/p", workspace.Change{Path: "/q/a", Text: "a"}, "outside the project"},
		{"/p", workspace.Change{Path: "/p/a", Text: "a", Created: true, Mode: 0o600}, "mode 600"},
		{"/p", workspace.Change{Path: "/p/a", OldMode: 0o644, Mode: 0o664}, "mode 664"},
		{"/p/s", workspace.Change{Path: "/p/a", Text: "a"}, "run in /p"},
		{"/p/s", workspace.Change{Path: "/p/s/a", Created: true}, "run in /p"},
		{"/p/s", workspace.Change{Path: "/p/s/a", Text: "a", Created: true, Mode: 0o755}, "run in /p"},
		{"/p/s", workspace.Change{Path: "/p/s/a", Base: "a", Text: "b", OldMode: 0o755, Mode: 0o644}, "run in /p"},
	} {
		diff, err := workspace.Patch("/p", c.dir, []workspace.Change{c.change})
		require.ErrorContains(t, err, c.want)
		require.Contains(t, diff, "diff --git")
	}
}
