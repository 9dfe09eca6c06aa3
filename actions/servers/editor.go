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

func (p *Pool) editorHasServers() bool { return p.Editor != nil && p.Editor.HasServers() }

func (p *Pool) editorClient(edited bool) langserver.Client {
	return langserver.Client{
		OnlyBuffers: true,
		Send: func(ctx context.Context, r langserver.Request) (langserver.Reply, error) {
			return p.Editor.AskServers(ctx, r, edited)
		},
		Read: func(path string) (string, error) {
			file, err := p.Documents.Read(path)
			return file.Text, err
		},
	}
}

// EditorsClient is Client for a caller that has no draft. It prefers the editor's servers, whose diagnostics are those that the user sees.
func (p *Pool) EditorsClient(ctx context.Context, root, path, word string) (langserver.Client, error) {
	if _, on := p.setting(root, path); on && p.editorHasServers() {
		return p.editorClient(false), nil
	}
	return p.Client(ctx, root, path, word, nil)
}
