package opencode

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
)

// A run takes one message through a session and its subagents: it does the I/O
// that its runState leaves out. One goroutine handles its events in order, and
// only that one touches what changes.
type run struct {
	// These are set before it owns a session, and then only read.
	conn    *connection
	toolset *toolset
	ctx     context.Context // of the calls and questions; ends with the run
	cancel  context.CancelFunc
	stopped chan struct{} // closed once OpenCode has been told of that end
	inbox   queue
	steers  chan string  // the id of a message that is about to be sent
	calling sync.RWMutex // read-locked by each call to a Tool, so that none outlasts the run

	*runState
	began    time.Time                     // when the work was sent
	backlog  []event                       // taken from the inbox, and not yet handled
	ownRules []policy.Rule                 // the session's, from before it was ours
	requests map[string]context.CancelFunc // withdraw what the user is being asked, by id
	asked    map[string]bool               // all that ever was among them
	waiting  []*waitingCall
}

// withRun calls f with a new run, and closes it.
func (c *Client) withRun(ctx context.Context, req agent.Request, f func(context.Context, *run) error) (agent.Result, error) {
	return inWorkspace(ctx, c, req.Dir, func(ctx context.Context, conn *connection, cat *catalog) (agent.Result, error) {
		req := req
		req.Tools = slices.Concat(req.Tools, standIns(req, cat, conn.features))
		r := &run{
			conn: conn, runState: newRunState(req, cat, conn.features, c.limits.retry), requests: map[string]context.CancelFunc{}, asked: map[string]bool{},
			inbox: queue{filled: make(chan struct{}, 1)}, steers: make(chan string), stopped: make(chan struct{}),
		}
		r.keptFrom = func() (string, error) { return conn.protocol.keptFrom(ctx, sessionRef{req.Dir, r.main.id}) }
		r.ctx, r.cancel = context.WithCancel(ctx)
		defer r.close()
		err := f(ctx, r)
		return r.outcome(), err
	})
}

// Run implements agent.Agent.
func (c *Client) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	result, err := c.runOnce(ctx, req)
	for tries := 0; tries < 2 && errors.Is(err, errBrokeOff); tries++ {
		result, err = c.askAgain(ctx, req, result)
	}
	return result, err
}

// brokeOff is for the model.
const brokeOff = "The connection broke during your reply, and that reply is discarded. Give your whole reply anew, from its first word."

// askAgain repeats a request whose reply broke off, so that it looks like one run.
func (c *Client) askAgain(ctx context.Context, req agent.Request, before agent.Result) (agent.Result, error) {
	total := func(u agent.Usage) agent.Usage {
		u.Cost, u.Steps = u.Cost+before.Usage.Cost, u.Steps+before.Usage.Steps
		return u
	}
	req.Session, req.Command, req.Prompt = before.Session, nil, slices.Concat(agent.Text(brokeOff+"\n\n"), req.Prompt)
	if observe := req.Observe; observe != nil {
		req.Observe = func(e agent.Event) {
			switch e.Kind {
			case agent.Started:
				e = agent.Event{Kind: agent.Restarted}
			case agent.Stepped:
				e.Usage = total(e.Usage)
			default:
			}
			observe(e)
		}
	}
	result, err := c.runOnce(ctx, req)
	result.Usage = total(result.Usage)
	return result, err
}

func (c *Client) runOnce(ctx context.Context, req agent.Request) (agent.Result, error) {
	result, err := c.withRun(ctx, req, func(ctx context.Context, r *run) error {
		spec, err := r.prepare(ctx)
		if err == nil {
			err = r.follow(ctx, spec, r.conn.protocol.send)
		}
		if err == nil && r.toolset != nil {
			err = r.conn.toolsets.check(ctx, r.toolset) // or a reply made without tools would pass for "nothing to change"
		}
		if err == nil {
			err = r.outOfSteps()
		}
		return err
	})
	result.Session = cmp.Or(result.Session, req.Session)
	return result, err
}

