package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/workspace"
)

// A kit makes some of the tools that tasks have, for one call.
type kit func(context.Context, call) []agent.Tool

// share offers a kit's tools.
func (b *Bridge) share(root string, k kit) []agent.Tool {
	offered := k(context.Background(), call{Runner: b.Runner, gate: &policy.Gate{Root: root}})
	for i, tool := range offered {
		offered[i].Call = serve(b, root, func(c call, ctx context.Context, arguments json.RawMessage) (string, error) {
			now := k(ctx, c)
			at := slices.IndexFunc(now, func(t agent.Tool) bool { return t.Name == tool.Name })
			if at < 0 {
				return "", errors.New("That tool can no longer work here.")
			}
			result, err := now[at].Call(ctx, c.rules, arguments)
			return result.String(), err
		})
	}
	return offered
}

// sharedTools returns those that point and show, and those of the language servers and debuggers that can work in a workspace.
func (b *Bridge) sharedTools(root string) []agent.Tool {
	offered := b.share(root, func(ctx context.Context, c call) []agent.Tool {
		return task.Pointer{Runner: b.Runner, Gate: c.gate, Draft: workspace.NewDraft(b.Documents), Owner: agent.CallingSession(ctx)}.Tools()
	})
	if b.Servers.Offered(root) {
		offered = append(offered, b.share(root, func(_ context.Context, c call) []agent.Tool {
			return tools.Code{Set: tools.NewSet(c.gate, workspace.NewDraft(b.Documents), nil), Servers: editorsServers{b.Runner, root}}.Tools(prompt.CodeTools...)
		})...)
	}
	if b.Settings.Get(root).Mode != config.Plan {
		// The user may start to debug at any time, and new tools would cost a session its cache.
		offered = append(offered, b.share(root, func(ctx context.Context, c call) []agent.Tool {
			if c.gate.MayRun() != nil {
				return nil
			}
			return b.Debug(b.setOf(ctx, c.gate), root, b.HasDebugger()).Tools()
		})...)
	}
	return offered
}

// A turn is a session's work on one message, until it is idle again.
type turn struct {
	ctx  context.Context
	root string
}

// setOf returns the tools that hold the debugger of a call's turn, and end with that.
func (b *Bridge) setOf(ctx context.Context, gate *policy.Gate) *tools.Set {
	set, key := tools.NewSet(gate, workspace.NewDraft(b.Documents), b.Scratch), turn{agent.Turn(ctx), gate.Root}
	if key.ctx == nil { // the tools are only being listed
		return set
	}
	kept, known := b.sets.LoadOrStore(key, set)
	if !known {
		safe.OnDone(key.ctx, func() {
			b.sets.Delete(key)
			set.Close()
		})
	}
	return kept.(*tools.Set)
}

// endDebugging ends the debuggers of a workspace's sessions.
func (b *Bridge) endDebugging(root string) {
	for key, set := range b.sets.Range {
		if key.(turn).root == root {
			b.Work.Go(set.(*tools.Set).EndDebugging)
		}
	}
}

// editorsServers answer about the user's buffers.
type editorsServers struct {
	*task.Runner
	root string
}

// Check is never asked, as the tools that have these servers change nothing.
func (editorsServers) Check(context.Context, []workspace.Change) langserver.Verdict {
	return langserver.Verdict{}
}

func (s editorsServers) Client(ctx context.Context, path, word string, _ []workspace.Change) (langserver.Client, error) {
	return s.Servers.EditorsClient(ctx, s.root, path, word)
}
