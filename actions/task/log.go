package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/reply"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
)

// maxOutput is how much of a tool's output a log keeps.
const maxOutput = 8 << 10

// A Log is what was said and done in one turn. It is safe for concurrent use.
type Log struct {
	Message string // the user's

	mu      sync.Mutex // guards the fields below
	entries []entry
	sent    []string // what the prompt held, a line each
	outcome string
	summary string // what Summary last returned, until the next change
}

// An entry's Kind is Wrote, Reasoned, ToolStarted, Planned, Retrying, or Started for a message that steered the turn.
type entry struct {
	agent.Event
	more   []byte // the Text of an entry that grows
	output string
	ended  bool // its tool has answered, or its step is over
}

func (e entry) text() string { return e.Text + string(e.more) }

// NewLog starts the log of a turn.
func NewLog(message string) *Log { return &Log{Message: message} }

// Add records an event.
func (l *Log) Add(event agent.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summary = ""
	switch last := len(l.entries) - 1; event.Kind {
	case agent.Wrote, agent.Reasoned:
		if last >= 0 && !l.entries[last].ended && l.entries[last].Kind == event.Kind && l.entries[last].Subagent == event.Subagent {
			l.entries[last].more = append(l.entries[last].more, event.Text...)
			return
		}
	case agent.ToolEnded:
		if i := slices.IndexFunc(l.entries, func(e entry) bool {
			return e.Kind == agent.ToolStarted && !e.ended && e.Tool == event.Tool && e.Subagent == event.Subagent
		}); i >= 0 {
			e := &l.entries[i]
			if e.ended, e.Failed, e.output = true, event.Failed, event.Text; len(e.output) > maxOutput {
				e.output = "[…]\n" + phrase.Tail(e.output, maxOutput)
			}
		}
		return
	case agent.Restarted:
		l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return e.Kind == agent.Wrote && !e.ended && e.Subagent == event.Subagent })
		return
	case agent.Stepped:
		for i, e := range l.entries {
			l.entries[i].ended = e.ended || e.Kind != agent.ToolStarted && e.Subagent == event.Subagent
		}
		return
	case agent.Started, agent.ToolStarted, agent.Planned, agent.Retrying:
	}
	l.entries = append(l.entries, entry{Event: event})
}

// noteSent records what a prompt holds.
func (l *Log) noteSent(what, content string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = append(l.sent, fmt.Sprintf("- %s (%.1f KB)\n", markdown.Line(what), float64(len(content))/1024))
}

// End records how the turn ended.
func (l *Log) End(outcome string) *Log {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcome, l.summary = outcome, ""
	return l
}

// reply returns what the main agent has written.
func (l *Log) reply() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var b strings.Builder
	for _, e := range l.entries {
		if e.Kind == agent.Wrote && e.Subagent == "" {
			b.WriteString(e.text())
		}
	}
	return b.String()
}

var toolVerbs = map[string]string{
	"read": "reading", "edit": "editing", "write": "writing", "grep": "searching for", "glob": "listing",
	"shell": "running", "delete": "deleting", "rename": "renaming", prompt.FindingTool: "reporting on",
}

// activity describes an event in a few words.
func activity(event agent.Event) string {
	doing := "thinking"
	switch event.Kind {
	case agent.Wrote:
		doing = "writing"
	case agent.ToolStarted:
		doing = strings.TrimSpace(cmp.Or(toolVerbs[event.Tool], "using "+event.Tool) + " " + phrase.Line(event.Text, 80))
	case agent.Retrying:
		doing = "retrying after " + event.Text
	default:
	}
	return strings.TrimPrefix(event.Subagent+": "+doing, ": ")
}

func (e entry) failedMark() string {
	if e.Failed {
		return " (failed)"
	}
	return ""
}

// Summary returns the turn's replies as Markdown, with its tools and reasoning in a line each. Code is in that language.
func (l *Log) Summary(language string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.summary != "" {
		return l.summary
	}
	var b strings.Builder
	gap := "" // that ends a list
	for _, e := range l.entries {
		item, paragraph := "", ""
		switch {
		case e.Kind == agent.ToolStarted, e.Kind == agent.Retrying:
			item = activity(e.Event) + e.failedMark()
		case e.Kind == agent.Reasoned && e.Subagent == "":
			item = "thinking: " + phrase.Line(e.text(), 100)
		case e.Kind == agent.Started:
			paragraph = strings.TrimSuffix(markdown.Quote(e.Text), "\n")
		case e.Subagent == "":
			paragraph = replyText(reply.WithoutReasoning(e.text()), language)
		}
		if item != "" {
			b.WriteString("- *" + markdown.Line(item) + "*\n")
			gap = "\n"
		} else if paragraph != "" {
			b.WriteString(gap + paragraph + "\n\n")
			gap = ""
		}
	}
	if b.WriteString(gap); l.outcome != "" {
		b.WriteString("*" + markdown.Line(l.outcome) + "*\n\n")
	}
	l.summary = b.String()
	return l.summary
}

// page returns all that a task has done, as Markdown.
func (l *Log) page(title string, state State) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var b strings.Builder
	fmt.Fprintf(&b, "# Log of %s\n\n%s\n", markdown.Line(title), markdown.Quote(l.Message))
	if l.sent != nil {
		b.WriteString("## Sent\n\n" + strings.Join(l.sent, "") + "\n")
	}
	for _, e := range l.entries {
		who := strings.TrimPrefix(markdown.Line(e.Subagent)+": ", ": ")
		switch e.Kind {
		case agent.ToolStarted:
			fmt.Fprintf(&b, "## %s%s%s\n\n", who, markdown.Line(e.Tool), e.failedMark())
			if e.Text != "" {
				b.WriteString(markdown.Fenced("", e.Text) + "\n")
			}
			if e.output != "" && (e.Tool != "read" || e.Failed) {
				b.WriteString(markdown.Fenced("", e.output) + "\n")
			}
		case agent.Reasoned:
			fmt.Fprintf(&b, "## %sReasoning\n\n%s\n", who, markdown.Quote(e.text()))
		case agent.Planned:
			fmt.Fprintf(&b, "## %sTo do\n\n%s\n\n", who, replyText(e.Text, ""))
		case agent.Retrying:
			fmt.Fprintf(&b, "*Retrying after %s.*\n\n", markdown.Line(e.Text))
		case agent.Started:
			b.WriteString(markdown.Quote(e.Text) + "\n")
		default:
			fmt.Fprintf(&b, "## %sReply\n\n%s\n\n", who, replyText(e.text(), ""))
		}
	}
	fmt.Fprintf(&b, "---\n\n%s\n\nCost: %s.\n", markdown.Line(state.Activity), spending(state.Usage))
	return b.String()
}

// replyText returns a reply, whole or not, as Markdown that is safe to put before more.
func replyText(said, language string) string {
	open := "\n```" + language + "\n"
	tags := strings.NewReplacer(
		"<replacement>\n", open, "<replacement>", open, "\n</replacement>", "\n```\n", "</replacement>", "\n```\n",
		"<find>\n", "\nReplace"+open, "<find>", "\nReplace"+open, "\n</find>", "\n```\n", "</find>", "\n```\n",
		"<replace>\n", "with"+open, "<replace>", "with"+open, "\n</replace>", "\n```\n", "</replace>", "\n```\n",
	)
	return markdown.Close(markdown.Inert(strings.TrimSpace(markdown.Prose(said, tags.Replace))))
}
