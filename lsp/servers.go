package lsp

import (
	"context"
	"encoding/json"
	"errors"

	"go.lsp.dev/jsonrpc2"

	"opencode-lsp/internal/langserver"
)

// HasServers reports whether the client passes requests on to its other language servers.
func (c *client) HasServers() bool { return c.takes("servers") }

// AskServers passes a request on to them.
func (c *client) AskServers(ctx context.Context, r langserver.Request, edited bool) (langserver.Reply, error) {
	var reply struct {
		Server   string          `json:"server"`
		Encoding string          `json:"encoding"`
		Result   json.RawMessage `json:"result"`
		Error    string          `json:"error"`
	}
	params, err := json.Marshal(map[string]any{"method": r.Method, "params": r.Params(string(c.uris.of(r.Path))), "edited": edited})
	if err == nil {
		err = c.call(ctx, Name+"/servers", jsonrpc2.RawMessage(params), &reply)
	}
	if err == nil && reply.Server == "" {
		err = langserver.ErrNone
	} else if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	return langserver.Reply{Encoding: reply.Encoding, Result: reply.Result}, err
}
