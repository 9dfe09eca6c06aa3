package actions

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A desk is an engine between an editor and an OpenCode that a test plays, for
// what is decided above both. The tests in test/e2e have the real ones.
type desk struct {
	*Engine
	t    *testing.T
	root string

	onEdit func(workspace.File, []text.Edit) (Receipt, error)
	onRun  func(agent.Request) (agent.Result, error)

	mu          sync.Mutex
	told, pages []string
	requests    []agent.Request
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	d := &desk{t: t, root: workspace.Resolve(t.TempDir())}
	d.onEdit = func(file workspace.File, edits []text.Edit) (Receipt, error) {
		d.retype(file.Path, text.Apply(file.Text, edits...))
		return Accepted, nil
	}
	d.Engine = New(deskEditor{desk: d}, Options{Cache: store.Dir(t.TempDir()), Connect: func(opencode.Options) agent.Agent { return deskAgent{desk: d} }})
	d.SetFolders([]string{d.root})
	t.Cleanup(d.Close)
	return d
}

func (d *desk) file(name, content string) string {
	path := filepath.Join(d.root, name)
	require.NoError(d.t, os.WriteFile(path, []byte(content), 0o600))
	d.Opened(workspace.Buffer{Path: path, Text: text.New(content), Version: 1})
	return path
}

func (d *desk) retype(path, content string) {
	b, _ := d.ws.Buffer(path)
	d.Edited(path, b.Version+1, []Step{{text.Edit{Span: text.Span{End: b.Text.Len()}, New: content}, text.New(content)}})
}

func (d *desk) textOf(path string) string {
	file, err := d.ws.Read(path)
	require.NoError(d.t, err)
	return file.Text
}

func (d *desk) replies(said string) {
	d.onRun = func(agent.Request) (agent.Result, error) { return agent.Result{Text: said}, nil }
}

func (d *desk) do(cmd Command) error {
	_, err := d.Run(d.t.Context(), cmd)
	return err
}

func (d *desk) at(name, path string, line int) Command {
	cmd, err := d.AtLines(path, line, line)
	require.NoError(d.t, err)
	cmd.Name = name
	return cmd
}

type deskEditor struct {
	Editor
	*desk
}

func (e deskEditor) Edit(_ context.Context, file workspace.File, edits []text.Edit) (Receipt, error) {
	return e.onEdit(file, edits)
}

func (e deskEditor) Tell(_ Level, message string, _ ...Offer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.told = append(e.told, message)
}

func (e deskEditor) Page(p Page) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !p.Partial {
		e.pages = append(e.pages, p.Text)
	}
	return true
}

func (e deskEditor) Begin(string, string) Progress         { return e }
func (deskEditor) Report(string)                           {}
func (deskEditor) End(string)                              {}
func (deskEditor) Refresh()                                {}
func (deskEditor) CanType() bool                           { return false }
func (deskEditor) Diff(string, []workspace.Change) bool    { return true }
func (deskEditor) Open(context.Context, string, int) error { return nil }

type deskAgent struct {
	agent.Agent
	desk *desk
}

func (deskAgent) Connect(context.Context, func()) (agent.Info, error)    { return agent.Info{}, nil }
func (deskAgent) Catalog(context.Context, string) (agent.Catalog, error) { return agent.Catalog{}, nil }
func (deskAgent) Close()                                                 {}

func (deskAgent) Rules(context.Context, string, string) (agent.Rules, error) {
	return func(action, resource string) agent.Effect {
		if action == agent.ActionEdit && resource == "frozen.go" {
			return agent.Deny
		}
		return agent.Allow
	}, nil
}

func (a deskAgent) Run(_ context.Context, req agent.Request) (agent.Result, error) {
	a.desk.requests = append(a.desk.requests, req)
	return a.desk.onRun(req)
}
