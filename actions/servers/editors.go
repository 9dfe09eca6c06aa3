package servers

import (
	"context"

	"opencode-lsp/internal/langserver"
)

// EditorsClient is Client for a caller that has no draft. It prefers the editor's servers, whose diagnostics are those that the user sees.
func (p *Pool) EditorsClient(ctx context.Context, root, path, word string) (langserver.Client, error) {
	if _, on := p.setting(root, path); on && p.editorHasServers() {
		return p.editorClient(false), nil
	}
	return p.Client(ctx, root, path, word, nil)
}
