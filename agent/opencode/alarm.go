package opencode

import (
	"context"
	"sync"
	"time"

	"opencode-lsp/internal/safe"
)

// ticks is how many parts a time limit is waited out in. A sleep of the
// machine, however long, uses up only one, so OpenCode has time to answer after it.
const ticks = 4

// An alarm is a timer that counts in ticks.
type alarm struct {
	mu    sync.Mutex // guards the rest
	timer *time.Timer
	tick  time.Duration
	left  int
}

func newAlarm(d time.Duration, ring func()) *alarm {
	a := &alarm{tick: d / ticks, left: ticks}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.timer = safe.AfterFunc(a.tick, func() {
		a.mu.Lock()
		a.left--
		left := a.left
		if left > 0 {
			a.timer.Reset(a.tick)
		}
		a.mu.Unlock()
		if left == 0 {
			ring()
		}
	})
	return a
}

func (a *alarm) Reset(d time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tick, a.left = d/ticks, ticks
	a.timer.Reset(a.tick)
}

func (a *alarm) Stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.left = 0
	a.timer.Stop()
}

// withAlarm is context.WithTimeoutCause, by an alarm.
func withAlarm(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	a := newAlarm(d, func() { cancel(cause) })
	return ctx, func() {
		a.Stop()
		cancel(nil)
	}
}
