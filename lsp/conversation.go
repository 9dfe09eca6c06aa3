package lsp

import (
	"context"
	"log/slog"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
)

// DrawsConversations reports whether the client takes conversations as updates.
func (c *client) DrawsConversations() bool { return c.takes("conversation") }

// Conversation sends the client an update.
func (c *client) Conversation(u editor.Update) { c.notify(Name+"/conversation", withOffers(u)) }

var offersAsCommands = json.WithMarshalers(json.MarshalToFunc(func(e *jsontext.Encoder, o editor.Offer) error {
	return json.MarshalEncode(e, map[string]any{"title": o.Title, "command": Name + "." + command.Name(o.Command), "arguments": []any{o.Command}})
}))

// withOffers encodes a value, with its offers as commands that need no place.
func withOffers(v any) jsonrpc2.RawMessage {
	data, err := json.Marshal(v, offersAsCommands, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		slog.Warn("a conversation cannot be encoded", "error", err)
		return jsonrpc2.RawMessage("null")
	}
	return data
}

// conversationParams are those of all the requests about conversations.
type conversationParams struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Offset int    `json:"offset"`
	Query  string `json:"query"`
	URI    string `json:"uri"`
	Name   string `json:"name"`
	Data   []byte `json:"data"`
}

// conversationRequest answers a client that draws conversations.
func (s *server) conversationRequest(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	var p conversationParams
	if len(req.Params()) > 0 && json.Unmarshal(req.Params(), &p, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, jsonrpc2.ErrInvalidParams
	}
	chats := s.engine.Chats
	jsonrpc2.Async(ctx) // each reads the disk, or asks OpenCode

	switch req.Method() { // a name taken before Async lies in the buffer that the next message is read into
	case Name + "/transcript":
		return chats.Resend(p.ID), nil
	case Name + "/complete":
		return s.completeInput(p), nil
	case Name + "/attach":
		if p.URI != "" {
			return chats.MentionPath(p.ID, pathOf(p.URI)), nil
		}
		mention, err := chats.KeepImage(p.Name, p.Data)
		if err != nil {
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidParams, err.Error())
		}
		return mention, nil
	}
	root := chats.LatestRoot()
	if p.URI != "" {
		root = s.engine.Documents.RootOf(pathOf(p.URI))
	}
	sessions, err := chats.Sessions(s.ctx, root, p.Query)
	if err != nil {
		return nil, jsonrpc2.NewError(jsonrpc2.InternalError, err.Error())
	}
	return withOffers(sessions), nil
}

func (s *server) completeInput(p conversationParams) any {
	units := utf16.Encode([]rune(p.Text))
	units = units[:min(max(0, p.Offset), len(units))]
	input, found := string(utf16.Decode(units)), []map[string]any{}
	for _, c := range s.engine.Chats.CompleteInput(s.ctx, p.ID, input) {
		start := len(units) - len(utf16.Encode([]rune(input[c.Span.Start:])))
		found = append(found, map[string]any{"label": c.Label, "detail": c.Detail, "start": start, "end": len(units)})
	}
	return found
}
