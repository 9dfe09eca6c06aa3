// Package fake puts an engine between an editor and an agent that a test plays,
// for what is decided above both. The tests in test/e2e have the real ones.
package fake

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// An Engine has a workspace of its own. A test sets its hooks before it runs a command.
type Engine struct {
	*actions.Engine
	Root  string
	Cache store.Dir

	OnEdit func(document.Snapshot, []text.Edit) (editor.Receipt, error)
	OnAsk  func(editor.Question) ([]string, error)
	OnRun  func(context.Context, agent.Request) (agent.Result, error)

	t    *testing.T
	mu   sync.Mutex // guards seen
	seen Seen
}

// Seen is what the editor and the agent have been sent.
type Seen struct {
	Messages, Pages, Browsed []string
	Requests                 []agent.Request
	Bridged                  []agent.Tool
}

// New returns an engine whose editor applies every edit, and has no prompt.
func New(t *testing.T) *Engine {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	e := &Engine{t: t, Root: workspace.Resolve(t.TempDir()), Cache: store.Dir(t.TempDir())}
	e.OnAsk = func(editor.Question) ([]string, error) { return nil, editor.ErrNoPrompt }
	e.OnEdit = func(file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
		if !file.Open {
			require.NoError(t, e.Opened(file.Path, "", 1, file.Raw.String()))
		}
		e.Type(file.Path, edits...)
		return editor.Accepted, nil
	}
	e.Engine = actions.New(fakeEditor{e}, actions.Options{Cache: e.Cache, Driver: Driver(fakeAgent{e: e})})
	e.Settings.SetInit([]byte(`{"languageServers": false}`)) // or what is on PATH would decide how a test goes
	e.Documents.SetFolders([]string{e.Root})
	t.Cleanup(e.Close)
	return e
}

// Driver returns a driver that always reaches one agent.
func Driver(a agent.Agent) backend.Driver {
	return backend.Driver{New: func(string, string) agent.Agent { return a }, Commands: func(string) []agent.Command { return nil }}
}

// File writes a file in the workspace, opens it, and returns its path.
func (e *Engine) File(name, content string) string {
	path := filepath.Join(e.Root, name)
	require.NoError(e.t, os.WriteFile(path, []byte(content), 0o600))
	require.NoError(e.t, e.Opened(path, "", 1, content))
	return path
}

// Type makes edits to a buffer as one version. They are in order, and all in its present text.
func (e *Engine) Type(path string, edits ...text.Edit) {
	var changes []document.Change
	for _, edit := range slices.Backward(edits) {
		changes = append(changes, document.Change{Locate: func(*text.Text) text.Span { return edit.Span }, Text: edit.New})
	}
	require.NoError(e.t, e.Edited(path, e.Snapshot(path).Version+1, changes))
}

// Retype replaces all of a buffer.
func (e *Engine) Retype(path, content string) {
	require.NoError(e.t, e.Edited(path, e.Snapshot(path).Version+1, []document.Change{{Text: content}}))
}

// Snapshot returns a file as it is now.
func (e *Engine) Snapshot(path string) document.Snapshot {
	now, err := e.Documents.Snapshot(path)
	require.NoError(e.t, err)
	return now
}

// Text returns a file's present text.
func (e *Engine) Text(path string) string { return e.Snapshot(path).Text.String() }

// Replies has the agent give those replies, one a request, and the last from then on.
func (e *Engine) Replies(replies ...string) {
	e.OnRun = func(context.Context, agent.Request) (agent.Result, error) {
		said := replies[0]
		replies = replies[min(1, len(replies)-1):]
		return agent.Result{Text: said}, nil
	}
}

// Do runs a command with no location.
func (e *Engine) Do(cmd command.Command) error { return e.Run(e.t.Context(), document.Location{}, cmd) }

// DoAt runs a command on a line, counted from 1.
func (e *Engine) DoAt(path string, line int, cmd command.Command) error {
	at, err := e.Documents.AtLines(path, line, line)
	require.NoError(e.t, err)
	return e.Run(e.t.Context(), at, cmd)
}

// Seen returns what has been sent so far.
func (e *Engine) Seen() Seen { return e.see(func(*Seen) {}) }

func (e *Engine) see(add func(*Seen)) Seen {
	e.mu.Lock()
	defer e.mu.Unlock()
	add(&e.seen)
	return e.seen
}

type fakeEditor struct{ e *Engine }

func (f fakeEditor) Edit(_ context.Context, file document.Snapshot, edits []text.Edit) (editor.Receipt, error) {
	return f.e.OnEdit(file, edits)
}

func (f fakeEditor) Delete(_ context.Context, file document.Snapshot) error {
	f.e.Closed(file.Path)
	return os.Remove(file.Path)
}

func (f fakeEditor) Tell(_ editor.Level, message string, _ ...editor.Offer) {
	f.e.see(func(s *Seen) { s.Messages = append(s.Messages, message) })
}

func (f fakeEditor) Browse(_ context.Context, url string) error {
	f.e.see(func(s *Seen) { s.Browsed = append(s.Browsed, url) })
	return nil
}

func (f fakeEditor) Page(p editor.Page) bool {
	if !p.Partial {
		f.e.see(func(s *Seen) { s.Pages = append(s.Pages, p.Text) })
	}
	return true
}

func (f fakeEditor) Ask(_ context.Context, q editor.Question) ([]string, error) { return f.e.OnAsk(q) }
func (f fakeEditor) Begin(string, string) editor.Progress                       { return f }
func (fakeEditor) Report(string)                                                {}
func (fakeEditor) End(string)                                                   {}
func (fakeEditor) Refresh()                                                     {}
func (fakeEditor) CanType() bool                                                { return false }
func (fakeEditor) Diff(editor.Diff) bool                                        { return true }
func (fakeEditor) Open(context.Context, string, int) error                      { return nil }

type fakeAgent struct {
	agent.SessionStore // with no sessions
	e                  *Engine
}

func (fakeAgent) History(context.Context, string, string) ([]agent.Message, error) { return nil, nil }
func (fakeAgent) Sessions(context.Context, string) ([]agent.Session, error)        { return nil, nil }

func (fakeAgent) Connect(context.Context, func()) (agent.Info, error)    { return agent.Info{}, nil }
func (fakeAgent) Catalog(context.Context, string) (agent.Catalog, error) { return agent.Catalog{}, nil }
func (fakeAgent) Close()                                                 {}

// Rules deny editing frozen.go and reading secret.txt, and allow the rest.
func Rules(action, resource string) agent.Effect {
	if action == agent.ActionEdit && resource == "frozen.go" || action == agent.ActionRead && resource == "secret.txt" {
		return agent.Deny
	}
	return agent.Allow
}

func (fakeAgent) Rules(context.Context, string, string) (agent.Rules, error) { return Rules, nil }

func (f fakeAgent) Bridge(_ context.Context, _ string, tools []agent.Tool) error {
	f.e.see(func(s *Seen) { s.Bridged = tools })
	return nil
}

func (f fakeAgent) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	f.e.see(func(s *Seen) { s.Requests = append(s.Requests, req) })
	req.Observe(agent.Event{Kind: agent.Started, Text: "session"})
	result, err := f.e.OnRun(ctx, req)
	req.Observe(agent.Event{Kind: agent.Wrote, Text: result.Text})
	result.Session = "session"
	return result, err
}
