package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"
)

// limits are how long each thing may take. docs/opencode.md states them.
type limits struct {
	start   time.Duration // for OpenCode to start
	probe   time.Duration // for it to say what it is, and to announce a tool call
	request time.Duration // for it to answer a request, and to begin a run
	stream  time.Duration // between events, heartbeats included
	silence time.Duration // between signs of life from a model
	retry   time.Duration // for its retries of one step
	stop    time.Duration // to confirm an interrupt
	resume  time.Duration // for it to resume a run after a restart
	idle    time.Duration // before an unused connection is dropped
	private time.Duration // the same for a private server, which takes seconds to start again
}

// A client is the Agent. It holds what outlasts a connection.
type client struct {
	opts      Options
	limits    limits
	trace     func(method, path string, body, result any)
	transport *http.Transport
	id        string // tells this editor's tools from another's
	journal   *journal
	endpoint  endpoint

	life    context.Context
	end     context.CancelCauseFunc
	working sync.WaitGroup // what Close waits for; added to by enter

	mu       sync.Mutex // guards the rest, and each link's users, idle and stale
	link     *link
	dialing  *attempt
	bridges  map[string][]Tool
	untended bool // something has changed since tend last looked
	tending  bool
}

// An attempt is one try at connecting, which every caller meanwhile shares.
type attempt struct {
	slow, done chan struct{}
	err        error
}

// New returns an Agent that has not yet looked for OpenCode.
func New(opts Options) Agent {
	c := &client{opts: opts, transport: newTransport(), id: rand.Text(), bridges: map[string][]Tool{}}
	c.limits = limits{
		start: time.Minute, probe: 10 * time.Second, request: time.Minute, stream: 45 * time.Second,
		silence: 10 * time.Minute, retry: time.Minute, stop: 2 * time.Second, resume: 10 * time.Second,
		idle: 2 * time.Minute, private: 10 * time.Minute,
	}
	c.journal = newJournal(opts, c.id)
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// enter reports whether work may begin, which must then call working.Done.
func (c *client) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() == nil {
		c.working.Add(1)
	}
	return c.life.Err() == nil
}

// spawn runs f in the background, unless the client is closed.
func (c *client) spawn(f func()) {
	if c.enter() {
		go func() {
			defer c.working.Done()
			f()
		}()
	}
}

// acquire returns the link, connecting first if need be. It must be released.
func (c *client) acquire(ctx context.Context, starting func()) (*link, error) {
	for dialed := 0; ; dialed++ {
		c.mu.Lock()
		if l := c.link; l != nil && l.ctx.Err() == nil {
			l.users++
			l.idle.Stop()
			c.mu.Unlock()
			return l, nil
		}
		if dialed == 2 {
			c.mu.Unlock()
			return nil, errGone // it connects, but never for long
		}
		if c.dialing == nil {
			a := &attempt{slow: make(chan struct{}), done: make(chan struct{})}
			c.dialing = a
			c.working.Go(func() { c.dial(a) })
		}
		a := c.dialing
		c.mu.Unlock()
		if err := a.wait(ctx, starting); err != nil {
			return nil, err
		}
	}
}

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
func (c *client) dial(a *attempt) {
	defer close(a.done)
	var l *link
	f, err := c.find(c.life, sync.OnceFunc(func() { close(a.slow) }))
	if err == nil {
		l, err = c.open(f)
	}
	a.err = cmp.Or(context.Cause(c.life), err)
	c.mu.Lock()
	c.link, c.dialing = l, nil
	c.mu.Unlock()
	if a.err == nil && !f.private() {
		c.journal.adopt()
		c.wake()
	}
}

// release takes the call's error, since a private server reads keys and
// configuration only as it starts, and would never see them mended.
func (c *client) release(l *link, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.stale = l.stale || l.private() && errors.Is(err, errSetup)
	switch l.users--; {
	case l.users > 0 || l.ctx.Err() != nil:
	case l.stale:
		l.drop(errGone)
	case l.private():
		l.idle.Reset(c.limits.private)
	default:
		l.idle.Reset(c.limits.idle)
	}
}

// rest drops a link that nobody uses, since even its heartbeats would wake us.
func (c *client) rest(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.users == 0 && len(c.bridges) == 0 {
		l.drop(errGone)
	}
}

// with calls f on the link. Its context also ends when the link is lost or the client closed.
func with[T any](ctx context.Context, c *client, starting func(), f func(context.Context, *link) (T, error)) (result T, err error) {
	if !c.enter() {
		return result, errClosed
	}
	defer c.working.Done()
	l, err := c.acquire(ctx, starting)
	if err != nil {
		return result, err
	}
	defer func() { c.release(l, err) }()
	linked, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, other := range []context.Context{l.ctx, c.life} {
		defer context.AfterFunc(other, func() { cancel(context.Cause(other)) })()
	}
	result, err = f(linked, l)
	if err != nil && ctx.Err() != nil {
		return result, ctx.Err()
	}
	if errors.Is(err, errLost) {
		l.drop(err)
	}
	return result, err
}

// do is with, for a call that has no result.
func (c *client) do(ctx context.Context, f func(context.Context, *link) error) error {
	_, err := with(ctx, c, nil, func(ctx context.Context, l *link) (struct{}, error) { return struct{}{}, f(ctx, l) })
	return err
}

func (c *client) Connect(ctx context.Context, starting func()) (Info, error) {
	return with(ctx, c, starting, func(_ context.Context, l *link) (Info, error) { return l.info, nil })
}

func (c *client) Catalog(ctx context.Context, dir string) (Catalog, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) (Catalog, error) {
		cat, err := l.catalog(ctx, dir)
		if err != nil {
			return Catalog{}, err
		}
		return cat.Catalog, nil
	})
}

func (c *client) Check(ctx context.Context, req Request) (string, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) (string, error) {
		cat, err := l.catalog(ctx, req.Dir)
		if err != nil {
			return "", err
		}
		t, err := cat.turn(req)
		return cmp.Or(t.model, cat.DefaultModel), err
	})
}

func (c *client) Rules(ctx context.Context, dir, agent string) (Rules, error) {
	return with(ctx, c, nil, func(ctx context.Context, l *link) (Rules, error) {
		return l.rules(ctx, dir, []sessionInfo{{Session: Session{Agent: agent}}})
	})
}

func (c *client) Close() {
	c.mu.Lock()
	c.end(errClosed)
	c.mu.Unlock()
	c.working.Wait()
	c.mu.Lock()
	l := c.link
	c.link = nil
	c.mu.Unlock()
	if l != nil {
		l.close()
	}
	c.endpoint.close()
	c.journal.close()
	c.transport.CloseIdleConnections()
}

// pause waits for d, or returns why ctx ended first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
