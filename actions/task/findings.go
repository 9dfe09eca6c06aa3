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
	"opencode-lsp/internal/xslices"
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
	file, err := workspace.ReadDecoded(path, t.draft.Read)
	if err != nil {
		return nil, document.Unreadable(path, err)
	}
	content := file.Text
	if lines := text.CountLines(content); a.Line < 1 || a.Line > lines {
		return nil, fmt.Errorf("%s has lines 1 to %d", a.Path, lines)
	}
	in := reviewedText(t.Target.Root, path, content)
	level := cmp.Or(map[string]editor.Level{"error": editor.Error, "info": editor.Info}[a.Severity], editor.Warning)
	found := newFinding(t.Conversation+"-"+t.ID+"-"+store.Key(path), in, finding{store.NewID(), a.Line, level, phrase.Line(a.Message, 2000)})
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.findings) >= maxFindings {
		return agent.Text("Not recorded: there are enough findings. Finish now."), nil
	}
	t.findings = append(t.findings, found)
	return agent.Text("Recorded."), nil
}

func reviewedText(root, path, content string) document.Snapshot {
	return document.Snapshot{Root: root, Path: path, Language: codelens.Detect(path, ""), Text: text.New(content)}
}

// newFinding returns the note of a finding, which is stored under a name with the others in that text.
func newFinding(name string, in document.Snapshot, f finding) *note {
	at := document.Target{Snapshot: in, Span: in.Text.LineSpan(f.Line - 1)}
	at.Head = at.Text.FirstLine(at.Span)
	offers := []editor.Offer{{Title: "Fix finding", Command: command.Action{Name: "fix", Finding: f.ID}}}
	n := newNote(editor.Mark{ID: f.ID, Kind: editor.MarkFinding, Level: f.Level, Message: f.Message, Offers: offers}, at, nil)
	n.stored = name
	return n
}

func (t *Task) found() []*note {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.findings
}

// showFindings marks a finished review's findings, in place of other reviews' in the same files.
func (t *Task) showFindings(ctx context.Context, said string) editor.Outcome {
	findings := t.found()
	if files, reviewed := filesOf(findings), t.Target; !t.followsUp() {
		t.runner.Restore(reviewed.Root)
		t.runner.dropNotes(func(n *note) bool {
			return n.failed == nil && n.at.Root == reviewed.Root && (reviewed.Path == "" || n.at.Path == reviewed.Path || slices.Contains(files, n.at.Path))
		})
	}
	if len(findings) > 0 || t.Continues && len(t.standing()) > 0 {
		t.said(said)
		return t.keepFindings(findings)
	}
	out := t.showAnswer(ctx, said)
	if out.Summary, out.Level = "No findings", editor.Info; t.followsUp() {
		out.Summary = "No more findings"
	}
	return out
}

// keepFindings marks and stores findings, in place of any that say the same of the same line.
func (t *Task) keepFindings(findings []*note) editor.Outcome {
	r := t.runner
	t.standing() // so that stored ones are replaced too
	r.dropNotes(func(old *note) bool {
		return slices.ContainsFunc(findings, func(n *note) bool { return old.Message == n.Message && old.at.Touches(n.at) })
	})
	r.update(func(b *books) { b.addNotes(findings) })
	if t.keepsWork() {
		r.storeFindings(findings)
	}
	all := t.standing()
	out := editor.Outcome{Summary: phrase.Count(len(all), "finding") + " in " + change.Names(t.Target.Root, filesOf(all)), Level: editor.Info}
	if len(all) > 0 {
		first := all[0].listed().Place
		out.Offers = []editor.Offer{{Title: "Go to " + first, Command: command.Open{Conversation: t.Conversation, Instruction: first}}}
	}
	return out
}

// A Finding is one as it was reported.
type Finding struct {
	Place   string `json:"place"` // such as "dir/a.go:12"
	Message string `json:"message"`
}

func (n *note) listed() Finding {
	name, _ := workspace.Rel(n.at.Root, n.at.Path)
	return Finding{fmt.Sprintf("%s:%d", name, n.at.Text.Line(n.at.Span.Start)+1), n.Message}
}

// standing returns the findings of all the conversation's turns that have not been dealt with.
func (t *Task) standing() []*note {
	r, prefix := t.runner, t.Conversation+"-"
	if r.Restore(t.Target.Root); r.Batch {
		r.restore(t.Target.Root, prefix)
	}
	return xslices.Filter(r.read().notes, func(n *note) bool { return strings.HasPrefix(n.stored, prefix) })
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

// FindingOn returns the ID of a finding on the line of a bare cursor, or "".
func (r *Runner) FindingOn(at document.Target) (id string) {
	if at.Range == nil || !at.Range.Empty() {
		return ""
	}
	line := at
	line.Span = at.Text.LineSpan(at.Text.Line(at.Range.Start))
	for _, n := range r.read().notes {
		if n.failed == nil && n.at.Touches(line) && !r.outdated(n) {
			return n.ID
		}
	}
	return ""
}
