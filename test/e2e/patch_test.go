//go:build unix

package e2e_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/model"
)

// runIn runs the command line in a folder of the project.
func runIn(t *testing.T, u *testenv.User, folder string, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	cmd := u.Command(args...)
	cmd.Dir = u.Path(folder)
	return printed(t, cmd, code)
}

func TestThePrintedDiffIsWhatWriteDoes(t *testing.T) {
	t.Parallel()
	const diffInProse = "Done. Or else:\n\n```diff\n--- /dev/null\n+++ b/stray\n@@ -0,0 +1 @@\n+a\n```"
	anywhere := []model.Reply{
		edit("sub/é b.txt", "two", "2"),
		rename("sub/old name.txt", "sub/to/new name.txt"),
		write("sub/new.txt", "no line end"),
	}
	for folder, script := range map[string][]model.Reply{
		"sub": anywhere,
		".":   append([]model.Reply{write("pkg/__init__.py", ""), rename("run.sh", "bin/run.sh")}, anywhere...),
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			start := func() *testenv.User {
				u := newUser(t, shared, testenv.Setup{Git: true, Files: shop(
					"sub/é b.txt", "\uFEFFone\r\ntwo\r\nthree", "sub/old name.txt", "\uFEFFa\r\n", "run.sh", "true\n")})
				require.NoError(t, os.Chmod(u.Path("run.sh"), 0o755))
				require.NoError(t, os.Chmod(u.Path("sub/old name.txt"), 0o644))
				u.Script(append(script[:len(script):len(script)], say(diffInProse))...)
				return u
			}
			written := start()
			runIn(t, written, folder, 0, "run", "agent", "tidy up", "--write")
			require.Equal(t, "\uFEFFone\r\n2\r\nthree", written.Disk()["sub/é b.txt"])

			diff, _ := runIn(t, start(), folder, 0, "run", "agent", "tidy up")
			for _, tool := range [][]string{{"git", "apply"}, {"patch", "-p1"}} {
				u := start()
				cmd := exec.Command(tool[0], tool[1:]...)
				cmd.Dir, cmd.Stdin = u.Path(folder), strings.NewReader(diff)
				printed(t, cmd, 0)
				require.Equal(t, written.Disk(), u.Disk(), "%s\n%s", tool, diff)
				if folder == "." {
					info, err := os.Stat(u.Path("bin/run.sh"))
					require.NoError(t, err)
					require.NotZero(t, info.Mode()&0o100)
				}
			}
		})
	}
}

func TestOnlyAnExactPatchGoesToStdout(t *testing.T) {
	t.Parallel()
	const diff = "I would do this:\n\n```diff\n--- /dev/null\n+++ b/stray\n@@ -0,0 +1 @@\n+a\n```"
	u := newUser(t, shared, testenv.Setup{Git: true, Files: shop("sub/a.txt", "a\n")})

	u.Script(replacement(newTotal))
	out, said := runIn(t, u, "sub", 3, "run", "refactor", "../shop.go:5")
	require.Empty(t, out)
	require.Contains(t, said, "cannot be applied from this folder")
	require.Contains(t, said, "+++ b/shop.go")

	u.Script(say(diff))
	out, said = cli(t, u, 0, "run", "agent", "add a file")
	require.Empty(t, out)
	require.Contains(t, said, "+++ b/stray")

	u.Script(say(diff))
	out, _ = cli(t, u, 0, "run", "explain", "shop.go:5")
	require.Contains(t, out, "+++ b/stray", "an answer may quote a diff")

	u.Script(say("No.\n\n--- /dev/null\n+++ b/stray\n@@ -0,0 +1 @@\n+a\n"))
	out, _ = cli(t, u, 1, "run", "refactor", "shop.go:5")
	require.Empty(t, out)
}

func TestThePrintedDiffFitsAFileThatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Git: true})
	reply, release := held(replacement(newTotal))
	route := u.Script(reply)
	var diff strings.Builder
	cmd := u.Command("run", "refactor", "shop.go:5")
	cmd.Stdout = &diff
	require.NoError(t, cmd.Start())
	u.AwaitRequest(route, 0)
	u.Write("shop.go", crlf("// Saved meanwhile.\n"+source))
	release()
	require.NoError(t, cmd.Wait())

	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = u.Dir, strings.NewReader(diff.String())
	printed(t, apply, 0)
	require.Equal(t, crlf("// Saved meanwhile.\n"+refactored), u.Disk()["shop.go"])
}

// The same inode has the same owner, which a test cannot change without being root.
func TestWriteKeepsHardLinks(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{})
	require.NoError(t, os.Link(u.Path("shop.go"), u.Path("linked.txt")))
	for _, step := range [][2]string{{"return sum", "return sum + 0 + 0"}, {"return sum + 0 + 0", "return 1"}} {
		want := swap(u.Disk()["shop.go"], step[0], step[1])
		u.Script(pairs(step[0], step[1]))
		cli(t, u, 0, "run", "refactor", "shop.go:5", "--write")
		require.Equal(t, shop("shop.go", want, "linked.txt", want), u.Disk())
	}
}
