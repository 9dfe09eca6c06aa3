package actions

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"opencode-lsp/actions/reply"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(promptFiles, "prompts/*.md"))
})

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

type promptData struct {
	File           *excerpt
	Attachments    []attachment
	Request        string // the start of the user's words, to repeat after a long context
	Long           bool
	Plan, ReadOnly bool
}

type excerpt struct{ Name, Language, Lines, Before, Target, After string }

func render(name string, data promptData) string {
	var b strings.Builder
	if err := prompts().ExecuteTemplate(&b, name+".md", data); err != nil {
		panic(err) // the templates are ours, and a test renders each
	}
	return strings.TrimSpace(b.String())
}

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

func (p place) excerpt(around int) *excerpt {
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
	lines := place{text: text.New(t.Text), span: t.Span}.lines()
	return &excerpt{p.file(), p.language.ID, lines, before, t.Text[t.Span.Start:t.Span.End], strings.TrimSuffix(after, "\n")}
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
	data := promptData{Attachments: attachments, Request: clip(t.Instruction, 300), Plan: t.settings.Mode == config.Plan}
	data.ReadOnly = data.Plan || !slices.Contains(t.action.tools, "edit")
	form, around := "form-answer", aroundQuick
	switch t.action.lane {
	case editLane:
		form = "form-edit"
	case chatLane:
		form = "form-chat"
	case toolLane:
		form, around = "form-tools", aroundTools
	case answerLane:
	}
	if t.place.path != "" {
		data.File = t.place.excerpt(around)
		data.Long = text.CountLines(data.File.Target) >= longTarget
	}
	parts := []string{t.words() + contextOpen + render("context", data) + "\n</editor>"}
	switch {
	case t.action.command != "", t.action.followsUp:
	case t.action.prompt != "":
		parts = append(parts, t.action.prompt)
	case t.action.withWords != "" && t.Instruction != "":
		parts = append(parts, render(t.action.withWords, data))
	default:
		parts = append(parts, render(t.action.name, data))
	}
	return strings.Join(append(parts, render(form, data)), "\n\n")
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
