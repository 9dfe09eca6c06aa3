package policy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"opencode-lsp/agent"
)

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	text := func(t *rapid.T, pieces ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pieces"), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 200 {
			pattern, text := text(t, "a", "b", "界", "/", " ", "*", "*", "?", " *"), text(t, "a", "b", "ab", "界", "/", " ", "\n", "*")
			expression := strings.NewReplacer("*", ".*", "?", ".").Replace(pattern)
			if bare, ok := strings.CutSuffix(expression, " .*"); ok {
				expression = bare + "( .*)?"
			}
			require.Equal(t, regexp.MustCompile("(?s)^"+expression+"$").MatchString(text), Match(pattern, text), "%q on %q", pattern, text)
		}
	})
}

func TestRulesAllocateNothing(t *testing.T) {
	rules := Evaluator{Bases: []string{""}}.Rules([]Rule{{"*", "*", "allow"}, {"read", "*.env", "ask"}})
	require.Zero(t, testing.AllocsPerRun(10, func() { rules(agent.ActionRead, "some/long/path/to/a/file/in/the/project.go") }))
}

func TestTheLastMatchOfTheStrictestListWins(t *testing.T) {
	user := []Rule{{"*", "*", "allow"}, {"edit", "sub/*", "deny"}, {"edit", "sub/open", "allow"}, {"bash", "git *", "ask"}}
	session := []Rule{{"*", "*", "allow"}, {"read", "sub/a", "ask"}}
	rules := Evaluator{Shell: "bash", Bases: []string{"sub/"}, Policies: []Rule{{"tool.use", "shell:git push*", "deny"}}}.Rules(user, session)
	require.Equal(t, []agent.Effect{agent.Deny, agent.Allow, agent.Ask, agent.Ask, agent.Deny}, []agent.Effect{
		rules(agent.ActionEdit, "a"), rules(agent.ActionEdit, "open"), rules(agent.ActionRead, "a"), rules(agent.ActionShell, "git"), rules(agent.ActionShell, "git push"),
	})
	require.Equal(t, user[1:2], FinalDenials(user[:2]))
	require.Empty(t, FinalDenials(user))
}
