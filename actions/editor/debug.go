package editor

import (
	"context"

	"opencode-lsp/internal/dap"
)

// A Debugger is the editor's own. Not every Editor has one.
type Debugger interface {
	HasDebugger() bool
	// DebugSession returns the session that the user is looking at, if there is one.
	DebugSession(ctx context.Context) (dap.UserSession, bool)
}

// MarkHighlight is the kind of a Mark with which the agent points at some lines.
const MarkHighlight = "highlight"
