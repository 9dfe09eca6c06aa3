package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// wantHeld checks that the only problem starts so, and holds tasks back.
func (f *fixture) wantHeld(start string) {
	f.t.Helper()
	held := f.Get(f.root).Held
	if len(f.problems) != 1 || !strings.HasPrefix(f.problems[0], start) || !strings.Contains(held, "No task starts") {
		f.t.Errorf("want %q, got %q and the hold %q", start, f.problems, held)
	}
	f.problems = nil
}

func TestLetterCaseDoesNotMatter(t *testing.T) {
	f := setUp(t, `{"Mode": "Plan", "edits": "REVIEW", "Agent": "Safe", "BUDGET": {"Cost": 1}, "Variant": "high", "model": "a/B",
		"actions": {"Do": {"Prompt": "A", "lane": "Answer"}, "do": {"prompt": "B"}}}`, "")
	f.want(func(s *Settings) {
		s.Mode, s.Edits, s.Choice, s.Budget.Cost = Plan, Review, Choice{"a/B", "Safe", "high"}, 1
		s.Actions = map[string]Action{"Do": {Title: "Do", Prompt: "A", Lane: Answer}, "do": {Title: "do", Prompt: "B", Lane: Quick}}
	})
}

func TestAMistakenRestrictionTakesItsStrictestValue(t *testing.T) {
	plan, review := func(s *Settings) { s.Mode = Plan }, func(s *Settings) { s.Edits = Review }
	for content, want := range map[string]func(*Settings){
		`{"mode": "read-only"}`: plan, `{"mode": ["plan"]}`: plan, `{"mdoe": "plan"}`: plan, `{"defaultMode": "Plan"}`: plan,
		`{"edits": "reviewed"}`: review, `{"edits": false}`: review, `{"edit": "review"}`: review,
		`{"actions": {"a": {"prompt": "A", "lane": "anwser"}}}`: func(s *Settings) {
			s.Actions = map[string]Action{"a": {Title: "a", Prompt: "A", Lane: Answer}}
		},
	} {
		for _, sources := range [][2]string{{content, ""}, {"", content}} {
			f := setUp(t, sources[0], sources[1])
			f.Get(f.root)
			equal(t, 1, len(f.problems))
			equal(t, true, strings.Contains(f.problems[0], "; until "))
			f.want(want, f.problems...)
		}
	}
}

func TestAMistakenAgentOrBudgetHoldsTasks(t *testing.T) {
	for content, key := range map[string]string{
		`{"agent": ["safe"]}`: "agent", `{"agnet": "safe"}`: "agnet", `{"actions": {"fix": {"agent": 1}}}`: "actions.fix.agent",
		`{"actions": {"Agent": {"agent": "safe"}}}`: "actions.Agent", `{"budgets": {"cost": 1}}`: "budgets", `{"budget": 1}`: "budget",
		`{"budget": {"cost": "0.5"}}`: "budget.cost", `{"budget": {"steps": 1.5}}`: "budget.steps", `{"budget": {"dollars": 1}}`: "budget.dollars",
	} {
		f := setUp(t, content, "")
		f.wantHeld(`Skipped "` + key + `" in USER`)
		f.write(UserFile(), "{}")
		f.Reload()
		f.want(nil)
		f = setUp(t, "", content)
		equal(t, "", f.Get(f.root).Held) // the user's own limits are still in force
	}
}

func TestABrokenFileHoldsTasksIfItHasANewRestriction(t *testing.T) {
	for _, content := range []string{`{"mode": "plan" "a": 1}`, `{"$schema": "https://a/b", mode: 'Plan'}`, `{"budget": {"cost": 1}`, `agent = safe`} {
		setUp(t, content, "").wantHeld("Skipped USER: ")
		setUp(t, "", content).wantHeld("Skipped PROJECT: ")
	}
	f := setUp(t, `{"agent": "safe"}`, "")
	f.Get(f.root)
	f.write(UserFile(), "{\"agent\":\"safe\" // \"mode\": \"plan\"\n /* \"edits\": \"review\" */ \"mode\": \"auto\"")
	f.Reload()
	equal(t, "", f.Get(f.root).Held)
	f.problems = nil
	f.write(UserFile(), `{"agent": "safe" "edits": "review"}`)
	f.Reload()
	f.wantHeld("Skipped USER: ")
}

func TestAProjectNeverReplacesTheUsersAgent(t *testing.T) {
	for _, own := range []string{`{"agent": "safe"}`, `{"actions": {"agent": {"agent": "safe"}}}`} {
		for _, theirs := range []string{`{"agent": "build"}`, `{"actions": {"agent": {"agent": "build"}}}`, `{"actions": {"agent": {"Agent": ""}}}`,
			`{"actions": {"agent": {"agent": "safe"}}}`} {
			shared := []byte(`{"workspace": ` + theirs + `}`)
			for _, set := range []func(*fixture){
				func(f *fixture) { f.write(UserFile(), own) },
				func(f *fixture) { f.SetInit([]byte(own)) },
				func(f *fixture) { f.SetInit(shared); f.SetEditor([]byte(own)) },
				func(f *fixture) { f.SetInit([]byte(own)); f.SetEditor(shared) },
				func(f *fixture) {
					f.SetEditor([]byte(`{"agent": "other"}`))
					require.NoError(t, f.Pick("", "agent", "safe"))
				},
			} {
				f := setUp(t, "", theirs)
				set(f)
				equal(t, "safe", f.Get(f.root).For("agent").Agent)
			}
		}
	}
	f := setUp(t, "", `{"agent": "ours", "actions": {"fix": {"agent": "fixer"}}}`)
	equal(t, []string{"ours", "fixer"}, []string{f.Get(f.root).For("agent").Agent, f.Get(f.root).For("fix").Agent})
}
