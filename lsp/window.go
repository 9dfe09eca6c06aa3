package lsp

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions"
	"opencode-lsp/internal/workspace"
)

const (
	// buttonWait is how long the buttons of a message work.
	buttonWait = 10 * time.Minute
	// otherAnswer is the button for an answer in the user's own words, which a prompt cannot take.
	otherAnswer = "Something else…"
)

// Open shows a file.
func (s *server) Open(ctx context.Context, path string, line int) error {
	if !s.client.showDocument {
		return errors.ErrUnsupported
	}
	params := protocol.ShowDocumentParams{URI: s.uriOf(path), TakeFocus: new(line != actions.Beside)}
	if s.client.splits {
		// Split once; while a document of ours is open, the next takes the current view.
		params.TakeFocus = new(!s.engine.Owns(path) || slices.ContainsFunc(s.engine.Workspace().Buffers(), func(b workspace.Buffer) bool { return s.engine.Owns(b.Path) }))
	}
	if line != actions.Beside {
		at := protocol.Position{Line: uint32(max(0, line))}
		params.Selection = &protocol.Range{Start: at, End: at}
	}
	var result struct {
		Success bool `json:"success"`
	}
	if err := s.ask(ctx, protocol.MethodWindowShowDocument, params, &result); err != nil || result.Success {
		return err
	}
	return errors.ErrUnsupported
}

// literal keeps a message's text from turning into a link, behind which it could hide.
func (s *server) literal(message string) string {
	if s.client.toasts {
		return strings.ReplaceAll(message, "](", "]\u200b(")
	}
	return message
}

// Tell shows a message.
func (s *server) Tell(level actions.Level, message string, offers ...actions.Offer) {
	if level == actions.Done && (s.client.quiet && s.client.progress || s.client.takes("status")) {
		return
	}
	kind := map[actions.Level]protocol.MessageType{
		actions.Done: protocol.MessageTypeInfo, actions.Info: protocol.MessageTypeInfo,
		actions.Warning: protocol.MessageTypeWarning, actions.Error: protocol.MessageTypeError,
	}[level]
	if len(offers) == 0 || !s.client.toasts {
		s.notify(protocol.MethodWindowShowMessage, protocol.ShowMessageParams{Type: kind, Message: s.literal(message)})
		return
	}
	titles := make([]string, len(offers))
	for i, offer := range offers {
		titles[i] = offer.Title
	}
	go func() {
		ctx, cancel := context.WithTimeout(s.ctx, buttonWait)
		defer cancel()
		if picked, _ := s.prompt(ctx, kind, message, titles); len(picked) == 1 && slices.Contains(titles, picked[0]) {
			offer := offers[slices.Index(titles, picked[0])]
			s.engine.Execute(actions.Command{Name: offer.Name, ID: offer.ID, Instruction: offer.Instruction})
		}
	}()
}

// prompt returns the button that the user picks, if any.
func (s *server) prompt(ctx context.Context, kind protocol.MessageType, message string, buttons []string) ([]string, error) {
	params := protocol.ShowMessageRequestParams{Type: kind, Message: s.literal(message)}
	for _, title := range buttons {
		params.Actions = append(params.Actions, protocol.MessageActionItem{Title: title})
	}
	var picked *struct {
		Title string `json:"title"`
	}
	if err := s.await(ctx, protocol.MethodWindowShowMessageRequest, params, &picked); err != nil || picked == nil {
		return nil, err
	}
	return []string{picked.Title}, nil
}

// await sends a request that the user answers, and withdraws it when ctx ends.
func (s *server) await(ctx context.Context, method string, params, result any) error {
	id, err := s.conn.Call(ctx, method, params, result)
	if number, ok := id.Number(); ok && ctx.Err() != nil {
		s.notify(protocol.MethodCancelRequest, map[string]any{"id": number})
	}
	return err
}

// CanType reports whether the client has an input box.
func (s *server) CanType() bool { return s.client.takes("ask") }

// Ask puts a question to the user.
func (s *server) Ask(ctx context.Context, q actions.Question) (answer []string, err error) {
	switch {
	case s.client.takes("ask"):
		err = s.await(ctx, Name+"/ask", map[string]any{
			"message": q.Message, "options": append([]string{}, q.Options...), "multiple": q.Multiple, "freeText": q.FreeText, "unprompted": q.Unprompted,
		}, &answer)
		if err == nil && answer == nil && q.Unprompted {
			<-ctx.Done() // the client has announced it; the user answers through its mark
		}
		return answer, err
	case s.client.noPrompts, q.Multiple, len(q.Options) == 0:
		return nil, actions.ErrNoPrompt
	case q.FreeText:
		q.Options = append(slices.Clip(q.Options), otherAnswer)
	}
	answer, err = s.prompt(ctx, protocol.MessageTypeInfo, q.Message, q.Options)
	if errors.Is(err, jsonrpc2.ErrMethodNotFound) || q.FreeText && slices.Contains(answer, otherAnswer) {
		return nil, actions.ErrNoPrompt
	}
	return answer, err
}

// Page sends a client what it lacks of a page.
func (s *server) Page(p actions.Page) bool {
	if !s.client.takes("page") {
		return false
	}
	s.mu.Lock()
	sent, started := s.pages[p.ID]
	if delete(s.pages, p.ID); p.Partial {
		s.pages[p.ID] = p.Text
	}
	s.mu.Unlock()
	more, grown := strings.CutPrefix(p.Text, sent)
	if more != "" {
		s.notify(Name+"/page", map[string]any{"id": p.ID, "title": p.Title, "text": more, "replace": !started || !grown, "show": !started})
	}
	return true
}

// Diff sends a client changes for its own diff view.
func (s *server) Diff(title string, changes []workspace.Change) bool {
	if !s.client.takes("diff") {
		return false
	}
	files := make([]map[string]any, len(changes))
	for i, c := range changes {
		files[i] = map[string]any{"uri": string(s.uriOf(c.Path)), "name": filepath.Base(c.Path), "before": c.Base, "after": c.Text}
	}
	s.notify(Name+"/diff", map[string]any{"title": title, "files": files})
	return true
}
