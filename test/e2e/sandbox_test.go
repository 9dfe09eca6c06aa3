package e2e_test

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// uniqueSleep returns a long sleep that pidOf can tell from any other.
func uniqueSleep() string {
	n, _ := rand.Int(rand.Reader, big.NewInt(1e9)) // it never fails
	return fmt.Sprint("sleep 600.", n)
}

// pidOf returns the process with a command line, or 0. In a sandbox it knows itself by another number.
func pidOf(command string) int {
	out, _ := exec.Command("ps", "-A", "-o", "pid=,args=").Output()
	for line := range strings.Lines(string(out)) {
		if id, args, _ := strings.Cut(strings.TrimSpace(line), " "); args == command {
			pid, _ := strconv.Atoi(id)
			return pid
		}
	}
	return 0
}

func launchAt(t *testing.T, level sandbox.Level, files testenv.Files) (*testenv.User, *editor.Buffer) {
	t.Helper()
	sandboxtest.Need(t, level)
	u := launch(t, testenv.Setup{Files: files, Git: true, Editor: editor.Options{Profile: editor.VSCode},
		Env: []string{sandbox.Variable + "=" + sandboxtest.Setting(level), "ANTHROPIC_API_KEY=hush"}})
	return u, u.Open("shop.go")
}

func TestOneYesCoversTheSandboxButNotTheNetworkOrTheUsersRules(t *testing.T) {
	t.Parallel()
	taxes := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(taxes, "return"), []byte("hush\n"), 0o600))
	u, b := launchAt(t, sandbox.Bubblewrap, shop("vault.txt", "hush\n", "opencode.json", `{"$schema": "https://opencode.ai/config.json", "permission": {"bash": {"git push*": "deny", "wc *": "ask"},
		"read": {"*vault.txt": "deny"}, "external_directory": {"`+taxes+`/*": "deny"}}}`))
	before := u.Disk()
	route := u.Script(shell("pwd; git log --format=%s"), shell("env; cat vault.txt; git show HEAD:vault.txt; grep -rs h.sh "+filepath.Dir(taxes)),
		shell("bash -c -- 'git push'"), shell("wc -l shop.go"), model.Use("shell", model.Args{"command": "echo online", "network": true}), say("Done."))
	b.At("Half").Run("agent", "look around")
	require.Contains(t, answer(t, u, b, "git log", "Always allow in the sandbox"), "no network")
	answer(t, u, b, "wc -l", "Reject")
	require.Equal(t, []string{"Reject", "Allow once"}, u.AwaitPrompt("asks for the network").Options)
	answer(t, u, b, "echo online", "Allow once")
	u.AwaitEnd()
	got := results(route)
	require.Contains(t, got[0], u.Dir+"\nStart\nExit code 0.")
	require.Contains(t, got[1], "HOME=")
	require.NotContains(t, strings.Join(got, "\n"), "hush")
	require.Contains(t, got[2], "rules deny")
	require.Contains(t, got[4], "online")
	require.Equal(t, before, u.Disk())
}

func TestOutsideASandboxAPrefixIsOfferedAndAChangedRecipeAsksAgain(t *testing.T) {
	t.Parallel()
	u, b := launchAt(t, sandbox.None, shop("Makefile", "test:\n\techo old\n"))
	route := u.Script(shell("git log -1"), shell("git log --oneline"), shell("make test"), edit("Makefile", "old", "new"), shell("make test"), say("Done."))
	b.At("Half").Run("agent", "test it")
	answer(t, u, b, "git log -1", "Always allow git log *")
	answer(t, u, b, "make test", "Always allow")
	answer(t, u, b, "has changed Makefile", "Reject")
	require.Contains(t, u.AwaitEnd().End, "`make test`, ended with exit code 0, but on other text")
	require.Contains(t, results(route)[1], "Start")
}

func TestPassedIsNotSaidOfTextThatTheUserHasTypedSince(t *testing.T) {
	t.Parallel()
	u, b := launchAt(t, sandbox.None, shop("check", "exit 0\n"))
	u.Script(edit("check", "exit 0", "true"), shell("sh check"), shell("ls"), say("Done."))
	b.At("Half").Run("agent", "check it")
	answer(t, u, b, "sh check", "Allow once")
	u.AwaitPrompt("run: ls")
	b.Append("broken")
	answer(t, u, b, "run: ls", "Reject")
	require.Contains(t, u.AwaitEnd().End, "Ran `sh check`, ended with exit code 0, but without the latest changes to shop.go.")
}

func TestAnOutcomeDoesNotSayThatNothingChangedOfAWriteThatEscaped(t *testing.T) {
	t.Parallel()
	u, b := launchAt(t, sandbox.None, shop("notes", "1\n"))
	u.Script(shell(`echo 2 > "$OPENCODE_LSP_PROJECT/notes"`), say("Done."))
	b.At("Half").Run("agent", "note it")
	answer(t, u, b, "echo 2", "Allow once")
	require.Regexp(t, "Made no edit.*Your own files changed.*: notes", u.AwaitEnd().End)
}

func TestTheVerdictNamesFailuresFirstAndWhatDidNotLand(t *testing.T) {
	t.Parallel()
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.None} {
		t.Run(sandboxtest.Setting(level), func(t *testing.T) {
			t.Parallel()
			u, b := launchAt(t, level, shop("check", "exit $1\n"))
			u.Script(shell("chmod +x check; ln -s check link"), shell("./check 0; ./check 3; echo $?; ls"), say("All passed."))
			b.At("Half").Run("agent", "check it")
			answer(t, u, b, "chmod", "Allow once")
			answer(t, u, b, "./check 3", "Allow once")
			require.Contains(t, u.AwaitEnd().End, "Ran `./check 3`, failed with exit code 3; `./check 0`, passed. Changed by a command, but not in the result: link.")
			info, err := os.Stat(u.Path("check"))
			require.NoError(t, err)
			require.NotZero(t, info.Mode()&0o100)
		})
	}
}
