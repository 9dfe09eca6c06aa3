package tools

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

	"opencode-lsp/agent"
	"opencode-lsp/internal/safe"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxCall = 32 << 20 // bytes in one call's request
	// keepAlive is how often a slow call shows life, since OpenCode drops a response that is silent for minutes.
	keepAlive = 30 * time.Second
)

// A Call is a model's use of one of our tools.
type Call struct {
	Session   string // "" if OpenCode does not say
	Tool      string
	Arguments json.RawMessage
}

// A Handler runs a Call, if its session may make it.
type Handler func(context.Context, Call) (agent.Content, error)

// A Server offers named lists of tools over MCP on loopback. It listens from the first Serve on.
type Server struct {
	mu         sync.Mutex // guards the rest
	server     *http.Server
	url, token string
	mounts     map[string]mount // by name
}

type mount struct {
	http.Handler
	server *mcp.Server
	cancel context.CancelFunc
}

// Serve returns where OpenCode finds the tools, and the token that it needs.
func (s *Server) Serve(name string, tools []agent.Tool, run Handler) (url, token string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", "", errors.New("No loopback port could be opened for the editor's tools; check the firewall.")
		}
		server := &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
		safe.Go(func() { _ = server.Serve(listener) }) // it ends with Close
		s.server, s.url, s.token, s.mounts = server, "http://"+listener.Addr().String()+"/", rand.Text(), map[string]mount{}
	}
	mounted, cancel := context.WithCancel(context.Background())
	server := mcp.NewServer(&mcp.Implementation{Name: "opencode-lsp", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range tools {
		server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}, handler(mounted, run))
	}
	options := &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: maxCall}
	s.mounts[name] = mount{mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options), server, cancel}
	return s.url + name, s.token, nil
}

func handler(mounted context.Context, run Handler) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer safe.OnDone(mounted, cancel)()
		if token := req.Params.GetProgressToken(); token != nil {
			safe.Go(func() {
				for beat := 1.0; ctx.Err() == nil; beat++ {
					select {
					case <-time.After(keepAlive):
						_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: beat})
					case <-ctx.Done():
					}
				}
			})
		}
		session, _ := req.Params.Meta["ai.opencode/sessionID"].(string)
		var content agent.Content
		err := safe.Call(func() (err error) {
			content, err = run(ctx, Call{session, req.Params.Name, req.Params.Arguments})
			return err
		})
		if err != nil {
			content = agent.Text(err.Error())
		}
		result := &mcp.CallToolResult{IsError: err != nil}
		for _, part := range content {
			if part.Text != "" || part.Image == nil {
				result.Content = append(result.Content, &mcp.TextContent{Text: part.Text})
			}
			if part.Image != nil {
				result.Content = append(result.Content, &mcp.ImageContent{MIMEType: part.Image.MediaType, Data: part.Image.Data})
			}
		}
		return result, nil
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	m, ok := s.mounts[strings.TrimPrefix(r.URL.Path, "/")]
	token := s.token
	s.mu.Unlock()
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

// Remove ends what Serve began. It cancels the calls, and does not wait for them.
func (s *Server) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m, ok := s.mounts[name]; ok {
		delete(s.mounts, name)
		m.cancel()
		for session := range m.server.Sessions() {
			safe.Go(func() { _ = session.Close() })
		}
	}
}

// Close stops listening.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server != nil {
		_ = s.server.Close()
	}
}
