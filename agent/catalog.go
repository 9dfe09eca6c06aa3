package agent

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A catalog is what OpenCode has in one workspace. It is shared, so never changed.
type catalog struct {
	Catalog
	guessed  bool      // OpenCode does not tell its default model
	toolless []string  // the models that cannot call tools
	profiles []profile // hidden ones too; the default comes first
	judge    judge
}

type profile struct {
	Profile
	hidden         bool
	model, variant string
	rules          []rule
}

// catalog fetches a workspace's catalog, unless no event has put the last one in doubt.
func (l *link) catalog(ctx context.Context, dir string) (*catalog, error) {
	l.mu.Lock()
	cache := l.catalogs // replaced by such an event, so a fetch that overlaps one is not kept
	cat := cache[dir]
	l.mu.Unlock()
	if cat != nil {
		return cat, nil
	}
	cat, err := l.server.catalog(ctx, dir)
	if err != nil {
		return nil, err
	}
	for _, p := range cat.profiles {
		if !p.hidden {
			cat.Agents = append(cat.Agents, p.Profile)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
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

func (c *catalog) model(id string) (Model, bool) {
	i := slices.IndexFunc(c.Models, func(m Model) bool { return m.ID == id })
	if i < 0 {
		return Model{}, false
	}
	return c.Models[i], true
}

// turn checks a request's choices before anything is made or spent, and fills in the defaults.
func (c *catalog) turn(req Request) (turn, error) {
	p, err := c.profile(req.Agent)
	if err != nil {
		return turn{}, err
	}
	t := turn{
		place: place{req.Dir, req.Session}, title: cmp.Or(req.Title, "Editor task"), agent: p.Name,
		model: cmp.Or(req.Model, p.model), variant: req.Variant, prompt: req.Prompt, command: req.Command,
	}
	if req.Command != nil {
		if !slices.ContainsFunc(c.Commands, func(command Command) bool { return command.Name == req.Command.Name }) {
			return t, fail(errSetup, "OpenCode has no command %q here; check its name.", req.Command.Name)
		}
		t.rules = finalDenials(p.rules)
	}
	switch {
	case len(c.Models) == 0:
		return t, errNoModel
	case t.model == "" && c.guessed:
		return t, nil
	}
	t.model = cmp.Or(t.model, c.DefaultModel)
	m, ok := c.model(t.model)
	switch {
	case !ok:
		return t, fail(errModelSetup, "OpenCode has no model %q; choose one that `opencode models` lists.", t.model)
	case len(req.Tools) > 0 && slices.Contains(c.toolless, m.ID):
		return t, fail(ErrModel, "The model %s cannot call tools, which this action needs; choose another model.", m.ID)
	case t.variant == "" && m.ID == p.model && slices.Contains(m.Variants, p.variant):
		t.variant = p.variant
	case t.variant != "" && !slices.Contains(m.Variants, t.variant):
		return t, fail(ErrModel, "The model %s has no variant %q; choose one of: %s.", m.ID, t.variant, strings.Join(append([]string{"none"}, m.Variants...), ", "))
	}
	return t, nil
}

// permitTemplate asks before a command whose text runs shell commands, since
// OpenCode runs those in the real project whatever the rules say.
func (l *link) permitTemplate(ctx context.Context, req Request) error {
	templates, err := l.server.templates(ctx, req.Dir, req.Command.Name)
	if err != nil {
		return err
	}
	var commands []string
	for _, template := range append(templates, "") { // the arguments alone too
		for _, command := range expansions(template, req.Command.Arguments) {
			if !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
	}
	if len(commands) == 0 {
		return nil
	}
	if err = errCannotAsk; req.Permit != nil {
		err = req.Permit(ctx, Permission{Action: ActionTemplate, Resources: commands})
	}
	if err != nil {
		return fmt.Errorf("The command /%s runs shell commands, which were not allowed (%s).", req.Command.Name, quote(err.Error()))
	}
	return nil
}

// expansions returns each !`command` in a template once its arguments are in
// place, where one may be made of both.
func expansions(template, arguments string) []string {
	words := regexp.MustCompile(`(?i)\[Image\s+\d+\]|"[^"]*"|'[^']*'|[^\s"']+`).FindAllString(arguments, -1)
	for i, word := range words {
		if word[0] == '"' || word[0] == '\'' {
			words[i] = word[1 : len(word)-1]
		}
	}
	placeholder := regexp.MustCompile(`\$(ARGUMENTS|[1-9]\d*)`)
	last := 0 // the highest position takes the rest of the words
	for _, found := range placeholder.FindAllString(template, -1) {
		n, _ := strconv.Atoi(found[1:])
		last = max(last, n)
	}
	if !placeholder.MatchString(template) {
		template += "\n\n$ARGUMENTS"
	}
	text := placeholder.ReplaceAllStringFunc(template, func(found string) string {
		switch n, _ := strconv.Atoi(found[1:]); {
		case n == 0:
			return arguments
		case n > len(words):
			return ""
		case n == last:
			return strings.Join(words[n-1:], " ")
		default:
			return words[n-1]
		}
	})
	var commands []string
	for _, found := range regexp.MustCompile("!`([^`]+)`").FindAllStringSubmatch(text, -1) {
		commands = append(commands, found[1])
	}
	return commands
}
