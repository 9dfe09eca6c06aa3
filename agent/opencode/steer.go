package opencode

import (
	"context"
	"errors"

	"opencode-lsp/agent"
	"opencode-lsp/internal/safe"
)

// Steer implements agent.Steerer. The run goes on meanwhile, but does not end by itself before the message is settled.
func (c *Client) Steer(ctx context.Context, dir, session string, message agent.Content) error {
	return c.do(ctx, func(ctx context.Context, conn *connection) error {
		r := conn.owner(session)
		protocol, ok := conn.protocol.(steerer)
		switch {
		case !ok:
			return errors.New("This OpenCode cannot add a message to a run; send it when the run has ended.")
		case r == nil || r.noReply:
			return errTooLate
		}
		req := r.req
		req.Prompt = message
		if _, err := r.catalog.resolve(req); err != nil {
			return err
		}
		ref, id := sessionRef{dir, session}, newMessageID()
		select {
		case r.steers <- id:
		case <-r.ctx.Done():
			return errTooLate
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		// A request that is cancelled may arrive all the same, and start the session again.
		sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer safe.OnDone(c.life, cancel)()
		err := protocol.steer(sending, ref, id, message)
		if r.ctx.Err() != nil {
			if <-r.stopped; !r.pending[id] {
				return nil // the model had it before the run ended
			}
			err = errTooLate
		}
		if err != nil {
			_ = protocol.unsteer(sending, ref, id) // it may never have arrived
			r.inbox.put(event{kind: steerFailed, id: id})
		}
		if errors.Is(err, errTooLate) && conn.owner(session) == nil {
			_, _ = conn.protocol.interrupt(sending, ref) // nobody is listening, should it have begun again
		}
		return err
	})
}
