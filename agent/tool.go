package agent

import (
	"context"
	"encoding/json"
)

// A Tool is a function of ours that the model can call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// Edits says that it changes files. A call to a tool that does not waits for those made before it in
	// its step, so that a model can edit and test in one.
	Edits bool
	// Call gets the user's rules for the calling session, a subagent's too. The
	// text of its error goes to the model. ctx ends when the run is interrupted.
	Call func(ctx context.Context, rules Rules, arguments json.RawMessage) (Content, error)
}

type subagentKey struct{}

// WithSubagent returns the context of a Tool's call by the named subagent.
func WithSubagent(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, subagentKey{}, name)
}

// Subagent returns the subagent that is calling a Tool, or "" for the main session.
func Subagent(ctx context.Context) string {
	name, _ := ctx.Value(subagentKey{}).(string)
	return name
}

type sessionKey struct{}

// WithSession returns the context of a Tool's call from a session.
func WithSession(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, sessionKey{}, id)
}

// CallingSession returns the session that is calling a Tool, or "" if the backend cannot tell.
func CallingSession(ctx context.Context) string {
	id, _ := ctx.Value(sessionKey{}).(string)
	return id
}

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
