package actions

import (
	"context"
	"strings"
	"unicode"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const (
	pagesDir = "pages"
	// keptPages bounds how many pages' files remember their offers.
	keptPages = 200
)

// show opens a page, as a file if the editor has no better way. The offers apply anywhere in that file.
func (e *Engine) show(ctx context.Context, p Page, offers ...Offer) error {
	p.Text = strings.TrimSuffix(p.Text, "\n") + "\n"
	if e.editor.Page(p) {
		return nil
	}
	return e.showFile(ctx, p.Title, ".md", p.Text, offers)
}

func (e *Engine) showDiff(ctx context.Context, title, root string, changes []workspace.Change, offers ...Offer) error {
	if e.editor.Diff(title, changes) {
		return nil
	}
	return e.showFile(ctx, title, ".diff", Unified(root, changes), offers)
}

// showFile writes a new file each time, since most editors do not reload one that they have open.
func (e *Engine) showFile(ctx context.Context, title, extension, content string, offers []Offer) error {
	dir, name := e.opts.Cache.Sub(pagesDir), slug(title)+"-"+newID()[:5]+extension
	if err := dir.Write(name, []byte(content)); err != nil {
		return cacheError(err)
	}
	e.set(func() {
		if len(e.pages) >= keptPages {
			clear(e.pages)
		}
		e.pages[dir.Path(name)] = offers
	})
	return e.reveal(ctx, dir.Path(name), Beside)
}

// reveal opens a file, or says where it is if the editor will not.
func (e *Engine) reveal(ctx context.Context, path string, line int) error {
	if err := e.editor.Open(ctx, path, line); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		e.editor.Tell(Info, "The editor did not open "+path+"; open it yourself.")
	}
	return nil
}

// slug returns a title as part of a file's name.
func slug(title string) string {
	words := strings.FieldsFunc(clip(title, 40), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return "chat"
	}
	return strings.ToLower(strings.Join(words, "-"))
}

// Unified prints changes as one diff, with paths relative to root.
func Unified(root string, changes []workspace.Change) string {
	var b strings.Builder
	for _, c := range changes {
		name, _ := workspace.Rel(root, c.Path)
		before, after := "a/"+name, "b/"+name
		if c.Created {
			before = "/dev/null"
		}
		if c.Deleted {
			after = "/dev/null"
		}
		b.WriteString(text.Unified(before, after, c.Base, c.Text))
	}
	return b.String()
}
