package agent

import (
	"cmp"
	"context"
)

// A Catalog lists what OpenCode offers in a workspace.
type Catalog struct {
	DefaultModel string // "" if there is none
	Models       []Model
	Agents       []Profile
	Commands     []Command

	// Readable are the folders whose files OpenCode points the model to: each skill's,
	// and that of saved tool output. They are absolute, and Rules still apply in them.
	Readable     []string
	Instructions Instructions
	// Notices are sentences about those of the user's OpenCode settings that may surprise them here.
	Notices []string
}

// A Model is one that the user can use.
type Model struct {
	ID, Name     string // ID is "provider/model"
	Variants     []string
	ContextLimit int
}

// A Profile is one of OpenCode's agents.
type Profile struct {
	Name, Description string
	Model             string // its own, if it has one
	Subagent          bool   // it cannot lead a session
}

// A Command is one of the user's OpenCode commands.
type Command struct{ Name, Description string }

// A Peeker can tell what the user can choose from without being started for it.
type Peeker interface {
	// Peek is Catalog if the agent is connected. Otherwise it makes do with what it last knew of dir, which may be nothing.
	Peek(ctx context.Context, dir string) Catalog
}

// ModelOf returns the model of a request that names none, for an agent; "" is the default one. It is "" if that is not known.
func (c Catalog) ModelOf(agentName string) string {
	for _, p := range c.Agents {
		if p.Name == agentName || agentName == "" && !p.Subagent {
			return cmp.Or(p.Model, c.DefaultModel)
		}
	}
	return c.DefaultModel
}

// ModelIDs returns the ID of each model.
func (c Catalog) ModelIDs() (ids []string) {
	for _, m := range c.Models {
		ids = append(ids, m.ID)
	}
	return ids
}

// PrimaryAgents returns the names of the agents that can lead a session.
func (c Catalog) PrimaryAgents() (names []string) {
	for _, p := range c.Agents {
		if !p.Subagent {
			names = append(names, p.Name)
		}
	}
	return names
}
