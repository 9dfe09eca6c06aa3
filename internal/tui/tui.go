// Package tui is the editor's end of the protocol by which OpenCode's terminal
// UI shows a selection and takes a mention: a WebSocket on loopback, found through
// a lock file that holds its token. It only sends, and does not know what may be sent.
package tui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

const (
	name = "opencode-lsp"
	// TokenHeader carries the lock file's token.
	TokenHeader = "X-Claude-Code-Ide-Authorization"
	// patience is how long a terminal may take to introduce itself, or to take a message.
	patience = 5 * time.Second
)

// Folder returns where OpenCode looks for lock files. It shares the protocol, and so the place, with Claude Code.
func Folder(home string) store.Dir { return store.Dir(filepath.Join(home, ".claude", "ide")) }

// A lock is named after its port. Of those whose folder holds its own, a terminal takes the deepest, and then the newest.
type lock struct {
	PID       int      `json:"pid"`
	Editor    string   `json:"ideName"`
	Transport string   `json:"transport"`
	Folders   []string `json:"workspaceFolders"`
	Token     string   `json:"authToken"`
}

func (l lock) Current() bool { return l.Editor == name }

// A Position counts lines and characters from 1.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// A Selection whose ends are the same stands for its file alone.
type Selection struct {
	Path, Text string
	Start, End Position
}

// A Server serves the terminals of one workspace. It is safe for concurrent use.
type Server struct {
	dir     store.Dir
	file    string
	lock    lock
	http    *http.Server
	port    net.Listener
	stop    context.CancelFunc
	changed func()

	announcing sync.Mutex // keeps Announce from bringing the lock file back after Close
	closed     bool

	mu        sync.Mutex        // guards terminals
	terminals []*websocket.Conn // oldest first
}

// Listen announces a workspace in dir. It calls changed after a terminal has come or gone.
func Listen(dir store.Dir, root string, changed func()) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		dir: dir, file: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port) + ".lock", port: listener, stop: stop, changed: changed,
		lock: lock{PID: os.Getpid(), Editor: name, Transport: "ws", Folders: []string{root}, Token: rand.Text()},
	}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: patience, IdleTimeout: patience, BaseContext: func(net.Listener) context.Context { return ctx }}
	safe.Go(func() { _ = s.http.Serve(listener) }) // it ends with Close
	if err := s.Announce(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Announce makes this the editor that the next terminal finds. It also removes
// the lock files of killed servers, since a terminal tries only one.
func (s *Server) Announce() error {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	if s.closed {
		return nil
	}
	files, _ := os.ReadDir(string(s.dir)) // it may not have been made
	for _, file := range files {
		if port, isLock := strings.CutSuffix(file.Name(), ".lock"); isLock {
			if _, ours := store.ReadJSON[lock](s.dir, file.Name()); !ours {
				continue
			}
			if free, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
				_, _ = os.Remove(s.dir.Path(file.Name())), free.Close()
			}
		}
	}
	return s.dir.WriteJSON(s.file, s.lock)
}

// Close removes the lock file, and hangs up.
func (s *Server) Close() {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	s.closed = true
	_, _, _ = os.Remove(s.dir.Path(s.file)), s.http.Close(), s.port.Close() // Serve may not have begun
	s.stop()
}

type object = map[string]any

// ServeHTTP keeps a terminal's connection. A browser always sends an Origin, and the terminal never does.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header["Origin"] != nil || subtle.ConstantTimeCompare([]byte(r.Header.Get(TokenHeader)), []byte(s.lock.Token)) != 1 {
		http.Error(w, "Forbidden", http.StatusForbidden)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	if greet(r.Context(), conn) != nil {
		return
	}
	s.update(func() { s.terminals = append(slices.Clip(s.terminals), conn) })
	defer s.update(func() { s.terminals = xslices.Without(s.terminals, conn) })
	for err == nil { // it asks for nothing more
		_, _, err = conn.Read(r.Context())
	}
}

// greet answers the initialize request, if it is OpenCode's. Another agent is not under the user's OpenCode rules.
func greet(ctx context.Context, conn *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var request struct {
		ID     json.RawMessage
		Params struct {
			ProtocolVersion string
			ClientInfo      struct{ Name string }
		}
	}
	if err := wsjson.Read(ctx, conn, &request); err != nil {
		return err
	} else if request.Params.ClientInfo.Name != "opencode" {
		return errors.New("not OpenCode")
	}
	return wsjson.Write(ctx, conn, object{"jsonrpc": "2.0", "id": request.ID, "result": object{
		"protocolVersion": request.Params.ProtocolVersion, "capabilities": object{}, "serverInfo": object{"name": name, "version": "1"},
	}})
}

func (s *Server) update(change func()) {
	defer s.changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Server) connected() []*websocket.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terminals
}

// Connected reports whether there is a terminal.
func (s *Server) Connected() bool { return len(s.connected()) > 0 }

// Select shows a selection in every terminal.
func (s *Server) Select(ctx context.Context, sel Selection) {
	for _, conn := range s.connected() {
		notify(ctx, conn, "selection_changed", object{"filePath": sel.Path, "text": sel.Text, "selection": object{"start": sel.Start, "end": sel.End}})
	}
}

// Mention puts lines of a file, counted from 1, into the prompt of the terminal that came last, and reports whether it could.
func (s *Server) Mention(ctx context.Context, path string, first, last int) bool {
	all := s.connected()
	return len(all) > 0 && notify(ctx, all[len(all)-1], "at_mentioned", object{"filePath": path, "lineStart": first, "lineEnd": last})
}

// notify hangs up on a terminal that does not read, such as a suspended one. It connects again by itself.
func notify(ctx context.Context, conn *websocket.Conn, method string, params object) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return wsjson.Write(ctx, conn, object{"jsonrpc": "2.0", "method": method, "params": params}) == nil
}
