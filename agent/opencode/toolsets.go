package opencode

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
)

// A toolset's name is the prefix and eight octal digits, and its tools are NAME_tool.
const (
	toolsetPrefix = "editor"
	toolsetDigits = "01234567"
	anyToolset    = toolsetPrefix + "????????"
)

// A toolset is a list of tools registered in a workspace as an MCP server. Every
// session there sees it, so each of ours is denied all but its own. Runs with
// the same tools share one only if calls name their session.
type toolset struct {
	name, dir string
	bridge    bool

	// The registry's mu guards these.
	runs    map[*run]bool
	changed time.Time // when an MCP server last came or went in dir before it was ready
	ready   bool
}

// A registry holds the toolsets that one connection has registered.
type registry struct {
	conn     *connection
	changing *semaphore.Weighted // held while OpenCode is told of a change, and before mu

	mu   sync.Mutex // guards sets
	sets map[string]*toolset
}

// exclusive runs f while nothing else is registered, withdrawn or cleaned up.
func (g *registry) exclusive(ctx context.Context, f func() error) error {
	if g.changing.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer g.changing.Release(1)
	return f()
}

// each calls f for every toolset, exclusively, unless ctx ends first.
func (g *registry) each(ctx context.Context, f func(*toolset)) {
	_ = g.exclusive(ctx, func() error {
		for _, set := range g.sets { // only an exclusive caller changes the map
			f(set)
		}
		return nil
	})
}

func (g *registry) entry(set *toolset) journalEntry {
	return journalEntry{Dir: set.dir, Toolset: set.name, Instance: g.conn.id}
}

// toolsetName is the same for the same tools, so a conversation's history and the provider's cache stay valid.
func (c *Client) toolsetName(dir string, tools []agent.Tool, slot int) string {
	hash := sha256.New()
	fmt.Fprintln(hash, c.seed.get(), dir, slot)
	for _, tool := range tools {
		fmt.Fprintln(hash, tool.Name, tool.Description, string(tool.Schema))
	}
	return fmt.Sprintf("%s%08o", toolsetPrefix, binary.BigEndian.Uint32(hash.Sum(nil))>>8)
}

// shortName returns a tool's name without its toolset's, if it is any editor's.
func shortName(tool string) string {
	if policy.Match(anyToolset+"_*", tool) {
		return tool[len(anyToolset)+1:]
	}
	return tool
}

// bridgeSlot keeps the bridge's name apart from any run's.
const bridgeSlot = -1

// add returns once a model would get the tools. They are for r, or for the bridge if that is nil.
func (g *registry) add(ctx context.Context, dir string, list []agent.Tool, r *run) (set *toolset, err error) {
	cat, err := g.conn.catalog(ctx, dir) // until then the workspace may still be loading
	if err != nil {
		return nil, err
	}
	if cat.forbids("mcp.use", g.conn.client.toolsetName(dir, list, 0)) {
		return nil, errToolsForbidden
	}
	err = g.exclusive(ctx, func() error {
		var isNew bool
		if set, isNew = g.join(dir, list, r); isNew {
			return g.register(ctx, set, list)
		}
		return nil
	})
	// OpenCode takes up new tools once none have changed for a moment.
	for deadline := time.Now().Add(g.conn.client.limits.probe); err == nil; {
		g.mu.Lock()
		wait := g.conn.toolDelay - time.Since(set.changed)
		set.ready = set.ready || wait <= 0 || time.Now().After(deadline)
		ready := set.ready
		g.mu.Unlock()
		if ready {
			break
		}
		err = sleep(ctx, wait)
	}
	return set, err
}

func (g *registry) join(dir string, list []agent.Tool, r *run) (set *toolset, isNew bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	slot := 0
	if r == nil {
		slot = bridgeSlot
	}
	name := g.conn.client.toolsetName(dir, list, slot)
	for ; !g.conn.namesCallers && g.sets[name] != nil && len(g.sets[name].runs) > 0; slot++ {
		name = g.conn.client.toolsetName(dir, list, slot+1)
	}
	if isNew = g.sets[name] == nil; isNew {
		g.sets[name] = &toolset{name: name, dir: dir, bridge: r == nil, runs: map[*run]bool{}}
	}
	if r != nil {
		g.sets[name].runs[r] = true
	}
	return g.sets[name], isNew
}

