package actions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

const theDefault = "OpenCode's default"

// choices returns OpenCode's list for a setting. Variants are those of a model.
func choices(c agent.Catalog, key, model string) []string {
	switch key {
	case "model":
		return c.ModelIDs()
	case "agent":
		return c.PrimaryAgents()
	}
	return xslices.Last(c.Models, func(m agent.Model) bool { return m.ID == model }).Variants
}

func chosen(c config.Choice, key string) string {
	return map[string]string{"model": c.Model, "agent": c.Agent, "variant": c.Variant}[key]
}

// pick sets a key from one of OpenCode's lists, for one action or for all. For a failed task, it then runs that again.
func (e *Engine) pick(ctx context.Context, at document.Target, key string, c command.Pick) error {
	return e.pickAmong(ctx, at, key, c, "")
}

// pickAmong is pick for one provider's models, if it has any.
func (e *Engine) pickAmong(ctx context.Context, at document.Target, key string, c command.Pick, provider string) error {
	var failed *task.Task
	if c.Retry != "" {
		failed = e.tasks.Ended(task.Query{ID: c.Retry})
	}
	if failed != nil {
		if at.Root = failed.Target.Root; e.Settings.Get(at.Root).Actions[failed.Action.Name].Model != "" {
			c.Instruction = failed.Action.Name // or the pick would not reach it
		}
	}
	settings, name := e.Settings.Get(at.Root), c.Instruction
	names := append(prompt.Configurable(), xslices.Map(prompt.Own(settings), func(a prompt.Action) string { return a.Name })...)
	if c.AskAction {
		i := e.Questions.Pick(ctx, at, "Pick the "+key+" for which action?", xslices.Map(names, func(name string) string {
			if own := chosen(settings.For(name), key); own != chosen(settings.Choice, key) {
				return name + " (" + cmp.Or(own, theDefault) + ")"
			}
			return name
		}))
		if i < 0 {
			return nil
		}
		name = names[i]
	}
	if _, ok := prompt.Lookup(settings, name); name != "" && !ok && !slices.Contains(names, name) {
		return phrase.Errorf("There is no action named %q; name one, or none to pick for all.", name)
	}
	catalog, err := e.Backends.Catalog(ctx, at.Root)
	if err != nil {
		return err
	}
	options, whom := choices(catalog, key, e.modelFor(at.Root, settings.For(name))), cmp.Or(name, "all actions")
	if len(options) == 0 {
		return phrase.Errorf("OpenCode lists no %s to pick from.", key)
	}
	values := xslices.Filter(options, func(id string) bool { return strings.HasPrefix(id, provider+"/") })
	if len(values) == 0 {
		values = append([]string{""}, options...)
	}
	now := settings.For(name)
	usual := theDefault
	if model := e.modelFor(at.Root, config.Choice{Agent: now.Agent}); key == "model" && model != "" {
		usual += ", " + model
	}
	i := e.Questions.Pick(ctx, at, "Pick the "+key+" for "+whom+".", xslices.Map(values, func(value string) string {
		if value == chosen(now, key) {
			return cmp.Or(value, usual) + " (current)"
		}
		return cmp.Or(value, usual)
	}))
	if i < 0 {
		return nil
	}
	value := values[i]
	if err := e.Settings.Pick(name, key, value); err != nil {
		e.Editor.Tell(editor.Warning, "The pick holds for this session only: "+err.Error())
	} else if others := e.otherModels(at.Root); name == "" && key == "model" && len(others) > 0 {
		e.Editor.Tell(editor.Info, "Now using "+cmp.Or(value, usual)+", except for "+phrase.List(others)+".")
	} else {
		e.Editor.Tell(editor.Ack, "Now using "+cmp.Or(value, usual)+" for "+whom+".")
	}
	e.refreshStatus(ctx, at.Root)
	if e.Editor.Refresh(); failed == nil {
		return nil
	}
	e.Chats.ForgetModel(failed.Conversation)
	return e.Chats.Resume(ctx, failed)
}
