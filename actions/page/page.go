// Package page shows answers, logs and diffs: in the editor's own view if it has
// one, or else as files in the cache. It owns those files and the offers that go
// with them, and does not know what they say.
package page

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
)

// maxMessage is how many bytes of a page a message holds.
const maxMessage = 4000

// A Viewer shows pages. It is safe for concurrent use.
type Viewer struct {
	Display editor.Display
	Dir     store.Dir

	mu     sync.Mutex  // guards sheets
	sheets []sheetFile // oldest first
}

// Show opens a page. Its file is in a folder named after its conversation, so that a follow-up finds that after a restart too.
func (v *Viewer) Show(ctx context.Context, p editor.Page) error {
	p.Text = strings.TrimSuffix(p.Text, "\n") + "\n"
	if v.Display.Page(p) {
		return nil
	}
	path, err := write(v.Dir.Sub(p.Conversation), p.Title, ".md", p.Text)
	if err != nil {
		return err
	}
	return v.reveal(ctx, path, editor.Beside, p.Text)
}

// write makes a new file each time, since most editors do not reload one that they have open.
func write(dir store.Dir, title, extension, content string) (path string, err error) {
	name := phrase.Slug(title) + "-" + store.NewID()[:5] + extension
	if err := dir.Write(name, []byte(content)); err != nil {
		return "", store.Unwritable(err)
	}
	return dir.Path(name), nil
}

// Reveal opens a file, or says where it is if the editor will not.
func (v *Viewer) Reveal(ctx context.Context, path string, line int) error {
	return v.reveal(ctx, path, line, "")
}

// reveal puts the file's content, if given, into a message where the editor will not open it.
func (v *Viewer) reveal(ctx context.Context, path string, line int, content string) error {
	switch err := v.Display.Open(ctx, path, line); {
	case err == nil:
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case content != "":
		v.Display.Tell(editor.Info, phrase.Head(strings.TrimSpace(content), maxMessage)+"\n\nSaved as "+path)
	case line > 0:
		v.Display.Tell(editor.Info, fmt.Sprintf("Open %s at line %d.", path, line+1))
	default:
		v.Display.Tell(editor.Info, "Open "+path+".")
	}
	return nil
}

// Conversation returns the id of the one that a page's file comes from, or "".
func (v *Viewer) Conversation(path string) string {
	if folder := filepath.Dir(path); filepath.Dir(folder) == string(v.Dir) {
		return filepath.Base(folder)
	}
	return ""
}

// Offers returns the offers of a page's file, which apply anywhere in it, and whether path is one.
func (v *Viewer) Offers(path string) ([]editor.Offer, bool) {
	if id := v.Conversation(path); id != "" {
		return []editor.Offer{{Title: "Follow up", Command: command.Chat{Conversation: id}}}, true
	}
	return nil, filepath.Dir(path) == string(v.Dir)
}
