package actions

import (
	"cmp"
	"fmt"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
)

const (
	userHeading, agentHeading = "## You\n", "## OpenCode\n"
	// divider is the line that the server writes above, and the user below.
	divider = "<!-- Write your message below this line, then run Send. -->\n"
)

// transcript returns a conversation as Markdown. The caller holds Engine.mu.
func (c *conversation) transcript() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n%s\n\n", markdown.Line(cmp.Or(c.title, "New chat")), markdown.Line(c.header()))
	language := ""
	if c.target.language != nil {
		language = c.target.language.ID
	}
	for _, turn := range c.turns {
		if c.task != nil && c.task.turn == turn {
			b.WriteString(turn.markdown(language))
			continue
		}
		if turn.rendered == "" {
			turn.rendered = turn.markdown(language)
		}
		b.WriteString(turn.rendered)
	}
	for _, message := range c.queue {
		b.WriteString("*Queued:*\n\n" + markdown.Quote(message) + "\n")
	}
	return b.String()
}

func (c *conversation) header() string {
	status, lane := "Ready", "quick lane"
	if c.task != nil {
		status = "Working: " + cmp.Or(c.task.activity, "starting")
	}
	if c.tools != "" {
		lane = "agent lane"
	}
	if c.tools != "" && c.tools != fullAgent {
		lane += ", with the tools of " + c.tools
	}
	fields := []string{status, cmp.Or(c.choice.Model, c.model, "default model"), cmp.Or(c.choice.Agent, "default") + " agent", lane, dollars(c.usage.Cost)}
	if c.usage.ContextLimit > 0 {
		fields = append(fields, fmt.Sprintf("context %.0f%%", 100*contextShare(c.usage)))
	}
	return strings.Join(fields, " · ")
}

// markdown returns a turn with its tools and reasoning in a line each.
func (r *turnRecord) markdown(language string) string {
	var b strings.Builder
	if r.words != "" {
		b.WriteString(userHeading + "\n" + markdown.Quote(r.words) + "\n")
	}
	b.WriteString(agentHeading + "\n")
	listed := false
	for _, p := range r.parts {
		item, paragraph := "", ""
		switch {
		case p.Kind == agent.ToolStarted, p.Kind == agent.Retrying:
			item = doing(p.Event) + failedMark(p)
		case p.Kind == agent.Reasoned && p.Subagent == "":
			item = "thinking: " + clip(p.text(), 100)
		case p.Kind == agent.Started:
			paragraph = strings.TrimSuffix(markdown.Quote(p.Text), "\n")
		case p.Subagent == "":
			paragraph = replyText(p.text(), language)
		}
		if item != "" {
			b.WriteString("- *" + markdown.Line(item) + "*\n")
			listed = true
		} else if paragraph != "" {
			b.WriteString(blankLine(listed) + paragraph + "\n\n")
			listed = false
		}
	}
	b.WriteString(blankLine(listed))
	if r.outcome != "" {
		b.WriteString("*" + markdown.Line(r.outcome) + "*\n\n")
	}
	return strings.ReplaceAll(b.String(), divider, strings.ToLower(divider))
}

func blankLine(wanted bool) string {
	if wanted {
		return "\n"
	}
	return ""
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
