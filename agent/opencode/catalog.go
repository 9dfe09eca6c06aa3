package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/xslices"
)

// A catalog is what OpenCode has in one workspace. It is shared, so never changed.
type catalog struct {
	agent.Catalog
	defaultUnknown bool          // OpenCode does not tell its default model
	configured     bool          // the default model is the one that the configuration names
	free           []string      // the models of the free tier
	warms          bool          // OpenCode sends keep-alive requests for top-level sessions
	policies       []policy.Rule // the last that matches wins
	defaultVariant string
	toolless       []string               // the models that cannot call tools
	imageless      []string               // the models that take no images
	prices         map[string]agent.Price // by model
	profiles       []profile              // hidden ones too; the default comes first
	evaluator      policy.Evaluator
	builtinSkills  []string // they are about OpenCode itself
	hasSkills      bool     // besides those
}

type profile struct {
	agent.Profile
	hidden         bool
	model, variant string
	rules          []policy.Rule
	steps          int // how many it may take; 0 for any number
}

// Catalog implements agent.Agent.
func (c *Client) Catalog(ctx context.Context, dir string) (agent.Catalog, error) {
	return inWorkspace(ctx, c, dir, func(_ context.Context, _ *connection, cat *catalog) (agent.Catalog, error) { return cat.Catalog, nil })
}

// Peek implements agent.Peeker.
func (c *Client) Peek(ctx context.Context, dir string) agent.Catalog {
	c.mu.Lock()
	conn := c.conn
	c.mu.Unlock()
	if conn != nil {
		_, _ = conn.catalog(ctx, dir) // if that fails, the last one will do
	}
	last, _ := c.lastCatalogs.Load(dir)
	if cat, ok := last.(*catalog); ok {
		return cat.withTerminalModel(c.stateDir()).Catalog
	}
	return agent.Catalog{}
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
		rules, _, err := cat.rules([]caller{{agent: agentName}})
		return rules, err
	})
}

// catalog fetches a workspace's catalog, unless no event has put the last one in doubt.
func (conn *connection) catalog(ctx context.Context, dir string) (*catalog, error) {
	turn, _ := conn.fetching.LoadOrStore(dir, semaphore.NewWeighted(1))
	if turn.(*semaphore.Weighted).Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer turn.(*semaphore.Weighted).Release(1)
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
	cat.Readable = append(cat.Readable, filepath.Join(conn.client.xdg("XDG_DATA_HOME", "share"), "tool-output"))
	for _, variable := range []string{"OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"} {
		if off, _ := strconv.ParseBool(conn.client.getenv(variable)); off {
			cat.Instructions.Names = slices.DeleteFunc(cat.Instructions.Names, func(name string) bool { return name == "CLAUDE.md" })
		}
	}
	cat.evaluator.Policies = cat.policiesOn("tool.use")
	for _, p := range cat.profiles {
		if !p.hidden {
			p.Model = p.model
			cat.Agents = append(cat.Agents, p.Profile)
		}
	}
	conn.client.lastCatalogs.Store(dir, cat)
	conn.mu.Lock()
	defer conn.mu.Unlock()
	cache[dir] = cat
	return cat, nil
}

// withTerminalModel returns a catalog whose default is the model last picked in OpenCode's
// terminal, as it is there unless the configuration names one. No event tells of a new pick.
func (c *catalog) withTerminalModel(stateDir string) *catalog {
	if c.configured {
		return c
	}
	var picks struct {
		Recent  []v1Model
		Variant map[string]string
	}
	data, _ := os.ReadFile(filepath.Join(stateDir, "model.json"))
	_ = json.Unmarshal(data, &picks) // without it, nothing has been picked
	for _, pick := range picks.Recent {
		if m, ok := c.model(pick.String()); ok {
			picked := *c
			picked.DefaultModel, picked.defaultVariant, picked.defaultUnknown = m.ID, picks.Variant[m.ID], false
			return &picked
		}
	}
	return c
}

