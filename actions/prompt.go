package actions

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/reply"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
)

//go:embed prompts
var promptFiles embed.FS

const (
	// contextOpen ends the user's own words in a prompt; a transcript shows only those.
	contextOpen = "\n\n<editor>\n"
	// aroundQuick and aroundTools are the bytes sent on each side of a target.
	// With tools, the model can read the rest.
	aroundQuick, aroundTools = 24 << 10, 2 << 10
	// fileTop is how much of a long file's start is sent, for its imports.
	fileTop = 4 << 10
	// longTarget is the number of lines from which resending a target is a waste.
	longTarget = 30
)

// An attachment is context besides the target.
type attachment struct{ Kind, Name, Text string }

// promptFile returns the text of prompts/NAME.md.
func promptFile(name string) string {
	data, err := promptFiles.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err) // the names are ours, and the tests use each
	}
	return strings.TrimSpace(string(data))
}

func attached(attachments []attachment) string {
	var b strings.Builder
	for _, a := range attachments {
		if b.WriteString("<" + a.Kind); a.Name != "" {
			fmt.Fprintf(&b, " name=%q", a.Name)
		}
		fmt.Fprintf(&b, ">\n%s\n</%s>\n", a.Text, a.Kind)
	}
	return b.String()
}

// withContext returns the user's words with what the editor adds to them.
func withContext(words, context string) string { return words + contextOpen + context + "</editor>" }

// shown returns the text that the model is shown: the file without the "ai:"
// comment, and a target that starts with its indentation.
func (p place) shown() reply.Target {
	cut := []text.Edit{{Span: p.comment}}
	whole, span := text.Apply(p.text.String(), cut...), text.FollowTarget(p.span, cut)
	if start := text.LineStart(whole, span.Start); !span.Empty() && strings.TrimSpace(whole[start:span.Start]) == "" {
		span.Start = start
	}
	if span.End-span.Start > 1 && whole[span.End-1] == '\n' {
		span.End--
	}
	return reply.Target{Text: whole, Span: span, Language: p.language}
}

// excerpt returns the file with its target marked, cut to some bytes around that.
func (p place) excerpt(around int, numbered bool) string {
	t := p.shown()
	before, after := t.Text[:t.Span.Start], t.Text[t.Span.End:]
	if top := min(fileTop, around/2); len(before) > around+top {
		head, tail := headOf(before, top), tailOf(before, around)
		before = head + leftOut(before[len(head):len(before)-len(tail)]) + tail
	}
	if len(after) > around {
		head := headOf(after, around)
		after = head + leftOut(after[len(head):])
	}
	attributes := fmt.Sprintf("path=%q language=%q", p.file(), p.language.ID)
	if numbered {
		attributes += fmt.Sprintf(" target-lines=%q", place{text: text.New(t.Text), span: t.Span}.lines())
	}
	return fmt.Sprintf("<file %s>\n%s<target>%s</target>%s\n</file>\n", attributes, before, t.Text[t.Span.Start:t.Span.End], strings.TrimSuffix(after, "\n"))
}

// headOf and tailOf return at most size bytes from one end of s: whole lines, unless one is longer than that.
func headOf(s string, size int) string {
	return strings.ToValidUTF8(s[:cmp.Or(text.LineStart(s, size), size)], "")
}

func tailOf(s string, size int) string {
	s = s[len(s)-size:]
	return strings.ToValidUTF8(s[strings.IndexByte(s, '\n')+1:], "")
}

func leftOut(s string) string { return fmt.Sprintf("[%d lines left out]\n", text.CountLines(s)) }

// prompt returns what the task says to the model: the user's words, then the
// context, then the instructions and the form of the reply.
func (t *task) prompt(attachments []attachment) string {
	context := attached(attachments)
	if around := aroundQuick; t.path != "" {
		if t.action.lane == toolLane {
			around = aroundTools
		}
		// Small models take line numbers for a way to name what they replace.
		context = t.excerpt(around, t.action.lane != editLane) + context
	}
	parts := []string{withContext(t.words(), context)}
	switch {
	case t.action.command != "", t.action.followsUp:
	case t.action.prompt != "":
		parts = append(parts, t.action.prompt)
	case t.action.withWords != "" && t.Instruction != "":
		parts = append(parts, promptFile(t.action.withWords))
	default:
		parts = append(parts, promptFile(t.action.name))
	}
	if t.action.lane == editLane && t.Instruction != "" {
		parts = append(parts, "The request: "+clip(t.Instruction, 300)) // by now it may be far above
	}
	for _, name := range t.forms() {
		parts = append(parts, promptFile(name))
	}
	return strings.Join(parts, "\n\n")
}

// forms names the prompts that say how to reply.
func (t *task) forms() []string {
	switch lane, plan := t.action.lane, t.settings.Mode == config.Plan; {
	case lane == editLane && t.text.Line(t.span.End)-t.text.Line(t.span.Start) >= longTarget:
		return []string{"form-edit", "form-long"}
	case lane == editLane:
		return []string{"form-edit"}
	case lane == chatLane && (plan || t.path == ""):
		return []string{"form-chat"}
	case lane == chatLane:
		return []string{"form-chat", "form-chat-edit"}
	case lane == toolLane && (plan || !slices.Contains(t.action.tools, "edit")):
		return []string{"form-tools-read", "form-tools"}
	case lane == toolLane:
		return []string{"form-tools-write", "form-tools"}
	}
	return []string{"form-answer"}
}

// words returns the request as the user would say it.
func (t *task) words() string {
	switch {
	case t.Instruction == "":
		return t.title + "."
	case t.action.command != "":
		return t.action.name + " " + t.Instruction
	case t.action.asks != "" || t.action.withWords != "" || t.action.followsUp:
		return t.Instruction
	}
	return t.action.title + ": " + t.Instruction
}

// userWords returns the part of a stored prompt that the user wrote.
func userWords(prompt string) string {
	words, _, _ := strings.Cut(prompt, contextOpen)
	return words
}

func diagnosticsText(diagnostics []Diagnostic, in *text.Text) string {
	var lines []string
	for _, d := range diagnostics[:min(len(diagnostics), 50)] {
		line := in.LineSpan(d.Line)
		lines = append(lines, fmt.Sprintf("line %d, `%s`: %s", d.Line+1, clip(in.Slice(line.Start, line.End), 120), clip(d.Message, 2000)))
	}
	return strings.Join(lines, "\n")
}
