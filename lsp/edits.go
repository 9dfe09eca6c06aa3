package lsp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// commandWindow is how long after a command an edit is sent to an editor that takes it for two seconds.
const commandWindow = 1800 * time.Millisecond

// EditWindow implements editor.Guarded.
func (c *client) EditWindow() (limited, open bool) {
	last := c.commanded.Load()
	return c.onCommand, !c.onCommand || last != nil && time.Since(*last) < commandWindow
}

// Edit sends one file per request, since Neovim checks the version of the first only.
func (c *client) Edit(ctx context.Context, file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
	if err := c.uris.lostError(file.Path); err != nil {
		return c.receipt, err
	}
	if len(c.engine.Documents.Cells(file.Path)) > 0 {
		return c.receipt, errors.New("it is open as a notebook, whose unsaved cells would be lost")
	}
	if !file.Open && !c.sharesAll {
		return c.editUnshared(ctx, file, edits)
	}
	return c.receipt, c.sendEdits(ctx, file, edits)
}

// editUnshared edits a file that the editor has not shared with us. It may have a buffer of it
// all the same, with unsaved text that no position of ours would fit. So an edit that changes
// nothing asks it to share the file; if it does not, the file is changed on disk.
func (c *client) editUnshared(ctx context.Context, file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
	if _, known := c.unshared.Load(file.Path); !known && !c.showsEdited && c.sendEdits(ctx, file, []text.Edit{{}}) == nil {
		ctx, cancel := context.WithTimeout(ctx, change.ConfirmWait)
		defer cancel()
		c.engine.Documents.Await(ctx, func() bool { return c.engine.Documents.IsOpen(file.Path) })
	}
	if c.engine.Documents.IsOpen(file.Path) {
		return c.receipt, editor.ErrOpened
	}
	c.unshared.Store(file.Path, true)
	err := cmp.Or(ctx.Err(), c.uris.lostError(file.Path))
	if err == nil {
		err = workspace.EditDisk(file.Path, file.Text.String(), edits)
	}
	return editor.Bypassed, err
}

func (c *client) sendEdits(ctx context.Context, file document.Snapshot, edits []text.Edit) error {
	eol, address := file.EOL, c.uris.of(file.Path)
	one := &protocol.TextDocumentEdit{}
	one.TextDocument.URI = address
	if file.Open {
		if one.TextDocument.Version = &file.Version; c.checksFromOne {
			one.TextDocument.Version = new(max(1, file.Version))
		}
	}
	var plain []protocol.TextEdit
	for _, edit := range edits {
		edit = insideLastLine(file, edit)
		e := protocol.TextEdit{Range: c.encoding.rangeOf(file.Text, edit.Span), NewText: strings.ReplaceAll(edit.New, "\n", eol)}
		plain, one.Edits = append(plain, e), append(one.Edits, &e)
	}
	edit := protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{one}}
	if !c.versionedEdits {
		edit = protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{address: plain}}
	}
	return c.applyEdit(ctx, edit)
}

// insideLastLine moves an edit that ends past the final line end to before it,
// to the same effect. Neovim has no position there, and would add a blank line.
func insideLastLine(file document.Snapshot, e text.Edit) text.Edit {
	s := file.Text.String()
	if e == (text.Edit{}) || e.End < len(s) || !strings.HasSuffix(s, "\n") || !strings.HasSuffix(s[:e.Start]+e.New, "\n") {
		return e
	}
	if e.Empty() || e.New == "" {
		e.Start, e.New = e.Start-1, s[e.Start-1:e.Start]+e.New
		if file.EOL == "\n" && e.New != "\n" && strings.HasSuffix(file.Raw.String(), "\r\n") { // among mixed line ends, each keeps its own
			e.New = "\r" + e.New
		}
	}
	e.End, e.New = e.End-1, strings.TrimSuffix(strings.TrimSuffix(e.New, "\n"), "\r")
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
	one := &protocol.DeleteFile{Kind: "delete", URI: c.uris.of(file.Path), Options: &protocol.DeleteFileOptions{IgnoreIfNotExists: new(true)}}
	return c.applyEdit(ctx, protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{one}})
}
