package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/xslices"
)

// Sessions implements agent.SessionStore.
func (c *Client) Sessions(ctx context.Context, dir string) ([]agent.Session, error) {
	return c.Search(ctx, dir, nil)
}

// History implements agent.SessionStore.
func (c *Client) History(ctx context.Context, dir, session string) ([]agent.Message, error) {
	return inWorkspace(ctx, c, dir, func(ctx context.Context, conn *connection, cat *catalog) ([]agent.Message, error) {
		stored, err := conn.protocol.history(ctx, sessionRef{dir, session})
		return xslices.Map(stored, func(step storedMessage) agent.Message {
			model, _ := cat.model(step.model)
			step.Usage.ContextLimit = model.ContextLimit
			return step.Message
		}), err
	})
}

// A toolState is how both generations store a call.
type toolState struct {
	Status string
	Input  json.RawMessage
}

// storedKind counts commentary as reasoning.
func storedKind(kind string, commentary bool) string {
	if kind == "text" && commentary {
		return "reasoning"
	}
	return kind
}

// add puts one part of a stored step into its message.
func (s *storedMessage) add(kind, text, tool string, state toolState, failure string) {
	switch kind {
	case "text":
		s.Text += text
	case "reasoning":
		s.Reasoning += text
	case "tool":
		call := toolStarted(tool, state.Input)
		call.Failed, call.Refused = state.Status != "completed", policy.IsRefusal(failure)
		s.Tools = append(s.Tools, call)
	}
}

// withSession calls f with a run that owns an idle session and answers nothing.
func (c *Client) withSession(ctx context.Context, ref sessionRef, f func(context.Context, *run, sessionInfo) error) error {
	_, err := c.withRun(ctx, agent.Request{Dir: ref.dir, Session: ref.session}, func(ctx context.Context, r *run) error {
		r.noReply = true
		info, err := r.takeOver(ctx, ref)
		if err != nil {
			return err
		}
		return f(ctx, r, info)
	})
	return err
}

// Compact implements agent.SessionStore.
func (c *Client) Compact(ctx context.Context, dir, session string) error {
	ref := sessionRef{dir, session}
	return c.withSession(ctx, ref, func(ctx context.Context, r *run, info sessionInfo) error {
		return r.follow(ctx, runSpec{sessionRef: ref, model: cmp.Or(info.Model, r.catalog.DefaultModel)}, r.conn.protocol.compact)
	})
}

// HandOver implements agent.SessionStore. Owning the session keeps a run of ours from being handed OpenCode's own tools.
func (c *Client) HandOver(ctx context.Context, dir, session string) (command []string, err error) {
	ref := sessionRef{dir, session}
	err = c.withSession(ctx, ref, func(ctx context.Context, r *run, info sessionInfo) error {
		arguments := []string{"--session", session, dir}
		if c.opts.URL != "" {
			arguments = r.conn.protocol.attach(ref, r.conn.info.URL)
		}
		command = append([]string{cmp.Or(r.conn.info.Path, "opencode")}, arguments...)
		return r.conn.protocol.setRules(ctx, ref, ownRules(info.rules))
	})
	return command, err
}

func allow(action string) policy.Rule {
	return policy.Rule{Action: action, Resource: "*", Effect: "allow"}
}
func deny(action string) policy.Rule {
	return policy.Rule{Action: action, Resource: "*", Effect: "deny"}
}

// sessionRules returns what a session of ours adds to the user's rules. All of
// it denies, but for the toolset's tools, which check the user's rules themselves.
func sessionRules(f features, reach agent.Reach, toolset string) []policy.Rule {
	rules := []policy.Rule{deny("*")}
	if reach == agent.Everything {
		rules = xslices.Map(slices.Concat(f.native, otherToolsets(f, toolset)), deny)
	}
	if toolset != "" {
		rules = append(rules, allow(toolset+"_*"))
	}
	return rules
}

// rulesDivider is a rule about nothing. In a session's rules, ours come after it.
const rulesDivider = "opencode-lsp"

// ownRules returns the rules that a session had before it was ours.
func ownRules(rules []policy.Rule) []policy.Rule {
	if i := slices.Index(rules, deny(rulesDivider)); i >= 0 {
		return rules[:i]
	}
	return rules
}

// otherToolsets returns patterns for the tools of every other task and editor.
func otherToolsets(f features, toolset string) []string {
	if f.namesCallers || toolset == "" {
		return []string{anyToolset + "_*"}
	}
	// There a subagent inherits only the denials, so none of them may match this toolset.
	var patterns []string
	for i := len(toolsetPrefix); i < len(toolset); i++ {
		for _, digit := range toolsetDigits {
			if byte(digit) != toolset[i] {
				patterns = append(patterns, anyToolset[:i]+string(digit)+anyToolset[i+1:]+"_*")
			}
		}
	}
	return patterns
}

// isQuick reports whether a session's rules are the quick lane's.
func isQuick(rules []policy.Rule) bool { return len(rules) > 0 && rules[len(rules)-1] == deny("*") }
