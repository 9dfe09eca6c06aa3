package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const maxFindings = 50

type findingArguments struct {
	Path     string `json:"path"`
	Line     int    `json:"line" jsonschema:"counted from 1"`
	Message  string `json:"message"`
	Severity string `json:"severity,omitempty" jsonschema:"error, warning or info"`
}

// addFinding is the tool with which a review reports a problem on a line.
func (t *Task) addFinding(_ context.Context, rules agent.Rules, a findingArguments) (agent.Content, error) {
	path := workspace.ResolveIn(t.Target.Root, a.Path)
	_, inside := workspace.Rel(t.Target.Root, path)
	switch {
	case strings.TrimSpace(a.Message) == "":
		return nil, phrase.Error("give a path, a line number and a message")
	case a.Path == t.Target.File() && t.Target.Path != "":
		path = t.Target.Path // which may be no file
	case path != t.Target.Path && (!inside || t.gate.Effect(rules, agent.ActionRead, path) == agent.Deny):
		return nil, fmt.Errorf("%s is not a file that you may review", a.Path)
	}
	content, err := t.draft.Read(path)
	if err != nil {
		return nil, document.Unreadable(path, err)
	}
	if lines := text.CountLines(content); a.Line < 1 || a.Line > lines {
		return nil, fmt.Errorf("%s has lines 1 to %d", a.Path, lines)
	}
	at := document.Target{Snapshot: document.Snapshot{Root: t.Target.Root, Path: path, Language: codelens.Detect(path, ""), Text: text.New(content)}}
	at.Span = at.Text.LineSpan(a.Line - 1)
	at.Head = at.Text.FirstLine(at.Span)
	level := cmp.Or(map[string]editor.Level{"error": editor.Error, "info": editor.Info}[a.Severity], editor.Warning)
	mark := editor.Mark{ID: store.NewID(), Kind: editor.MarkFinding, Level: level, Message: phrase.Line(a.Message, 2000)}
	mark.Offers = []editor.Offer{{Title: "Fix finding", Command: command.Action{Name: "fix", Finding: mark.ID}}}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.findings) >= maxFindings {
		return agent.Text("Not recorded: there are enough findings. Finish now."), nil
	}
	t.findings = append(t.findings, newNote(mark, at, nil))
	return agent.Text("Recorded."), nil
}

// showFindings marks a review's findings, in place of earlier ones in the same files.
func (t *Task) showFindings(ctx context.Context, said string) editor.Outcome {
	t.mu.Lock()
	findings := t.findings
	t.mu.Unlock()
	files, reviewed := filesOf(findings), t.Target
	t.runner.dropNotes(func(n *note) bool {
		return n.failed == nil && n.at.Root == reviewed.Root && (reviewed.Path == "" || n.at.Path == reviewed.Path || slices.Contains(files, n.at.Path))
	})
	t.runner.update(func(b *books) { b.addNotes(findings) })
	if len(findings) == 0 {
		out := t.showAnswer(ctx, said)
		out.Summary, out.Level = "No findings", editor.Info
		return out
	}
	return editor.Outcome{Summary: phrase.Count(len(findings), "finding") + " in " + change.Names(reviewed.Root, files), Level: editor.Info}
}

// Finding returns the target of a fix for the finding with an id, which has the finding as its diagnostic.
func (r *Runner) Finding(id string) (at document.Target, ok bool) {
	n := r.note(id)
	if n == nil || n.failed != nil {
		return at, false
	}
	at, err := r.Documents.Current(n.at)
	if err == nil {
		problem := document.Diagnostic{Line: at.Text.Line(at.Span.Start), Message: n.Message}
		at, err = r.Documents.Locate(document.Location{Path: at.Path, Span: &text.Span{Start: at.Head.Start, End: at.Head.Start}, Diagnostics: []document.Diagnostic{problem}})
	}
	return at, err == nil
}
