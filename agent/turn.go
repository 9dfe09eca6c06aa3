package agent

import "context"

type turnKey struct{}

// WithTurn returns the context of a Tool's call from one of the user's other sessions, whose turn lasts until it is idle again.
func WithTurn(ctx, turn context.Context) context.Context {
	return context.WithValue(ctx, turnKey{}, turn)
}

// Turn returns what WithTurn was given, which is the same for all of a turn's calls, or nil.
func Turn(ctx context.Context) context.Context {
	turn, _ := ctx.Value(turnKey{}).(context.Context)
	return turn
}
