// Package opencode is the agent.Agent that drives OpenCode, 2.x and 1.x. It owns
// finding or starting it, its HTTP API and events, its sessions, and what we
// leave in it. It must not know the editor, drafts, or what a tool does.
//
// A Client shares one connection among its calls. The connection's protocol
// translates the event stream, and each run feeds its events to a runState.
package opencode

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"opencode-lsp/agent"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
)

// Options say which OpenCode to use.
type Options struct {
	Path  string    // the executable; "" finds it on PATH
	URL   string    // a running server on loopback; "" uses or starts the user's own
	State store.Dir // where runs are noted, so that the next server can clear what a killed one left
	Env   []string  // the environment that OpenCode is looked for and started in; nil is this process's
}

// limits are how long each thing may take. docs/opencode.md states them.
type limits struct {
	start   time.Duration // for OpenCode to start
	probe   time.Duration // for it to say what it is, and to announce a tool call
	request time.Duration // for it to answer a request, and to begin a run
	stream  time.Duration // between events, heartbeats included
	outage  time.Duration // for a stream that has ended or fallen silent to be opened again
	silence time.Duration // between signs of life from a model
	retry   time.Duration // for its retries of one step
	stop    time.Duration // to confirm an interrupt
	resume  time.Duration // for it to resume a run after a restart
	idle    time.Duration // before an unused connection is dropped
	private time.Duration // the same for a private server, which takes seconds to start again
}

// A Client is an agent.Agent with all the optional interfaces. It holds what outlasts a connection.
type Client struct {
	finder
	seed       seed
	journal    *journal
	toolServer tools.Server

	lastCatalogs sync.Map // a *catalog by workspace

	life     context.Context
	end      context.CancelCauseFunc
	active   *semaphore.Weighted // one for each call or job under way; Close takes all, for good
	closing  sync.Once
	cleaner  sync.Once     // starts cleanUp
	cleanups chan struct{} // holds a request for cleanUp

	mu      sync.Mutex // guards the rest, and each connection's users, idle and stale
	conn    *connection
	dialing *attempt
	bridges map[string][]agent.Tool // by workspace
}

// An attempt is one try at connecting, which every caller meanwhile shares.
type attempt struct {
	slow, done chan struct{}
	err        error
}

// New returns a Client that has not yet looked for OpenCode.
func New(opts Options) *Client {
	c := &Client{seed: seed{dir: opts.State}, active: semaphore.NewWeighted(math.MaxInt64), cleanups: make(chan struct{}, 1), bridges: map[string][]agent.Tool{}}
	c.opts, c.transport = opts, newTransport()
	c.limits = limits{
		start: time.Minute, probe: 10 * time.Second, request: 90 * time.Second, stream: 45 * time.Second, outage: time.Minute,
		silence: 10 * time.Minute, retry: time.Minute, stop: 2 * time.Second, resume: 10 * time.Second,
		idle: 2 * time.Minute, private: 10 * time.Minute,
	}
	c.journal = newJournal(opts, rand.Text())
	c.journal.startGuard = c.startGuard
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// spawn runs f in the background and reports true, unless the client is closed.
func (c *Client) spawn(f func()) bool {
	if !c.active.TryAcquire(1) {
		return false
	}
	safe.Go(func() {
		defer c.active.Release(1)
		f()
	})
	return true
}

// acquire returns the connection, connecting first if need be. It must be released.
func (c *Client) acquire(ctx context.Context, starting func()) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for dialed := 0; !c.connected(); dialed++ {
		if dialed == 2 {
			return nil, errGone // it connects, but never for long
		}
		a := cmp.Or(c.dialing, &attempt{slow: make(chan struct{}), done: make(chan struct{})})
		if c.dialing == nil && !c.spawn(func() { c.dial(a) }) {
			return nil, errClosed
		}
		c.dialing = a
		c.mu.Unlock()
		err := safe.Call(func() error { return a.wait(ctx, starting) })
		if c.mu.Lock(); err != nil {
			return nil, err
		}
	}
	c.conn.users++
	c.conn.idle.Stop()
	return c.conn, nil
}

