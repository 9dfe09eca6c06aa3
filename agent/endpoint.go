package agent

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxCall = 32 << 20 // bytes in one call's request
	// keepAlive is how often a slow call shows life, since OpenCode drops a response that is silent for minutes.
	keepAlive = 30 * time.Second
)

// A call is a model's use of one of our tools.
type call struct {
	session   string // "" if OpenCode does not say
	tool      string
	arguments json.RawMessage
}

// An endpoint serves each offer over MCP on loopback, from the first one on.
type endpoint struct {
	mu         sync.Mutex // guards the rest
	server     *http.Server
	url, token string
	mounts     map[string]mount // by the offer's name
}

type mount struct {
	http.Handler
	server *mcp.Server
	cancel context.CancelFunc
}

// serve returns where OpenCode finds the tools, and the token that it needs.
func (e *endpoint) serve(name string, tools []Tool, run func(context.Context, call) (string, error)) (url, token string, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.server == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", "", errors.New("No loopback port could be opened for the editor's tools; check the firewall.")
		}
		server := &http.Server{Handler: e, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
		go func() { _ = server.Serve(listener) }() // it ends with close
		e.server, e.url, e.token, e.mounts = server, "http://"+listener.Addr().String()+"/", rand.Text(), map[string]mount{}
	}
	mounted, cancel := context.WithCancel(context.Background())
	server := mcp.NewServer(&mcp.Implementation{Name: "opencode-lsp", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range tools {
		server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}, handler(mounted, run))
	}
	options := &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxCall}
	e.mounts[name] = mount{mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options), server, cancel}
	return e.url + name, e.token, nil
}

func handler(mounted context.Context, run func(context.Context, call) (string, error)) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(mounted, cancel)()
		if token := req.Params.GetProgressToken(); token != nil {
			go func() {
				for beat := 1.0; pause(ctx, keepAlive) == nil; beat++ {
					_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: beat})
				}
			}()
		}
		session, _ := req.Params.Meta["ai.opencode/sessionID"].(string)
		text, err := run(ctx, call{session, req.Params.Name, req.Params.Arguments})
		if err != nil {
			text = err.Error()
		}
		return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	m, ok := e.mounts[strings.TrimPrefix(r.URL.Path, "/")]
	token := e.token
	e.mu.Unlock()
	switch {
	case len(r.Header.Values("Origin")) > 0:
		http.Error(w, "not for browsers", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
		http.Error(w, "a token is needed", http.StatusUnauthorized)
	case !ok:
		http.NotFound(w, r)
	case r.Method == http.MethodGet: // we have nothing to say between calls
		w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		m.ServeHTTP(w, r)
	}
}

// remove cancels an offer's calls, and does not wait for them.
func (e *endpoint) remove(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if m, ok := e.mounts[name]; ok {
		delete(e.mounts, name)
		m.cancel()
		for session := range m.server.Sessions() {
			go func() { _ = session.Close() }()
		}
	}
}

func (e *endpoint) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.server != nil {
		_ = e.server.Close()
	}
}
