package chat

import (
	"cmp"
	"fmt"
	"strings"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

const (
	userHeading, agentHeading = "## You\n", "## OpenCode\n"
	// divider is the line that the server writes above, and the user below.
	divider = "<!-- Write your message below this line, then run Send. -->\n"
)

// split returns a document's transcript, and what the user has written below it.
func split(doc string) (top, input string, divided bool) { return strings.Cut(doc, divider) }

// transcript returns a conversation as Markdown.
func (s state) transcript() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n%s\n\n", markdown.Line(cmp.Or(s.title, "New chat")), markdown.Line(s.header()))
	language := ""
	if s.target.Language != nil {
		language = s.target.Language.ID
	}
	for _, turn := range s.turns {
		if turn.Message != "" {
			b.WriteString(userHeading + "\n" + markdown.Quote(turn.Message) + "\n")
		}
		b.WriteString(agentHeading + "\n")
		b.WriteString(turn.Summary(language))
	}
	for _, message := range s.queue {
		b.WriteString("*Queued:*\n\n" + markdown.Quote(message) + "\n")
	}
	return strings.ReplaceAll(b.String(), divider, strings.ToLower(divider))
}

func (s state) header() string {
	status, tools := "Ready", "no tools"
	if s.running != nil {
		status = "Working: " + cmp.Or(s.running.State().Activity, "starting")
	}
	if s.tools == prompt.FullAgent {
		tools = "all tools"
	} else if s.tools != "" {
		tools = "the tools of " + s.tools
	} else if s.reads {
		tools = "can read and search"
	}
	fields := []string{status, cmp.Or(s.choice.Model, s.model, "default model"), cmp.Or(s.choice.Agent, "default") + " agent", tools, phrase.Dollars(s.usage.Cost)}
	if s.usage.ContextLimit > 0 {
		fields = append(fields, "context "+task.ContextShare(s.usage))
	}
	return strings.Join(fields, " · ")
}

// A Section is one side's part of a turn in a conversation's document.
type Section struct {
	Span  text.Span
	Title string
}

// Outline returns the sections of a conversation's document.
func Outline(doc string) (sections []Section) {
	top, _, _ := split(doc)
	blocks, at := markdown.Blocks(top), 0
	for line := range strings.Lines(top) {
		for len(blocks) > 0 && blocks[0].End <= at {
			blocks = blocks[1:]
		}
		if (line == userHeading || line == agentHeading) && (len(blocks) == 0 || at < blocks[0].Start) {
			body := strings.TrimLeft(top[at+len(line):], "\n>-* ")
			sections = append(sections, Section{text.Span{Start: at}, strings.Trim(line, "# \n") + ": " + phrase.Line(body[:text.NextLine(body, 0)], 60)})
		}
		if at += len(line); len(sections) > 0 {
			sections[len(sections)-1].Span.End = at - 1
		}
	}
	return sections
}
