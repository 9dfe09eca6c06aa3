package opencode

import (
	"context"
	"time"

	"opencode-lsp/agent"
)

// A usageProtocol is the part of a protocol that reports what has been used.
type usageProtocol interface {
	spending(ctx context.Context, dir string, since []time.Time) ([]agent.Spending, error)
	quotas(ctx context.Context, dir string) ([]agent.Quota, error)
}

// Spending implements agent.Meter.
func (c *Client) Spending(ctx context.Context, dir string, since ...time.Time) ([]agent.Spending, error) {
	return inWorkspace(ctx, c, dir, func(ctx context.Context, conn *connection, _ *catalog) ([]agent.Spending, error) {
		return conn.protocol.spending(ctx, dir, since)
	})
}

// Quotas implements agent.Meter.
func (c *Client) Quotas(ctx context.Context, dir string) ([]agent.Quota, error) {
	return inWorkspace(ctx, c, dir, func(ctx context.Context, conn *connection, _ *catalog) ([]agent.Quota, error) {
		return conn.protocol.quotas(ctx, dir)
	})
}

// addTo counts a bill for a model, unless it is empty.
func (b billing) addTo(period *agent.Spending, model string) {
	if b == (billing{}) {
		return
	}
	if period.Models == nil {
		period.Models = map[string]agent.ModelUse{}
	}
	t := b.Tokens
	period.Models[model] = period.Models[model].Plus(agent.ModelUse{
		Input: int64(t.Input + t.Cache.Write), Cached: int64(t.Cache.Read), Output: int64(t.Output + t.Reasoning), Cost: b.Cost,
	})
}
