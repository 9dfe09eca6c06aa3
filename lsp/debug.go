package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.lsp.dev/jsonrpc2"

	"opencode-lsp/internal/dap"
)

// debugReply answers opencode-lsp/debug. It is null if there is no such session.
type debugReply struct {
	dap.State
	Session string          `json:"session"`
	Name    string          `json:"name"`
	Body    json.RawMessage `json:"body"`
	Error   string          `json:"error"`
}

func (c *client) askDebugger(ctx context.Context, params map[string]any) (reply debugReply, err error) {
	encoded, err := json.Marshal(params)
	if err == nil {
		err = c.await(ctx, Name+"/debug", jsonrpc2.RawMessage(encoded), &reply)
	}
	return reply, err
}

// HasDebugger reports whether the client passes requests on to its debug sessions.
func (c *client) HasDebugger() bool { return c.takes("debug") }

// DebugSession implements editor.Debugger.
func (c *client) DebugSession(ctx context.Context) (dap.UserSession, bool) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	reply, err := c.askDebugger(ctx, map[string]any{})
	return dap.UserSession{Peer: debugSession{c, reply.Session}, ID: reply.Session, Name: reply.Name}, err == nil && reply.Session != ""
}

// A debugSession is one of the editor's, as a dap.Peer. It stays the same when the user turns to another.
type debugSession struct {
	client *client
	id     string
}

func (s debugSession) Request(ctx context.Context, command string, arguments, body any) error {
	reply, err := s.client.askDebugger(ctx, map[string]any{"session": s.id, "command": command, "arguments": arguments})
	switch {
	case err != nil:
		return err
	case reply.Session == "":
		return dap.ErrEnded
	case reply.Error != "":
		return errors.New(reply.Error)
	case body == nil || reply.Body == nil:
		return nil
	}
	return json.Unmarshal(reply.Body, body)
}

func (s debugSession) State(ctx context.Context, wait time.Duration) (dap.State, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+answerWait)
	defer cancel()
	reply, err := s.client.askDebugger(ctx, map[string]any{"session": s.id, "wait": wait.Milliseconds()})
	reply.Ended = reply.Ended || reply.Session == ""
	return reply.State, err
}
