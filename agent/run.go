package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// errDone ends a run that succeeded.
var errDone = errors.New("done")

// A run follows one message through a session and its subagents. One goroutine
// handles its happenings in order, and only that one touches its state.
type run struct {
	// These are set before it owns a session, and then only read.
	link    *link
	req     Request
	catalog *catalog
	offer   *offer
	summary bool            // it compacts the session, and answers nothing
	ctx     context.Context // of the calls and questions; ends with the run
	cancel  context.CancelFunc
	stopped chan struct{} // closed once OpenCode has been told of that end
	inbox   queue
	steers  chan steer
	calling sync.RWMutex // read-locked by each call to a Tool, so that none outlasts the run

	result  Result
	own     []rule // the session's, from before it was ours
	main    *thread
	threads map[string]*thread // by session
	reply   reply
	prompt  string          // the id of our message, once the model has it
	pending map[string]bool // steering messages that the model has not seen
	owed    int             // reports that subagents in the background have yet to make
	seen    map[repeat]bool
	sent    bool
	asks    map[string]context.CancelFunc
	claims  []*claim
}

// A thread is one session in a run.
type thread struct {
	session  string
	parent   *thread
	subagent string   // "" for the main one
	agents   []string // all that it has run as
	model    string
	busy     bool
	rests    bool      // it has ended, and nothing is due to start it again
	fault    error     // why its latest step failed
	failing  time.Time // since when that step is being retried
	compacts bool
	calls    int                 // in its current step
	tools    map[string]*toolUse // those not yet ended, by id
	parts    map[string]*part    // of its current step, by id
}

type repeat struct {
	kind kind
	once string
}

type steer struct {
	text string
	done chan error
}

func (l *link) newRun(ctx context.Context, req Request) *run {
	r := &run{
		link: l, req: req, result: Result{Session: req.Session}, inbox: queue{filled: make(chan struct{}, 1)}, steers: make(chan steer), stopped: make(chan struct{}),
		threads: map[string]*thread{}, pending: map[string]bool{}, seen: map[repeat]bool{}, asks: map[string]context.CancelFunc{},
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

func (c *client) Run(ctx context.Context, req Request) (Result, error) {
	result, err := with(ctx, c, nil, func(ctx context.Context, l *link) (Result, error) {
		r := l.newRun(ctx, req)
		defer r.close()
		t, err := r.prepare(ctx)
		if err == nil {
			err = r.follow(ctx, t, l.server.send)
		}
		if err == nil && r.offer != nil {
			err = l.check(ctx, r.offer) // or a reply made without tools would pass for "nothing to change"
		}
		r.result.Text = r.reply.text()
		return r.result, err
	})
	result.Session = cmp.Or(result.Session, req.Session)
	return result, err
}

func (c *client) Compact(ctx context.Context, dir, session string) error {
	return c.do(ctx, func(ctx context.Context, l *link) (err error) {
		r := l.newRun(ctx, Request{Dir: dir, Session: session})
		defer r.close()
		r.summary = true
		t := turn{place: place{dir, session}}
		if r.catalog, err = l.catalog(ctx, dir); err != nil {
			return err
		}
		info, err := l.server.session(ctx, t.place)
		if err == nil {
			err = r.takeOver(ctx, t.place)
		}
		if err != nil {
			return err
		}
		t.model = cmp.Or(info.Model, r.catalog.DefaultModel)
		return r.follow(ctx, t, l.server.compact)
	})
}

func (c *client) Steer(ctx context.Context, _, session, message string) error {
	return c.do(ctx, func(ctx context.Context, l *link) error {
		r := l.owner(session)
		switch {
		case !l.info.CanSteer:
			return errors.New("This OpenCode cannot add a message to a run; send it when the run has ended.")
		case r == nil || r.summary:
			return errTooLate
		}
		s := steer{message, make(chan error, 1)}
		select {
		case r.steers <- s:
			return <-s.done
		case <-r.ctx.Done():
			return errTooLate
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

// prepare gives the run its tools and its session. What can be refused is refused before a session is made.
func (r *run) prepare(ctx context.Context) (t turn, err error) {
	l, req := r.link, r.req
	if r.catalog, err = l.catalog(ctx, req.Dir); err != nil {
		return t, err
	}
	if t, err = r.catalog.turn(req); err != nil {
		return t, err
	}
	if req.Command != nil {
		if err := l.permitTemplate(ctx, req); err != nil {
			return t, err
		}
	}
	offer := ""
	if len(req.Tools) > 0 {
		if r.offer, err = l.offer(ctx, req.Dir, req.Tools, r); err != nil {
			return t, err
		}
		offer = r.offer.name
	}
	t.rules = slices.Concat([]rule{deny(divider)}, t.rules, sessionRules(l.traits, req.Reach, offer))
	if req.Session == "" {
		if t.session, err = l.server.create(ctx, t); err == nil {
			l.own(t.session, r)
		}
		return t, err
	}
	if err := r.takeOver(ctx, t.place); err != nil {
		return t, err
	}
	info, err := l.server.session(ctx, t.place)
	if err == nil {
		err = l.server.resume(ctx, t, info)
	}
	if err != nil {
		return t, err
	}
	r.own = ownRules(info.rules)
	return t, l.server.setRules(ctx, t.place, slices.Concat(r.own, t.rules))
}

// takeOver owns an existing session once it is at rest, which one that has just ended may not be yet.
func (r *run) takeOver(ctx context.Context, at place) error {
	l := r.link
	if !l.own(at.session, r) {
		return errBusy
	}
	if err := l.lockOffers(ctx); err != nil {
		return err
	}
	r.addThread(at.session, nil, "").rests = true
	abandoned := l.note(entry{Dir: at.dir, Session: at.session})
	l.unlockOffers()
	for deadline := time.Now().Add(l.client.limits.stop); ; {
		if abandoned {
			r.threads[at.session].rests = false // so that it is abandoned again if this fails
			_, _ = l.server.interrupt(ctx, at)  // whether it worked is asked next
		}
		busy, err := l.server.busy(ctx, at)
		switch {
		case err != nil:
			return err
		case !busy:
			r.inbox.clear() // what has come so far is the end of its last run
			return nil
		case time.Now().After(deadline):
			return errBusy
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

func (r *run) addThread(session string, parent *thread, agent string) *thread {
	t := &thread{session: session, parent: parent, tools: map[string]*toolUse{}, parts: map[string]*part{}}
	t.runAs(agent)
	r.threads[session] = t
	return t
}

func (t *thread) runAs(agent string) {
	if agent != "" && !slices.Contains(t.agents, agent) {
		t.agents = append(t.agents, agent)
	}
	if t.parent != nil {
		t.subagent = cmp.Or(agent, "subagent")
	}
}

func (r *run) observe(t *thread, e Event) {
	if r.req.Observe != nil {
		e.Subagent = t.subagent
		r.req.Observe(e)
	}
}