// addSkill takes in a skill, and where it is defined.
func (c *catalog) addSkill(name, file string) {
	switch {
	case file == "<built-in>": // 1.x lists it whatever a session denies
	case strings.HasPrefix(file, "/builtin/"):
		c.builtinSkills = append(c.builtinSkills, name)
	case filepath.IsAbs(file) && filepath.Base(file) == "SKILL.md":
		c.hasSkills, c.Readable = true, append(c.Readable, filepath.Dir(file))
	default:
		c.hasSkills = true
	}
}

// isPublic is what we keep of a provider's key: whether it is the one that stands for none, on the free tier.
type isPublic bool

func (p *isPublic) UnmarshalJSON(data []byte) error {
	*p = string(data) == `"public"`
	return nil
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
func (c *catalog) rules(callers []caller) (agent.Rules, policy.Written, error) {
	lists := make([][]policy.Rule, len(callers))
	for i, caller := range callers {
		p, err := c.profile(caller.agent)
		if err != nil {
			return nil, policy.Written{}, err
		}
		lists[i] = slices.Concat(p.rules, caller.rules)
	}
	return c.withPolicies(c.evaluator.Rules(lists...)), policy.Written{Evaluator: c.evaluator, Lists: lists}, nil
}

func (c *catalog) model(id string) (agent.Model, bool) {
	return xslices.First(c.Models, func(m agent.Model) bool { return m.ID == id })
}

func forbidden(provider string) error {
	return fail(agent.ErrModel, "A provider.use policy in OpenCode's settings forbids %s; choose another model.", provider)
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
	provider, _, _ := strings.Cut(spec.model, "/")
	switch {
	case provider != "" && c.forbids("provider.use", provider):
		return spec, forbidden(provider)
	case len(c.Models) == 0:
		return spec, errNoModel
	case spec.model == "" && len(c.free) == len(c.Models):
		return spec, errFreeTier
	case spec.model == "" && c.defaultUnknown:
		return spec, c.takes("", req.Prompt)
	}
	usual := p
	if spec.model == "" {
		spec.model, usual = c.DefaultModel, profile{model: c.DefaultModel, variant: c.defaultVariant}
	}
	m, ok := c.model(spec.model)
	switch {
	case !ok:
		return spec, fail(errModelSetup, "OpenCode has no model %q; choose one that `opencode models` lists.", spec.model)
	case slices.Contains(c.free, m.ID):
		return spec, errFreeTier
	case len(req.Tools) > 0 && slices.Contains(c.toolless, m.ID):
		return spec, fail(agent.ErrModel, "The model %s cannot call tools, which this action needs; choose another model.", m.ID)
	case spec.variant == "" && m.ID == usual.model && slices.Contains(m.Variants, usual.variant):
		spec.variant = usual.variant
	case spec.variant != "" && !slices.Contains(m.Variants, spec.variant):
		return spec, fail(agent.ErrModel, "The model %s has no variant %q; choose one of: %s.", m.ID, spec.variant, strings.Join(append([]string{"none"}, m.Variants...), ", "))
	}
	return spec, c.takes(m.ID, req.Prompt)
}

// errImageless is the kind of takes' errors.
var errImageless = errors.Join(agent.ErrImage, errModelSetup)

// takes refuses images for a model that takes none: OpenCode would send the message without them. "" is a model that is not known.
func (c *catalog) takes(model string, message agent.Content) error {
	switch {
	case !slices.ContainsFunc(message, func(p agent.Part) bool { return p.Image != nil }):
	case slices.Contains(c.imageless, model):
		return fail(errImageless, "Nothing was sent, as the model %s takes no images; choose another model, or leave the image out.", model)
	case model == "" && len(c.imageless) > 0:
		return fail(errImageless, "Nothing was sent, as OpenCode does not say whether its default model takes images; choose a model.")
	}
	return nil
}
