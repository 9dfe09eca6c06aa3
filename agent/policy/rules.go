// Package policy decides what a task may do: it applies the user's OpenCode
// rules, keeps their grants, reads shell lines, and asks them through a Gate.
// It changes no file of the project and runs no tool, and must not know how
// OpenCode or the editor is reached.
package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"opencode-lsp/agent"
	"opencode-lsp/internal/workspace"
)

// A Rule is one of OpenCode's permission rules. In a list, the last that matches wins.
type Rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

func (r Rule) effect() agent.Effect {
	switch r.Effect {
	case "allow":
		return agent.Allow
	case "ask":
		return agent.Ask
	}
	return agent.Deny
}

// FinalDenials returns those of an agent's denials that it makes no exception to.
// Restated in a session, they hold even if a command switches to another agent.
func FinalDenials(rules []Rule) []Rule {
	var final []Rule
	for i, r := range rules {
		excepted := slices.ContainsFunc(rules[i+1:], func(later Rule) bool {
			return later.effect() != agent.Deny && (Match(r.Action, later.Action) || Match(later.Action, r.Action))
		})
		if r.effect() == agent.Deny && !excepted {
			final = append(final, r)
		}
	}
	return final
}

// An Evaluator applies the user's rules in one workspace as OpenCode does.
type Evaluator struct {
	Shell    string   // OpenCode's name for ActionShell
	Bases    []string // what a relative path may begin with when rules are matched; "" for nothing
	Policies []Rule   // on "action:resource"; they can only deny, and no agent overrides them
}

// Rules returns the strictest of several lists. It allocates nothing in the usual case.
func (e Evaluator) Rules(lists ...[]Rule) agent.Rules {
	compiled := map[string][][]Rule{}
	for _, action := range []string{agent.ActionRead, agent.ActionEdit, agent.ActionGrep, agent.ActionGlob, agent.ActionShell} {
		compiled[action] = e.about(action, lists)
	}
	outside := e.about("external_directory", lists)
	return func(action, resource string) agent.Effect {
		relevant, ok := compiled[action]
		if !ok {
			relevant = e.about(action, lists)
		}
		switch {
		case action != agent.ActionRead && action != agent.ActionEdit:
			return e.decide(relevant, action, resource)
		case filepath.IsAbs(resource):
			folder := path.Join(path.Dir(filepath.ToSlash(resource)), "*")
			return max(e.decide(relevant, action, resource), e.decide(outside, "external_directory", folder))
		}
		effect := agent.Allow
		for _, base := range e.Bases {
			effect = max(effect, e.decide(relevant, action, base+resource))
		}
		return effect
	}
}

// about keeps of each list the rules for an action.
func (e Evaluator) about(action string, lists [][]Rule) [][]Rule {
	if action == agent.ActionShell {
		action = e.Shell
	}
	relevant := make([][]Rule, len(lists))
	for i, list := range lists {
		relevant[i] = slices.DeleteFunc(slices.Clone(list), func(r Rule) bool { return !Match(r.Action, action) })
	}
	return relevant
}

func (e Evaluator) decide(lists [][]Rule, action, resource string) agent.Effect {
	effect := agent.Allow
	if len(e.Policies) > 0 {
		effect = lastMatch(e.Policies, action+":"+resource, agent.Allow)
	}
	for _, list := range lists {
		effect = max(effect, lastMatch(list, resource, agent.Ask))
	}
	return effect
}

func lastMatch(rules []Rule, resource string, otherwise agent.Effect) agent.Effect {
	for _, r := range slices.Backward(rules) {
		if Match(r.Resource, resource) {
			return r.effect()
		}
	}
	return otherwise
}

// Match is OpenCode's wildcard: * is any text and ? any character, both slashes
// are the same, and a closing " *" also matches nothing, so "rm *" covers "rm". On Windows it ignores case.
func Match(pattern, text string) bool {
	pattern, text = strings.ReplaceAll(workspace.Fold(pattern), `\`, "/"), strings.ReplaceAll(workspace.Fold(text), `\`, "/")
	if bare, ok := strings.CutSuffix(pattern, " *"); ok && wildcard(bare, text) {
		return true
	}
	return wildcard(pattern, text)
}

func wildcard(pattern, text string) bool {
	p, t := 0, 0
	star, resume := -1, 0 // after the latest *, and where in text it has got to
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			if p++; p == len(pattern) {
				return true
			}
			star, resume = p, t
		case p < len(pattern) && pattern[p] == '?':
			_, size := utf8.DecodeRuneInString(text[t:])
			p, t = p+1, t+size
		case p < len(pattern) && pattern[p] == text[t]:
			p, t = p+1, t+1
		case star < 0:
			return false
		default:
			_, size := utf8.DecodeRuneInString(text[resume:])
			resume += size
			if next := pattern[star]; next != '*' && next != '?' {
				skip := strings.IndexByte(text[resume:], next)
				if skip < 0 {
					return false
				}
				resume += skip
			}
			p, t = star, resume
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
