package lsp

import (
	"context"
	"errors"
	"os"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
)

// Edit sends one file per request, since Neovim checks the version of the first only.
func (c *client) Edit(ctx context.Context, file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
	if err := c.uris.lostError(file.Path); err != nil {
		return c.receipt, err
	}
	eol, address := file.EOL, c.uris.of(file.Path)
	if c.sendsLF && !file.Open {
		eol = "\n"
	}
	change := &protocol.TextDocumentEdit{}
	change.TextDocument.URI = address
	if file.Open {
		if change.TextDocument.Version = &file.Version; c.checksFromOne {
			change.TextDocument.Version = new(max(1, file.Version))
		}
	}
	var plain []protocol.TextEdit
	for _, edit := range edits {
		edit = insideLastLine(file.Text.String(), edit)
		e := protocol.TextEdit{Range: c.encoding.rangeOf(file.Text, edit.Span), NewText: strings.ReplaceAll(edit.New, "\n", eol)}
		plain, change.Edits = append(plain, e), append(change.Edits, &e)
	}
	edit := protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{change}}
	if !c.versionedEdits {
		edit = protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{address: plain}}
	}
	return c.receipt, c.applyEdit(ctx, edit)
}

// insideLastLine moves an edit that ends past the final line end to before it,
// to the same effect. Neovim has no position there, and would add a blank line.
func insideLastLine(s string, e text.Edit) text.Edit {
	if e.End < len(s) || !strings.HasSuffix(s, "\n") || !strings.HasSuffix(s[:e.Start]+e.New, "\n") {
		return e
	}
	if e.Empty() || e.New == "" {
		e.Start, e.New = e.Start-1, s[e.Start-1:e.Start]+e.New
	}
	e.End, e.New = e.End-1, strings.TrimSuffix(e.New, "\n")
	return e
}

func (c *client) applyEdit(ctx context.Context, edit protocol.WorkspaceEdit) error {
	var result struct {
		Applied bool   `json:"applied"`
		Reason  string `json:"failureReason"`
	}
	// The edit has no label, which Neovim would print each time.
	if err := c.call(ctx, protocol.MethodWorkspaceApplyEdit, protocol.ApplyWorkspaceEditParams{Edit: edit}, &result); err != nil || result.Applied {
		return err
	}
	if result.Reason == "" {
		result.Reason = "it gave no reason"
	}
	return errors.New(result.Reason)
}

// Delete goes through the editor, so that it closes the buffer too.
func (c *client) Delete(ctx context.Context, file document.Snapshot) error {
	if err := c.uris.lostError(file.Path); err != nil {
		return err
	}
	if !c.deletes {
		return os.Remove(file.Path)
	}
	change := &protocol.DeleteFile{Kind: "delete", URI: c.uris.of(file.Path), Options: &protocol.DeleteFileOptions{IgnoreIfNotExists: new(true)}}
	return c.applyEdit(ctx, protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{change}})
}
