package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
)

func TestRuleByModeByTool(t *testing.T) {
	// For the rules allow, ask and deny: y goes ahead, ? asks, A asks and offers Always, n refuses.
	for _, c := range []struct {
		tool, action      string
		args              args
		plan, build, auto string
	}{
		{"read", agent.ActionRead, args{"path": "a"}, "y?n", "y?n", "y?n"},
		{"grep", agent.ActionGrep, args{"pattern": "1"}, "y?n", "y?n", "y?n"},
		{"glob", agent.ActionGlob, args{"pattern": "*"}, "y?n", "y?n", "y?n"},
		{"edit", agent.ActionEdit, args{"path": "a", "oldString": "1", "newString": "2"}, "nnn", "y?n", "y?n"},
		{"edit", agent.ActionRead, args{"path": "a", "oldString": "1", "newString": "2"}, "nnn", "y?n", "y?n"},
		{"write", agent.ActionEdit, args{"path": "b", "content": "2"}, "nnn", "y?n", "y?n"},
		{"write", agent.ActionEdit, args{"path": ".opencode/plugin/x.js", "content": "2"}, "nnn", "??n", "y?n"},
		{"rename", agent.ActionEdit, args{"path": "a", "newPath": "b"}, "nnn", "y?n", "y?n"},
		{"rename", agent.ActionRead, args{"path": "a", "newPath": "b"}, "nnn", "y?n", "y?n"},
		{"delete", agent.ActionEdit, args{"path": "a"}, "nnn", "??n", "??n"},
		{"shell", agent.ActionShell, args{"command": "echo 2 > a"}, "nnn", "A?n", "y?n"},
	} {
		for mode, outcomes := range map[string]string{config.Plan: c.plan, config.Build: c.build, config.Auto: c.auto} {
			for effect, want := range outcomes {
				t.Run(fmt.Sprintf("%s/%s/%s/%d", c.tool, c.action, mode, effect), func(t *testing.T) {
					r := newRig(t, files{"a": "1\n"}, rule{c.action, "*", agent.Effect(effect)})
					r.keepsDisk()
					require.NoError(t, r.gate.Grants.update(func(f *grantsFile) { f.Auto = true }))
					for _, reply := range []Reply{Reject, Once} {
						r.gate.Mode, r.reply = mode, reply
						r.nextTask()
						_, err := r.call(c.tool, c.args)
						asks := want == '?' || want == 'A'
						assert.Equal(t, want == 'y' || asks && reply == Once, err == nil, err)
						if assert.Equal(t, asks, len(r.prompts) == 1, r.prompts) && asks {
							assert.Equal(t, want == 'A', r.prompts[0].Always)
						}
						assert.Equal(t, err == nil && c.plan == "nnn", len(r.changes()) > 0)
					}
				})
			}
		}
	}
}

func TestEverySimpleCommandIsChecked(t *testing.T) {
	r := newRig(t, nil, rule{agent.ActionShell, "rm *", agent.Deny}, rule{agent.ActionShell, "git push*", agent.Ask})
	home := projecttest.New(t, files{".ssh/config": "", "notes": ""})
	t.Setenv("HOME", home)
	r.own = append(r.own, rule{agent.ActionRead, home + "/.ssh*", agent.Deny})
	r.gate.Mode, r.reply = config.Auto, Reject
	require.NoError(t, r.gate.Grants.update(func(f *grantsFile) { f.Auto = true }))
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
			if err := r.gate.command(t.Context(), r.rules, line, r.root); want == "" {
				assert.NoError(t, err, line)
			} else {
				assert.ErrorContains(t, err, want, line)
			}
		}
	}
	for _, p := range r.prompts {
		assert.False(t, p.Always, p.Message)
	}
	r.own = []rule{{agent.ActionShell, "*", agent.Deny}, {agent.ActionShell, "./gradlew *", agent.Allow}}
	assert.NoError(t, r.gate.command(t.Context(), r.rules, "./gradlew test", r.root))
	assert.Error(t, r.gate.command(t.Context(), r.rules, "> a", r.root))
}

func TestAlwaysIsRememberedUntilRevoked(t *testing.T) {
	for mode, grants := range map[string][]string{config.Build: {"echo 1", "echo 2"}, config.Auto: {autoGrant}} {
		r := newRig(t, nil)
		r.gate.Mode, r.reply = mode, Always
		for _, line := range []string{"echo 1", "echo 2", "echo 1"} {
			r.sh(line)
		}
		assert.Len(t, r.prompts, len(grants))
		other := OpenGrants(r.gate.Grants.dir, r.root)
		assert.Equal(t, grants, other.List())
		assert.Empty(t, OpenGrants(other.dir, r.root+"2").List())
		info, err := os.Stat(other.dir.Path(other.name))
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077)

		r.reply, r.own = Reject, []rule{{agent.ActionShell, "echo 1", agent.Ask}}
		r.fails("shell", args{"command": "echo 1"}, "did not allow")
		r.own = nil
		require.NoError(t, other.Revoke(grants[0]))
		r.fails("shell", args{"command": "echo 1"}, "did not allow")
	}
}

