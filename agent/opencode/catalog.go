package opencode

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
)

// A catalog is what OpenCode has in one workspace. It is shared, so never changed.
type catalog struct {
	agent.Catalog
	defaultUnknown bool      // OpenCode does not tell its default model
	toolless       []string  // the models that cannot call tools
	profiles       []profile // hidden ones too; the default comes first
	evaluator      policy.Evaluator
}

type profile struct {
	agent.Profile
	hidden         bool
	model, variant string
	rules          []policy.Rule
}

// Catalog implements agent.Agent.
func (c *Client) Catalog(ctx context.Context, dir string) (agent.Catalog, error) {
	return inWorkspace(ctx, c, dir, func(_ context.Context, _ *connection, cat *catalog) (agent.Catalog, error) { return cat.Catalog, nil })
}

// Check implements agent.Checker.
func (c *Client) Check(ctx context.Context, req agent.Request) (string, error) {
	return inWorkspace(ctx, c, req.Dir, func(_ context.Context, _ *connection, cat *catalog) (string, error) {
		spec, err := cat.resolve(req)
		return cmp.Or(spec.model, cat.DefaultModel), err
	})
}

// Rules implements agent.Agent.
func (c *Client) Rules(ctx context.Context, dir, agentName string) (agent.Rules, error) {
	return inWorkspace(ctx, c, dir, func(_ context.Context, _ *connection, cat *catalog) (agent.Rules, error) {
		return cat.rules([]caller{{agent: agentName}})
	})
}

// catalog fetches a workspace's catalog, unless no event has put the last one in doubt.
func (conn *connection) catalog(ctx context.Context, dir string) (*catalog, error) {
	conn.mu.Lock()
	cache := conn.catalogs // replaced by such an event, so a fetch that overlaps one is not kept
	cat := cache[dir]
	conn.mu.Unlock()
	if cat != nil {
		return cat, nil
	}
	cat, err := conn.protocol.catalog(ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, p := range cat.profiles {
		if !p.hidden {
			cat.Agents = append(cat.Agents, p.Profile)
		}
	}
	conn.mu.Lock()
	defer conn.mu.Unlock()
	cache[dir] = cat
	return cat, nil
}

// profile returns an agent; "" is the default one.
func (c *catalog) profile(name string) (profile, error) {
	for _, p := range c.profiles {
		if p.Name == name || name == "" && !p.Subagent && !p.hidden {
			return p, nil
		}
	}
	var names []string
	for _, p := range c.Agents {
		if !p.Subagent {
			names = append(names, p.Name)
		}
	}
	return profile{}, fail(errSetup, "OpenCode has no agent %q; choose one of: %s.", name, strings.Join(names, ", "))
}

// A caller is an agent, with the rules that its session adds.
type caller struct {
	agent string
	rules []policy.Rule
}

// rules returns the strictest of what the callers may do.
func (c *catalog) rules(callers []caller) (agent.Rules, error) {
	lists := make([][]policy.Rule, len(callers))
	for i, caller := range callers {
		p, err := c.profile(caller.agent)
		if err != nil {
			return nil, err
		}
		lists[i] = slices.Concat(p.rules, caller.rules)
	}
	return c.evaluator.Rules(lists...), nil
}

func (c *catalog) model(id string) (agent.Model, bool) {
	return first(c.Models, func(m agent.Model) bool { return m.ID == id })
}

// resolve checks a request's choices before anything is made or spent, and fills in the defaults.
func (c *catalog) resolve(req agent.Request) (runSpec, error) {
	p, err := c.profile(req.Agent)
	if err != nil {
		return runSpec{}, err
	}
	spec := runSpec{
		sessionRef: sessionRef{req.Dir, req.Session}, title: cmp.Or(req.Title, "Editor task"), agent: p.Name,
		model: cmp.Or(req.Model, p.model), variant: req.Variant, prompt: req.Prompt, command: req.Command,
	}
	if req.Command != nil {
		if !slices.ContainsFunc(c.Commands, func(command agent.Command) bool { return command.Name == req.Command.Name }) {
			return spec, fail(errSetup, "OpenCode has no command %q here; check its name.", req.Command.Name)
		}
		spec.rules = policy.FinalDenials(p.rules)
	}
	switch {
	case len(c.Models) == 0:
		return spec, errNoModel
	case spec.model == "" && c.defaultUnknown:
		return spec, nil
	}
	spec.model = cmp.Or(spec.model, c.DefaultModel)
	m, ok := c.model(spec.model)
	switch {
	case !ok:
		return spec, fail(errModelSetup, "OpenCode has no model %q; choose one that `opencode models` lists.", spec.model)
	case len(req.Tools) > 0 && slices.Contains(c.toolless, m.ID):
		return spec, fail(agent.ErrModel, "The model %s cannot call tools, which this action needs; choose another model.", m.ID)
	case spec.variant == "" && m.ID == p.model && slices.Contains(m.Variants, p.variant):
		spec.variant = p.variant
	case spec.variant != "" && !slices.Contains(m.Variants, spec.variant):
		return spec, fail(agent.ErrModel, "The model %s has no variant %q; choose one of: %s.", m.ID, spec.variant, strings.Join(append([]string{"none"}, m.Variants...), ", "))
	}
	return spec, nil
}
