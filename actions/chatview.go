package actions

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A chatView is the state of a conversation's document. It is guarded by Engine.mu.
type chatView struct {
	path    string
	shown   string   // the transcript last put in the buffer; "" takes whatever is there for ours
	sent    string   // a message to take out of the input
	add     []string // text to put in the input
	dirty   bool
	drawing bool
	// stuck is the buffer's version when an edit was not confirmed. Nothing more is sent until that changes.
	stuck *int32
}

// splitChat returns a document's transcript, and what the user has written below it.
func splitChat(doc string) (top, input string, divided bool) {
	return strings.Cut(doc, divider)
}

// openChat shows a conversation's document, with the cursor where the user writes.
func (e *Engine) openChat(ctx context.Context, c *conversation) error {
	var path, content string
	var add []string
	e.update(func() {
		if c.view.path == "" {
			c.view.path = e.opts.Cache.Sub(chatsDir, c.id).Path(slug(c.title) + ChatSuffix)
		}
		e.touch(c)
		path, content, add = c.view.path, c.transcript(), c.view.add
	})
	file, _ := e.ws.Read(path) // a new conversation has no file yet
	if !file.Open {
		_, input, _ := splitChat(file.Text)
		e.set(func() { input, c.view.add = withAdded(input, c.view.add), nil })
		content += divider + input
		if err := store.Dir(filepath.Dir(path)).Write(filepath.Base(path), []byte(content)); err != nil {
			return cacheError(err)
		}
	}
	e.saveLink(c)
	e.redraw(c)
	if file.Open {
		drawn, cancel := context.WithTimeout(ctx, confirmWait)
		defer cancel()
		e.ws.Await(drawn, func() bool {
			now, _ := e.ws.Read(path)
			content = now.Text
			return len(add) == 0 || strings.HasSuffix(content, withAdded("", add))
		})
	}
	return e.reveal(ctx, path, max(0, text.CountLines(content)-1))
}

// withAdded returns the input with more text after it. An empty input is one blank line.
func withAdded(input string, more []string) string {
	if len(more) == 0 {
		return cmp.Or(input, "\n")
	}
	if strings.TrimSpace(input) == "" {
		input = ""
	}
	for _, s := range more {
		if input != "" && !strings.HasSuffix(input, "\n") {
			input += "\n"
		}
		input += strings.TrimSuffix(s, "\n") + "\n"
	}
	return input
}

// chatChanged is told when a conversation's document is opened, edited or closed.
func (e *Engine) chatChanged(path string) {
	c := e.conversationAt(path)
	if c == nil {
		return
	}
	if locked(e, func() bool {
		if e.documents[path] == nil {
			c.view.shown, c.view.stuck = "", nil
		}
		return c.view.shown == "" || c.view.stuck != nil
	}) {
		e.redraw(c)
	}
}

// redraw brings a conversation's document up to date soon, if it is open. It does not block.
func (e *Engine) redraw(c *conversation) {
	if locked(e, func() bool {
		idle := !c.view.drawing && e.documents[c.view.path] != nil
		c.view.dirty, c.view.drawing = true, c.view.drawing || idle
		return idle
	}) {
		e.spawn(func() {
			for locked(e, func() bool {
				c.view.drawing, c.view.dirty = c.view.dirty && e.ctx.Err() == nil, false
				return c.view.drawing
			}) {
				e.draw(c)
			}
		})
	}
}

// draw sends the buffer what it lacks, by the same confirmed edits as any result.
func (e *Engine) draw(c *conversation) {
	var view chatView
	var top string
	e.set(func() { view, top = c.view, c.transcript() })
	b, open := e.ws.Buffer(view.path)
	if !open || view.stuck != nil && *view.stuck == b.Version {
		return
	}
	file := workspace.File{Path: b.Path, Text: b.Text.String(), Open: true, Version: b.Version}
	state, err := landed, error(nil)
	if want := view.compose(file.Text, top); want != file.Text {
		state, err = e.edit(file, want)
	}
	e.set(func() {
		c.view.stuck = nil
		if state == unconfirmed {
			c.view.stuck = &file.Version
		}
		if state == overtaken {
			c.view.dirty = true
		} else if err == nil && e.documents[view.path] != nil {
			c.view.shown, c.view.add = top, c.view.add[min(len(view.add), len(c.view.add)):]
			if c.view.sent == view.sent {
				c.view.sent = ""
			}
		}
	})
}

// compose returns the document with a new transcript. Whatever the user has
// typed stays: where it is if it can, and otherwise in the input.
func (v chatView) compose(doc, transcript string) string {
	top, input, divided := splitChat(doc)
	add := v.add
	if merged, clean := text.Merge(cmp.Or(v.shown, top), top, transcript); clean && divided {
		transcript = merged
	} else {
		add = append(typedInto(cmp.Or(v.shown, transcript), top), add...)
	}
	if before, after, found := strings.Cut(input, v.sent); found && v.sent != "" {
		if input = before + after; strings.TrimSpace(input) == "" {
			input = ""
		}
	}
	return transcript + divider + withAdded(input, add)
}

// typedInto returns the lines of now that the server did not put there.
func typedInto(shown, now string) (typed []string) {
	for _, edit := range text.Diff(shown, now) {
		for line := range strings.Lines(edit.New) {
			if strings.TrimSpace(line) != "" {
				typed = append(typed, line)
			}
		}
	}
	return typed
}

// chatPlace returns the divider of a conversation's document, if that is open.
func (e *Engine) chatPlace(c *conversation) (place, bool) {
	b, open := e.ws.Buffer(locked(e, func() string { return c.view.path }))
	if !open {
		return place{}, false
	}
	head := dividerSpan(b.Text)
	return place{root: c.root, path: b.Path, text: b.Text, span: text.Span{Start: head.Start, End: b.Text.Len()}, head: head}, true
}

// dividerSpan returns the divider's line or, if the user has removed it, the last one.
func dividerSpan(doc *text.Text) text.Span {
	top, _, _ := splitChat(doc.String())
	return doc.LineSpan(doc.Line(len(top)))
}
