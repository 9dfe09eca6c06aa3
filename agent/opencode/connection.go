package opencode

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

// A connection is one connection to OpenCode: its event stream, and what is only
// true of that one process. A broken stream is opened again, and since events
// are never replayed, each run then catches up from OpenCode's record.
type connection struct {
	instance
	features
	client *Client
	since  time.Time
	ctx    context.Context // ends with the connection, and its cause is for the user
	drop   context.CancelCauseFunc
	done   chan struct{} // closed when nothing is left of it

	watchdog *alarm // cuts the stream when it falls silent

	streaming atomic.Bool

	users int
	idle  *time.Timer
	stale bool // the user is likely to mend its setup before the next call

	toolsets *registry
	turns    turns
	fetching sync.Map // a semaphore by workspace, so that callers share one fetch of its catalog

	mu       sync.Mutex              // guards the rest
	cut      context.CancelCauseFunc // ends the present stream
	catalogs map[string]*catalog
	owners   map[string]*run // by session, subagents' too
}

// open returns once the stream is live, so that no event of a later request is missed.
func (c *Client) open(inst instance) (*connection, error) {
	conn := &connection{
		instance: inst, features: inst.protocol.features(), client: c, since: time.Now(), done: make(chan struct{}),
		catalogs: map[string]*catalog{}, owners: map[string]*run{}, cut: func(error) {},
	}
	conn.toolsets = &registry{conn: conn, changing: semaphore.NewWeighted(1), sets: map[string]*toolset{}}
	conn.ctx, conn.drop = context.WithCancelCause(context.Background())
	defer safe.OnDone(c.life, func() { conn.drop(errClosed) })()
	release := func() {
		conn.watchdog.Stop()
		if inst.private() {
			inst.stop()
		}
	}
	conn.watchdog = newAlarm(c.limits.stream, func() { conn.cutStream(errHung) })
	stream, err := conn.openStream()
	if err != nil {
		conn.drop(err)
		release()
		return nil, err
	}
	conn.idle = safe.AfterFunc(c.limits.request, func() { c.dropIfIdle(conn) }) // in case every caller has left
	live := make(chan struct{})
	safe.Go(func() {
		defer close(conn.done)
		conn.drop(safe.Call(func() error { return conn.follow(stream, sync.OnceFunc(func() { close(live) })) }))
		release()
		conn.idle.Stop()
		conn.toolsets.each(context.Background(), conn.toolsets.abandon)
		c.journal.rest()
	})
	select {
	case <-live:
		return conn, nil
	case <-conn.done:
		return nil, context.Cause(conn.ctx)
	}
}

func (conn *connection) dispatch(e event) {
	conn.turns.note(e)
	conn.mu.Lock()
	defer conn.mu.Unlock()
	switch {
	case e.kind == catalogChanged, e.kind == reloaded:
		conn.catalogs = map[string]*catalog{}
	case e.kind == childStarted && conn.owners[e.id] != nil && conn.owners[e.session] == nil:
		conn.owners[e.session] = conn.owners[e.id]
	}
	if e.kind == reloaded || e.kind == toolsChanged && conn.toolsets.noteChange(e.dir, e.name) {
		conn.client.spawn(conn.toolsets.checkAll)
	}
	if r := conn.owners[e.session]; r != nil {
		r.inbox.put(e)
	}
}

// own sends a session's events to r, unless it has a run already.
func (conn *connection) own(session string, r *run) bool {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.owners[session] = cmp.Or(conn.owners[session], r)
	return conn.owners[session] == r
}

func (conn *connection) owner(session string) *run {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	return conn.owners[session]
}

// userOf returns a run that has the toolset and owns a session.
func (conn *connection) userOf(set *toolset) (*run, bool) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	return xslices.First(slices.Collect(maps.Values(conn.owners)), func(r *run) bool { return r.toolset == set })
}

func (conn *connection) disown(r *run) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	maps.DeleteFunc(conn.owners, func(_ string, owner *run) bool { return owner == r })
}

// close withdraws our tools, once every run has ended.
func (conn *connection) close() {
	ctx, cancel := context.WithTimeout(conn.ctx, conn.client.limits.stop)
	defer cancel()
	conn.toolsets.withdraw(ctx, func(*toolset) bool { return true })
	conn.drop(errClosed)
	<-conn.done
}

// A queue holds a run's events without ever making the sender wait.
type queue struct {
	filled chan struct{}
	mu     sync.Mutex
	items  []event
}

func (q *queue) put(e event) {
	q.mu.Lock()
	q.items = append(q.items, e)
	q.mu.Unlock()
	signal(q.filled)
}

// signal fills a channel with room for one, unless it is full.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// take removes and returns all that has come.
func (q *queue) take() (events []event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	events, q.items = q.items, nil
	return events
}
