package lsp

import (
	"context"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/suggest"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
)

const methodInlineCompletion = "textDocument/inlineCompletion"

// suggesting is what the editor has been offered of suggestions, and what it is waiting for.
type suggesting struct {
	waiting sync.Map // what ends the wait of each request, by its id

	mu         sync.Mutex // guards registered, and orders its changes
	registered bool
}

// suggestionFeature returns the feature by which the editor gets suggestions.
func (p profile) suggestionFeature() string {
	if p.inline {
		return "inlineCompletion"
	}
	return "completion"
}

// OfferSuggestions registers for them only while they are on, so that with them off the editor does not even ask.
func (c *client) OfferSuggestions() {
	safe.Go(func() {
		c.suggesting.mu.Lock()
		defer c.suggesting.mu.Unlock()
		feature := c.suggestionFeature()
		if !c.registers[feature] || c.engine.Suggestions.On() == c.suggesting.registered {
			return
		}
		offer := map[string]any{"id": "suggestions", "method": "textDocument/" + feature}
		method, list := protocol.MethodClientUnregisterCapability, "unregisterations"
		if !c.suggesting.registered {
			method, list, offer["registerOptions"] = protocol.MethodClientRegisterCapability, "registrations", map[string]any{"documentSelector": nil}
		}
		if c.call(c.ctx, method, map[string]any{list: []any{offer}}, nil) == nil {
			c.suggesting.registered = !c.suggesting.registered
		}
	})
}

type inlineParams struct {
	positionParams
	Context struct {
		TriggerKind float64 `json:"triggerKind"`
		Selected    *struct {
			Range span   `json:"range"`
			Text  string `json:"text"`
		} `json:"selectedCompletionInfo"` // the item that is selected in an open menu
	} `json:"context"`
}

type inlineItem struct {
	Text  string         `json:"insertText"`
	Range protocol.Range `json:"range"`
}

// inlineCompletion answers with an empty list rather than null, which would leave Neovim's last one showing.
// Its line ends are LF: editors that have the request convert those, and Neovim does not take CRLF.
func (s *server) inlineCompletion(ctx context.Context, id jsonrpc2.ID, p inlineParams) any {
	const invoked = 1
	d, ok := s.snapshot(p.Document.URI)
	if !ok {
		return []inlineItem{}
	}
	cursor := s.encoding.offset(d.Text, p.Position)
	edit := s.engine.Changes.Ghost(d, cursor)
	if edit.New == "" {
		edit = s.suggestion(ctx, id, suggest.Request{File: d, Offset: cursor, Invoked: p.Context.TriggerKind == invoked})
	}
	if edit.New == "" {
		return []inlineItem{}
	}
	// Beside an open menu, VS Code shows only a suggestion that goes on from the selected item.
	if item := p.Context.Selected; item != nil {
		start := min(s.encoding.span(d.Text, item.Range).Start, edit.Start)
		if whole := d.Text.Slice(start, edit.Start) + edit.New; strings.HasPrefix(whole, item.Text) {
			edit.Start, edit.New = start, whole
		}
	}
	return []inlineItem{{edit.New, s.encoding.rangeOf(d.Text, edit.Span)}}
}

// suggestion lets later messages be handled while it waits.
func (s *server) suggestion(ctx context.Context, id jsonrpc2.ID, r suggest.Request) text.Edit {
	pending := s.engine.Suggestions.Suggest(r)
	if pending.Ready() {
		return pending.Wait(s.ctx)
	}
	wanted, stop := context.WithCancel(s.ctx)
	defer stop()
	s.suggesting.waiting.Store(id, stop)
	defer s.suggesting.waiting.Delete(id)
	jsonrpc2.Async(ctx)
	return pending.Wait(wanted)
}

type withdrawParams struct {
	ID any `json:"id"`
}

func (s *server) cancelRequest(p withdrawParams) {
	var id jsonrpc2.ID
	switch given := p.ID.(type) {
	case float64:
		id = jsonrpc2.NewNumberID(int64(given))
	case string:
		id = jsonrpc2.NewStringID(given)
	}
	stored, _ := s.suggesting.waiting.Load(id)
	if stop, ok := stored.(context.CancelFunc); ok {
		stop()
	}
}

// suggestedItem answers a request for completion in an editor with no ghost text.
//
// It waits for the model only after the command `suggest`. Such editors do not say whether the user asked,
// and a slow reply costs them: Helix holds its menu back, and eglot blocks. With nothing to offer the
// reply is null, since an empty list that is incomplete makes Helix drop the items of a slower server.
func (s *server) suggestedItem(ctx context.Context, id jsonrpc2.ID, d document.Snapshot, offset int) any {
	if s.inline {
		return nil
	}
	edit, invited := s.engine.Suggestions.Kept(d, offset), s.engine.Suggestions.Invited()
	if invited {
		edit = s.suggestion(ctx, id, suggest.Request{File: d, Offset: offset, Invoked: true})
	}
	if edit.New == "" {
		return nil
	}
	// Editors filter by the word before the cursor, and some replace it whatever the range says.
	word := suggest.WordBefore(d, offset)
	edit.Start, edit.New = offset-len(word), word+edit.New
	line, _, _ := strings.Cut(edit.New, "\n")
	return map[string]any{"isIncomplete": false, "items": []map[string]any{{
		"label": preview(edit.New), "filterText": line + " ", "detail": "OpenCode", "preselect": invited, "insertTextMode": 1,
		"documentation": map[string]any{"kind": "plaintext", "value": d.Text.Head(edit.Start) + edit.New},
		"textEdit":      protocol.TextEdit{Range: s.encoding.rangeOf(d.Text, edit.Span), NewText: strings.ReplaceAll(edit.New, "\n", d.EOL)},
	}}}
}

func preview(suggestion string) string { return phrase.Line(suggestion, 70) }

// announce says that a suggestion is ready, in an editor that shows one only in its completion menu.
func (c *client) announce(file document.Snapshot, edit text.Edit) {
	c.Tell(editor.Done, "Suggestion: "+preview(suggest.WordBefore(file, edit.Start)+edit.New))
}