// connected needs mu.
func (c *Client) connected() bool { return c.conn != nil && c.conn.ctx.Err() == nil }

func (a *attempt) wait(ctx context.Context, starting func()) error {
	for slow := a.slow; ; slow = nil {
		select {
		case <-slow:
			if starting != nil {
				starting()
			}
		case <-a.done:
			return a.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// dial belongs to no caller, so that one's cancelling does not end a start that others wait for.
func (c *Client) dial(a *attempt) {
	defer close(a.done)
	var conn *connection
	err := safe.Call(func() error {
		inst, err := c.find(c.life, sync.OnceFunc(func() { close(a.slow) }))
		if err == nil {
			conn, err = c.open(inst)
		}
		return err
	})
	a.err = cmp.Or(context.Cause(c.life), err)
	c.mu.Lock()
	c.conn, c.dialing = conn, nil
	c.mu.Unlock()
	if a.err == nil && !conn.private() {
		c.journal.adopt()
		c.requestCleanup()
	}
}

// release takes the call's error, since a private server reads keys and
// configuration only as it starts, and would never see them mended. One
// request that is lost does not end the others' runs.
func (c *Client) release(conn *connection, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn.stale = conn.stale || errors.Is(err, errLost) || conn.private() && errors.Is(err, errSetup)
	switch conn.users--; {
	case conn.users > 0 || conn.ctx.Err() != nil:
	case conn.stale:
		conn.drop(errGone)
	case conn.private():
		conn.idle.Reset(c.limits.private)
	default:
		conn.idle.Reset(c.limits.idle)
	}
}

// dropIfIdle drops a connection that nobody uses, since even its heartbeats would wake us.
func (c *Client) dropIfIdle(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.users == 0 && len(c.bridges) == 0 {
		conn.drop(errGone)
	}
}

// inUse reports whether a connection is worth keeping through a fault.
func (c *Client) inUse(conn *connection) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return conn.users > 0 && conn.ctx.Err() == nil
}

// do calls f on the connection. Its context also ends when that is lost or the client closed.
func (c *Client) do(ctx context.Context, f func(context.Context, *connection) error) (err error) {
	if !c.active.TryAcquire(1) {
		return errClosed
	}
	defer c.active.Release(1)
	conn, err := c.acquire(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { c.release(conn, err) }()
	bound, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, other := range []context.Context{conn.ctx, c.life} {
		defer safe.OnDone(other, func() { cancel(context.Cause(other)) })()
	}
	if err = f(bound, conn); err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// inWorkspace is do, for a call with a result, once the workspace has loaded and its catalog is known.
func inWorkspace[T any](ctx context.Context, c *Client, dir string, f func(context.Context, *connection, *catalog) (T, error)) (result T, err error) {
	err = c.do(ctx, func(ctx context.Context, conn *connection) error {
		cat, err := conn.catalog(ctx, dir)
		if err == nil {
			result, err = f(ctx, conn, cat.withTerminalModel(c.stateDir()))
		}
		return err
	})
	return result, err
}

// Connect implements agent.Agent.
func (c *Client) Connect(ctx context.Context, starting func()) (agent.Info, error) {
	if c.life.Err() != nil {
		return agent.Info{}, errClosed
	}
	conn, err := c.acquire(ctx, starting)
	if err != nil {
		return agent.Info{}, err
	}
	c.release(conn, nil)
	return conn.info, nil
}

// Close implements agent.Agent.
func (c *Client) Close() {
	c.closing.Do(func() {
		c.end(errClosed)
		_ = c.active.Acquire(context.Background(), math.MaxInt64) // fails only with its context
		// Only dial sets conn, and none can run now.
		if c.conn != nil {
			c.conn.close()
		}
		c.toolServer.Close()
		if c.journal.empty() {
			c.seed.handOn()
		}
		c.journal.close()
		c.transport.CloseIdleConnections()
	})
}

// sleep waits for d, or returns why ctx ended first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
