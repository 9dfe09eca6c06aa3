package policy

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/store"
)

// A fixture is a gate on an empty project, with a user who gives one reply to all.
type fixture struct {
	t       *testing.T
	gate    *Gate
	own     []Rule
	reply   Reply
	prompts []Prompt
}

func newFixture(t *testing.T, own ...Rule) *fixture {
	f, root := &fixture{t: t, own: own, reply: Once}, projecttest.New(t, nil)
	f.gate = &Gate{Root: root, Mode: config.Build, Grants: OpenGrants(store.Dir(t.TempDir()), root), Ask: func(_ context.Context, p Prompt) Reply {
		f.prompts = append(f.prompts, p)
		return f.reply
	}}
	return f
}

func (f *fixture) rules(action, resource string) agent.Effect {
	return Evaluator{Shell: agent.ActionShell, Bases: []string{""}}.Rules(append([]Rule{{"*", "*", "allow"}}, f.own...))(action, resource)
}

func (f *fixture) run(line string) error {
	return f.command(Command{Line: line})
}

func (f *fixture) command(c Command) error {
	c.Folder = f.gate.Root
	written := Written{Evaluator{Shell: agent.ActionShell, Bases: []string{""}}, [][]Rule{append([]Rule{{"*", "*", "allow"}}, f.own...)}}
	return f.gate.Command(WithWritten(f.t.Context(), written), f.rules, c)
}

func TestEverySimpleCommandIsChecked(t *testing.T) {
	f := newFixture(t, Rule{agent.ActionShell, "rm *", "deny"}, Rule{agent.ActionShell, "git push*", "ask"})
	home := projecttest.New(t, projecttest.Files{".ssh/config": "", "notes": ""})
	t.Setenv("HOME", home)
	f.own = append(f.own, Rule{agent.ActionRead, home + "/.ssh*", "deny"})
	f.gate.Mode, f.reply = config.Auto, Reject
	require.NoError(t, f.gate.Grants.update(func(f *grantsFile) { f.Auto = true }))
	for want, lines := range map[string][]string{
		"rules deny": {"true && rm a", "echo $(rm a)", "echo \"`rm a`\"", "(cd x; rm a) | cat", "X=1 rm a", `"r"m a`, `\rm a`, "/bin/rm a", "env -i rm a",
			"ls | xargs rm -f", "find . -exec rm {} +", "bash -ec 'rm a'", `eval "rm a"`, "cat <(rm a)", "for f in *; do rm $f; done", "export X=$(rm a)",
			"cat <<E\n$(rm a)\nE", "rm a\necho 'open", "cat ~/.ssh/config",
			"grep --file='" + home + "/.ssh/config' a", "grep -f'" + home + "/.ssh/config' a", "F=~/.ssh/config; cat $F", "export F=$HOME/.ssh/config",
			"cat ~/.ssh/*/x", "cat ~/.s*/config", "for f in ~/.ssh/*; do cat $f; done"},
		"did not allow": {"git  'push' origin", "echo 'open", "$CMD a", "echo x | sh", `sh -c "$X"`, "{r,}m a"},
		"":              {"echo rm a", "go test ./... 2>&1 | tail", "[ -f a ] && cat 'rm a' >/dev/null", "sh test.sh", "grep /api/ a", "cat ~/notes", "X= sed s=/a/=/b/= a"},
	} {
		for _, line := range lines {
			if err := f.run(line); want == "" {
				assert.NoError(t, err, line)
			} else {
				assert.ErrorContains(t, err, want, line)
			}
		}
	}
	for _, p := range f.prompts {
		assert.False(t, p.Always, p.Message)
	}
	f.own = []Rule{{agent.ActionShell, "*", "deny"}, {agent.ActionShell, "./gradlew *", "allow"}}
	assert.NoError(t, f.run("./gradlew test"))
	assert.Error(t, f.run("> a"))
}

func TestAlwaysIsRememberedUntilRevoked(t *testing.T) {
	for mode, grants := range map[string][]string{config.Build: {"echo 1", "echo 2"}, config.Auto: {autoGrant}} {
		f := newFixture(t)
		f.gate.Mode, f.reply = mode, Always
		for _, line := range []string{"echo 1", "echo 2", "echo 1"} {
			require.NoError(t, f.run(line))
		}
		assert.Len(t, f.prompts, len(grants))
		other := OpenGrants(f.gate.Grants.dir, f.gate.Root)
		assert.Equal(t, grants, other.List())
		assert.Empty(t, OpenGrants(other.dir, f.gate.Root+"2").List())
		info, err := os.Stat(other.dir.Path(other.name))
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077)

		f.reply, f.own = Reject, []Rule{{agent.ActionShell, "echo 1", "ask"}}
		assert.ErrorContains(t, f.run("echo 1"), "did not allow")
		f.own = nil
		require.NoError(t, other.Revoke(grants[0]))
		assert.ErrorContains(t, f.run("echo 1"), "did not allow")
	}
}

func TestAPromptTellsAll(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.gate.Command(agent.WithSubagent(t.Context(), "explore"), f.rules, Command{Line: "cat .env #\r\u202e", Folder: f.gate.Root}))
	for _, part := range []string{"subagent explore", `cat .env #\r\u202e`, "scratch copy of " + f.gate.Root, "no sandbox", "sensitive path .env"} {
		assert.Contains(t, f.prompts[0].Message, part)
	}
	template := agent.Permission{Action: agent.ActionTemplate, Resources: []string{"git log", "make"}}
	f.gate.Mode = config.Auto
	require.NoError(t, f.gate.Permit(t.Context(), template))
	assert.Contains(t, f.prompts[1].Message, "git log\nmake")
	f.gate.Mode = config.Plan
	assert.ErrorIs(t, f.gate.Permit(t.Context(), template), errPlan)
	assert.ErrorIs(t, f.gate.Edit(t.Context(), f.rules, "untitled:1"), errPlan)
}

func TestOnlyVersion1OfTheGrantsFileIsRead(t *testing.T) {
	g := OpenGrants(store.Dir(t.TempDir()), "/project")
	const file = `{"version": %d, "root": "/project", "auto": true, "commands": [%s]}`
	require.NoError(t, g.dir.Write(g.name, fmt.Appendf(nil, file, 2, `"make"`)))
	assert.Empty(t, g.List())
	require.NoError(t, g.dir.Write(g.name, fmt.Appendf(nil, file, 1, `"make", "ls"`)))
	assert.Equal(t, []string{autoGrant, "make", "ls"}, g.List())
	require.NoError(t, g.Revoke("make"))
	written, err := os.ReadFile(g.dir.Path(g.name))
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(file, 1, `"ls"`), string(written))
}
