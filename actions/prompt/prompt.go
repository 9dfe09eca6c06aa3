package prompt

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
)

//go:embed templates
var templates embed.FS

const (
	// contextOpen ends the user's own message in a prompt; a transcript shows only that.
	contextOpen = "\n\n<editor>\n"
	// longTarget is the number of lines from which resending a target is a waste.
	longTarget = 30
)

// A Request is what the user has asked for.
type Request struct {
	Action      Action
	Target      document.Target
	Instruction string
	Title       string
	Seen        document.Target // as an earlier turn showed it to the model, if one did
}

// An Attachment is context besides the target.
type Attachment struct {
	Kind, Name, Text string
	Path             string // of the file that it is from, if any
	Image            *agent.Image
}

// WithImages returns a prompt's text, followed by the images among its attachments.
func WithImages(text string, attachments []Attachment) agent.Content {
	content := agent.Text(text)
	for _, a := range attachments {
		if a.Image != nil {
			content = append(content, agent.Part{Image: a.Image})
		}
	}
	return content
}

// template returns the text of templates/NAME.md.
func template(name string) string {
	data, err := templates.ReadFile("templates/" + name + ".md")
	if err != nil {
		panic(err) // the names are ours, and the tests use each
	}
	return strings.TrimSpace(string(data))
}

// Attached returns attachments as the model reads them.
func Attached(attachments []Attachment) string {
	var b strings.Builder
	for _, a := range attachments {
		if b.WriteString("<" + a.Kind); a.Name != "" {
			fmt.Fprintf(&b, " name=%q", a.Name)
		}
		fmt.Fprintf(&b, ">\n%s\n</%s>\n", a.Text, a.Kind)
	}
	return b.String()
}

// WithContext returns the user's message with what the editor adds to it.
func WithContext(message, context string) string {
	return message + contextOpen + context + "</editor>"
}

// MessageIn returns the part of a stored prompt that the user wrote.
func MessageIn(prompt string) string {
	message, _, _ := strings.Cut(prompt, contextOpen)
	return message
}

// Continue returns the prompt that resumes a run which its budget paused.
func Continue() string { return WithContext("Continue.", "") + "\n\n" + template("continue") }

// Silent returns the prompt that asks an agent which ended without a word to finish, or to say that it has.
func Silent() string { return WithContext("", "") + "\n\n" + template("silent") }

// Again returns the prompt that asks once more for a change, saying what was wrong with the reply.
func (a Action) Again(what, advice string) string {
	again := WithContext("", "Your reply "+what+", so nothing was changed. "+advice+"\n") + "\n\n" + template("again")
	if a.ChangesOthers {
		again += "\n\n" + template("form-others")
	}
	return again
}

// WithoutTargetTags returns a prompt with the lines of its file as they are in the file.
func WithoutTargetTags(prompt string) string {
	return strings.NewReplacer("<target>", "", "</target>", "").Replace(prompt)
}

// Prompt returns what the model is told: the user's message, then the context,
// then the instructions and the form of the reply. In plan mode nothing may change.
func (r Request) Prompt(attachments []Attachment, plan bool) string {
	a, context := r.Action, Attached(attachments)
	if len(r.Target.Diagnostics) > 0 {
		context = Attached([]Attachment{{Kind: "diagnostics", Text: Diagnostics(r.Target.Diagnostics)}}) + context
	}
	if r.Target.Path != "" {
		context = r.FileSince() + context
	}
	parts := []string{WithContext(r.Message(), context)}
	switch {
	case a.Command != "", a.followsUp:
	case a.prompt != "":
		parts = append(parts, a.prompt)
	case a.withInstruction != "" && r.Instruction != "":
		parts = append(parts, template(a.withInstruction))
	default:
		parts = append(parts, template(a.Name))
	}
	if a.Lane == EditLane && r.Instruction != "" {
		parts = append(parts, "The request: "+phrase.Line(r.Instruction, 300)) // by now it may be far above
	}
	for _, name := range append([]string{r.precedence(plan)}, r.forms(plan)...) {
		parts = append(parts, template(name))
	}
	return strings.Join(parts, "\n\n")
}

// precedence names the template that overrules OpenCode's system prompt, which is written for its own
// tools and differs by model: some forbid comments, want four lines at most, or say that code in a reply is lost.
func (r Request) precedence(plan bool) string {
	switch lane := r.Action.Lane; {
	case lane == ToolLane:
		return "system-tools"
	case lane == EditLane, slices.Contains(r.forms(plan), "form-chat-edit"):
		return "system-edit"
	}
	return "system-answer"
}

// forms names the templates that say how to reply.
func (r Request) forms(plan bool) []string {
	sight := "form-blind"
	if r.Action.Has("read") {
		sight = "form-search"
	}
	switch lane, t := r.Action.Lane, r.Target; {
	case lane == EditLane:
		names := []string{"form-edit"}
		if t.Text.Line(t.Span.End)-t.Text.Line(t.Span.Start) >= longTarget {
			names = append(names, "form-long")
		}
		if r.Action.ChangesOthers {
			names = append(names, "form-others")
		}
		return append(names, "form-need")
	case lane == CommitLane:
		return []string{"form-commit"}
	case lane == ChatLane && (plan || t.Path == ""):
		return []string{"form-chat", sight}
	case lane == ChatLane:
		return []string{"form-chat", sight, "form-chat-edit"}
	case lane == ToolLane && (plan || !r.Action.Has("edit")):
		return []string{"form-tools-read", "form-tools"}
	case lane == ToolLane:
		return []string{"form-tools-write", "form-tools"}
	}
	return []string{"form-answer", sight}
}

// Message returns the request as the user would say it.
func (r Request) Message() string {
	switch a := r.Action; {
	case a.Command != "":
		return strings.TrimSpace(a.Name + " " + r.Instruction)
	case r.Instruction == "":
		return r.Title + "."
	case a.Asks != "" || a.withInstruction != "" || a.followsUp:
		return r.Instruction
	}
	return r.Action.Title + ": " + r.Instruction
}

// NewRequest returns a request with a title that tells it apart: by the instruction, or else the target.
func NewRequest(a Action, target document.Target, instruction string) Request {
	title := a.Title + " " + target.String()
	switch {
	case a.OrChanges && target.Path == "":
		title += "uncommitted changes"
	case a.Lane == CommitLane:
		title = a.Title
	case a.linker != "":
		title = a.Title + a.linker + target.String()
	case instruction == "":
	case a.Lane == ToolLane || target.Path == "":
		title = a.Title + ` "` + phrase.Line(instruction, 40) + `"`
	default:
		title += ` "` + phrase.Line(instruction, 30) + `"`
	}
	return Request{Action: a, Target: target, Instruction: instruction, Title: strings.TrimSpace(title)}
}

// Diagnostics returns the first of some diagnostics, a line each.
func Diagnostics(diagnostics []document.Diagnostic) string {
	var lines []string
	for _, d := range diagnostics[:min(len(diagnostics), 50)] {
		lines = append(lines, fmt.Sprintf("line %d, `%s`: %s", d.Line+1, phrase.Line(d.Code, 120), phrase.Line(d.Message, 2000)))
	}
	return strings.Join(lines, "\n")
}
