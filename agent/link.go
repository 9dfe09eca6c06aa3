package agent

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tmaxmax/go-sse"
)

// maxEvent is far above the largest seen, a tool's result of 27 MB in someone else's session.
const maxEvent = 256 << 20

// A link is one connection to OpenCode: its event stream, and what is only
// true while no event is missed. Events are never replayed, so a broken stream
// ends the link and its runs.
type link struct {
	found
	traits
	client *client
	since  time.Time
	ctx    context.Context // ends with the link, and its cause is for the user
	drop   context.CancelCauseFunc
	done   chan struct{} // closed when nothing is left of it

	watchdog *time.Timer // drops it when the stream falls silent

	users int
	idle  *time.Timer
	stale bool // the user is likely to mend its setup before the next call

	registering chan struct{} // held while offers change, by a wait that can be cancelled

	mu       sync.Mutex // guards the rest
	catalogs map[string]*catalog
	owners   map[string]*run // by session, subagents' too
	offers   map[string]*offer
}

// open returns once the stream is live, so that no event of a later request is missed.
func (c *client) open(f found) (*link, error) {
	l := &link{
		found: f, traits: f.server.traits(), client: c, since: time.Now(), done: make(chan struct{}), registering: make(chan struct{}, 1),
		catalogs: map[string]*catalog{}, owners: map[string]*run{}, offers: map[string]*offer{},
	}
	l.ctx, l.drop = context.WithCancelCause(context.Background())
	defer context.AfterFunc(c.life, func() { l.drop(errClosed) })()
	release := func() {
		l.watchdog.Stop()
		if f.private() {
			f.stop()
		}
	}
	l.watchdog = time.AfterFunc(c.limits.stream, func() { l.drop(errHung) })
	stream, err := f.api.open(l.ctx, http.MethodGet, l.events, nil)
	if err != nil {
		l.drop(err)
		release()
		return nil, err
	}
	l.idle = time.AfterFunc(c.limits.request, func() { c.rest(l) }) // in case every caller has left
	live := make(chan struct{})
	go func() {
		defer close(l.done)
		l.listen(watched{stream, func() { l.watchdog.Reset(c.limits.stream) }}, sync.OnceFunc(func() { close(live) }))
		l.drop(errGone)
		stream.Close()
		release()
		l.idle.Stop()
		l.abandonOffers()
	}()
	select {
	case <-live:
		return l, nil
	case <-l.done:
		return nil, context.Cause(l.ctx)
	}
}

// watched calls fed whenever it is read from, since heartbeats are not events.
type watched struct {
	io.Reader
	fed func()
}

func (w watched) Read(p []byte) (int, error) {
	w.fed()
	return w.Reader.Read(p)
}

// listen never waits for anything but the stream, which OpenCode ends if its reader is slow.
func (l *link) listen(stream io.Reader, live func()) {
	for event, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			return
		}
		live()
		for _, h := range l.server.translate([]byte(event.Data)) {
			if l.dispatch(h) {
				l.client.spawn(l.checkOffers)
			}
		}
	}
}

// dispatch reports whether our tools may have been dropped.
func (l *link) dispatch(h happening) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch h.kind {
	case catalogChanged, reloaded:
		l.catalogs = map[string]*catalog{}
		return h.kind == reloaded && len(l.offers) > 0
	case toolsChanged:
		l.unsettle(h.dir)
		return l.offers[h.name] != nil
	case spawned:
		if r := l.owners[h.id]; r != nil && l.owners[h.session] == nil {
			l.owners[h.session] = r
		}
	}
	if r := l.owners[h.session]; r != nil {
		r.inbox.put(h)
	}
	return false
}

// own sends a session's events to r, unless it has a run already.
func (l *link) own(session string, r *run) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owners[session] != nil {
		return false
	}
	l.owners[session] = r
	return true
}

func (l *link) owner(session string) *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.owners[session]
}

func (l *link) disown(r *run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for session, owner := range l.owners {
		if owner == r {
			delete(l.owners, session)
		}
	}
}

// rules returns the strictest of what some sessions may do.
func (l *link) rules(ctx context.Context, dir string, sessions []sessionInfo) (Rules, error) {
	cat, err := l.catalog(ctx, dir)
	if err != nil {
		return nil, err
	}
	lists := make([][]rule, len(sessions))
	for i, s := range sessions {
		p, err := cat.profile(s.Agent)
		if err != nil {
			return nil, err
		}
		lists[i] = slices.Concat(p.rules, s.rules)
	}
	return cat.judge.rules(lists...), nil
}

// close withdraws our tools, once every run has ended.
func (l *link) close() {
	ctx, cancel := context.WithTimeout(l.ctx, l.client.limits.stop)
	defer cancel()
	l.withdraw(ctx, func(*offer) bool { return true })
	l.drop(errClosed)
	<-l.done
}

// A queue holds a run's happenings without ever making the sender wait.
type queue struct {
	filled chan struct{}
	mu     sync.Mutex
	items  []happening
}

func (q *queue) put(h happening) {
	q.mu.Lock()
	q.items = append(q.items, h)
	q.mu.Unlock()
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

func (q *queue) clear() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = nil
}

func (q *queue) next() (h happening, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ok = len(q.items) > 0; ok {
		h, q.items[0], q.items = q.items[0], happening{}, q.items[1:]
	}
	return h, ok
}
