package tools

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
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
					f := newFixture(t, files{"a": "1\n"}, rule{c.action, "*", agent.Effect(effect)})
					f.keepsDisk()
					f.confirmAutoMode()
					for _, reply := range []policy.Reply{policy.Reject, policy.Once} {
						f.gate.Mode, f.reply = mode, reply
						f.nextTask()
						_, err := f.call(c.tool, c.args)
						asks := want == '?' || want == 'A'
						assert.Equal(t, want == 'y' || asks && reply == policy.Once, err == nil, err)
						if assert.Equal(t, asks, len(f.prompts) == 1, f.prompts) && asks {
							assert.Equal(t, want == 'A', f.prompts[0].Always)
						}
						assert.Equal(t, err == nil && c.plan == "nnn", len(f.changes()) > 0)
					}
				})
			}
		}
	}
}

func TestSensitiveText(t *testing.T) {
	f := newFixture(t, files{".env": "-> config/dev", "config/dev": "hush", "secret/a": "hush", "door": "-> secret", "sub/x.env": "-> ../plain", "plain": "hush",
		"key.txt": "hush\n" + projecttest.Key(), "open": "hush"}, rule{agent.ActionRead, "secret/*", agent.Deny})
	f.reply = policy.Reject
	assert.Error(t, f.gate.Send(t.Context(), f.rules, filepath.Join(f.root, "config/dev"), ""))
	assert.Error(t, f.gate.Send(t.Context(), f.rules, "untitled:1", projecttest.Key()))
	assert.NoError(t, f.gate.Send(t.Context(), f.rules, "untitled:1", "x"))
	for _, path := range []string{"secret/a", "door/a", "./config/../secret//a", f.root + "/secret/a", "secret/missing"} {
		f.fails("read", args{"path": path}, "rules deny")
	}
	for _, path := range []string{".env", "config/dev", "plain", "key.txt"} {
		f.fails("read", args{"path": path}, "did not allow")
	}
	f.fails("rename", args{"path": "secret/a", "newPath": "b"}, "rules deny")
	assert.Equal(t, "open:1: hush\n(Not searched, as reading them is denied or takes the user's yes: config/dev, key.txt, plain, secret/a)\n", f.ok("grep", args{"pattern": "hush"}))
	assert.NotContains(t, f.ok("grep", args{"pattern": "hush", "path": "door/a"}), "hush")

	f.reply = policy.Once
	const find = "grep -Rls hush . | sort || true"
	assert.Equal(t, "./open\nExit code 0.", f.sh(find))
	assert.Contains(t, f.sh("cat key.txt"), "Hidden from commands")
	f.prompts = nil
	f.ok("read", args{"path": "key.txt"})
	f.ok("read", args{"path": "key.txt"})
	assert.Len(t, f.prompts, 1)
	assert.Equal(t, "./key.txt\n./open\nExit code 0.", f.sh(find))
	f.nextTask()
	assert.Equal(t, "./open\nExit code 0.", f.sh(find))
}

func TestSingleCallsShareAWalk(t *testing.T) {
	f := newFixture(t, files{"a": "", "b": "", "c": "", "sub/a.env": "-> ../a"})
	effects := func(pool *scratch.Pool) (found []agent.Effect) {
		gate := &policy.Gate{Root: f.root}
		_, err := NewSet(gate, workspace.NewDraft(f.ws), pool).Tools("read")[0].Call(t.Context(), f.rules, []byte(`{"path":"."}`))
		require.NoError(t, err)
		for _, name := range []string{"a", "b", "c"} {
			found = append(found, gate.Effect(f.rules, agent.ActionRead, filepath.Join(f.root, name)))
		}
		return found
	}
	assert.Equal(t, []agent.Effect{agent.Ask, agent.Allow, agent.Allow}, effects(nil))
	projecttest.Write(t, f.root, files{"b.env": "-> b", "sub/c.env": "-> ../c"})
	assert.Equal(t, []agent.Effect{agent.Ask, agent.Ask, agent.Allow}, effects(nil))
	assert.Equal(t, []agent.Effect{agent.Ask, agent.Ask, agent.Ask}, effects(f.pool))
}
