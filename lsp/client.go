package lsp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

const (
	// buttonWait is how long the buttons of a message work.
	buttonWait = 10 * time.Minute
	// otherAnswer is the button for an answer in the user's own words, which a prompt cannot take.
	otherAnswer = "Something else…"
)

// A client is the editor as the engine sees it: an editor.Editor.
type client struct {
	conn       jsonrpc2.Conn
	ctx        context.Context // ends when the server does
	engine     *actions.Engine
	uris       uris
	publisher  publisher
	suggesting suggesting
	pages      sync.Map                  // the text that the editor has of each unfinished page
	unshared   sync.Map                  // the paths that the editor was asked to share, and did not
	commanded  atomic.Pointer[time.Time] // when the user last gave a command

	// Set by initialize, before anything else runs.
	profile
	encoding encoding
}

// notify sends a notification. If that fails the connection is gone, and Serve is returning.
func (c *client) notify(method string, params any) { _ = c.conn.Notify(c.ctx, method, params) }

// answerWait is how long the editor may take over a request that needs no user.
const answerWait = 10 * time.Second

// call sends a request that the editor answers by itself.
func (c *client) call(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	_, err := c.conn.Call(ctx, method, params, result)
	return err
}

// literal keeps a message's text from turning into a link, behind which it could hide, and its lines apart.
func (c *client) literal(message string) string {
	if c.toasts {
		return strings.ReplaceAll(message, "](", "]\u200b(")
	} else if c.oneLine {
		return strings.NewReplacer(".\n", ". ", "\n— ", " — ", "\n", " ↵ ").Replace(message)
	}
	return message
}

// plain is literal for a message, which some editors draw as Markdown.
func (c *client) plain(message string) string {
	if c.markdown {
		return markdown.Escape(message)
	}
	return c.literal(message)
}

// Tell shows a message.
func (c *client) Tell(level editor.Level, message string, offers ...editor.Offer) {
	if level == editor.Ack && c.ShowsAcks() {
		c.notify(Name+"/ack", map[string]any{"message": message})
		return
	}
	if shown := c.quiet && c.progress || c.takes("status"); shown && (level == editor.Done || level == editor.Ack && c.toasts) {
		return
	} else if level <= editor.Done && c.room > 0 && !c.takes("status") {
		first, _, _ := strings.Cut(message, "\n")
		message = phrase.Line(first, c.room)
	}
	kind := map[editor.Level]protocol.MessageType{
		editor.Ack: protocol.MessageTypeInfo, editor.Done: protocol.MessageTypeInfo, editor.Info: protocol.MessageTypeInfo,
		editor.Warning: protocol.MessageTypeWarning, editor.Error: protocol.MessageTypeError,
	}[level]
	if len(offers) == 0 || !c.toasts || level == editor.Done { // a message with buttons stays until it is closed
		if len(offers) > 0 && offers[0].Mends {
			message += " Or pick \"" + offers[0].Title + "\" in the code actions, or under More…"
		}
		c.notify(protocol.MethodWindowShowMessage, protocol.ShowMessageParams{Type: kind, Message: c.plain(message)})
		return
	}
	titles := xslices.Map(offers, func(o editor.Offer) string { return o.Title })
	safe.Go(func() {
		ctx, cancel := context.WithTimeout(c.ctx, buttonWait)
		defer cancel()
		if picked, _ := c.prompt(ctx, kind, message, titles); len(picked) == 1 && slices.Contains(titles, picked[0]) {
			c.engine.Execute(document.Location{}, offers[slices.Index(titles, picked[0])].Command)
		}
	})
}

// prompt returns the button that the user picks, if any.
func (c *client) prompt(ctx context.Context, kind protocol.MessageType, message string, buttons []string) ([]string, error) {
	params := protocol.ShowMessageRequestParams{Type: kind, Message: c.plain(message)}
	for _, title := range buttons {
		params.Actions = append(params.Actions, protocol.MessageActionItem{Title: title})
	}
	var picked *struct {
		Title string `json:"title"`
	}
	if err := c.await(ctx, protocol.MethodWindowShowMessageRequest, params, &picked); err != nil || picked == nil {
		return nil, err
	}
	return []string{picked.Title}, nil
}

// await sends a request that the user answers, and withdraws it when ctx ends.
func (c *client) await(ctx context.Context, method string, params, result any) error {
	id, err := c.conn.Call(ctx, method, params, result)
	if number, ok := id.Number(); ok && ctx.Err() != nil {
		c.notify(protocol.MethodCancelRequest, map[string]any{"id": number})
	}
	return err
}

// CanType reports whether the client has an input box.
func (c *client) CanType() bool { return c.takes("ask") }

// Ask puts a question to the user.
func (c *client) Ask(ctx context.Context, q editor.Question) (answer []string, err error) {
	switch {
	case c.takes("ask"):
		err = c.await(ctx, Name+"/ask", map[string]any{
			"message": q.Message, "options": append([]string{}, q.Options...), "multiple": q.Multiple, "freeText": q.FreeText, "secret": q.Secret, "unprompted": q.Unprompted,
			"conversation": q.Conversation, "task": q.Task, "command": q.Command, "declines": q.Declines || q.Confirms,
		}, &answer)
		if err == nil && answer == nil && q.Unprompted {
			err = editor.ErrPutAside
		}
		return answer, err
	case c.noPrompts && q.Unprompted:
		return nil, c.remind(ctx, q)
	case c.noPrompts, q.Multiple, len(q.Options) == 0:
		return nil, editor.ErrNoPrompt
	case q.FreeText:
		q.Options = append(slices.Clip(q.Options), otherAnswer)
	}
	answer, err = c.prompt(ctx, protocol.MessageTypeInfo, q.Message, q.Options)
	if errors.Is(err, jsonrpc2.ErrMethodNotFound) || q.FreeText && slices.Contains(answer, otherAnswer) {
		return nil, editor.ErrNoPrompt
	} else if err == nil && answer == nil && q.Unprompted && c.escapes {
		c.Tell(editor.Info, "The question still waits. Its answers are in the code actions on its underlined line.")
		return nil, editor.ErrPutAside
	}
	return answer, err
}

// Page sends a client what it lacks of a page.
func (c *client) Page(p editor.Page) bool {
	if !c.takes("page") {
		return false
	}
	stored, started := c.pages.LoadAndDelete(p.ID)
	sent, _ := stored.(string)
	if p.Partial {
		c.pages.Store(p.ID, p.Text)
	}
	more, grown := strings.CutPrefix(p.Text, sent)
	if more != "" {
		c.notify(Name+"/page", map[string]any{"id": p.ID, "title": p.Title, "text": more, "replace": !started || !grown, "show": !started && !p.Quiet, "conversation": p.Conversation})
	}
	return true
}
