package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
)

// maxOutput is how much of a tool's output a log keeps.
const maxOutput = 8 << 10

// A turnRecord is what was said and done in one turn. It is guarded by Engine.mu.
type turnRecord struct {
	words   string
	parts   []part
	step    int // the first part of the current step
	outcome string

	rendered string // its Markdown, once it has ended
}

// A part is one stretch of a turn: its Kind is Wrote, Reasoned, ToolStarted,
// Planned, Retrying, or Started for a message that steered it.
type part struct {
	agent.Event
	more   []byte // the Text of a part that grows
	output string
	ended  bool
}

func (p part) text() string { return p.Text + string(p.more) }

func (r *turnRecord) add(event agent.Event) {
	switch last := len(r.parts) - 1; event.Kind {
	case agent.Wrote, agent.Reasoned:
		if last >= r.step && r.parts[last].Kind == event.Kind && r.parts[last].Subagent == event.Subagent {
			r.parts[last].more = append(r.parts[last].more, event.Text...)
			return
		}
	case agent.ToolEnded:
		if i := slices.IndexFunc(r.parts, func(p part) bool {
			return p.Kind == agent.ToolStarted && !p.ended && p.Tool == event.Tool && p.Subagent == event.Subagent
		}); i >= 0 {
			p := &r.parts[i]
			p.ended, p.Failed, p.output = true, event.Failed, event.Text
			if len(p.output) > maxOutput {
				p.output = strings.Clone("[…]\n" + tailOf(p.output, maxOutput))
			}
		}
		return
	case agent.Restarted:
		r.parts = append(r.parts[:r.step], slices.DeleteFunc(r.parts[r.step:], func(p part) bool {
			return p.Kind == agent.Wrote && p.Subagent == event.Subagent
		})...)
		return
	case agent.Stepped:
		r.step = len(r.parts)
		return
	case agent.Started, agent.ToolStarted, agent.Planned, agent.Retrying:
	}
	r.parts = append(r.parts, part{Event: event})
}

// reply returns what the main agent has written.
func (r *turnRecord) reply() string {
	var b strings.Builder
	for _, p := range r.parts {
		if p.Kind == agent.Wrote && p.Subagent == "" {
			b.WriteString(p.text())
		}
	}
	return b.String()
}

// settle makes sure that the record ends with the final reply, whatever the stream has missed.
func (r *turnRecord) settle(said string) {
	if strings.HasSuffix(strings.TrimSpace(r.reply()), strings.TrimSpace(said)) {
		return
	}
	if last := len(r.parts) - 1; last >= 0 && r.parts[last].Kind == agent.Wrote {
		r.parts = r.parts[:last]
	}
	r.parts = append(r.parts, part{Event: agent.Event{Kind: agent.Wrote, Text: said}})
}

var toolVerbs = map[string]string{
	"read": "reading", "edit": "editing", "write": "writing", "grep": "searching for", "glob": "listing",
	"shell": "running", "delete": "deleting", "rename": "renaming", findingTool: "reporting on",
}

// doing describes an event as an activity.
func doing(event agent.Event) string {
	activity := "thinking"
	switch event.Kind {
	case agent.Wrote:
		activity = "writing"
	case agent.ToolStarted:
		activity = strings.TrimSpace(cmp.Or(toolVerbs[event.Tool], "using "+event.Tool) + " " + clip(event.Text, 80))
	case agent.Retrying:
		activity = "retrying after " + event.Text
	default:
	}
	if event.Subagent != "" {
		return event.Subagent + ": " + activity
	}
	return activity
}

// observe records a run's event. It does not block.
func (e *Engine) observe(t *task, event agent.Event) {
	e.set(func() {
		switch c := t.conversation; {
		case event.Kind == agent.Started:
			c.session = event.Text
			return
		case event.Kind == agent.Stepped && event.Subagent == "":
			c.model = cmp.Or(event.Text, c.model)
		}
		t.turn.add(event)
	})
	if event.Kind != agent.Stepped && event.Kind != agent.Started {
		e.report(t, doing(event))
	}
	t.nudge()
}

