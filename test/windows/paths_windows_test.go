package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// shortPath returns a path by its 8.3 names.
func shortPath(t *testing.T, path string) string {
	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(path), &short[0], windows.MAX_PATH)
	require.NoError(t, err)
	require.Contains(t, windows.UTF16ToString(short), "~")
	return windows.UTF16ToString(short)
}

func inShell(path string) string {
	return "/" + strings.ToLower(path[:1]) + filepath.ToSlash(path[2:])
}

func newTree(t *testing.T, root string) (*scratch.Tree, func(line string) scratch.Result) {
	pool := scratch.NewPool(store.Dir(t.TempDir()))
	t.Cleanup(pool.Close)
	tree, err := pool.Take(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(tree.Release)
	return tree, func(line string) scratch.Result {
		_, err := tree.Sync(t.Context(), scratch.View{})
		require.NoError(t, err)
		result, err := tree.Run(t.Context(), scratch.Command{Line: line, Dir: ".", Timeout: time.Minute})
		require.NoError(t, err)
		require.Zero(t, result.ExitCode, result.Output)
		return result
	}
}

func TestNoSpellingOfTheProjectsPathLeavesTheCopy(t *testing.T) {
	root := projecttest.New(t, projecttest.Files{"sub/a": "1\n"})
	home, slashes := filepath.Dir(root), filepath.ToSlash(root)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	inTemp, _ := workspace.Rel(os.TempDir(), root)
	spellings := []string{
		`'` + root + `'`, `"` + root + `"`, `"` + strings.ReplaceAll(root, `\`, `\\`) + `"`, `"` + slashes + `"`,
		`'` + strings.ToUpper(root) + `'`, `'` + strings.ToLower(slashes) + `'`,
		strings.ReplaceAll(slashes, " ", `\ `), filepath.ToSlash(home) + `/"my app"`, filepath.ToSlash(home) + `/my?app`,
		filepath.ToSlash(shortPath(t, root)), `'` + root + `.'`, `'` + home + `\missing\..\.\my app'`,
		`'\\?\` + root + `'`, `'//./` + slashes + `'`, `'` + root[2:] + `'`,
		`'` + inShell(root) + `'`, `'/cygdrive` + inShell(root) + `'`, `'/proc/cygdrive` + inShell(root) + `'`, `'/tmp/` + inTemp + `'`,
		`~/my\ app`, `"$HOME/my app"`, `"$USERPROFILE"/My\ App`, `"${USERPROFILE}\my app"`,
		`"` + strings.Repeat("../", 20) + slashes[3:] + `"`,
	}
	var line strings.Builder
	want := map[string]string{}
	for i, spelling := range spellings {
		fmt.Fprintf(&line, "echo %d > %s/sub/%[1]d\n", i, spelling)
		want[fmt.Sprint("sub/", i)] = fmt.Sprintln(i)
	}
	tree, run := newTree(t, root)
	assert.Empty(t, run(line.String()).Escaped)
	assert.Equal(t, projecttest.Files{"sub/a": "1\n"}, projecttest.Read(t, root))
	outcome, err := tree.Collect(t.Context())
	require.NoError(t, err)
	got := map[string]string{}
	for _, c := range outcome.Changes {
		got[c.Path] = c.Text
	}
	assert.Equal(t, want, got)

	assert.Equal(t, []string{"sub/a"}, run(`cd ~ && echo 2 > "my app/sub/a"`).Escaped, "a path that is put together as the line runs is reported")
}

func TestALineRunsAsWrittenAndNeverShowsTheCopysPath(t *testing.T) {
	root := projecttest.New(t, projecttest.Files{"sub/a": "1\n"})
	_, run := newTree(t, root)
	const text = `a\\b \" "c" * é \`
	assert.Contains(t, run(`printf '%s\n' '`+text+`'`).Output, text+"\n")
	assert.Contains(t, run(`echo "$OPENCODE_LSP_COPY"; pwd -W; cd "`+inShell(root)+`"; pwd`).Output, root+"\n"+filepath.ToSlash(root)+"\n"+inShell(root)+"\n")
	steps := run(`cd sub && times && ulimit -n`).Steps
	require.Len(t, steps, 2)
	assert.Equal(t, "sub", steps[0].Dir)
}

func TestRulesOnOutsidePathsHoldForEverySpelling(t *testing.T) {
	root, home := projecttest.New(t, nil), projecttest.New(t, projecttest.Files{"Taxes/2024": ""})
	t.Setenv("HOME", home)
	gate := &policy.Gate{Root: root, Grants: policy.OpenGrants(store.Dir(t.TempDir()), root)}
	rules := policy.Evaluator{Shell: "bash"}.Rules([]policy.Rule{{Action: "*", Resource: "*", Effect: "allow"}, {Action: "read", Resource: home + `\taxes\*`, Effect: "deny"}})
	for _, word := range []string{"~", `"` + inShell(home) + `"`, `-f'` + home + `'`, `'\\?\` + home + `'`, `'` + shortPath(t, home) + `'`} {
		assert.ErrorContains(t, gate.Command(t.Context(), rules, policy.Command{Line: "cat " + word + "/TAXES/2024", Folder: root}), "rules deny", word)
	}
}

// Nothing here touches the network: Abs reads no disk.
func TestNetworkPathsAreKnownByTheirText(t *testing.T) {
	for name, want := range map[string]string{
		`\\localhost\c$\app`: `c:\app`, `//127.0.0.1/C$/app`: `C:\app`, `\\?\UNC\localhost\C$\app`: `C:\app`,
		`\\?\UNC\host\share\app`: `\\host\share\app`, `\\\\host\\share\\app`: `\\host\share\app`,
	} {
		assert.Equal(t, want, workspace.Abs(`D:\`, name))
	}
	assert.True(t, workspace.IsRemote(`C:\app`, `\\host\share\a`))
	assert.True(t, workspace.IsRemote(`\\host\share\app`, `\\other\share\a`))
	assert.False(t, workspace.IsRemote(`\\host\share\app`, `\\HOST\share\a`))
}

func TestGitignoreIgnoresCase(t *testing.T) {
	root := projecttest.New(t, projecttest.Files{".gitignore": "Build/\r\n*.LOG\r\n", "build/a": "", "b.log": "", "c": ""})
	entries, err := project.Walk(t.Context(), root)
	require.NoError(t, err)
	var kept []string
	for _, e := range entries {
		if !e.Ignored {
			kept = append(kept, e.Path)
		}
	}
	assert.ElementsMatch(t, []string{".gitignore", "c"}, kept)
}
