// Package servers runs the user's language servers on drafts: it starts one for
// each workspace and language when it is first needed, stops it when idle, and
// finds the errors that a change brings. It knows neither tasks nor the user's rules.
package servers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

const (
	// Patience is how long anything waits for a server.
	Patience = 20 * time.Second
	// idleTime is how long a server outlives its last use, and how long one that could not start is left alone.
	idleTime = 10 * time.Minute
)

// A Pool holds the running servers. It is safe for concurrent use.
type Pool struct {
	Documents *document.Store
	Settings  *config.Store
	Editor    editor.Servers // or nil
	Work      *safe.Scope    // the servers end with it
	Dir       store.Dir      // for what they write in a sandbox
	Idle      time.Duration  // by default, idleTime

	mu      sync.Mutex // guards entries
	entries map[key]*entry
}

type key struct{ root, family string }

// An entry is one start of a server.
type entry struct {
	command []string // from the settings
	began   time.Time
	stop    context.CancelFunc
	idle    *time.Timer
	ready   chan struct{}      // closed once it has loaded the project, or failed to start
	server  *langserver.Server // after that; nil if it failed
}

// setting returns the command that the user has set for a file, and whether its language may have a server.
func (p *Pool) setting(root, path string) (command []string, on bool) {
	s, family, language := p.Settings.Get(root).LanguageServers, langserver.FamilyOf(path), codelens.Detect(path, "")
	if _, inside := workspace.Rel(root, path); s.Off || !inside || !filepath.IsAbs(path) {
		return nil, false
	}
	for _, name := range slices.Sorted(maps.Keys(s.Commands)) {
		if own := s.Commands[name]; name == family.Name || language.Is(name) {
			if len(own) == 0 {
				return nil, false
			}
			command = own
		}
	}
	return command, true
}

// Offered reports whether a workspace may have a server for any language.
func (p *Pool) Offered(root string) bool {
	s := p.Settings.Get(root).LanguageServers
	return !s.Off && (p.editorHasServers() ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.Commands)), func(command []string) bool { return len(command) > 0 }) ||
		slices.ContainsFunc(langserver.Families(), func(f langserver.Family) bool {
			_, set := s.Commands[f.Name]
			return !set && len(f.Installed(root)) > 0
		}))
}

// Warm starts a file's server, unless it runs, so that it loads while the model thinks.
func (p *Pool) Warm(root, path string) { p.entry(root, path) }

// entry returns that of a file's server, which it starts if need be, or nil.
func (p *Pool) entry(root, path string) *entry {
	command, on := p.setting(root, path)
	if !on || p.Work.Err() != nil {
		return nil
	}
	family := langserver.FamilyOf(path)
	programs, idle := family.Installed(root), idleTime
	if command != nil {
		programs = []langserver.Program{family.Named(command)}
	}
	if p.Idle > 0 {
		idle = p.Idle
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	k := key{root, family.Name}
	if e := p.entries[k]; e != nil {
		server, started := e.started()
		if slices.Equal(e.command, command) && (server == nil || !server.Stopped()) {
			if server != nil || !started {
				e.idle.Reset(idle)
			}
			return e
		}
		e.stop()
	}
	if len(programs) == 0 {
		return nil
	}
	ctx, stop := context.WithCancel(p.Work)
	e := &entry{command: command, began: time.Now(), stop: stop, idle: safe.AfterFunc(idle, stop), ready: make(chan struct{})}
	if p.entries == nil {
		p.entries = map[key]*entry{}
	}
	p.entries[k] = e
	p.Work.Go(func() { p.run(ctx, k, e, programs, path) })
	return e
}

func (e *entry) started() (*langserver.Server, bool) {
	select {
	case <-e.ready:
		return e.server, true
	default:
		return nil, false
	}
}

// run keeps the first of some programs that starts, until ctx ends.
func (p *Pool) run(ctx context.Context, k key, e *entry, programs []langserver.Program, path string) {
	ready := sync.OnceFunc(func() { close(e.ready) })
	defer ready()
	launch, confined, release := p.launcher(ctx, k.root)
	defer release()
	for _, program := range programs {
		if program.RunsProject && !confined && e.command == nil {
			continue
		}
		server, err := langserver.Start(ctx, langserver.FamilyOf(path), program, k.root, launch)
		if err != nil {
			slog.Info("a language server did not start", "program", program.Name, "error", fmt.Sprintf("%T", err))
			continue
		}
		defer server.Close()
		// The first answer takes the longest. What it is does not matter.
		if _, _ = server.Client(p.view(k.root, nil)).Problems(ctx, path); !server.Stopped() {
			slog.Info("a language server has started", "program", program.Name, "sandbox", confined)
			e.server = server
			break
		}
	}
	ready()
	<-ctx.Done()
	e.idle.Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries[k] == e {
		delete(p.entries, k)
	}
}

// errLoading is the error of a server that is still not ready. It goes on, but nothing more waits for it.
var errLoading = errors.New("the language server is still loading the project")

// server returns a file's server, up to date with the disk, and the names of the project's files in its languages.
func (p *Pool) server(ctx context.Context, root, path string) (*langserver.Server, []string, error) {
	for again := true; ; again = false {
		e := p.entry(root, path)
		if e == nil {
			return nil, nil, langserver.ErrNone
		}
		select {
		case <-e.ready:
		case <-time.After(time.Until(e.began.Add(Patience))):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
		server, started := e.started()
		if !started {
			return nil, nil, errLoading
		} else if server == nil {
			return nil, nil, langserver.ErrNone
		}
		files, err := server.Scan(ctx)
		if !errors.Is(err, langserver.ErrOutdated) || !again {
			return server, files, err
		}
		server.Close()
	}
}

// view returns some changes over the workspace's buffers.
func (p *Pool) view(root string, changes []workspace.Change) langserver.View {
	view := langserver.View{}
	for _, path := range p.Documents.OpenPaths() {
		if _, inside := workspace.Rel(root, path); inside && filepath.IsAbs(path) && p.Documents.Unsaved(path) {
			if file, err := p.Documents.Read(path); err == nil {
				view[path] = langserver.File{Text: file.Text}
			}
		}
	}
	for _, c := range changes {
		view[c.Path] = langserver.File{Text: c.Text, Gone: c.Deleted}
	}
	return view
}

// Client returns a client for questions about a file, and about a word in it if one is
// given. Our own server sees the draft's files. Where we have none it is the editor's, which does not.
func (p *Pool) Client(ctx context.Context, root, path, word string, draft []workspace.Change) (langserver.Client, error) {
	server, files, err := p.server(ctx, root, path)
	if _, on := p.setting(root, path); errors.Is(err, langserver.ErrNone) && on && p.editorHasServers() {
		return p.editorClient(false), nil
	} else if err != nil {
		return langserver.Client{}, err
	}
	view := p.view(root, draft)
	if word == "" || !server.NeedsOpen {
		return server.Client(view), nil
	}
	users, _ := mentioning(remembering(view), files, []string{word}, workspace.MaxDraftFiles)
	pin(view, users)
	return server.Client(view), nil
}

// pin puts files in a view with their present texts, so that they are open and stay as they are.
func pin(view langserver.View, paths []string) {
	for _, path := range paths {
		if content, err := view.Read(path); err == nil {
			view[path] = langserver.File{Text: content}
		}
	}
}
