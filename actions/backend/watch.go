package backend

import (
	"context"
	"time"

	"opencode-lsp/agent"
)

// watchEvery is how often Watch looks. Nothing announces a pick in OpenCode's terminal UI.
const watchEvery = 3 * time.Second

// Watch keeps the known catalogs up to date until ctx ends. It starts nothing, and reaches only an agent that is connected.
func (p *Pool) Watch(ctx context.Context) {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for _, root := range p.Roots() {
			known := p.Known(root)
			if known.Catalog.Models == nil {
				continue
			}
			if a, ok := p.Agent(root).(agent.Peeker); ok {
				catalog := a.Peek(ctx, root)
				catalog.Notices = known.Catalog.Notices // only Catalog tells of new ones
				p.remember(root, catalog)
			}
		}
	}
}
