package lsp

import (
	"context"
	"strings"
)

// commitBox asks for the text of a work tree's source control box, after the change that params may ask for.
func (c *client) commitBox(ctx context.Context, top string, params map[string]any) (string, bool) {
	var text *string
	if params["uri"] = c.uris.of(top); !c.takes("commitBox") || c.call(ctx, Name+"/commitBox", params, &text) != nil || text == nil {
		return "", false
	}
	return *text, true
}

// CommitText implements editor.CommitBox.
func (c *client) CommitText(ctx context.Context, top string) (string, bool) {
	return c.commitBox(ctx, top, map[string]any{})
}

// SetCommitText implements editor.CommitBox. In a box, a last line end would show as an empty line.
func (c *client) SetCommitText(ctx context.Context, top, was, text string) bool {
	text = strings.TrimSuffix(text, "\n")
	now, _ := c.commitBox(ctx, top, map[string]any{"was": was, "text": text})
	return now == text
}
