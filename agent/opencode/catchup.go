package opencode

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
)

// catchUp puts what OpenCode's record says of the run before the events that wait. None of
// those may be handled sooner, or a reply with a hole in it could pass for whole.
func (r *run) catchUp() error {
	for {
		events, err := r.replay()
		if !errors.Is(err, errLost) {
			r.backlog = append(events, r.backlog...)
			return err
		}
		if sleep(r.ctx, retryPause) != nil { // the connection decides when OpenCode is gone
			return context.Cause(r.ctx)
		}
	}
}

func (r *run) replay() (events []event, err error) {
	read := map[string]bool{}
	for _, session := range append([]string{r.main.id}, slices.Collect(maps.Keys(r.sessions))...) {
		more, err := r.replaySession(session, read)
		if err != nil {
			return nil, err
		}
		events = append(more, events...) // the main session's end comes last
	}
	for id := range r.requests {
		if !slices.ContainsFunc(events, func(e event) bool { return e.kind == questionsUnknown || e.kind == inputRequested && e.id == id }) {
			events = append(events, event{kind: inputSettled, id: id})
		}
	}
	return events, nil
}

// replaySession returns a session's events, with each subagent's where it began, unless it has been read.
func (r *run) replaySession(session string, read map[string]bool) ([]event, error) {
	if read[session] || !r.conn.own(session, r) { // from here on, the stream brings its events
		return nil, nil
	}
	read[session] = true
	p, ref := r.conn.protocol, sessionRef{r.req.Dir, session}
	// It is idle only if it was so before and after its messages were read.
	wasBusy, err := p.busy(r.ctx, ref)
	record, recordErr := p.record(r.ctx, ref, r.began)
	asked, askedErr := p.asked(r.ctx, ref)
	busy, busyErr := p.busy(r.ctx, ref)
	if errors.Is(askedErr, errRefused) { // 1.x fails to list some
		asked, askedErr = []event{{kind: questionsUnknown, session: session}}, nil
	}
	if err = cmp.Or(err, recordErr, askedErr, busyErr); err != nil {
		return nil, err
	}
	if busy = busy || wasBusy; busy {
		record = append(record[:max(0, len(record)-1)], asked...)
	}
	var events []event
	if busy || len(record) > 0 {
		events = append(events, event{kind: sessionBusy, session: session})
	}
	for _, e := range record {
		e.replayed = true
		if events = append(events, e); e.kind == childStarted {
			child, err := r.replaySession(e.session, read)
			if err != nil {
				return nil, err
			}
			events = append(events, child...)
		}
	}
	return events, nil
}

// mayAwaitTheUser reports whether a session is in a call that OpenCode could be asking about.
func (r *run) mayAwaitTheUser(sess *sessionState) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(sess.tools)), func(call *toolCall) bool { return call.hasNoTimeLimit() && !r.isOurs(call.name) })
}
