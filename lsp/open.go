package lsp

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/editor"
)

// Open shows a file.
func (c *client) Open(ctx context.Context, path string, line int) error {
	documents := c.engine.Documents
	switch owned := documents.Owns(path); {
	case c.showDocument:
		return c.showFile(ctx, path, line)
	case c.showsEdited && owned && !documents.IsOpen(path):
		err := c.openByEdit(ctx, path)
		if err == nil && chat.IsDocument(path) {
			// Until it has a tab of its own, each edit that is made out of sight opens another tab of excerpts.
			_ = c.launch(ctx, path, line) // it is on screen as it is
		}
		return err
	case !owned && line == editor.Beside:
		return errors.ErrUnsupported // it would take the keyboard
	}
	return c.launch(ctx, path, line)
}

func (c *client) showFile(ctx context.Context, path string, line int) error {
	params := protocol.ShowDocumentParams{URI: c.uris.of(path), TakeFocus: new(line != editor.Beside)}
	if c.splits {
		// Split once; while a document of ours is open, the next takes the current view.
		params.TakeFocus = new(!c.engine.Documents.Owns(path) || slices.ContainsFunc(c.engine.Documents.OpenPaths(), c.engine.Documents.Owns))
	}
	if line != editor.Beside {
		at := protocol.Position{Line: uint32(max(0, line))}
		params.Selection = &protocol.Range{Start: at, End: at}
	}
	return c.show(ctx, params)
}

// openByEdit opens a document of ours in Zed, which would give a file outside the project to a new server if it
// were opened any other way. Zed shows the lines around an edit, so a space goes before every other line. Taking
// the spaces out in the same request leaves the buffer unmodified.
func (c *client) openByEdit(ctx context.Context, path string) error {
	file, err := c.engine.Documents.Snapshot(path)
	if err != nil {
		return err
	}
	put, take := &protocol.TextDocumentEdit{}, &protocol.TextDocumentEdit{}
	put.TextDocument.URI, take.TextDocument.URI = c.uris.of(path), c.uris.of(path)
	for line := file.Text.Line(file.Text.Len()); line >= 0; line -= 2 {
		start, end := protocol.Position{Line: uint32(line)}, protocol.Position{Line: uint32(line), Character: 1}
		put.Edits = append(put.Edits, &protocol.TextEdit{Range: protocol.Range{Start: start, End: start}, NewText: " "})
		take.Edits = append(take.Edits, &protocol.TextEdit{Range: protocol.Range{Start: start, End: end}})
	}
	if err := c.applyEdit(ctx, protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{put, take}}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	c.engine.Documents.Await(ctx, func() bool { return c.engine.Documents.IsOpen(path) })
	return ctx.Err()
}

// launch opens a file by the editor's command line, which hands it to the running editor and ends.
func (c *client) launch(ctx context.Context, path string, line int) error {
	if c.launchers == nil || !filepath.IsAbs(path) {
		return errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	for _, words := range c.launchers(path, max(0, line)+1) {
		if err := exec.CommandContext(ctx, words[0], words[1:]...).Run(); !errors.Is(err, exec.ErrNotFound) {
			return err
		}
	}
	return errors.ErrUnsupported
}

// ShowsAside implements editor.Aside.
func (c *client) ShowsAside() bool { return c.takes("page") || c.showDocument && !c.grabs }

// Browse opens a web page.
func (c *client) Browse(ctx context.Context, url string) error {
	if !c.showDocument {
		return errors.ErrUnsupported
	}
	return c.show(ctx, protocol.ShowDocumentParams{URI: uri.URI(url), External: new(true)})
}

func (c *client) show(ctx context.Context, params protocol.ShowDocumentParams) error {
	var result struct {
		Success bool `json:"success"`
	}
	if err := c.call(ctx, protocol.MethodWindowShowDocument, params, &result); err != nil || result.Success {
		return err
	}
	return errors.ErrUnsupported
}