// prepare gives the run its tools and its session. What can be refused is refused before a session is made.
func (r *run) prepare(ctx context.Context) (spec runSpec, err error) {
	conn, req := r.conn, r.req
	if spec, err = r.catalog.resolve(req); err == nil && req.Command != nil {
		err = conn.permitTemplate(ctx, req)
	}
	if err != nil {
		return spec, err
	}
	if !conn.private() {
		conn.client.spawn(conn.client.journal.expect) // while OpenCode makes the session
	}
	toolset := ""
	if len(req.Tools) > 0 {
		if r.toolset, err = conn.toolsets.add(ctx, req.Dir, req.Tools, r); err != nil {
			return spec, err
		}
		toolset, r.toolPrefix = r.toolset.name, r.toolset.name+"_"
	}
	spared, err := r.spared(ctx)
	if err != nil {
		return spec, err
	}
	spec.rules = slices.Concat([]policy.Rule{deny(rulesDivider)}, spec.rules, spared, sessionRules(conn.features, req.Reach, toolset))
	if req.Session == "" {
		if r.catalog.warms && req.Reach == agent.OnlyOurs {
			if spec.parent, err = conn.coldParent(ctx, spec); err != nil {
				return spec, err
			}
		}
		if spec.session, err = conn.protocol.create(ctx, spec); err == nil {
			conn.own(spec.session, r)
		}
		return spec, err
	}
	info, err := r.takeOver(ctx, spec.sessionRef)
	if err == nil {
		err = conn.protocol.resume(ctx, spec, info)
	}
	if err != nil {
		return spec, err
	}
	r.ownRules = ownRules(info.rules)
	return spec, conn.protocol.setRules(ctx, spec.sessionRef, slices.Concat(r.ownRules, spec.rules))
}

// takeOver owns an existing session once it is idle, which one that has just ended may not be yet.
func (r *run) takeOver(ctx context.Context, ref sessionRef) (info sessionInfo, err error) {
	conn, abandoned := r.conn, false
	if !conn.own(ref.session, r) {
		return info, errBusy
	}
	err = conn.toolsets.exclusive(ctx, func() error {
		abandoned = conn.note(journalEntry{Dir: ref.dir, Session: ref.session})
		r.addSession(ref.session, nil, "").finished = !abandoned // so that it is abandoned again if this fails
		return nil
	})
	for deadline := time.Now().Add(conn.client.limits.stop); err == nil; err = sleep(ctx, 20*time.Millisecond) {
		if abandoned {
			_, _ = conn.protocol.interrupt(ctx, ref) // whether it worked is asked next
		}
		switch busy, err := conn.protocol.busy(ctx, ref); {
		case err != nil:
			return info, err
		case !busy:
			r.inbox.take() // what has come so far is the end of its last run
			return conn.protocol.session(ctx, ref)
		case time.Now().After(deadline):
			return info, errBusy
		}
	}
	return info, err
}

// follow starts the work with send, and returns when it has ended or been stopped.
func (r *run) follow(ctx context.Context, spec runSpec, send func(context.Context, runSpec) error) error {
	r.begin(spec)
	r.began = time.Now()
	r.conn.note(journalEntry{Dir: spec.dir, Session: spec.session})
	// The request is not cancelled with ctx, or we could not know whether there is a run to stop.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	safe.Go(func() {
		r.inbox.put(event{kind: promptSent, err: safe.Call(func() error { return send(sending, spec) })})
	})
	err := safe.Call(func() error { return r.listen(ctx) })
	r.cancel()
	r.stop(errors.Is(err, errLost))
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

// drain passes the events that have come to handle, until it fails or ctx ends.
func (r *run) drain(ctx context.Context, handle func(event) error) (err error) {
	for r.backlog = append(r.backlog, r.inbox.take()...); len(r.backlog) > 0 && err == nil && ctx.Err() == nil; {
		e, known := r.backlog[0], len(r.sessions)
		r.backlog = r.backlog[1:]
		if err = handle(e); len(r.sessions) > known {
			r.conn.note(journalEntry{Dir: r.req.Dir, Session: e.session})
		}
	}
	return err
}

