package lsp

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// answerWait is how long the editor may take over a request that needs no user.
const answerWait = 10 * time.Second

// ask sends a request that the editor answers by itself.
func (s *server) ask(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	_, err := s.conn.Call(ctx, method, params, result)
	return err
}

// Edit sends one file per request, since Neovim checks the version of the first only.
func (s *server) Edit(ctx context.Context, file workspace.File, edits []text.Edit) (actions.Receipt, error) {
	if err := s.lostError(file.Path); err != nil {
		return s.client.receipt, err
	}
	in, eol, address := text.New(file.Text), s.lineEnd(file), s.uriOf(file.Path)
	change := &protocol.TextDocumentEdit{}
	change.TextDocument.URI = address
	if file.Open {
		if change.TextDocument.Version = &file.Version; s.client.checksFromOne {
			change.TextDocument.Version = new(max(1, file.Version))
		}
	}
	var plain []protocol.TextEdit
	for _, edit := range edits {
		edit = insideLastLine(file.Text, edit)
		e := protocol.TextEdit{Range: s.encoding.rangeOf(in, edit.Span), NewText: strings.ReplaceAll(edit.New, "\n", eol)}
		plain, change.Edits = append(plain, e), append(change.Edits, &e)
	}
	edit := protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{change}}
	if !s.client.versionedEdits {
		edit = protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{address: plain}}
	}
	return s.client.receipt, s.applyEdit(ctx, edit)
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

// lineEnd returns the line end that the editor expects in a file's edits.
func (s *server) lineEnd(file workspace.File) string {
	s.mu.Lock()
	d := s.byPath[file.Path]
	if d != nil {
		defer s.mu.Unlock()
		return d.eol
	}
	s.mu.Unlock()
	if s.client.sendsLF {
		return "\n"
	}
	raw, _ := workspace.ReadDisk(file.Path) // it was read a moment ago
	return text.LineEnd(raw)
}

func (s *server) applyEdit(ctx context.Context, edit protocol.WorkspaceEdit) error {
	var result struct {
		Applied bool   `json:"applied"`
		Reason  string `json:"failureReason"`
	}
	// The edit has no label, which Neovim would print each time.
	if err := s.ask(ctx, protocol.MethodWorkspaceApplyEdit, protocol.ApplyWorkspaceEditParams{Edit: edit}, &result); err != nil || result.Applied {
		return err
	}
	if result.Reason == "" {
		result.Reason = "it gave no reason"
	}
	return errors.New(result.Reason)
}

// Delete goes through the editor, so that it closes the buffer too.
func (s *server) Delete(ctx context.Context, file workspace.File) error {
	if err := s.lostError(file.Path); err != nil {
		return err
	}
	if !s.client.deletes {
		return os.Remove(file.Path)
	}
	change := &protocol.DeleteFile{Kind: "delete", URI: s.uriOf(file.Path), Options: &protocol.DeleteFileOptions{IgnoreIfNotExists: new(true)}}
	return s.applyEdit(ctx, protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{change}})
}
