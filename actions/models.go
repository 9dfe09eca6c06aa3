package actions

import (
	"cmp"
	"maps"
	"slices"

	"opencode-lsp/internal/config"
)

// modelFor returns the model that a choice would use, from memory. It is "" if
// that is up to an OpenCode which has not been asked yet, since asking would start it.
func (e *Engine) modelFor(root string, c config.Choice) string {
	model := cmp.Or(c.Model, e.Backends.Known(root).Catalog.ModelOf(c.Agent))
	for _, t := range slices.Backward(e.tasks.Recent()) { // OpenCode 1.x tells its default only by using it
		if model == "" && t.Target.Root == root && t.Choice == c && t.Action.Command == "" {
			model = t.State().Model
		}
	}
	return model
}

// otherModels names the actions that do not use the overall model, such as "refactor: acme/small".
func (e *Engine) otherModels(root string) []string {
	settings, others := e.Settings.Get(root), []string{}
	overall := e.modelFor(root, settings.Choice)
	for _, name := range slices.Sorted(maps.Keys(settings.Actions)) {
		if own := e.modelFor(root, settings.For(name)); own != overall {
			others = append(others, name+": "+cmp.Or(own, theDefault))
		}
	}
	return others
}
