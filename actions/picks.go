package actions

import (
	"cmp"
	"context"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
)

const theDefault = "OpenCode's default"

// catalog returns OpenCode's lists, and remembers them for completion.
func (e *Engine) catalog(ctx context.Context, root string) (agent.Catalog, error) {
	a, err := e.connectAloud(ctx, root)
	if err != nil {
		return agent.Catalog{}, err
	}
	catalog, err := a.Catalog(ctx, root)
	if err == nil {
		e.set(func() { e.state(root).catalog = catalog })
	}
	return catalog, err
}

// connectAloud is connect for a command that has no progress.
func (e *Engine) connectAloud(ctx context.Context, root string) (agent.Agent, error) {
	return e.connect(ctx, root, func() { e.editor.Tell(Done, "Starting OpenCode…") })
}

func modelIDs(c agent.Catalog, _ config.Choice) (ids []string) {
	for _, m := range c.Models {
		ids = append(ids, m.ID)
	}
	return ids
}

// pickModel picks the model. For a failed task, it then runs that again.
func (e *Engine) pickModel(ctx context.Context, req request) error {
	failed := e.noteByID(req.ID)
	if failed == nil || failed.again == nil {
		_, err := e.pickSetting(ctx, req, "model", modelIDs)
		return err
	}
	if t := failed.again; t.settings.Actions[t.action.name].Model != "" {
		req.Instruction = t.action.name // or the pick would not reach it
	}
	req.root = failed.root
	picked, err := e.pickSetting(ctx, req, "model", modelIDs)
	if !picked {
		return err
	}
	e.set(func() { failed.again.conversation.choice.Model = "" })
	return e.retry(ctx, req)
}

func (e *Engine) pickAgent(ctx context.Context, req request) error {
	_, err := e.pickSetting(ctx, req, "agent", func(c agent.Catalog, _ config.Choice) (names []string) {
		for _, p := range c.Agents {
			if !p.Subagent {
				names = append(names, p.Name)
			}
		}
		return names
	})
	return err
}

func (e *Engine) pickVariant(ctx context.Context, req request) error {
	_, err := e.pickSetting(ctx, req, "variant", func(c agent.Catalog, now config.Choice) []string {
		return latest(c.Models, func(m agent.Model) bool { return m.ID == cmp.Or(now.Model, c.DefaultModel) }).Variants
	})
	return err
}

// pickSetting sets a key from one of OpenCode's lists, for the action that the instruction names or for all.
func (e *Engine) pickSetting(ctx context.Context, req request, key string, values func(agent.Catalog, config.Choice) []string) (bool, error) {
	settings, name, whom := e.Settings.Get(req.root), req.Instruction, "all actions"
	if req.ID == idOneAction {
		titles := Configurable()
		for _, a := range ownActions(settings) {
			titles = append(titles, a.name)
		}
		i := e.pick(ctx, req.place, "Pick the "+key+" for which action?", titles)
		if i < 0 {
			return false, nil
		}
		name = titles[i]
	}
	if name != "" {
		if _, ok := lookup(settings, name); !ok && !slices.Contains(Configurable(), name) {
			return false, refuse("There is no action named %q; name one, or none to pick for all.", name)
		}
		whom = name
	}
	catalog, err := e.catalog(ctx, req.root)
	if err != nil {
		return false, err
	}
	options := values(catalog, settings.For(name))
	if len(options) == 0 {
		return false, refuse("OpenCode lists no %s to pick from.", key)
	}
	shown := append([]string{theDefault}, options...)
	i := e.pick(ctx, req.place, "Pick the "+key+" for "+whom+".", shown)
	if i < 0 {
		return false, nil
	}
	err = e.Settings.Pick(name, key, append([]string{""}, options...)[i])
	e.editor.Refresh()
	if err != nil {
		e.editor.Tell(Warning, "The pick holds for this session only: "+err.Error())
	} else {
		e.editor.Tell(Done, "The "+key+" for "+whom+" is now "+shown[i]+".")
	}
	return true, nil
}

// idOneAction is the id of an offer to pick for one action, which is asked for first.
const idOneAction = "one-action"
