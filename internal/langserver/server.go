// Package langserver is the client of other language servers: it starts one,
// shows it texts that are not on disk, and asks it about them. It knows nothing
// of tasks, of the user's rules, or of when a server should run.
package langserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"opencode-lsp/internal/safe"
)

// hung is how long a server may take over one message before it is stopped.
const hung = 2 * time.Minute

// ErrStopped is the error of a server that has ended.
var ErrStopped = errors.New("the language server has stopped")

// A Launcher runs a program until it ends or ctx does.
type Launcher func(ctx context.Context, p Program, stdin *os.File, stdout io.Writer) error

// A Server is one running program. It is safe for concurrent use.
type Server struct {
	Program
	family Family
	root   string
	conn   jsonrpc2.Conn
	life   context.Context
	stop   context.CancelFunc
	ended  chan struct{} // closed once the program has

	turn     chan struct{} // held from showing a view to the answer; guards the fields below
	encoding string
	shown    map[string]document
	version  int
	disk     map[string]stamp

	diskVersion atomic.Int64

	mu   sync.Mutex // guards news
	news news
}

// news is what a server has said unasked.
type news struct {
	pulls     bool // it answers requests for diagnostics
	loaded    bool
	published map[string]published
	more      chan struct{} // closed at the next
}

// Start starts a server for a workspace. ctx bounds only the start.
func Start(ctx context.Context, f Family, p Program, root string, launch Launcher) (*Server, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, stdout := io.Pipe()
	s := &Server{
		Program: p, family: f, root: root, ended: make(chan struct{}), turn: make(chan struct{}, 1), shown: map[string]document{},
		news: news{published: map[string]published{}, more: make(chan struct{})},
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.conn = jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(pipes{replies, requests}), jsonrpc2.WithCodec(codec{}))
	s.conn.Go(context.Background(), s.handle)
	safe.Go(func() {
		defer close(s.ended)
		defer s.stop()
		_ = launch(s.life, p, stdin, stdout) // whoever asks next learns that it has ended
		_ = stdin.Close()
	})
	safe.Go(func() {
		select {
		case <-s.life.Done():
		case <-s.conn.Done():
		}
		s.stop()
		_ = pipes{replies, requests}.Close() // which ends any read or write that waits
	})
	_, err = s.Scan(ctx)
	if err == nil {
		err = s.alone(ctx, s.initialize)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// codec is the standard library's, which matches fields in any letter case and puts up with invalid UTF-8.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return json.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

type pipes struct {
	io.ReadCloser
	io.WriteCloser
}

func (p pipes) Close() error { return errors.Join(p.ReadCloser.Close(), p.WriteCloser.Close()) }

// Close ends the program, which has nothing to save.
func (s *Server) Close() {
	s.stop()
	<-s.ended
}

// Stopped reports whether the server has ended.
func (s *Server) Stopped() bool { return s.life.Err() != nil }

// alone runs f in the server's turn. It returns when ctx ends, even if f is stuck writing to a server that does not read.
func (s *Server) alone(ctx context.Context, f func(context.Context) error) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan error, 1)
	safe.Go(func() {
		defer func() { <-s.turn }()
		defer safe.AfterFunc(hung, s.stop).Stop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer safe.OnDone(s.life, cancel)()
		done <- safe.Call(func() error { return f(ctx) })
	})
	select {
	case err := <-done:
		if err != nil && s.Stopped() {
			return ErrStopped
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Server) folders() []object {
	return []object{{"uri": uri.File(s.root), "name": filepath.Base(s.root)}}
}

func (s *Server) initialize(ctx context.Context) error {
	var result struct {
		Capabilities struct {
			PositionEncoding   string
			DiagnosticProvider any
		}
	}
	dynamic := object{"dynamicRegistration": true}
	// The process id is left out: in a sandbox a server cannot see ours, and would take us for gone.
	_, err := s.conn.Call(ctx, "initialize", object{
		"processId": nil, "clientInfo": object{"name": "opencode-lsp"}, "rootUri": uri.File(s.root), "workspaceFolders": s.folders(),
		"initializationOptions": s.setting(s.root, s.section),
		"capabilities": object{
			"workspace": object{"configuration": true, "workspaceFolders": true, "didChangeWatchedFiles": dynamic, "workspaceEdit": object{"documentChanges": true}},
			"textDocument": object{
				"diagnostic": dynamic, "publishDiagnostics": object{"versionSupport": true},
				"hover": object{"contentFormat": []string{"markdown", "plaintext"}}, "documentSymbol": object{"hierarchicalDocumentSymbolSupport": true},
			},
			"experimental": object{"serverStatusNotification": true},
		},
	}, &result)
	if err != nil {
		return err
	}
	s.encoding = result.Capabilities.PositionEncoding
	s.hear(func(n *news) { n.pulls = n.pulls || result.Capabilities.DiagnosticProvider != nil })
	return s.notify("initialized", object{})
}

// notify takes no caller's context, as what the server has been told must not depend on who gave up.
func (s *Server) notify(method string, params any) error {
	return s.conn.Notify(s.life, method, params)
}

// The codes with which a server asks for a request to be sent again.
const contentModified, serverCancelled = -32801, -32802

func (s *Server) call(ctx context.Context, method string, params, result any) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		id, err := s.conn.Call(ctx, method, params, result)
		if number, ok := id.Number(); ok && ctx.Err() != nil {
			_ = s.notify("$/cancelRequest", object{"id": number}) // it only saves the server work
		}
		if refusal, ok := errors.AsType[*jsonrpc2.Error](err); !ok || refusal.Code != contentModified && refusal.Code != serverCancelled {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// handle answers the server's own messages. It may change nothing, and show nothing.
func (s *Server) handle(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	var params struct {
		published
		URI           string
		Quiescent     bool
		Items         []struct{ Section string }
		Registrations []struct{ Method string }
	}
	malformed := json.Unmarshal(req.Params(), &params) != nil
	if req.IsCall() {
		jsonrpc2.Async(ctx) // its answer may have to wait behind a long text of ours
	}
	switch req.Method() { // a name taken before Async lies in the buffer that the next message is read into
	case "textDocument/publishDiagnostics":
		if !malformed {
			s.hear(func(n *news) { n.published[pathOf(params.URI)] = params.published })
		}
	case "experimental/serverStatus":
		s.hear(func(n *news) { n.loaded = params.Quiescent })
	case "client/registerCapability":
		for _, r := range params.Registrations {
			s.hear(func(n *news) { n.pulls = n.pulls || r.Method == MethodDiagnostic })
		}
	case "workspace/configuration":
		values := []any{}
		for _, item := range params.Items {
			values = append(values, s.setting(s.root, item.Section))
		}
		return values, nil
	case "workspace/workspaceFolders":
		return s.folders(), nil
	case "workspace/applyEdit":
		return object{"applied": false}, nil
	}
	return nil, nil //nolint:nilerr // a malformed message is no reason to stop the server
}

func (s *Server) hear(change func(*news)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.news)
	close(s.news.more)
	s.news.more = make(chan struct{})
}

// await returns once done is true of the news.
func (s *Server) await(ctx context.Context, done func(*news) bool) error {
	for {
		s.mu.Lock()
		ok, more := done(&s.news), s.news.more
		s.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-more:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
