package lsp

import (
	"context"
	"strconv"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"opencode-lsp/actions/chat"
)

type positionParams struct {
	Document documentID `json:"textDocument"`
	Position position   `json:"position"`
}

func (s *server) completion(ctx context.Context, id jsonrpc2.ID, p positionParams) any {
	d, ok := s.snapshot(p.Document.URI)
	if !ok {
		return nil
	} else if !chat.IsDocument(d.Path) {
		return s.suggestedItem(ctx, id, d, s.encoding.offset(d.Text, p.Position))
	}
	jsonrpc2.Async(ctx) // it lists the project's files
	list := protocol.CompletionList{IsIncomplete: true, Items: []protocol.CompletionItem{}}
	for i, c := range s.engine.Chats.Complete(s.ctx, d, s.encoding.offset(d.Text, p.Position)) {
		list.Items = append(list.Items, protocol.CompletionItem{
			Label: c.Label, Kind: protocol.CompletionItemKindReference, Detail: protocol.NewOptional(c.Detail),
			SortText: protocol.NewOptional(strconv.Itoa(1000 + i)),
			TextEdit: &protocol.TextEdit{Range: s.encoding.rangeOf(d.Text, c.Span), NewText: c.Label},
		})
	}
	return list
}

func (s *server) documentSymbol(p documentParams) any {
	d, ok := s.snapshot(p.Document.URI)
	if !ok || !chat.IsDocument(d.Path) {
		return nil
	}
	symbols := []protocol.DocumentSymbol{}
	for _, section := range chat.Outline(d.Text.String()) {
		at := s.encoding.rangeOf(d.Text, section.Span)
		symbols = append(symbols, protocol.DocumentSymbol{
			Name: section.Title, Kind: protocol.SymbolKindString, Range: at, SelectionRange: protocol.Range{Start: at.Start, End: at.Start},
		})
	}
	return symbols
}

func (s *server) documentLink(ctx context.Context, p documentParams) any {
	d, ok := s.snapshot(p.Document.URI)
	if !ok {
		return nil
	}
	jsonrpc2.Async(ctx) // it looks for the files
	links := []protocol.DocumentLink{}
	for _, link := range s.engine.Chats.Links(d) {
		target := s.uris.of(link.Path) + uri.URI("#L"+strconv.Itoa(link.Line))
		links = append(links, protocol.DocumentLink{Range: s.encoding.rangeOf(d.Text, link.Span), Target: &target})
	}
	return links
}
