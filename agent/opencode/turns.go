package opencode

import (
	"context"
	"sync"
)

// turns are those of the user's other sessions that have called the bridge's tools.
type turns struct{ bySession sync.Map }

type foreignTurn struct {
	ctx context.Context
	end context.CancelFunc
}

// of returns a session's present turn, which ends with life at the latest.
func (t *turns) of(life context.Context, session string) context.Context {
	ctx, end := context.WithCancel(life)
	kept, known := t.bySession.LoadOrStore(session, foreignTurn{ctx, end})
	if known {
		end()
	}
	return kept.(foreignTurn).ctx
}

// note ends the turn that an event ends. After a gap in the events, that may be any.
func (t *turns) note(e event) {
	if e.kind != sessionIdle && e.kind != reloaded {
		return
	}
	for session, turn := range t.bySession.Range {
		if e.kind == reloaded || session == e.session {
			t.bySession.Delete(session)
			turn.(foreignTurn).end()
		}
	}
}
