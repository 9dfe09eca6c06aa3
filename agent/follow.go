package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// follow starts the work with send, and returns when it has ended or been stopped.
func (r *run) follow(ctx context.Context, t turn, send func(context.Context, turn) error) error {
	r.main = r.addThread(t.session, nil, t.agent)
	r.result.Session, r.result.Model = t.session, t.model
	r.link.note(entry{Dir: t.dir, Session: t.session})
	// The request is not cancelled with ctx, or we could not know whether there is a run to stop.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	go func() { r.inbox.put(happening{kind: sent, err: send(sending, t)}) }()
	r.observe(r.main, Event{Kind: Started, Text: t.session})
	err := r.listen(ctx)
	r.cancel()
	r.stop(errors.Is(err, errLost))
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

// listen returns errDone, or why the run failed.
func (r *run) listen(ctx context.Context) error {
	watchdog := time.NewTimer(r.link.client.limits.request)
	defer watchdog.Stop()
	for {
		for h, ok := r.inbox.next(); ok && ctx.Err() == nil; h, ok = r.inbox.next() {
			if err := r.handle(ctx, h); err != nil {
				return err
			}
		}
		limit, late := r.patience()
		if watchdog.Stop(); late != nil {
			watchdog.Reset(limit)
		}
		steers := r.steers
		if !r.sent {
			steers = nil // one could overtake the prompt
		}
		select {
		case <-r.inbox.filled:
		case s := <-steers:
			s.done <- r.steer(ctx, s.text)
		case <-watchdog.C:
			return late
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// patience returns how long the next happening may take, and the error if it
// takes longer. There is no limit while a tool or the user is waited for.
func (r *run) patience() (time.Duration, error) {
	limits, busy := r.link.client.limits, false
	for _, t := range r.threads {
		busy = busy || t.busy
		if slices.ContainsFunc(slices.Collect(maps.Values(t.tools)), (*toolUse).takesItsTime) || len(r.asks) > 0 {
			return 0, nil
		}
	}
	if !busy {
		return limits.request, errUnstarted
	}
	return limits.silence, fail(ErrModel, "The model sent nothing for %s; try again, or choose another model.", spoken(limits.silence))
}

func spoken(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%.0f seconds", d.Seconds())
	}
	return fmt.Sprintf("%.0f minutes", d.Minutes())
}

// steer is not cancelled with the run, which must know of every message that could start it again.
func (r *run) steer(ctx context.Context, text string) error {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), r.link.client.limits.probe, errHung)
	defer cancel()
	id, err := r.link.server.(steerer).steer(ctx, place{r.req.Dir, r.main.session}, text)
	if err == nil {
		r.pending[id] = true
	}
	return err
}

// stop interrupts whatever has not ended, again and again until OpenCode
// confirms it, since an interrupt that comes before a start does nothing.
func (r *run) stop(lost bool) {
	l := r.link
	ctx, cancel := context.WithTimeout(context.Background(), l.client.limits.stop)
	defer cancel()
	for again := time.After(0); ; {
		for h, ok := r.inbox.next(); ok; h, ok = r.inbox.next() {
			_ = r.track(h) // the outcome is decided; this is for who rests, and what was spent
		}
		restless := slices.DeleteFunc(slices.Collect(maps.Values(r.threads)), func(t *thread) bool { return t.rests })
		if len(restless) == 0 {
			return
		}
		select {
		case <-r.inbox.filled:
		case <-again:
			for _, t := range restless {
				stopped, _ := l.server.interrupt(ctx, place{r.req.Dir, t.session})
				t.rests = stopped && l.ctx.Err() != nil // with no stream, this is all that we will hear
			}
			if lost || l.ctx.Err() != nil {
				return
			}
			again = time.After(100 * time.Millisecond)
		case <-ctx.Done():
			return
		}
	}
}

// close leaves to tend what stop could not stop.
func (r *run) close() {
	l := r.link
	r.cancel()
	close(r.stopped)
	r.calling.Lock()
	defer r.calling.Unlock()
	for _, t := range r.threads {
		if e := (entry{Dir: r.req.Dir, Session: t.session}); t.rests {
			l.client.journal.forget(e)
		} else {
			l.client.journal.abandon(e)
			l.client.wake()
		}
	}
	l.disown(r)
	if r.offer != nil {
		l.leave(r.offer, r)
	}
}
