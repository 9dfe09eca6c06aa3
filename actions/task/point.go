package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const maxPage = 256 << 10

// A Pointer has the tools with which one conversation, or one of the user's other sessions, shows things.
type Pointer struct {
	*Runner
	Gate         *policy.Gate
	Draft        *workspace.Draft // whose lines the model counts
	Owner        string           // of its highlights
	Conversation string           // if it is one

	shown func(markdown string) // if set, it is told of each page
}

// Tools returns the one that highlights lines and shows pages.
func (p Pointer) Tools() []agent.Tool {
	return []agent.Tool{tools.Define("show", "Show the user a note on lines, or a markdown page. clear removes earlier notes.", p.show)}
}

func (t *Task) pointTools() []agent.Tool {
	if !t.Action.Has(prompt.PointTools) {
		return nil
	}
	return Pointer{t.runner, t.gate, t.draft, t.Conversation, t.Conversation, func(page string) {
		t.update(func(s *State) { s.Summary.pages += "\n\n---\n\n" + page })
	}}.Tools()
}

type showArguments struct {
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	EndLine  int    `json:"endLine,omitempty"`
	Note     string `json:"note,omitempty"`
	Clear    bool   `json:"clear,omitempty"`
	Markdown string `json:"markdown,omitempty"`
}

func (p Pointer) show(ctx context.Context, rules agent.Rules, a showArguments) (agent.Content, error) {
	if a.Markdown == "" {
		return p.highlight(ctx, rules, a)
	} else if a.Clear || a.Path != "" && a.Line != 0 {
		if _, err := p.highlight(ctx, rules, a); err != nil {
			return nil, err
		}
	}
	return p.showPage(ctx, a)
}

func (p Pointer) highlight(ctx context.Context, rules agent.Rules, a showArguments) (agent.Content, error) {
	defer p.Changed()
	if a.Clear {
		if p.Highlights.replace(func(h highlight) bool { return h.owner == p.Owner }); a.Path == "" {
			return agent.Text("Cleared."), nil
		}
	}
	note := phrase.Line(a.Note, 300)
	if a.Path == "" || note == "" {
		return nil, errors.New("Give a path, a line and a note; or markdown; or clear.")
	}
	at, err := p.lines(rules, a)
	if err != nil {
		return nil, err
	}
	// Only the first opens its file, or a tour of the project would bury the user's own.
	first := true
	for _, h := range p.Highlights.read() {
		first = first && h.owner != p.Owner
	}
	p.Highlights.add(p.Owner, note, at)
	if _, err := p.Documents.Read(at.Path); first && err == nil && !p.Documents.IsOpen(at.Path) {
		_ = p.Editor.Open(ctx, at.Path, editor.Beside) // or it is among the diagnostics
	}
	return agent.Text("Highlighted."), nil
}

// lines returns those that the model means, in its own text of the file.
func (p Pointer) lines(rules agent.Rules, a showArguments) (at document.Target, err error) {
	file, err := p.Gate.Confine(a.Path)
	if err != nil {
		return at, err
	} else if p.Gate.FileEffect(rules, agent.ActionRead, file) == agent.Deny {
		return at, fmt.Errorf("%s is not a file that you may read.", a.Path)
	}
	found, err := workspace.ReadDecoded(file.Path, p.Draft.Peek)
	if err != nil {
		return at, document.Unreadable(file.Path, err)
	}
	last := cmp.Or(a.EndLine, a.Line)
	if lines := text.CountLines(found.Text); a.Line < 1 || last < a.Line || last > lines {
		return at, fmt.Errorf("%s has lines 1 to %d.", a.Path, lines)
	}
	// In the buffer's own snapshot it follows typing with no diff.
	var open bool
	if at.Snapshot, open = p.Documents.Buffer(file.Path); !open || at.Text.String() != found.Text {
		at.Snapshot = reviewedText(p.Gate.Root, file.Path, found.Text)
	}
	at.Span = text.Span{Start: at.Text.LineSpan(a.Line - 1).Start, End: at.Text.LineSpan(last - 1).End}
	at.Head = at.Text.FirstLine(at.Span)
	return at, nil
}

// showPage takes the title from the page's first line if that is a heading, and else from the note.
func (p Pointer) showPage(ctx context.Context, a showArguments) (agent.Content, error) {
	if strings.TrimSpace(a.Markdown) == "" || len(a.Markdown) > maxPage {
		return nil, fmt.Errorf("markdown must hold 1 to %d bytes.", maxPage)
	}
	body := strings.TrimSpace(a.Markdown)
	if !strings.HasPrefix(body, "# ") {
		body = "# " + cmp.Or(phrase.Line(a.Note, 80), "Page") + "\n\n" + body
	}
	heading, _, _ := strings.Cut(body, "\n")
	title := cmp.Or(phrase.Line(heading[1:], 80), "Page")
	page := editor.Page{ID: "page-" + store.NewID(), Title: title, Text: markdown.Close(markdown.Inert(body)) + "\n", Conversation: p.Conversation}
	if p.shown != nil {
		p.shown(page.Text)
	}
	return agent.Text("Shown. Do not repeat it."), p.Pages.Show(ctx, page)
}
