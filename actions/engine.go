// Package actions wires the features together for one editor: it passes on what
// the editor reports, dispatches commands, and builds menus. The features' state
// is their own. It knows neither LSP nor OpenCode's API.
package actions

import (
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/bridge"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/follow"
	"opencode-lsp/actions/nextedit"
	"opencode-lsp/actions/page"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/servers"
	"opencode-lsp/actions/setup"
	"opencode-lsp/actions/suggest"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/symbols"
)

// Options are what an Engine is built from.
type Options struct {
	Cache  store.Dir
	Driver backend.Driver
	// Preview shows each result as a diff, and changes nothing. Only stopped or continued work is stored.
	Preview bool
	// Batch says that the user's side ends with its task, so nothing can be reviewed there.
	Batch bool
	// Choice, where it is set, wins over the settings and over a conversation's own.
	Choice config.Choice
	// Sandboxed allows shell commands that run in the sandbox, as the user's standing answer would, and stores nothing.
	Sandboxed bool
}

// An Engine serves one editor. It is safe for concurrent use.
type Engine struct {
	task.Services
	Chats       *chat.Manager
	Suggestions *suggest.Suggester
	Terminals   *follow.Terminals
	// Close interrupts every task, and returns when nothing of the engine's runs.
	Close func()

	tasks       *task.Runner
	setup       *setup.Guide
	nextEdit    *nextedit.Predictor
	revision    atomic.Int64
	statusShown atomic.Bool
	marks       sync.Map // the latest foundMarks of each open document
}

// New returns an engine that has started nothing.
func New(ed editor.Editor, opts Options) *Engine {
	e := &Engine{}
	s := &e.Services
	s.Editor, s.Documents = ed, document.NewStore(string(opts.Cache))
	s.Documents.KeepsParses = opts.Batch
	s.Work = safe.NewScope(func(err error) { ed.Tell(editor.Error, err.Error()) })
	s.Changed = func() {
		e.revision.Add(1)
		e.Chats.Refresh()
		ed.Refresh()
	}
	s.Settings = config.NewStore(prompt.Configurable(), func(p config.Problem) { s.Work.Go(func() { ed.Tell(editor.Warning, p.String()) }) })
	s.Settings.Reloaded = e.settingsChanged
	s.Pages = &page.Viewer{Display: ed, Dir: opts.Cache.Sub("pages")}
	s.Backends = &backend.Pool{Driver: opts.Driver, Settings: s.Settings, Display: ed}
	s.Questions = ask.NewBroker(ed, s.Work, opts.Cache.Sub("grants"), s.Changed)
	s.Questions.Sandboxed = opts.Sandboxed
	s.Changes = change.NewManager(change.Options{
		Documents: s.Documents, Editor: ed, Sender: &change.Sender{Documents: s.Documents, Editor: ed}, Pages: s.Pages,
		Settings: s.Settings, Work: s.Work, Dir: opts.Cache.Sub("results"), Changed: s.Changed, Preview: opts.Preview,
	})
	e.tasks = &task.Runner{Services: *s, Scratch: scratch.NewPool(opts.Cache.Sub("scratch")), FindingsDir: opts.Cache.Sub("findings"), Batch: opts.Batch}
	e.tasks.ImagesDir = opts.Cache.Sub("images")
	e.tasks.Symbols = &symbols.Indexes{Buffers: s.Documents, Work: s.Work}
	e.tasks.Servers = &servers.Pool{Documents: s.Documents, Settings: s.Settings, Work: s.Work, Dir: opts.Cache.Sub("servers")}
	e.tasks.Servers.Editor, _ = ed.(editor.Servers)
	e.Chats = &chat.Manager{Runner: e.tasks, Dir: opts.Cache.Sub("chats"), Choice: opts.Choice}

	e.Suggestions = &suggest.Suggester{
		Documents: s.Documents, Settings: s.Settings, Backends: s.Backends, Symbols: e.tasks.Symbols,
		Display: ed, Work: s.Work, Dir: opts.Cache.Sub("suggestions"), IsChat: chat.IsDocument,
	}
	e.nextEdit = &nextedit.Predictor{Suggester: e.Suggestions, Sender: s.Changes.Sender, Changed: s.Changed}
	e.setup = &setup.Guide{Backends: s.Backends, Questions: s.Questions, Editor: ed}
	e.Terminals = &follow.Terminals{Documents: s.Documents, Settings: s.Settings, Backends: s.Backends, Editor: ed, Work: s.Work, Off: opts.Batch || opts.Preview}
	if !opts.Batch {
		e.tasks.Billed = e.quotaWatch()
	}

	terminals := &bridge.Bridge{Runner: e.tasks}
	prune := sync.OnceFunc(func() {
		for _, dir := range []store.Dir{s.Changes.Dir, s.Pages.Dir, e.Chats.Dir, e.tasks.FindingsDir, e.tasks.ImagesDir, e.Suggestions.Dir} {
			s.Work.Go(dir.Prune)
		}
	})
	watch := sync.OnceFunc(func() { s.Work.Go(func() { s.Backends.Watch(s.Work) }) })
	s.Backends.Connected = func(a agent.Agent, root string, info agent.Info) error {
		watch()
		if prune(); s.Documents.Owns(root) { // the workspace of buffers that are no files
			if err := store.Dir(root).Make(); err != nil {
				return store.Unwritable(err)
			}
		}
		terminals.Update(a, root, info)
		return nil
	}
	e.Close = sync.OnceFunc(func() {
		s.Work.Close()
		s.Backends.Close()
		e.tasks.Scratch.Close()
	})
	return e
}