// listen returns errDone, or why the run failed.
func (r *run) listen(ctx context.Context) error {
	r.observe(r.main, agent.Event{Kind: agent.Started, Text: r.main.id})
	for quiet := 0; ; {
		if err := r.drain(ctx, r.receive); err != nil {
			return err
		}
		limit, late := r.timeLimit()
		var tick <-chan time.Time
		if late != nil {
			tick = time.After(limit / ticks)
		}
		steers := r.steers
		if !r.sent {
			steers = nil // one could overtake the prompt
		}
		select {
		case <-r.inbox.filled:
			quiet = 0
		case id := <-steers:
			r.pending[id] = true
		case <-tick:
			if quiet++; quiet >= ticks {
				return late
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// receive gives an event to the state, and then acts on it.
func (r *run) receive(e event) error {
	if err := r.handle(e, time.Now()); err != nil {
		return err
	}
	switch sess := r.sessions[e.session]; {
	case e.kind == callReceived:
		r.waiting = append(r.waiting, e.call)
	case e.kind == streamResumed:
		for _, sess := range r.sessions {
			for _, p := range sess.parts {
				p.frozen = true
			}
		}
		return r.catchUp()
	case e.kind == questionsUnknown && sess != nil && len(r.requests) == 0 && r.mayAwaitTheUser(sess):
		return errQuestionLost
	case e.kind == callOverdue && slices.Contains(r.waiting, e.call):
		r.backlog = slices.Insert(r.backlog, 0, event{kind: callDisowned, call: e.call})
		return r.catchUp()
	case e.kind == callDisowned && slices.Contains(r.waiting, e.call):
		r.waiting = slices.DeleteFunc(r.waiting, func(w *waitingCall) bool { return w == e.call })
		close(e.call.admitted)
	case e.kind == inputRequested && sess != nil && !r.asked[e.id]:
		r.asked[e.id] = true
		r.ask(sess, e.id, e.request)
	case e.kind == inputSettled && r.requests[e.id] != nil:
		r.requests[e.id]()
		delete(r.requests, e.id)
	}
	r.waiting = slices.DeleteFunc(r.waiting, r.admit)
	return nil
}

// timeLimit returns how long the next event may take, and the error after that.
// There is no limit while a tool or the user is waited for.
func (r *run) timeLimit() (time.Duration, error) {
	limits, busy := r.conn.client.limits, false
	for _, sess := range r.sessions {
		busy = busy || sess.busy
		if slices.ContainsFunc(slices.Collect(maps.Values(sess.tools)), (*toolCall).hasNoTimeLimit) || len(r.requests) > 0 {
			return 0, nil
		}
	}
	if !busy {
		return limits.request, errUnstarted
	}
	return limits.silence, fail(agent.ErrModel, "The model sent nothing for %s; try again, or choose another model.", phrase.Count(int(limits.silence.Minutes()), "minute"))
}

// stop interrupts whatever has not ended, again and again until OpenCode
// confirms it, since an interrupt that comes before a start does nothing.
func (r *run) stop(lost bool) {
	conn := r.conn
	ctx, cancel := context.WithTimeout(context.Background(), conn.client.limits.stop)
	defer cancel()
	for again := time.After(0); ; {
		// The outcome is decided; this is for who has finished, and what was spent.
		_ = r.drain(ctx, func(e event) error {
			if !r.isRepeat(e) {
				_ = r.track(e)
			}
			return nil
		})
		unfinished := slices.DeleteFunc(slices.Collect(maps.Values(r.sessions)), func(sess *sessionState) bool { return sess.finished })
		if len(unfinished) == 0 {
			return
		}
		select {
		case <-r.inbox.filled:
		case <-again:
			for _, sess := range unfinished {
				stopped, _ := conn.protocol.interrupt(ctx, sessionRef{r.req.Dir, sess.id})
				sess.finished = stopped && !conn.streaming.Load() // with no stream, this is all that we will hear
			}
			if lost || conn.ctx.Err() != nil {
				return
			}
			again = time.After(100 * time.Millisecond)
		case <-ctx.Done():
			return
		}
	}
}

// close leaves to cleanUp what stop could not stop.
func (r *run) close() {
	c := r.conn.client
	r.cancel()
	close(r.stopped)
	r.calling.Lock()
	defer r.calling.Unlock()
	for _, sess := range r.sessions {
		if e := (journalEntry{Dir: r.req.Dir, Session: sess.id}); sess.finished {
			c.journal.forget(e)
		} else {
			c.journal.abandon(e)
			c.requestCleanup()
		}
	}
	r.conn.disown(r)
	if r.toolset != nil {
		r.conn.toolsets.leave(r.toolset, r)
	}
}
