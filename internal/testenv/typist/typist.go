// Package typist types into an engine that has suggestions on, with a stand-in for OpenCode.
// It is for a synctest bubble, in which hours of typing take seconds.
package typist

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/suggest"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A Typist has one cursor. A test sets its hooks before it types.
type Typist struct {
	*actions.Engine
	Root   string
	Cache  store.Dir
	Path   string // of the file with the cursor
	Cursor int

	Reply func(ctx context.Context, prompt string) (string, error)
	Rules agent.Rules
	Price agent.Price

	t    *testing.T
	mu   sync.Mutex // guards seen
	seen Seen
}

// Seen is what the model and the user have been sent.
type Seen struct {
	Prompts, Messages []string
	Connects          int
}

// New returns a typist with the editor's settings, as JSON. Those with one cache are one user's editors.
func New(t *testing.T, cache store.Dir, settings string) *Typist {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", string(cache.Sub("config")))
	y := &Typist{t: t, Root: workspace.Resolve(t.TempDir()), Cache: cache, Rules: fake.Rules}
	y.Engine = actions.New(display{y: y}, actions.Options{Cache: cache, Driver: fake.Driver(generator{y: y})})
	y.Settings.SetInit([]byte(settings))
	y.Documents.SetFolders([]string{y.Root})
	t.Cleanup(y.Close)
	return y
}

// Open writes a file and opens it, with the cursor at its "▮" or else at its top.
func (y *Typist) Open(name, content string) {
	before, after, marked := strings.Cut(content, "▮")
	if y.Path, y.Cursor = filepath.Join(y.Root, name), 0; marked {
		y.Cursor = len(before)
	}
	require.NoError(y.t, os.MkdirAll(filepath.Dir(y.Path), 0o700))
	require.NoError(y.t, os.WriteFile(y.Path, []byte(before+after), 0o600))
	require.NoError(y.t, y.Opened(y.Path, "", 1, before+after))
}

// File returns the buffer with the cursor.
func (y *Typist) File() document.Snapshot {
	file, _ := y.Documents.Buffer(y.Path)
	return file
}

// Edit makes a change, and puts the cursor after it.
func (y *Typist) Edit(e text.Edit) {
	require.NoError(y.t, y.Edited(y.Path, y.File().Version+1, []document.Change{{Locate: func(*text.Text) text.Span { return e.Span }, Text: e.New}}))
	y.Cursor = e.Start + len(e.New)
}

// Key inserts at the cursor, as one change.
func (y *Typist) Key(typed string) {
	y.Edit(text.Edit{Span: text.Span{Start: y.Cursor, End: y.Cursor}, New: typed})
}

// Suggest asks as an editor does, at the cursor.
func (y *Typist) Suggest(invoked bool) suggest.Pending {
	return y.Suggestions.Suggest(suggest.Request{File: y.File(), Offset: y.Cursor, Invoked: invoked})
}

// Seen returns what has been sent so far.
func (y *Typist) Seen() Seen { return y.see(func(*Seen) {}) }

func (y *Typist) see(add func(*Seen)) Seen {
	y.mu.Lock()
	defer y.mu.Unlock()
	add(&y.seen)
	return Seen{slices.Clip(y.seen.Prompts), slices.Clip(y.seen.Messages), y.seen.Connects}
}

type display struct {
	editor.Editor // of which suggestions use nothing else
	y             *Typist
}

func (display) Refresh() {}

func (display) Open(context.Context, string, int) error { return nil }

func (d display) Tell(_ editor.Level, message string, _ ...editor.Offer) {
	d.y.see(func(s *Seen) { s.Messages = append(s.Messages, message) })
}

type generator struct {
	agent.Agent
	y *Typist
}

func (generator) Close() {}

func (g generator) Connect(context.Context, func()) (agent.Info, error) {
	g.y.see(func(s *Seen) { s.Connects++ })
	return agent.Info{}, nil
}

func (g generator) Rules(context.Context, string, string) (agent.Rules, error) { return g.y.Rules, nil }

func (g generator) Generate(ctx context.Context, request agent.Generation) (string, error) {
	if err := request.Sending(g.y.Price); err != nil {
		return "", err
	}
	g.y.see(func(s *Seen) { s.Prompts = append(s.Prompts, request.Prompt) })
	return g.y.Reply(ctx, request.Prompt)
}
