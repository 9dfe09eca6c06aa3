package agent

import (
	"context"
	"errors"
	"time"
)

// wake has tend look for something to do.
func (c *client) wake() {
	c.mu.Lock()
	start := !c.tending
	c.untended, c.tending = true, true
	c.mu.Unlock()
	if start {
		c.spawn(c.tend)
	}
}

// tend clears leftovers and restores bridges, and ends when there are none. If
// OpenCode is down it waits for the user to start it, since it then resumes runs.
func (c *client) tend() {
	for {
		c.mu.Lock()
		bridges := c.untended && len(c.bridges) > 0
		connected := c.link != nil && c.link.ctx.Err() == nil
		c.untended, c.tending = false, bridges || len(c.journal.leftovers()) > 0
		needed := c.tending
		c.mu.Unlock()
		if !needed {
			return
		}
		var err error
		if !connected {
			_, err = c.running(c.life)
		}
		if err == nil {
			err = c.do(c.life, func(ctx context.Context, l *link) error {
				l.sweep(ctx)
				if bridges {
					l.restoreBridges(ctx)
				}
				return context.Cause(ctx)
			})
		}
		delay := 200 * time.Millisecond
		if err != nil {
			delay = time.Second
			c.wake()
		}
		if pause(c.life, delay) != nil {
			return
		}
	}
}

func (l *link) sweep(ctx context.Context) {
	// Holding this, no leftover is taken up again while it is being cleared.
	if l.lockOffers(ctx) != nil {
		return
	}
	defer l.unlockOffers()
	for e, since := range l.client.journal.leftovers() {
		var cleared bool
		var err error
		switch {
		case l.private(): // it is not the OpenCode that has them
			cleared = true
		case e.Session != "":
			// An interrupt that comes before OpenCode has resumed the run does nothing.
			cleared, err = l.server.interrupt(ctx, place{e.Dir, e.Session})
		case e.Instance == l.instance:
			err = l.server.withdraw(ctx, e.Dir, e.Offer)
			cleared = err == nil
		default: // a restart has dropped it, and its folder need not be named
			cleared = true
		}
		overdue := min(time.Since(since), time.Since(l.since)) > l.client.limits.resume
		if cleared || errors.Is(err, errNotFound) || overdue && !errors.Is(err, errLost) && ctx.Err() == nil {
			l.client.journal.forget(e)
		}
	}
}
