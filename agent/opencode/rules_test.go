package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func randomText(r *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for range 1 + r.IntN(5) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func TestRulesFollowTheUsersConfiguration(t *testing.T) {
	f := newFixture(t)
	rules, err := f.Rules(f.ctx, f.dir, "")
	require.NoError(t, err)
	for action, effects := range map[string]map[string]agent.Effect{
		agent.ActionRead:  {"a.go": agent.Allow, "secret/key": agent.Deny, ".env": agent.Ask, ".env.example": agent.Allow},
		agent.ActionShell: {"ls": agent.Allow, "rm": agent.Deny, "rm -r a": agent.Deny, "rmdir a": agent.Allow, "git push -f": agent.Ask},
	} {
		for resource, want := range effects {
			require.Equal(t, want, rules(action, resource), "%s %s", action, resource)
		}
	}
}

// OpenCode's own tools are given random paths and commands under random rules,
// in a folder below its repository's root, and must do what Rules foretells.
func TestRulesAgreeWithOpenCode(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	permissions := map[string]map[string]string{"read": {"*.b": "deny", "a*": "ask"}, "bash": {"true a *": "deny", "true ?": "ask"}}
	effect := func() string { return []string{"allow", "ask", "deny"}[r.IntN(3)] }
	for range 12 {
		permissions["read"][randomText(r, "a", "b", "/", ".", "?", "*", "sub/")+"*"] = effect()
		permissions["bash"]["true"+randomText(r, " a", " b", "b", "?", " *")] = effect()
	}
	config, err := json.Marshal(object{"permission": permissions, "policies": []policy.Rule{{Action: "tool.use", Resource: "shell:true b a*", Effect: "deny"}}})
	if strings.HasPrefix(opencodetest.Version(), "1.") {
		config, err = json.Marshal(object{"permission": permissions})
	}
	require.NoError(t, err)
	f := newFixture(t).inOwnWorkspace(map[string]string{"sub/opencode.json": string(config)})
	require.NoError(t, exec.Command("git", "init", "-q", f.dir).Run())
	f.dir = filepath.Join(f.dir, "sub")
	rules, err := f.Rules(f.ctx, f.dir, "")
	require.NoError(t, err)

	var calls []model.Call
	var want []agent.Effect
	for i := range 40 {
		path, command := randomText(r, "a", "b", "a/b", ".b", "界"), "true"+randomText(r, " a", " b", " ab")
		if i%2 == 0 {
			calls, want = append(calls, model.Call{Name: "read", Arguments: model.Args{"path": path, "filePath": path}}), append(want, rules(agent.ActionRead, path))
			continue
		}
		name := map[bool]string{false: "shell", true: "bash"}[f.oc.V1]
		calls, want = append(calls, model.Call{Name: name, Arguments: model.Args{"command": command}}), append(want, rules(agent.ActionShell, command))
	}
	require.Subset(t, want, []agent.Effect{agent.Allow, agent.Ask, agent.Deny})

	job := f.task(model.Reply{Calls: calls}, say("done"))
	asked := make(chan string, len(calls))
	job.Permit = func(_ context.Context, p agent.Permission) error {
		asked <- strings.TrimPrefix(p.Resources[0], "sub/")
		return nil
	}
	require.NoError(t, f.do(f.ctx, func(ctx context.Context, conn *connection) error {
		conn.native = nil // this once, a run has OpenCode's own tools
		return nil
	}))
	job.with(agent.Everything).succeed()
	close(asked)
	questions := map[string]bool{}
	for resource := range asked {
		questions[resource] = true
	}
	for i, result := range job.request(1).Results {
		got := agent.Allow
		if regexp.MustCompile(`Permission denied|prevents you from using|Blocked by`).MatchString(result) {
			got = agent.Deny
		} else if questions[fmt.Sprint(calls[i].Arguments["path"])] || questions[fmt.Sprint(calls[i].Arguments["command"])] {
			got = agent.Ask
		}
		require.Equal(t, want[i], got, "%v gave %s", calls[i], result)
	}
	require.Len(t, job.request(1).Results, len(calls))
}
