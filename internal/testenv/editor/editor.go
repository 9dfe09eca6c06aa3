// Package editor is a fake LSP editor for tests, demos and benchmarks. It plays
// Neovim, Helix, eglot or VS Code, with their faults.
//
// It judges the server, so it shares no code with it: buffers, positions and
// the wire format are its own. Breaches of the protocol end up in State.Faults.
package editor

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// Name is the server's: its commands' prefix, settings section and diagnostics' source.
const Name = "opencode-lsp"

// T hears of the failures after which a caller cannot go on. Fatalf must not
// return. A *testing.T is one.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Options describe the editor. The zero value is Neovim with no folder.
type Options struct {
	Profile    Profile
	Folders    []string        // relative paths are taken from the first
	Settings   map[string]any  // sent as initializationOptions, and as the server's section
	Encoding   Encoding        // if set, the only one offered
	Extensions []string        // the optional messages it takes: ask, page, diff, status, marks
	Debug      json.RawMessage // its reply to each opencode-lsp/debug
	Debounce   time.Duration   // how long a didChange is held back
	Timeout    time.Duration   // for replies and for Await; a minute by default
}

// An Editor is connected to one server. It is safe for concurrent use.
type Editor struct {
	t        T
	options  Options
	server   Server
	out      outbox
	encoding Encoding
	commands []string      // those that the server advertises
	gone     chan struct{} // closed when the server has exited
	exit     error         // how it did

	mu       sync.Mutex // guards the fields below, and every Buffer
	state    State
	changed  chan struct{} // closed at the next change
	buffers  map[string]*Buffer
	settings map[string]any
	tokens   map[string]bool // progress tokens that are created and not yet begun
	calls    map[string]chan message
	lastCall int
	awaited  int // how many of state.Tasks AwaitEnd has seen
	holding  bool
	replying bool // changes wait for the reply to the edit that makes them
	onEdit   func(Edit) Verdict
	onPrompt func(Prompt) []string
}

// Start initializes a server.
func Start(t T, server Server, o Options) *Editor {
	t.Helper()
	o.Profile, o.Timeout = cmp.Or(o.Profile, Neovim), cmp.Or(o.Timeout, time.Minute)
	e := &Editor{
		t: t, options: o, server: server, out: outbox{to: server.in}, settings: o.Settings,
		gone: make(chan struct{}), changed: make(chan struct{}), state: newState(),
		buffers: map[string]*Buffer{}, tokens: map[string]bool{}, calls: map[string]chan message{},
	}
	go e.read()

	params, err := initializeParams(o)
	e.check(err)
	var result struct {
		Capabilities struct {
			PositionEncoding       Encoding
			ExecuteCommandProvider struct{ Commands []string }
		}
	}
	e.check(e.Call("initialize", params, &result))
	e.update(func() {
		e.encoding = cmp.Or(result.Capabilities.PositionEncoding, UTF16)
		e.commands = result.Capabilities.ExecuteCommandProvider.Commands
	})
	if o.Encoding != "" && e.encoding != o.Encoding {
		t.Fatalf("the server chose %s, where only %s was offered", e.encoding, o.Encoding)
	}
	e.Notify("initialized", object{})
	return e
}

// Profile returns the editor being played.
func (e *Editor) Profile() Profile { return e.options.Profile }

// Abs returns the path of a name that may be relative to the first folder.
func (e *Editor) Abs(name string) string {
	if filepath.IsAbs(name) || len(e.options.Folders) == 0 {
		return name
	}
	return filepath.Join(e.options.Folders[0], name)
}

func (e *Editor) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("%v\n%s", err, e.State())
	}
}

// update runs f under the lock and wakes those who wait.
func (e *Editor) update(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
	close(e.changed)
	e.changed = make(chan struct{})
}

// fault notes a breach of the protocol. The lock must be held.
func (e *Editor) fault(format string, args ...any) {
	e.state.Faults = append(e.state.Faults, fmt.Sprintf(format, args...))
}

func (e *Editor) read() {
	in := bufio.NewReader(e.server.out)
	m, err := readMessage(in)
	for ; err == nil; m, err = readMessage(in) {
		e.receive(m)
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		e.update(func() { e.fault("unreadable output: %v", err) })
		_, _ = io.Copy(io.Discard, in)
	}
	e.exit = e.server.wait()
	close(e.gone)
}

// Notify sends any notification.
func (e *Editor) Notify(method string, params any) {
	e.t.Helper()
	e.check(e.out.send(object{"method": method, "params": params}))
}

// tell sends a message that holds only values that JSON can.
func (e *Editor) tell(m object) { _ = e.out.send(m) }

// Call sends any request, after the changes that were held back. result may be nil.
func (e *Editor) Call(method string, params, result any) error {
	reply := make(chan message, 1)
	e.mu.Lock()
	e.flush()
	e.lastCall++
	e.calls[strconv.Itoa(e.lastCall)] = reply
	request := object{"id": e.lastCall, "method": method}
	if params != nil {
		request["params"] = params
	}
	err := e.out.send(request)
	e.mu.Unlock()
	if err != nil {
		return err
	}
	limit, impatient := e.Profile().patience()
	if !impatient {
		limit = e.options.Timeout
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return fmt.Errorf("%s: %w", method, m.Error)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-e.gone:
		return errors.Join(fmt.Errorf("%s: the server exited", method), e.exit)
	case <-time.After(limit):
		return fmt.Errorf("%s: no reply in %v", method, limit)
	}
}

// Configure replaces the editor's settings, and tells the server as the real editor would.
func (e *Editor) Configure(settings map[string]any) {
	e.update(func() { e.settings = settings })
	var sent any = object{Name: settings}
	if e.Profile() == Helix {
		sent = settings
	}
	e.Notify("workspace/didChangeConfiguration", object{"settings": sent})
}

// ChangeFolders adds and removes workspace folders.
func (e *Editor) ChangeFolders(added, removed []string) {
	e.Notify("workspace/didChangeWorkspaceFolders", object{"event": object{"added": e.Profile().folders(added), "removed": e.Profile().folders(removed)}})
}

// Quit shuts the server down in good order, and returns how it exited.
func (e *Editor) Quit() error {
	select {
	case <-e.gone:
		return e.exit
	default:
	}
	if err := e.Call("shutdown", nil, nil); err != nil {
		return errors.Join(err, e.Crash())
	}
	e.tell(object{"method": "exit"})
	return e.Wait()
}

// Crash drops the connection as a killed editor does, and returns how the server exited.
func (e *Editor) Crash() error {
	_ = e.server.in.Close() // it is closed already if the server has exited
	return e.Wait()
}

// Wait returns how the server exited.
func (e *Editor) Wait() error {
	select {
	case <-e.gone:
		return e.exit
	case <-time.After(e.options.Timeout):
		return errors.New("the server did not exit")
	}
}
