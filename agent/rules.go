package agent

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// A rule is one of OpenCode's permission rules. In a list, the last that matches wins.
type rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

func allow(action string) rule { return rule{action, "*", "allow"} }
func deny(action string) rule  { return rule{action, "*", "deny"} }

func (r rule) effect() Effect {
	switch r.Effect {
	case "allow":
		return Allow
	case "ask":
		return Ask
	}
	return Deny
}

// sessionRules returns what a session of ours adds to the user's rules. All of
// it denies, but for the offer's tools, which check the user's rules themselves.
func sessionRules(t traits, reach Reach, offer string) []rule {
	rules := []rule{deny("*")}
	if reach == Everything {
		rules = nil
		for _, action := range slices.Concat(t.native, otherOffers(t, offer)) {
			rules = append(rules, deny(action))
		}
	}
	if offer != "" {
		rules = append(rules, allow(offer+"_*"))
	}
	return rules
}

// divider is a rule about nothing. In a session's rules, ours come after it.
const divider = "opencode-lsp"

// ownRules returns the rules that a session had before it was ours.
func ownRules(rules []rule) []rule {
	if i := slices.Index(rules, deny(divider)); i >= 0 {
		return rules[:i]
	}
	return rules
}

// otherOffers returns patterns for the tools of every other task and editor.
func otherOffers(t traits, offer string) []string {
	if t.namesCallers || offer == "" {
		return []string{anyOffer + "_*"}
	}
	// There a subagent inherits only the denials, so none of them may match this offer.
	var patterns []string
	for i := len(offerPrefix); i < len(offer); i++ {
		for _, digit := range offerDigits {
			if byte(digit) != offer[i] {
				patterns = append(patterns, anyOffer[:i]+string(digit)+anyOffer[i+1:]+"_*")
			}
		}
	}
	return patterns
}

// isQuick reports whether a session's rules are the quick lane's.
func isQuick(rules []rule) bool { return len(rules) > 0 && rules[len(rules)-1] == deny("*") }

// finalDenials returns those of an agent's denials that it makes no exception to.
// Restated in a session, they hold even if a command switches to another agent.
func finalDenials(rules []rule) []rule {
	var final []rule
	for i, r := range rules {
		excepted := slices.ContainsFunc(rules[i+1:], func(later rule) bool {
			return later.effect() != Deny && (match(r.Action, later.Action) || match(later.Action, r.Action))
		})
		if r.effect() == Deny && !excepted {
			final = append(final, r)
		}
	}
	return final
}

// A judge applies the user's rules in one workspace as OpenCode does.
type judge struct {
	shell    string   // OpenCode's name for ActionShell
	bases    []string // what a relative path may begin with when rules are matched; "" for nothing
	policies []rule   // on "action:resource"; they can only deny, and no agent overrides them
}

// rules returns the strictest of several lists. It allocates nothing in the usual case.
func (j judge) rules(lists ...[]rule) Rules {
	compiled := map[string][][]rule{}
	for _, action := range []string{ActionRead, ActionEdit, ActionGrep, ActionGlob, ActionShell} {
		compiled[action] = j.about(action, lists)
	}
	outside := j.about("external_directory", lists)
	return func(action, resource string) Effect {
		relevant, ok := compiled[action]
		if !ok {
			relevant = j.about(action, lists)
		}
		switch {
		case action != ActionRead && action != ActionEdit:
			return j.decide(relevant, action, resource)
		case filepath.IsAbs(resource):
			folder := path.Join(path.Dir(filepath.ToSlash(resource)), "*")
			return max(j.decide(relevant, action, resource), j.decide(outside, "external_directory", folder))
		}
		effect := Allow
		for _, base := range j.bases {
			effect = max(effect, j.decide(relevant, action, base+resource))
		}
		return effect
	}
}

// about keeps of each list the rules for an action.
func (j judge) about(action string, lists [][]rule) [][]rule {
	if action == ActionShell {
		action = j.shell
	}
	relevant := make([][]rule, len(lists))
	for i, list := range lists {
		relevant[i] = slices.DeleteFunc(slices.Clone(list), func(r rule) bool { return !match(r.Action, action) })
	}
	return relevant
}

func (j judge) decide(lists [][]rule, action, resource string) Effect {
	effect := Allow
	if len(j.policies) > 0 {
		effect = lastMatch(j.policies, action+":"+resource, Allow)
	}
	for _, list := range lists {
		effect = max(effect, lastMatch(list, resource, Ask))
	}
	return effect
}

func lastMatch(rules []rule, resource string, otherwise Effect) Effect {
	for _, r := range slices.Backward(rules) {
		if match(r.Resource, resource) {
			return r.effect()
		}
	}
	return otherwise
}

// match is OpenCode's wildcard: * is any text and ? any character, both slashes
// are the same, and a closing " *" also matches nothing, so "rm *" covers "rm".
func match(pattern, text string) bool {
	pattern, text = strings.ReplaceAll(pattern, `\`, "/"), strings.ReplaceAll(text, `\`, "/")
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
