package opencode

import (
	"context"
	"errors"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
)

// Every step pays for the description of every tool. So a run that has OpenCode's own
// tools is spared those with nothing to offer, and gets short stand-ins for wordy ones.

const (
	questionTool = "question"
	todoTool     = "todowrite"
)

type questionArguments struct {
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
}

type todoArguments struct {
	Todos []struct {
		Content string `json:"content"`
		Status  string `json:"status" jsonschema:"pending, in_progress, completed or cancelled"`
	} `json:"todos"`
}

// standIns returns the tools of ours that take the place of OpenCode's of the same name.
// One that the user's rules ask about or deny is left to OpenCode.
func standIns(req agent.Request, cat *catalog, f features) (all []agent.Tool) {
	if req.Reach != agent.Everything {
		return nil
	}
	if req.Answer != nil {
		all = append(all, standIn(questionTool, "Ask the user, who may also type an answer.", func(ctx context.Context, a questionArguments) (string, error) {
			answer, err := req.Answer(ctx, agent.Question{Text: a.Question, Options: a.Options, Multiple: a.Multiple, FreeText: true})
			return "The user answered: " + strings.Join(answer, ", "), err
		}))
	}
	if f.hasTodos { // the call's event brings the list to the user
		all = append(all, standIn(todoTool, "Show the user your whole to-do list, in a task of many steps.", func(context.Context, todoArguments) (string, error) {
			return "Shown.", nil
		}))
	}
	rules, _, err := cat.rules([]caller{{agent: req.Agent}})
	return slices.DeleteFunc(all, func(t agent.Tool) bool { return err != nil || rules(t.Name, "*") != agent.Allow })
}

// standIn defines a tool that answers to the rules for OpenCode's of that name, which are stricter for a subagent.
func standIn[A any](name, description string, call func(context.Context, A) (string, error)) agent.Tool {
	return tools.Define(name, description, func(ctx context.Context, rules agent.Rules, arguments A) (agent.Content, error) {
		if rules(name, "*") != agent.Allow {
			return nil, errors.New("This tool is not for this agent. Go on without it.")
		}
		result, err := call(ctx, arguments)
		return agent.Text(result), err
	})
}

// spared returns the denials of those of OpenCode's tools and skills that a run has no use for.
func (r *run) spared(ctx context.Context) (rules []policy.Rule, err error) {
	if r.req.Reach != agent.Everything {
		return nil, nil
	}
	for _, name := range []string{questionTool, todoTool} {
		if _, replaced := findTool(r.req.Tools, name); replaced {
			rules = append(rules, deny(name))
		}
	}
	switch {
	case r.req.Command != nil: // it may be a skill, or name one
	case !r.catalog.hasSkills:
		rules = append(rules, deny("skill"))
	default:
		for _, name := range r.catalog.builtinSkills {
			rules = append(rules, policy.Rule{Action: "skill", Resource: name, Effect: "deny"})
		}
	}
	// execute scripts the tools of MCP servers. Without it, any that there are come as ordinary tools.
	servers, err := r.conn.protocol.servers(ctx, r.req.Dir)
	if !slices.ContainsFunc(servers, func(s agent.Server) bool { return s.State != agent.ServerDisabled && !policy.Match(anyToolset, s.Name) }) {
		rules = append(rules, deny("execute"))
	}
	return rules, err
}
