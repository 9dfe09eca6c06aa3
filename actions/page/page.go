// Package page shows answers, logs and diffs: in the editor's own view if it has
// one, or else as files in the cache. It owns those files and the offers that go
// with them, and does not know what they say.
package page

import (
	"context"
	"strings"
	"sync"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// keptPages bounds how many files remember their offers.
const keptPages = 200

// A Viewer shows pages. It is safe for concurrent use.
type Viewer struct {
	Display editor.Display
	Dir     store.Dir

	mu     sync.Mutex // guards offers
	offers map[string][]editor.Offer
}

// Show opens a page. The offers apply anywhere in its file.
func (v *Viewer) Show(ctx context.Context, p editor.Page, offers ...editor.Offer) error {
	p.Text = strings.TrimSuffix(p.Text, "\n") + "\n"
	if v.Display.Page(p) {
		return nil
	}
	return v.showFile(ctx, p.Title, ".md", p.Text, offers)
}

// ShowDiff is Show for changes in a workspace.
func (v *Viewer) ShowDiff(ctx context.Context, title, root string, changes []workspace.Change, offers ...editor.Offer) error {
	if v.Display.Diff(title, changes) {
		return nil
	}
	return v.showFile(ctx, title, ".diff", workspace.Unified(root, changes), offers)
}

// showFile writes a new file each time, since most editors do not reload one that they have open.
func (v *Viewer) showFile(ctx context.Context, title, extension, content string, offers []editor.Offer) error {
	name := phrase.Slug(title) + "-" + store.NewID()[:5] + extension
	if err := v.Dir.Write(name, []byte(content)); err != nil {
		return store.Unwritable(err)
	}
	v.mu.Lock()
	if len(v.offers)%keptPages == 0 {
		v.offers = map[string][]editor.Offer{}
	}
	v.offers[v.Dir.Path(name)] = offers
	v.mu.Unlock()
	return v.Reveal(ctx, v.Dir.Path(name), editor.Beside)
}

// Reveal opens a file, or says where it is if the editor will not.
func (v *Viewer) Reveal(ctx context.Context, path string, line int) error {
	err := v.Display.Open(ctx, path, line)
	if err != nil && ctx.Err() == nil {
		v.Display.Tell(editor.Info, "The editor did not open "+path+"; open it yourself.")
	} else if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

// Offers returns the offers of a page's file, and whether path is one.
func (v *Viewer) Offers(path string) ([]editor.Offer, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	offers, ok := v.offers[path]
	return offers, ok
}
