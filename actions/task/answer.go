package task

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/reply"
	"opencode-lsp/internal/markdown"
)

// Frame is the least time between two updates of a reply that streams.
const Frame = 30 * time.Millisecond

// An answerPage shows a task's reply as a page, growing where the editor can show that.
type answerPage struct {
	task *Task
	due  atomic.Bool // an update is on its way

	mu              sync.Mutex // guards the fields below, and orders the updates
	streamed, ended bool
	said            string
	display         reply.Display
	stream          markdown.Stream
}

// page takes Markdown that is inert.
func (p *answerPage) page(body string) editor.Page {
	heading := "# " + markdown.Line(p.task.Title) + "\n\n"
	if p.task.Instruction != "" {
		heading += markdown.Quote(p.task.Instruction) + "\n"
	}
	return editor.Page{ID: p.task.ID, Title: p.task.Title, Conversation: p.task.Conversation, Text: heading + body}
}

// grow sends the reply so far, soon. It does not block.
func (p *answerPage) grow() {
	if p.task.Show != nil || p.due.Swap(true) {
		return
	}
	p.task.runner.Work.Go(func() {
		revision := p.task.Log.Revision()
		if p.send() {
			select {
			case <-time.After(Frame):
			case <-p.task.runner.Work.Done():
			}
		}
		if p.due.Store(false); p.task.Log.Revision() != revision {
			p.grow()
		}
	})
}

// send reports whether there was anything to send.
func (p *answerPage) send() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return false
	}
	said := p.task.Log.reply()
	if !strings.HasPrefix(said, p.said) { // it has begun again
		p.display = reply.Display{}
	}
	p.said = said
	body := strings.TrimRight(p.stream.Inert(p.display.Of(said, false), false), " \t\n")
	if body != "" {
		page := p.page(body)
		page.Partial = true
		p.streamed = p.task.runner.Editor.Page(page)
	}
	return body != ""
}

// end stops the updates, and reports whether the editor is left with a part of the reply.
func (p *answerPage) end() (partial bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	partial, p.ended = p.streamed && !p.ended, true
	return partial
}

func (p *answerPage) show(ctx context.Context, said string) error {
	if p.end(); p.task.Show != nil {
		p.task.Show()
		return nil
	}
	return p.task.runner.Pages.Show(ctx, p.page(replyText(said)+p.task.shownPages()))
}

// breakOff ends an answer that was streaming with why it is not whole.
func (p *answerPage) breakOff(why string) {
	if p.end() {
		p.task.runner.Editor.Page(p.page(replyText(p.task.Log.reply()) + "\n\n*" + markdown.Line(why) + "*"))
	}
}