func TestAPromptTellsAll(t *testing.T) {
	r := newRig(t, nil)
	require.NoError(t, r.gate.command(agent.WithSubagent(t.Context(), "explore"), r.rules, "cat .env #\r\u202e", r.root))
	for _, part := range []string{"subagent explore", `cat .env #\r\u202e`, "scratch copy of " + r.root, "no sandbox", "sensitive path .env"} {
		assert.Contains(t, r.prompts[0].Message, part)
	}
	template := agent.Permission{Action: agent.ActionTemplate, Resources: []string{"git log", "make"}}
	r.gate.Mode = config.Auto
	require.NoError(t, r.gate.Permit(t.Context(), template))
	assert.Contains(t, r.prompts[1].Message, "git log\nmake")
	r.gate.Mode = config.Plan
	assert.ErrorIs(t, r.gate.Permit(t.Context(), template), errPlan)
	assert.ErrorIs(t, r.gate.Edit(t.Context(), r.rules, "untitled:1"), errPlan)
}

func TestSensitiveText(t *testing.T) {
	r := newRig(t, files{".env": "-> config/dev", "config/dev": "hush", "secret/a": "hush", "door": "-> secret", "sub/x.env": "-> ../plain", "plain": "hush",
		"key.txt": "hush\n" + projecttest.Key(), "open": "hush"}, rule{agent.ActionRead, "secret/*", agent.Deny})
	r.reply = Reject
	assert.Error(t, r.gate.Send(t.Context(), r.rules, filepath.Join(r.root, "config/dev"), ""))
	assert.Error(t, r.gate.Send(t.Context(), r.rules, "untitled:1", projecttest.Key()))
	assert.NoError(t, r.gate.Send(t.Context(), r.rules, "untitled:1", "x"))
	for _, path := range []string{"secret/a", "door/a", "./config/../secret//a", r.root + "/secret/a", "secret/missing"} {
		r.fails("read", args{"path": path}, "rules deny")
	}
	for _, path := range []string{".env", "config/dev", "plain", "key.txt"} {
		r.fails("read", args{"path": path}, "did not allow")
	}
	r.fails("rename", args{"path": "secret/a", "newPath": "b"}, "rules deny")
	assert.Equal(t, "open:1: hush\n(Not searched, as reading them is denied or takes the user's yes: config/dev, key.txt, plain, secret/a)\n", r.ok("grep", args{"pattern": "hush"}))
	assert.NotContains(t, r.ok("grep", args{"pattern": "hush", "path": "door/a"}), "hush")

	r.reply = Once
	const find = "grep -Rls hush . | sort || true"
	assert.Equal(t, "./open\nExit code 0.", r.sh(find))
	assert.Contains(t, r.sh("cat key.txt"), "Not in the scratch copy")
	r.prompts = nil
	r.ok("read", args{"path": "key.txt"})
	r.ok("read", args{"path": "key.txt"})
	assert.Len(t, r.prompts, 1)
	assert.Equal(t, "./key.txt\n./open\nExit code 0.", r.sh(find))
	r.nextTask()
	assert.Equal(t, "./open\nExit code 0.", r.sh(find))
}

func TestSingleCallsShareAWalk(t *testing.T) {
	r := newRig(t, files{"a": "", "b": "", "c": "", "sub/a.env": "-> ../a"})
	effects := func(pool *scratch.Pool) (found []agent.Effect) {
		gate := &Gate{Root: r.root}
		_, err := NewSet(gate, workspace.NewDraft(r.ws), pool).Tools("read")[0].Call(t.Context(), r.rules, []byte(`{"path":"."}`))
		require.NoError(t, err)
		for _, name := range []string{"a", "b", "c"} {
			found = append(found, gate.Effect(r.rules, agent.ActionRead, filepath.Join(r.root, name)))
		}
		return found
	}
	assert.Equal(t, []agent.Effect{agent.Ask, agent.Allow, agent.Allow}, effects(nil))
	projecttest.Write(t, r.root, files{"b.env": "-> b", "sub/c.env": "-> ../c"})
	assert.Equal(t, []agent.Effect{agent.Ask, agent.Ask, agent.Allow}, effects(nil))
	assert.Equal(t, []agent.Effect{agent.Ask, agent.Ask, agent.Ask}, effects(r.pool))
}
