package lsp

import (
	"context"

	"opencode-lsp/actions/document"
)

// InView implements editor.Sight.
func (c *client) InView(ctx context.Context, conversation string, at document.Target) (chat, code bool) {
	params := map[string]any{"conversation": conversation}
	if at.Path != "" {
		params["uri"], params["first"], params["last"] = c.uris.of(at.Path), at.Text.Line(at.Span.Start), at.Text.Line(at.Span.End)
	}
	var seen struct {
		Conversation bool `json:"conversation"`
		Code         bool `json:"code"`
	}
	if !c.takes("inView") || c.call(ctx, Name+"/inView", params, &seen) != nil {
		return false, false
	}
	return seen.Conversation, seen.Code
}

// ShowsAcks implements editor.Acknowledger.
func (c *client) ShowsAcks() bool { return c.takes("ack") }
