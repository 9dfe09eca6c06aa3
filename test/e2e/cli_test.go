package e2e_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/model"
)

// cli runs the command line, requires an exit code, and returns what it printed.
func cli(t *testing.T, u *testenv.User, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	return printed(t, u.Command(args...), code)
}

func printed(t *testing.T, cmd *exec.Cmd, code int) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	err := cmd.Run()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%q: %v\n%s%s", cmd.Args, err, &out, &errs)
	return out.String(), errs.String()
}

func TestCoreTheCommandLinePrintsAndWithWriteApplies(t *testing.T) {
	t.Parallel()
	spelled := func(text string) string { return "\uFEFF" + crlf(text) }
	u := newUser(t, shared, testenv.Setup{Git: true, Files: shop("shop.go", spelled(source))})
	route := u.Script(say("It adds them."))
	out, _ := cli(t, u, 0, "run", "explain", "shop.go:6-7", "is", "it right?")
	require.Contains(t, out, "It adds them.\n")
	require.Contains(t, route.Requests()[0].Prompt(), "is it right?")

	u.Script(replacement(newTotal))
	diff, _ := cli(t, u, 0, "run", "refactor", "shop.go:5")
	require.Equal(t, spelled(source), u.Disk()["shop.go"])
	patch := filepath.Join(u.Home, "patch")
	u.Write(patch, diff)
	u.Git("apply", patch)
	require.Equal(t, spelled(refactored), u.Disk()["shop.go"], "git takes the diff")

	u.Write("shop.go", spelled(source))
	_, said := cli(t, u, 0, "run", "refactor", "shop.go:5", "--write")
	require.Equal(t, spelled(refactored), u.Disk()["shop.go"])
	require.Contains(t, said, "Changed shop.go")

	route = u.Script(write("shop_test.go", goTest), shell(echo), say("Done."))
	_, said = cli(t, u, 0, "run", "tests", "shop.go:12", "--write")
	require.Equal(t, goTest, u.Disk()["shop_test.go"])
	require.Contains(t, said, "no terminal")
	require.NotContains(t, results(route)[1], "ran 42")
}

func TestTheCommandLinesExitCodesAreHonest(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{})
	out, _ := cli(t, u, 0, "--version")
	require.Regexp(t, `^opencode-lsp \S+\n$`, out)
	out, _ = cli(t, u, 0, "--help")
	require.Contains(t, out, "Available Commands")

	route := u.Script(model.Reply{Status: http.StatusPaymentRequired})
	for _, misuse := range []string{"--nonsense", "run", "run refactor", "completion", "completion tcsh", "run refactor .", "run refactor absent.go:1", "run refactor shop.go:99", "run dance shop.go:5", "run edit shop.go:5"} {
		out, said := cli(t, u, 2, strings.Fields(misuse)...)
		require.Empty(t, out, misuse)
		require.Equal(t, 1, strings.Count(said, "\n"), "%s: %s", misuse, said)
	}
	require.Empty(t, route.Requests())

	_, said := cli(t, u, 1, "run", "refactor", "shop.go:5", "--write")
	require.Contains(t, said, "add credit")
	u.Script(say("I would rather not."))
	cli(t, u, 1, "run", "refactor", "shop.go:5", "--write")
	u.Script(pairs("return sum", "return (sum"))
	for _, args := range []string{"run refactor shop.go:5", "run refactor shop.go:5 --write"} {
		out, said = cli(t, u, 3, strings.Fields(args)...)
		require.Empty(t, out)
		require.Contains(t, said, "+\treturn (sum")
	}

	route = u.Script(model.Reply{Silent: true})
	cmd := u.Command("run", "refactor", "shop.go:5", "--write")
	require.NoError(t, cmd.Start())
	request := u.AwaitRequest(route, 0)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.EqualError(t, cmd.Wait(), "exit status 130")
	awaitDropped(t, request)
	require.Equal(t, shop(), u.Disk())
}
