package task

import (
	"context"
	"path/filepath"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/internal/workspace"
)

// rules returns the user's rules for the task. An open file is also held to those
// for the name that it was opened by, which may be another workspace folder's.
func (t *Task) rules(ctx context.Context, a agent.Agent) (agent.Rules, error) {
	own, err := a.Rules(ctx, t.Target.Root, t.Choice.Agent)
	if err != nil {
		return nil, err
	}
	documents := t.runner.Documents
	type alias struct {
		of, name string
		rules    agent.Rules
	}
	var aliases []alias
	for _, path := range documents.OpenPaths() {
		link := documents.OpenedAs(path)
		if link == "" || documents.RootOf(path) != t.Target.Root {
			continue
		}
		root, rules := documents.RootOf(link), own
		if root != t.Target.Root && slices.Contains(documents.AllFolders(), root) {
			if rules, err = t.rulesIn(ctx, a, root, own); err != nil {
				return nil, err
			}
		}
		name, _ := workspace.Rel(root, link)
		aliases = append(aliases, alias{t.gate.Locate(path).Name, name, rules})
	}
	return func(action, resource string) agent.Effect {
		effect := own(action, resource)
		for _, alias := range aliases {
			if alias.of == resource && (action == agent.ActionRead || action == agent.ActionEdit) {
				effect = max(effect, alias.rules(action, alias.name))
			}
		}
		return effect
	}, nil
}

// rulesIn returns the rules for the files of another workspace folder: its own, and no less than the task's.
func (t *Task) rulesIn(ctx context.Context, a agent.Agent, root string, own agent.Rules) (agent.Rules, error) {
	theirs, err := a.Rules(ctx, root, t.Choice.Agent)
	if err != nil { // the agent may be one of this project's
		theirs, err = a.Rules(ctx, root, "")
	}
	return func(action, name string) agent.Effect {
		// OpenCode asks about anything outside the task's folder, but the user has named this file.
		if own(action, filepath.ToSlash(filepath.Join(root, name))) == agent.Deny {
			return agent.Deny
		}
		return max(theirs(action, name), own(action, name))
	}, err
}
