package agent

import (
	"cmp"
	"context"
)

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
