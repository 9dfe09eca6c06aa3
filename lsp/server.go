// Package lsp is the only package that knows the Language Server Protocol:
// dispatch, positions, and what each editor can do.
//
// Handlers run in order on the connection's goroutine and never call the
// editor, so none of them waits. Whatever does is started apart.
package lsp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"weak"

	"github.com/go-json-experiment/json"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"opencode-lsp/actions"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/safe"
)

// Name is the server's name, and the prefix of its commands and messages.
const Name = "opencode-lsp"

// Options configure a server.
type Options struct {
	Version string
	Engine  actions.Options
}

// ErrNoShutdown is returned when the editor sent exit without shutdown.
var ErrNoShutdown = errors.New("the editor sent exit without shutdown")

// A server handles the editor's messages. Only handlers use its own fields.
type server struct {
	*client
	version               string
	exit                  context.CancelCauseFunc
	initialized, shutDown bool
	asked                 []menuRequest        // in one document, oldest first
	lenses                weak.Pointer[[]byte] // the last reply, whose memory the next can use until it is collected
}

// Serve serves one editor until it exits, in ends or ctx does. Every task has been interrupted when it returns.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	s := &server{version: opts.Version, client: &client{uris: uris{byURI: map[string]*buffer{}, byPath: map[string]*buffer{}}}}
	s.ctx, s.exit = context.WithCancelCause(ctx)
	defer s.exit(nil)
	s.engine = actions.New(s.client, opts.Engine)
	defer s.engine.Close()
	frames := &stream{in: bufio.NewReaderSize(in, 64<<10), out: out, skipped: s.skipped}
	s.conn = jsonrpc2.NewConn(frames, jsonrpc2.WithCodec(codec{}))
	s.conn.Go(s.ctx, s.handle)
	select {
	case <-s.conn.Done():
		s.exit(nil)
		if err := s.conn.Err(); errors.Is(err, errHeader) {
			return err
		}
	case <-s.ctx.Done():
	}
	if err := context.Cause(s.ctx); errors.Is(err, ErrNoShutdown) {
		return err
	}
	return nil
}

// handle keeps a mistake, the editor's or ours, from ending the connection.
func (s *server) handle(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
	err = safe.Call(func() (err error) {
		result, err = s.lifecycle(ctx, req)
		return err
	})
	if errors.Is(err, safe.ErrPanic) {
		if err = jsonrpc2.ErrInternal; req.Method() == protocol.MethodTextDocumentDidChange {
			s.loseNamed(req.Params(), "the server failed to follow a change")
		}
	}
	if !req.IsCall() {
		err = nil
	}
	return result, err
}

func (s *server) lifecycle(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	switch method := req.Method(); {
	case method == protocol.MethodExit && s.shutDown:
		s.exit(nil)
	case method == protocol.MethodExit:
		s.exit(ErrNoShutdown)
	case s.shutDown || s.initialized && method == protocol.MethodInitialize:
		return nil, jsonrpc2.ErrInvalidRequest
	case method == protocol.MethodInitialize:
		return answered(req, s.initialize)
	case !s.initialized:
		return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "send initialize first")
	case method == protocol.MethodShutdown:
		s.shutDown = true
		jsonrpc2.Async(ctx)
		s.engine.Close()
	default:
		return s.dispatch(ctx, req)
	}
	return nil, nil
}

func (s *server) dispatch(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	switch req.Method() {
	case protocol.MethodTextDocumentDidChange:
		s.sync(req.Params(), notified(req, s.didChange))
	case protocol.MethodTextDocumentDidOpen:
		s.sync(req.Params(), notified(req, s.didOpen))
	case protocol.MethodTextDocumentDidSave:
		return nil, notified(req, s.didSave)
	case protocol.MethodTextDocumentDidClose:
		return nil, notified(req, s.didClose)
	case Name + "/selection":
		return nil, notified(req, s.didSelect)
	case protocol.MethodTextDocumentCodeAction:
		return answered(req, s.codeAction)
	case protocol.MethodTextDocumentHover:
		return answered(req, s.hover)
	case protocol.MethodTextDocumentCodeLens:
		return answered(req, s.codeLens)
	case protocol.MethodWorkspaceExecuteCommand:
		return nil, notified(req, s.executeCommand)
	case protocol.MethodWindowWorkDoneProgressCancel:
		return nil, notified(req, s.cancelProgress)
	case protocol.MethodTextDocumentCompletion:
		return answered(req, func(p positionParams) any { return s.completion(ctx, req.ID(), p) })
	case methodInlineCompletion:
		return answered(req, func(p inlineParams) any { return s.inlineCompletion(ctx, req.ID(), p) })
	case protocol.MethodCancelRequest:
		return nil, notified(req, s.cancelRequest)
	case protocol.MethodTextDocumentDocumentLink:
		return answered(req, func(p documentParams) any { return s.documentLink(ctx, p) })
	case protocol.MethodTextDocumentDocumentSymbol:
		return answered(req, s.documentSymbol)
	case Name + "/transcript", Name + "/complete", Name + "/sessions", Name + "/attach":
		return s.conversationRequest(ctx, req)
	case protocol.MethodInitialized:
		safe.Go(s.register)
		safe.Go(s.pullSettings)
	case protocol.MethodWorkspaceDidChangeConfiguration:
		return nil, notified(req, s.didChangeConfiguration)
	case protocol.MethodWorkspaceDidChangeWatchedFiles:
		safe.Go(s.engine.Reload)
	case protocol.MethodWorkspaceDidChangeWorkspaceFolders:
		return nil, notified(req, s.didChangeFolders)
	default:
		return nil, jsonrpc2.ErrMethodNotFound
	}
	return nil, nil
}

// answered decodes a request's params for its handler.
//
// Params are our own structs, not the protocol package's: those respell URIs,
// and take a change with an odd number in it for a whole new document.
func answered[P any](req *jsonrpc2.Request, handler func(P) any) (any, error) {
	var params P
	if err := json.Unmarshal(req.Params(), &params); err != nil {
		return nil, jsonrpc2.ErrInvalidParams
	}
	return handler(params), nil
}

// notified is answered for a handler with no result.
func notified[P any](req *jsonrpc2.Request, handler func(P)) error {
	_, err := answered(req, func(params P) any {
		handler(params)
		return nil
	})
	return err
}

// warn shows a message without making a handler wait.
func (s *server) warn(message string) { safe.Go(func() { s.Tell(editor.Warning, message) }) }

// raw encodes a value of ours for a field that takes any JSON.
func raw(v any) protocol.LSPAny {
	data, err := protocol.Marshal(v)
	if err != nil {
		return protocol.LSPAny("null")
	}
	return data
}