func (g *registry) register(ctx context.Context, set *toolset, list []agent.Tool) error {
	conn := g.conn
	url, token, err := conn.client.toolServer.Serve(set.name, list, func(ctx context.Context, call tools.Call) (agent.Content, error) { return conn.route(ctx, set, call) })
	if err == nil {
		conn.note(g.entry(set))
		err = conn.protocol.register(ctx, set.dir, set.name, url, token)
	}
	if err == nil {
		err = g.check(ctx, set)
	}
	if err != nil {
		g.abandon(set)
	}
	g.noteChange(set.dir, set.name)
	return err
}

// noteChange takes in that an MCP server came or went, and reports whether it is ours.
func (g *registry) noteChange(dir, name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, set := range g.sets {
		if set.dir == dir {
			set.changed = time.Now()
		}
	}
	return g.sets[name] != nil
}

// check fails unless OpenCode is connected to a toolset.
func (g *registry) check(ctx context.Context, set *toolset) error {
	servers, err := g.conn.protocol.servers(ctx, set.dir)
	if err == nil && !slices.Contains(servers, agent.Server{Name: set.name, State: agent.ServerConnected}) {
		return errNoTools
	}
	return err
}

// checkAll ends the runs whose tools a reload has dropped.
func (g *registry) checkAll() {
	ctx := g.conn.client.life
	g.each(ctx, func(set *toolset) {
		if errors.Is(g.check(ctx, set), errNoTools) {
			g.abandon(set)
		}
	})
}

// remove stops serving a toolset, and ends the runs that still need it.
func (g *registry) remove(set *toolset) (wasReady bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.sets, set.name)
	g.conn.client.toolServer.Remove(set.name)
	for r := range set.runs {
		if g.conn.ctx.Err() == nil { // or they end with a better reason
			r.inbox.put(event{kind: runBroken, err: errNoTools})
		}
	}
	return set.ready
}

// abandon removes a toolset that OpenCode may still list.
func (g *registry) abandon(set *toolset) {
	wasReady := g.remove(set)
	g.conn.client.journal.abandon(g.entry(set))
	if wasReady || !set.bridge { // a bridge that never worked is not tried again and again
		g.conn.client.requestCleanup()
	}
}

// withdraw takes toolsets out of OpenCode, now or as soon as it can be reached.
func (g *registry) withdraw(ctx context.Context, pick func(*toolset) bool) {
	g.each(ctx, func(set *toolset) {
		switch c := g.conn.client; {
		case !pick(set):
		case g.conn.protocol.withdraw(ctx, set.dir, set.name) == nil:
			g.remove(set)
			c.journal.forget(g.entry(set))
		case c.life.Err() == nil: // or Close tries again
			g.abandon(set)
		}
	})
}

// leave withdraws a toolset after its last run, without keeping that run waiting.
func (g *registry) leave(set *toolset, r *run) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(set.runs, r)
	g.conn.client.spawn(func() {
		g.withdraw(g.conn.client.life, func(other *toolset) bool {
			g.mu.Lock()
			defer g.mu.Unlock()
			return other == set && len(set.runs) == 0
		})
	})
}

// Bridge implements agent.Bridger.
func (c *Client) Bridge(ctx context.Context, dir string, list []agent.Tool) error {
	c.mu.Lock()
	_, had := c.bridges[dir]
	delete(c.bridges, dir)
	c.mu.Unlock()
	if !had && len(list) == 0 {
		return nil
	}
	return c.do(ctx, func(ctx context.Context, conn *connection) error {
		name := c.toolsetName(dir, list, bridgeSlot)
		conn.toolsets.withdraw(ctx, func(set *toolset) bool { return set.bridge && set.dir == dir && set.name != name })
		if len(list) == 0 {
			return nil
		}
		if !conn.namesCallers {
			return errors.New("That needs OpenCode 2; install it with `npm install -g @opencode/cli`.")
		}
		c.mu.Lock()
		c.bridges[dir] = list
		c.mu.Unlock()
		return conn.toolsets.addBridge(ctx, dir, list)
	})
}

func (g *registry) addBridge(ctx context.Context, dir string, list []agent.Tool) error {
	if !g.conn.namesCallers {
		return nil
	}
	_, err := g.add(ctx, dir, list, nil)
	return err
}

func (c *Client) bridged() map[string][]agent.Tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.bridges)
}
