package chat

import (
	"fmt"
	"strings"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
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

// markdown returns the transcript as a document. The status comes last, so that it stays beside the input.
func (t transcript) markdown() string {
	parts := []string{"# " + markdown.Line(t.header.Title) + "\n\n"}
	for _, turn := range t.turns {
		if turn.markdown == "" {
			turn.markdown = turn.write()
		}
		parts = append(parts, turn.markdown)
	}
	for _, item := range t.waiting {
		lead := "*Queued:*"
		if item.Kind == editor.ItemQuestion {
			lead = "**Answer this in the code actions:**"
		}
		parts = append(parts, lead+"\n\n"+withoutDivider(markdown.Quote(item.Text))+"\n")
	}
	return strings.Join(append(parts, "---\n"+status(t.header)), "")
}

func withoutDivider(s string) string { return strings.ReplaceAll(s, divider, strings.ToLower(divider)) }

// status returns two lines, each short enough for a window beside the code.
func status(h editor.Header) string {
	state := map[string]string{editor.StateIdle: "Ready", editor.StateRunning: "Working: " + h.Activity, editor.StateWaiting: "Waiting for your answer"}[h.State]
	if d := h.Dictation; d != nil {
		state = map[string]string{editor.StateRecording: "● Recording", editor.StateTranscribing: "Transcribing"}[d.State] + " · " + state
	}
	fields := []string{h.Mode.Title + " mode", h.Tools, phrase.Dollars(h.Cost)}
	if h.ContextLimit > 0 {
		fields = append(fields, "context "+task.ContextShare(agent.Usage{Context: h.Context, ContextLimit: h.ContextLimit}))
	}
	return markdown.Line(strings.Join(fields, " · ")) + "\n" + markdown.Line(state+" · "+h.Model.Title+" · "+h.Agent.Title+" agent") + "\n"
}

// write returns a turn's replies, with its tools and reasoning in a line each.
func (t *shownTurn) write() string {
	var parts []string
	items, gap := t.items, "" // that ends a list
	if len(items) > 0 && items[0].Kind == editor.ItemUser {
		parts, items = append(parts, userHeading+"\n"+markdown.Quote(items[0].Text)+"\n"), items[1:]
	}
	parts = append(parts, agentHeading+"\n")
	children := map[string][]editor.Item{}
	for _, item := range items {
		children[item.Parent] = append(children[item.Parent], item)
	}
	for _, item := range children[""] {
		if line := listed(item, children, ""); line != "" {
			parts, gap = append(parts, line), "\n"
		} else if paragraph := t.paragraph(item); paragraph != "" {
			parts, gap = append(parts, gap, paragraph, "\n\n"), ""
		}
	}
	return withoutDivider(strings.Join(append(parts, gap), ""))
}

// listed returns an item as a line of a list, with those under it, or "" if it is a paragraph.
func listed(item editor.Item, children map[string][]editor.Item, indent string) (lines string) {
	switch item.Kind {
	case editor.ItemTool, editor.ItemSubagent:
		lines = markdown.Line(strings.TrimSuffix(item.Title, item.Subject)) + " " + markdown.Code(item.Subject)
	case editor.ItemNotice:
		lines = "*" + markdown.Line(item.Text) + "*"
	case editor.ItemReasoning:
		lines = "*Thinking: " + markdown.Line(phrase.Line(item.Text, 100)) + "*"
	default:
		return ""
	}
	lines = fmt.Sprintf("%s- %s\n", indent, strings.TrimSpace(lines))
	for _, child := range children[item.ID] {
		if child.Kind != editor.ItemReasoning {
			lines += listed(child, children, indent+"  ")
		}
	}
	return lines
}

func (t *shownTurn) paragraph(item editor.Item) string {
	switch item.Kind {
	case editor.ItemSteer:
		return "*You added:*\n\n" + strings.TrimSuffix(markdown.Quote(item.Text), "\n")
	case editor.ItemOutcome, editor.ItemError:
		return "*" + markdown.Line(item.Text) + "*"
	}
	if t.streams[item.ID] == nil {
		t.streams[item.ID] = new(markdown.Stream)
	}
	return t.streams[item.ID].Closed(item.Text, !t.from.running)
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
