package agent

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

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		pattern, text := randomText(r, "a", "b", "界", "/", " ", "*", "*", "?", " *"), randomText(r, "a", "b", "ab", "界", "/", " ", "\n", "*")
		expression := strings.NewReplacer("*", ".*", "?", ".").Replace(pattern)
		if bare, ok := strings.CutSuffix(expression, " .*"); ok {
			expression = bare + "( .*)?"
		}
		require.Equal(t, regexp.MustCompile("(?s)^"+expression+"$").MatchString(text), match(pattern, text), "%q on %q", pattern, text)
	}
}

func TestRulesAllocateNothing(t *testing.T) {
	rules := judge{bases: []string{""}}.rules([]rule{allow("*"), {"read", "*.env", "ask"}})
	require.Zero(t, testing.AllocsPerRun(10, func() { rules(ActionRead, "some/long/path/to/a/file/in/the/project.go") }))
}

func TestRulesFollowTheUsersConfiguration(t *testing.T) {
	b := newBench(t)
	rules, err := b.Rules(b.ctx, b.dir, "")
	require.NoError(t, err)
	for action, effects := range map[string]map[string]Effect{
		ActionRead:  {"a.go": Allow, "secret/key": Deny, ".env": Ask, ".env.example": Allow},
		ActionShell: {"ls": Allow, "rm": Deny, "rm -r a": Deny, "rmdir a": Allow, "git push -f": Ask},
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
	config, err := json.Marshal(object{"permission": permissions, "policies": []rule{{"tool.use", "shell:true b a*", "deny"}}})
	if strings.HasPrefix(opencodetest.Version(), "1.") {
		config, err = json.Marshal(object{"permission": permissions})
	}
	require.NoError(t, err)
	b := newBench(t).apart(map[string]string{"sub/opencode.json": string(config)})
	require.NoError(t, exec.Command("git", "init", "-q", b.dir).Run())
	b.dir = filepath.Join(b.dir, "sub")
	rules, err := b.Rules(b.ctx, b.dir, "")
	require.NoError(t, err)

	var calls []model.Call
	var want []Effect
	for i := range 40 {
		path, command := randomText(r, "a", "b", "a/b", ".b", "界"), "true"+randomText(r, " a", " b", " ab")
		if i%2 == 0 {
			calls, want = append(calls, model.Call{Name: "read", Arguments: model.Args{"path": path, "filePath": path}}), append(want, rules(ActionRead, path))
			continue
		}
		name := map[bool]string{false: "shell", true: "bash"}[b.box.V1]
		calls, want = append(calls, model.Call{Name: name, Arguments: model.Args{"command": command}}), append(want, rules(ActionShell, command))
	}
	require.Subset(t, want, []Effect{Allow, Ask, Deny})

	k := b.task(model.Reply{Calls: calls}, say("done"))
	asked := make(chan string, len(calls))
	k.Permit = func(_ context.Context, p Permission) error {
		asked <- strings.TrimPrefix(p.Resources[0], "sub/")
		return nil
	}
	require.NoError(t, b.do(b.ctx, func(ctx context.Context, l *link) error {
		l.native = nil // this once, a run has OpenCode's own tools
		return nil
	}))
	k.with(Everything).succeed()
	close(asked)
	questions := map[string]bool{}
	for resource := range asked {
		questions[resource] = true
	}
	for i, result := range k.request(1).Results {
		got := Allow
		if regexp.MustCompile(`Permission denied|prevents you from using|Blocked by`).MatchString(result) {
			got = Deny
		} else if questions[fmt.Sprint(calls[i].Arguments["path"])] || questions[fmt.Sprint(calls[i].Arguments["command"])] {
			got = Ask
		}
		require.Equal(t, want[i], got, "%v gave %s", calls[i], result)
	}
	require.Len(t, k.request(1).Results, len(calls))
}
