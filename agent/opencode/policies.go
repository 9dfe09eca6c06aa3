package opencode

import (
	"context"
	"errors"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/xslices"
)

var errToolsForbidden = errors.New("An mcp.use policy in OpenCode's settings forbids the editor's tools; allow the resource `" + toolsetPrefix + "*` there.")

func (c *catalog) policiesOn(action string) []policy.Rule {
	return slices.DeleteFunc(slices.Clone(c.policies), func(p policy.Rule) bool { return p.Action != action })
}

func (c *catalog) forbids(action, resource string) bool {
	for _, p := range slices.Backward(c.policies) {
		if p.Action == action && policy.Match(p.Resource, resource) {
			return p.Effect == "deny"
		}
	}
	return false
}

// withPolicies adds those that say what must be asked each time, and where no yes may be saved.
func (c *catalog) withPolicies(rules agent.Rules) agent.Rules {
	const automatic, saved = "experimental.tool.auto", "experimental.permission.save"
	asksAlways := len(c.policiesOn(automatic)) > 0
	return func(action, resource string) agent.Effect {
		switch {
		case action == agent.ActionRemember && (c.forbids(automatic, resource) || c.forbids(saved, resource)):
			return agent.Deny
		case action == agent.ActionRemember:
			return agent.Allow
		case asksAlways && c.forbids(automatic, action+":"+resource):
			return max(agent.Ask, rules(action, resource))
		}
		return rules(action, resource)
	}
}

func (c *catalog) addNotices() {
	if c.warms {
		c.Notices = append(c.Notices, "OpenCode's `warming` setting is on, so it sends keep-alive requests after each agent task, which no budget here counts.")
	}
	if c.forbids("mcp.use", toolsetPrefix+toolsetDigits) {
		c.Notices = append(c.Notices, errToolsForbidden.Error())
	}
}

// coldTitle names the parent of the sessions that are kept from being warmed.
const coldTitle = "Editor actions"

// coldParent returns a session that never runs. OpenCode buys keep-alive requests for no child
// session, and a one-off action would otherwise cost several times its own price.
func (conn *connection) coldParent(ctx context.Context, spec runSpec) (string, error) {
	sessions, err := conn.protocol.sessions(ctx, spec.dir, "")
	if parent, ok := xslices.First(sessions, func(s sessionInfo) bool { return s.Title == coldTitle }); ok || err != nil {
		return parent.ID, err
	}
	spec.title, spec.rules = coldTitle, []policy.Rule{deny(rulesDivider), deny("*")}
	return conn.protocol.create(ctx, spec)
}
