package editor

import (
	"context"

	"opencode-lsp/internal/langserver"
)

// Servers are the editor's own language servers, which see its buffers and no draft. Not every Editor has them.
type Servers interface {
	HasServers() bool
	// AskServers passes a request on. With edited, diagnostics are to wait until the latest edit has been looked at.
	AskServers(ctx context.Context, r langserver.Request, edited bool) (langserver.Reply, error)
}