// Prefetch starts on what a task in a file will need, for a caller that is about to Run one.
func (e *Engine) Prefetch(path string) { e.tasks.Prefetch(path) }

// Revision changes whenever lenses may have, other than by an edit.
func (e *Engine) Revision() int64 { return e.revision.Load() }

// Opened records a buffer that the editor has opened.
func (e *Engine) Opened(path, language string, version int32, content string) error {
	e.Closed(path)
	now, err := e.Documents.Open(path, language, version, content)
	if err != nil {
		return err
	}
	if e.Backends.Add(now.Root) {
		e.Work.Go(func() {
			e.Terminals.Update()
			e.Backends.ReadCommands(now.Root)
			e.Changes.Restore(now.Root)
			e.tasks.Restore(now.Root)
		})
	}
	e.Chats.DocumentOpened(path)
	e.textChanged(path)
	return nil
}

// Edited records the next version of an open buffer. After an error the caller closes it.
func (e *Engine) Edited(path string, version int32, changes []document.Change) error {
	defer e.textChanged(path)
	before, _ := e.Documents.Buffer(path)
	err := e.Documents.Change(path, version, changes)
	if after, open := e.Documents.Buffer(path); open && err == nil {
		e.Suggestions.Edited(before, after)
		e.nextEdit.Edited(after)
	}
	return err
}

// Closed records that the editor has closed a buffer.
func (e *Engine) Closed(path string) {
	if e.Documents.IsOpen(path) {
		e.Documents.Close(path)
		e.Suggestions.Closed(path)
		e.marks.Delete(path)
		e.Changes.Closed(path)
		e.textChanged(path)
	}
}

func (e *Engine) textChanged(path string) {
	if chat.IsDocument(path) {
		e.Chats.DocumentChanged(path)
	} else if e.hasMarks(path) {
		e.Editor.Refresh()
	}
}

// Saved records that a file was written, by the editor or by anyone else.
func (e *Engine) Saved(path string) {
	if e.Changes.Saved(); e.hasMarks(path) {
		e.Work.Go(func() { e.tasks.Saved(path) })
	}
	if name := filepath.Base(path); name == "lsp.jsonc" || strings.HasPrefix(name, "opencode.json") || strings.Contains(path, "command") {
		e.Work.Go(e.Reload)
	}
}

// Reload reads the settings and the user's OpenCode commands again.
func (e *Engine) Reload() {
	e.Settings.Reload()
	for _, root := range e.Backends.Roots() {
		e.Backends.ReadCommands(root)
	}
	e.settingsChanged()
}

func (e *Engine) settingsChanged() {
	e.tasks.Admit()
	e.Work.Go(e.Terminals.Update)
	e.Suggestions.SettingsChanged()
	e.Changed()
}
