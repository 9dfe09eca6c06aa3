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
	"opencode-lsp/internal/xslices"
)

// maxOutput is how much of a tool's output a log keeps.
const maxOutput = 8 << 10

// A Log is what was said and done in one turn. It is safe for concurrent use.
type Log struct {
	Message string // the user's

	mu       sync.Mutex // guards the fields below
	entries  []Entry
	sent     []string // what the prompt held, a line each
	revision int
}

// An Entry is one thing that was said or done. Its Kind is Wrote, Reasoned,
// ToolStarted, Planned, Retrying, or Started for a message that steered the turn.
type Entry struct {
	agent.Event
	ID     int    // unique in its log
	Ended  bool   // its tool has answered, or its step is over
	Output string `json:"-"`

	grown *strings.Builder // holds the Text of an entry that grows
}

// NewLog starts the log of a turn, or gives an earlier one its entries back.
func NewLog(message string, entries ...Entry) *Log { return &Log{Message: message, entries: entries} }

// Add records an event.
func (l *Log) Add(event agent.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revision++
	own := func(e Entry) bool {
		return e.Subagent == event.Subagent && (e.Parent == event.Parent || e.Parent == "")
	}
	switch event.Kind {
	case agent.Wrote, agent.Reasoned:
		// A steering message, or another session's work, does not cut into the text.
		if e := l.last(func(e Entry) bool { return own(e) && e.Kind != agent.Started }); e != nil && !e.Ended && e.Kind == event.Kind {
			if e.grown == nil {
				e.grown = &strings.Builder{}
				e.grown.WriteString(e.Text)
			}
			e.grown.WriteString(event.Text)
			e.Text = e.grown.String()
			return
		}
	case agent.ToolEnded:
		if e := l.last(func(e Entry) bool {
			return e.Kind == agent.ToolStarted && !e.Ended && e.Tool == event.Tool && e.Call == event.Call && own(e)
		}); e != nil {
			if e.Ended, e.Failed, e.Refused, e.Output = true, event.Failed, event.Refused, event.Text; len(e.Output) > maxOutput {
				e.Output = "[…]\n" + phrase.Tail(e.Output, maxOutput)
			}
		}
		return
	case agent.Restarted:
		l.entries = slices.DeleteFunc(l.entries, func(e Entry) bool { return e.Kind == agent.Wrote && !e.Ended && own(e) })
		return
	case agent.Stepped:
		for i, e := range l.entries {
			l.entries[i].Ended = e.Ended || e.Kind != agent.ToolStarted && own(e)
		}
		return
	case agent.Started, agent.ToolStarted, agent.Planned, agent.Retrying:
	}
	l.entries = append(l.entries, Entry{Event: event, ID: l.revision})
}

// last returns the latest entry that matches, or nil. It needs l.mu.
func (l *Log) last(match func(Entry) bool) *Entry {
	for i, e := range slices.Backward(l.entries) {
		if match(e) {
			return &l.entries[i]
		}
	}
	return nil
}

// Revision changes whenever Entries does.
func (l *Log) Revision() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revision
}

// Entries returns a copy of the entries, oldest first. It copies no text.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// noteSent records what a prompt holds.
func (l *Log) noteSent(what, content string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = append(l.sent, fmt.Sprintf("- %s (%.1f KB)\n", markdown.Line(what), float64(len(content))/1024))
}

// reply returns what the main agent has written.
func (l *Log) reply() string {
	said := xslices.Filter(l.Entries(), func(e Entry) bool { return e.Kind == agent.Wrote && e.Subagent == "" })
	return strings.Join(xslices.Map(said, func(e Entry) string { return e.Text }), "")
}

// A Verb says what a tool does to its subject.
type Verb struct{ Do, Doing, Done string }

var toolVerbs = map[string]Verb{
	"read": {"read", "reading", "Read"}, "edit": {"edit", "editing", "Edited"}, "write": {"write", "writing", "Wrote"},
	"grep": {"search for", "searching for", "Searched for"}, "glob": {"list", "listing", "Listed"}, "shell": {"run", "running", "Ran"},
	"delete": {"delete", "deleting", "Deleted"}, "rename": {"rename", "renaming", "Renamed"}, "question": {"ask you", "asking you", "Asked you"},
	prompt.FindingTool: {"report on", "reporting on", "Reported on"}, "subagent": {"delegate", "delegating", "Delegated"},
	"debug": {"debug:", "debugging:", "Debugger:"}, "show": {"show", "showing", "Showed"},
}

// VerbOf returns a tool's verb.
func VerbOf(tool string) Verb {
	return cmp.Or(toolVerbs[tool], Verb{"use " + tool, "using " + tool, "Used " + tool})
}

// SubjectOf returns what a call works on, as it reads after its verb.
func SubjectOf(tool, subject string) string {
	if subject == "." && tool != "grep" && tool != "shell" {
		return "the project"
	}
	return subject
}

// activity describes an event in a few words.
func activity(event agent.Event) string {
	doing := "thinking"
	switch event.Kind {
	case agent.Wrote:
		doing = "writing"
	case agent.ToolStarted:
		doing = strings.TrimSpace(VerbOf(event.Tool).Doing + " " + phrase.Line(SubjectOf(event.Tool, event.Text), 80))
	case agent.Retrying:
		doing = "retrying after " + event.Text
	default:
	}
	return strings.TrimPrefix(event.Subagent+": "+doing, ": ")
}

func (e Entry) failedMark() string {
	if e.Refused {
		return " (not allowed)"
	} else if e.Failed {
		return " (failed)"
	}
	return ""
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
			if e.Output != "" && (e.Tool != "read" || e.Failed) {
				b.WriteString(markdown.Fenced("", e.Output) + "\n")
			}
		case agent.Reasoned:
			fmt.Fprintf(&b, "## %sReasoning\n\n%s\n", who, markdown.Quote(e.Text))
		case agent.Planned:
			fmt.Fprintf(&b, "## %sTo do\n\n%s\n\n", who, replyText(e.Text))
		case agent.Retrying:
			fmt.Fprintf(&b, "*Retrying after %s.*\n\n", markdown.Line(e.Text))
		case agent.Started:
			b.WriteString(markdown.Quote(e.Text) + "\n")
		default:
			fmt.Fprintf(&b, "## %sReply\n\n%s\n\n", who, replyText(e.Text))
		}
	}
	fmt.Fprintf(&b, "---\n\n%s\n\nCost: %s.\n", markdown.Line(state.Activity), spending(state.Usage))
	return b.String()
}

// replyText returns a reply, whole or not, as Markdown that is safe to put before more.
func replyText(said string) string {
	var d reply.Display
	return markdown.Close(markdown.Inert(strings.TrimSpace(d.Of(said, true))))
}
