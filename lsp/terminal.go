package lsp

import (
	"context"

	"opencode-lsp/actions/editor"
)

// HasTerminal reports whether the client tells what has run in its terminals.
func (c *client) HasTerminal() bool { return c.takes("terminal") }

// TerminalCommands implements editor.Terminal.
func (c *client) TerminalCommands(ctx context.Context) (commands []editor.TerminalCommand) {
	if c.call(ctx, Name+"/terminal", map[string]any{}, &commands) != nil {
		return nil
	}
	return commands
}
