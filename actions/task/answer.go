package task

import (
	"context"
	"sync"
	"sync/atomic"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/reply"
	"opencode-lsp/internal/markdown"
)

// An answerPage shows a task's reply as a page, growing where the editor can show that.
type answerPage struct {
	task *Task
	due  atomic.Bool // an update is on its way

	mu              sync.Mutex // guards the fields below, and orders the updates
	streamed, ended bool
}

func (p *answerPage) page(said string) editor.Page {
	heading := "# " + markdown.Line(p.task.Title) + "\n\n"
	if p.task.Instruction != "" {
		heading += markdown.Quote(p.task.Instruction) + "\n"
	}
	return editor.Page{ID: p.task.ID, Title: p.task.Title, Conversation: p.task.Conversation, Text: heading + markdown.Inert(reply.WithoutReasoning(said))}
}

// grow sends the reply so far, soon. It does not block.
func (p *answerPage) grow() {
	if p.due.Swap(true) {
		return
	}
	p.task.runner.Work.Go(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.due.Store(false)
		if said := p.task.Log.reply(); said != "" && !p.ended {
			page := p.page(said)
			page.Partial = true
			p.streamed = p.task.runner.Editor.Page(page)
		}
	})
}

// end stops the updates, and reports whether the editor is left with a part of the reply.
func (p *answerPage) end() (partial bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	partial, p.ended = p.streamed && !p.ended, true
	return partial
}

func (p *answerPage) show(ctx context.Context, said string) error {
	p.end()
	return p.task.runner.Pages.Show(ctx, p.page(said))
}

// breakOff ends an answer that was streaming with why it is not whole.
func (p *answerPage) breakOff(why string) {
	if p.end() {
		p.task.runner.Editor.Page(p.page(markdown.Close(p.task.Log.reply()) + "\n\n*" + markdown.Line(why) + "*"))
	}
}
