package servers

import (
	"context"

	"opencode-lsp/internal/langserver"
)

// EditorShowsErrors reports whether the editor's own servers show errors in a file while it is open.
// Where the editor cannot say, they are taken to: nearly every editor has one for a language that we have one for.
func (p *Pool) EditorShowsErrors(ctx context.Context, path string) bool {
	if !p.editorHasServers() || !p.Documents.IsOpen(path) {
		return true
	}
	problems, _ := p.editorClient(true).Problems(ctx, path) // with no server there are none
	return len(langserver.Errors(problems)) > 0
}
