package editor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const bom = "\uFEFF"

// A Buffer is an open document.
type Buffer struct {
	e        *Editor
	path     string // or the URI of a buffer that is no file
	text     string // as the server is told it: no BOM, and in eglot no CR
	saved    string
	version  int
	bom      bool
	crlf     bool
	undo     []string // the text before each step
	held     []object // changes that the server has not been told
	debounce *time.Timer
}

// Open opens a file, or returns its buffer if it has one.
func (e *Editor) Open(name string) *Buffer {
	e.t.Helper()
	var b *Buffer
	var err error
	e.update(func() { b, err = e.open(e.Abs(name)) })
	e.check(err)
	return b
}

// OpenUnsaved opens a buffer that has no file yet, at an absolute path or at a URI such as "untitled:1.go".
func (e *Editor) OpenUnsaved(path, text string) *Buffer {
	b := &Buffer{e: e, path: path, text: text, crlf: strings.Contains(text, "\r\n")}
	e.update(b.attach)
	return b
}

func (e *Editor) open(path string) (*Buffer, error) {
	if b, ok := e.buffers[path]; ok {
		return b, nil
	}
	b := &Buffer{e: e, path: path}
	if err := b.load(); err != nil {
		return nil, err
	}
	b.text = b.saved
	b.attach()
	return b, nil
}

func (b *Buffer) load() error {
	data, err := os.ReadFile(b.path)
	if err != nil {
		return err
	}
	b.saved, b.bom = strings.CutPrefix(string(data), bom)
	b.crlf = strings.Contains(b.saved, "\r\n")
	if b.e.Profile() == Eglot {
		b.saved = strings.ReplaceAll(b.saved, "\r\n", "\n")
	}
	return nil
}

func (b *Buffer) reload() error {
	err := b.load()
	if err == nil && b.saved != b.text {
		b.step(func() { b.splice(0, len(b.text), b.saved) })
	}
	return err
}

func (b *Buffer) attach() {
	b.version = b.e.Profile().firstVersion()
	b.e.buffers[b.path] = b
	b.tell("didOpen", object{"version": b.version, "languageId": language(b.path), "text": b.text}, object{})
}

func (b *Buffer) detach() {
	b.flush()
	delete(b.e.buffers, b.path)
	b.tell("didClose", object{}, object{})
}

func (b *Buffer) tell(what string, document, params object) {
	document["uri"], params["textDocument"] = b.e.Profile().uri(b.path), document
	b.e.tell(object{"method": "textDocument/" + what, "params": params})
}

func language(path string) string {
	extension := strings.TrimPrefix(filepath.Ext(path), ".")
	return cmp.Or(map[string]string{
		"js": "javascript", "mjs": "javascript", "ts": "typescript", "py": "python", "rs": "rust",
		"rb": "ruby", "md": "markdown", "txt": "plaintext", "": "plaintext",
	}[extension], extension)
}

// splice changes the text, and holds the change for the server.
func (b *Buffer) splice(start, end int, text string) {
	b.held = append(b.held, object{"range": b.e.encoding.span(b.text, start, end), "text": text})
	b.text = b.text[:start] + text + b.text[end:]
}

// step makes one undo step and one version of the splices in change.
func (b *Buffer) step(change func()) {
	b.undo = append(b.undo, b.text)
	change()
	b.version = b.e.Profile().nextVersion(b.version)
	b.schedule()
}

func (b *Buffer) schedule() {
	e := b.e
	switch {
	case e.holding, e.replying, len(b.held) == 0:
	case e.options.Debounce == 0:
		b.flush()
	case b.debounce == nil:
		b.debounce = time.AfterFunc(e.options.Debounce, func() {
			e.update(func() {
				if b.debounce = nil; !e.holding {
					b.flush()
				}
			})
		})
	}
}

func (b *Buffer) flush() {
	if len(b.held) > 0 {
		b.tell("didChange", object{"version": b.version}, object{"contentChanges": b.held})
		b.held = nil
	}
}

func (e *Editor) flush() {
	for _, b := range e.buffers {
		b.flush()
	}
}

// HoldChanges keeps each didChange from the server until the next request, as
// eglot may. Turning it off sends them.
func (e *Editor) HoldChanges(hold bool) {
	e.update(func() {
		if e.holding = hold; !hold {
			e.flush()
		}
	})
}

// Path returns where the buffer is saved.
func (b *Buffer) Path() string {
	b.e.mu.Lock()
	defer b.e.mu.Unlock()
	return b.path
}

// Text returns the buffer's text.
func (b *Buffer) Text() string {
	b.e.mu.Lock()
	defer b.e.mu.Unlock()
	return b.text
}

// Type replaces the bytes that pick chooses. No edit of the server's comes between the two.
func (b *Buffer) Type(pick func(text string) (start, end int, typed string)) {
	b.e.update(func() { b.step(func() { b.splice(pick(b.text)) }) })
}

// Replace types over the first occurrence of old.
func (b *Buffer) Replace(old, typed string) {
	b.e.t.Helper()
	b.typeAt(old, 0, len(old), typed)
}

// TypeBefore types in front of the first occurrence of needle; "" is the top.
func (b *Buffer) TypeBefore(needle, typed string) {
	b.e.t.Helper()
	b.typeAt(needle, 0, 0, typed)
}

// TypeAfter types behind the first occurrence of needle.
func (b *Buffer) TypeAfter(needle, typed string) {
	b.e.t.Helper()
	b.typeAt(needle, len(needle), len(needle), typed)
}

// Append types at the end.
func (b *Buffer) Append(typed string) {
	b.Type(func(text string) (int, int, string) { return len(text), len(text), typed })
}

func (b *Buffer) typeAt(needle string, from, to int, typed string) {
	b.e.t.Helper()
	var err error
	b.e.update(func() {
		var at int
		if at, err = b.find(needle); err == nil {
			b.step(func() { b.splice(at+from, at+to, typed) })
		}
	})
	b.e.check(err)
}

func (b *Buffer) find(needle string) (int, error) {
	if at := strings.Index(b.text, needle); at >= 0 {
		return at, nil
	}
	return 0, fmt.Errorf("%s has no %q", b.path, needle)
}

// Undo takes back the latest step: one piece of typing, or one applyEdit.
func (b *Buffer) Undo() {
	b.e.update(func() {
		if last := len(b.undo) - 1; last >= 0 {
			b.step(func() { b.splice(0, len(b.text), b.undo[last]) })
			b.undo = b.undo[:last]
		}
	})
}

// Save writes the buffer with the BOM and line ends that its file had.
func (b *Buffer) Save() {
	b.e.t.Helper()
	var err error
	b.e.update(func() {
		raw := b.text
		if b.crlf && b.e.Profile() == Eglot {
			raw = strings.ReplaceAll(raw, "\n", "\r\n")
		}
		if b.bom {
			raw = bom + raw
		}
		b.saved, err = b.text, os.WriteFile(b.path, []byte(raw), 0o600)
		b.flush()
		b.tell("didSave", object{}, object{})
	})
	b.e.check(err)
}

// Close drops the buffer, saved or not.
func (b *Buffer) Close() { b.e.update(b.detach) }

// Rename moves the file and its buffer.
func (b *Buffer) Rename(name string) {
	b.e.t.Helper()
	var err error
	b.e.update(func() { err = b.e.rename(b.path, b.e.Abs(name)) })
	b.e.check(err)
}

func (e *Editor) rename(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o750); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if b, open := e.buffers[from]; open {
		b.detach()
		b.path = to
		b.attach()
	}
	return nil
}