func (t *task) nudge() {
	select {
	case t.repaint <- struct{}{}:
	default:
	}
}

// paint streams a task's reply to wherever it is read, until stop is called.
func (e *Engine) paint(t *task) (stop func()) {
	done := make(chan struct{})
	var painter sync.WaitGroup
	painter.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-t.repaint:
			}
			e.redraw(t.conversation)
			if t.action.lane == answerLane {
				e.stream(t)
			}
		}
	})
	return func() {
		close(done)
		painter.Wait()
	}
}

// stream sends an answer so far to an editor that can show it growing.
func (e *Engine) stream(t *task) {
	t.streaming.Lock()
	defer t.streaming.Unlock()
	if said := locked(e, t.turn.reply); said != "" && !t.shownWhole {
		page := t.page(said)
		page.Partial = true
		t.streamed = e.editor.Page(page)
	}
}

// breakOff ends an answer that was streaming with why it is not whole.
func (e *Engine) breakOff(t *task, why string) {
	e.editor.Page(t.page(markdown.Close(locked(e, t.turn.reply)) + "\n\n*" + markdown.Line(why) + "*"))
}

// page returns a task's reply as a page.
func (t *task) page(said string) Page {
	heading := "# " + markdown.Line(t.title) + "\n\n"
	if t.Instruction != "" {
		heading += markdown.Quote(t.Instruction) + "\n"
	}
	return Page{ID: t.id, Title: t.title, Text: heading + markdown.Inert(strings.TrimSpace(said))}
}

func (t *task) followUp() Offer {
	return Offer{Title: "Follow up", Name: "chat", ID: t.conversation.id}
}

func (e *Engine) showLog(ctx context.Context, req request) error {
	t := e.taskFor(req, func() []*task { return slices.Concat(e.ended, e.tasks) })
	if t == nil {
		return refuse("There is no task with a log%s; the sessions command has older ones.", req.here())
	}
	return e.show(ctx, Page{ID: "log-" + t.id, Title: "Log of " + t.title, Text: locked(e, t.log)}, t.followUp())
}

// log returns all that a task has done. The caller holds Engine.mu.
func (t *task) log() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Log of %s\n\n%s\n", markdown.Line(t.title), markdown.Quote(t.turn.words))
	for _, p := range t.turn.parts {
		who := ""
		if p.Subagent != "" {
			who = markdown.Line(p.Subagent) + ": "
		}
		switch p.Kind {
		case agent.ToolStarted:
			fmt.Fprintf(&b, "## %s%s%s\n\n", who, markdown.Line(p.Tool), failedMark(p))
			if p.Text != "" {
				b.WriteString(markdown.Fenced("", p.Text) + "\n")
			}
			if p.output != "" && (p.Tool != "read" || p.Failed) {
				b.WriteString(markdown.Fenced("", p.output) + "\n")
			}
		case agent.Reasoned:
			fmt.Fprintf(&b, "## %sReasoning\n\n%s\n", who, markdown.Quote(p.text()))
		case agent.Planned:
			fmt.Fprintf(&b, "## %sTo do\n\n%s\n\n", who, replyText(p.Text, ""))
		case agent.Retrying:
			fmt.Fprintf(&b, "*Retrying after %s.*\n\n", markdown.Line(p.Text))
		case agent.Started:
			b.WriteString(markdown.Quote(p.Text) + "\n")
		default:
			fmt.Fprintf(&b, "## %sReply\n\n%s\n\n", who, replyText(p.text(), ""))
		}
	}
	fmt.Fprintf(&b, "---\n\n%s\n\nCost: %s.\n", markdown.Line(t.activity), spending(t.usage))
	return b.String()
}

func failedMark(p part) string {
	if p.Failed {
		return " (failed)"
	}
	return ""
}
