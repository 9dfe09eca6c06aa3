package actions

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/agent/opencode"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A document is what is known of a file's current text.
type document struct {
	path, root string
	language   *codelens.Language

	mu      sync.Mutex // guards the fields below; taken before Engine.mu
	text    *text.Text
	index   *codelens.Index
	marks   []Mark // moved along with each edit
	marksAt int    // the engine's revision that marks were made at
}

// A Step is one edit of a buffer, with the text after it.
type Step struct {
	text.Edit
	After *text.Text
}

func (e *Engine) newDocument(b workspace.Buffer) *document {
	language := codelens.Detect(b.Path, b.Language)
	return &document{
		path: b.Path, root: e.rootOf(b.Path), language: language,
		text: b.Text, index: codelens.NewIndex(language, b.Path, b.Text), marksAt: -1,
	}
}

// place returns the start of a locked document.
func (d *document) place() place {
	return place{root: d.root, path: d.path, language: d.language, text: d.text}
}

func (d *document) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.index.Close()
	d.index = codelens.NewIndex(d.language, d.path, d.text) // for a request that still holds d
}

func (e *Engine) open(path string) *document {
	return locked(e, func() *document { return e.documents[path] })
}

// view calls use with a file's document, open or not, locked.
func (e *Engine) view(path string, use func(*document)) error {
	d := e.open(path)
	if d == nil {
		file, err := e.ws.Read(path)
		if err != nil {
			return unreadable(path, err)
		}
		d = e.newDocument(workspace.Buffer{Path: path, Text: text.New(file.Text)})
		defer d.close()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	use(d)
	return nil
}

// Opened records a buffer that the editor has opened.
func (e *Engine) Opened(b workspace.Buffer) {
	d := e.newDocument(b)
	known := false
	e.set(func() {
		e.documents[b.Path] = d
		delete(e.unseen, b.Path)
		known = e.roots[d.root] != nil
		e.state(d.root)
	})
	e.ws.Put(b)
	if !known {
		e.spawn(func() {
			e.readCommands(d.root)
			e.restore(d.root)
		})
	}
	e.changed(b.Path)
}

// Edited records the next version of an open buffer.
func (e *Engine) Edited(path string, version int32, steps []Step) {
	d := e.open(path)
	b, ok := e.ws.Buffer(path)
	if d == nil || !ok {
		return
	}
	for _, step := range steps {
		d.edit(step)
		e.witness(path, step.After)
		b.Text = step.After
	}
	b.Version = version
	e.ws.Put(b)
	e.changed(path)
}

func (d *document) edit(step Step) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.text = step.After
	d.index.Edit(step.After, step.Edit)
	for i := range d.marks {
		m := &d.marks[i]
		m.Span, m.Head = text.Follow(m.Span, []text.Edit{step.Edit}), text.Follow(m.Head, []text.Edit{step.Edit})
	}
}

// changed brings up to date what depends on a buffer's text.
func (e *Engine) changed(path string) {
	if IsChat(path) {
		e.chatChanged(path)
	} else if locked(e, func() bool { return e.marked(path) }) {
		e.editor.Refresh()
	}
}

// Saved records that a file was written, by the editor or by anyone else.
func (e *Engine) Saved(path string) {
	if locked(e, func() bool { return e.marked(path) }) {
		e.spawn(func() { e.quieten(path) })
	}
	if name := filepath.Base(path); name == "lsp.jsonc" || strings.HasPrefix(name, "opencode.json") || strings.Contains(path, "command") {
		e.spawn(e.Reload)
	}
}

// Reload reads the settings and the user's OpenCode commands again.
func (e *Engine) Reload() {
	e.Settings.Reload()
	for _, root := range locked(e, e.knownRoots) {
		e.readCommands(root)
	}
	e.update(e.admit)
}

// reloadSettings reads the settings again. Only the first reader learns of a change, so each must pass it on.
func (e *Engine) reloadSettings() {
	if e.Settings.Reload() {
		e.update(e.admit)
	}
}

func (e *Engine) knownRoots() []string { return slices.Sorted(maps.Keys(e.roots)) }

func (e *Engine) readCommands(root string) {
	commands := opencode.Commands(root)
	e.set(func() { e.state(root).commands = commands })
}

// Closed records that the editor has closed a buffer.
func (e *Engine) Closed(path string) {
	if d := e.open(path); d != nil {
		e.set(func() { delete(e.documents, path) })
		e.ws.Close(path)
		d.close()
		e.changed(path)
	}
}
