package task

import (
	"context"
	"maps"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/workspace"
)

// Sent is what a session's model has been shown of the project, so that a follow-up need not repeat it.
type Sent struct {
	Target document.Target
	lines  map[[2]string]bool // of declarations, each with its file's name
}

// add notes some declarations, and reports whether any line of them is new.
func (s Sent) add(e symbols.Excerpt) bool {
	known := len(s.lines)
	for line := range strings.SplitSeq(e.Text, "\n") {
		s.lines[[2]string{e.Name, line}] = true
	}
	return len(s.lines) > known
}

func source(at document.Target) symbols.Source {
	whole, _ := at.Shown()
	return symbols.Source{Path: at.Path, Text: whole, Language: at.Language}
}

// index returns that of the task's workspace, which is built in the background when first asked for.
func (t *Task) index(at document.Target) *symbols.Index {
	if at.Path == "" {
		return t.runner.Symbols.Of(at.Root, symbols.Source{})
	}
	return t.runner.Symbols.Of(at.Root, source(at))
}

// usesIndex reports whether a target is code of the user's project.
func (t *Task) usesIndex(at document.Target) bool {
	_, inside := workspace.Rel(at.Root, at.Path)
	return at.Path != "" && inside && at.Language.HasDefinitions() && !t.runner.Documents.Owns(at.Root)
}

// query admits only the files that could be sent without asking the user.
func (t *Task) query(rules agent.Rules, at document.Target) symbols.Query {
	q := symbols.Query{Admits: func(path, content string) bool {
		return t.gate.Effect(rules, agent.ActionRead, path) == agent.Allow && !project.HoldsKey(content)
	}}
	if at.Path != "" {
		q.Source = source(at)
		_, q.Target = at.Shown()
	}
	return q
}

// related returns what the project has to say about a request's target, and what the model will then have been shown.
func (t *Task) related(ctx context.Context, rules agent.Rules, asked prompt.Request) (all []prompt.Attachment, sent Sent) {
	sent = Sent{asked.Target, map[[2]string]bool{}}
	if maps.Copy(sent.lines, t.Sent.lines); !t.usesIndex(asked.Target) {
		return t.otherCells(rules, asked), sent
	}
	q := t.query(rules, asked.Target)
	q.Shown, q.Names = asked.Shown(), asked.Instruction
	q.Brief = asked.Seen.Path == asked.Target.Path || asked.Action.Reach == agent.Everything
	for _, d := range asked.Target.Diagnostics {
		q.Names += "\n" + d.Message
	}
	q.Names = phrase.Head(q.Names, 4<<10)
	index := t.index(asked.Target)
	var found symbols.Context
	pin := t.pinning(&q)
	_ = safe.Do(func() { found = index.Context(ctx, q) }) // the task can do without
	pin(found.Declarations)
	for _, e := range found.Declarations {
		if sent.add(e) {
			all = append(all, prompt.Attachment{Kind: "declarations", Name: e.Name, Text: e.Text})
		}
	}
	for _, e := range found.Callers {
		all = append(all, prompt.Attachment{Kind: "caller", Name: e.Name, Text: e.Text})
	}
	if asked.Action.WritesTests {
		all = append(all, t.existingTests(ctx, index, q)...)
	}
	return all, sent
}

// requested returns the project's code that a reply asks for, as far as it could be sent without asking the user.
func (t *Task) requested(ctx context.Context, rules agent.Rules, said string) (all []prompt.Attachment) {
	asked := t.Request
	if asked.Target = t.State().Target; !t.usesIndex(asked.Target) {
		return nil
	}
	q := t.query(rules, asked.Target)
	q.Shown = asked.Shown()
	var found []symbols.Excerpt
	pin := t.pinning(&q)
	_ = safe.Do(func() { found = t.index(asked.Target).Requested(ctx, q, prompt.Needed(said)) })
	pin(found)
	for _, e := range found {
		all = append(all, prompt.Attachment{Kind: "declarations", Name: e.Name, Text: e.Text})
		t.sending.add(e)
		t.Log.noteSent("asked for: "+e.Name, e.Text)
	}
	return all
}

// existingTests returns the test file that Tests would look for first, and how to run it.
func (t *Task) existingTests(ctx context.Context, index *symbols.Index, q symbols.Query) (all []prompt.Attachment) {
	const top, end = 5 << 10, 3 << 10 // bytes: its imports and helpers, and where new tests go
	name, _ := workspace.Rel(t.Target.Root, q.Path)
	tests, own := index.Tests(ctx, q)
	if tests.Name != "" {
		kind, shown := "example-tests", phrase.Head(tests.Text, end)
		if own {
			t.draft.Pin(workspace.ResolveIn(t.Target.Root, tests.Name), tests.Text)
			if kind, shown = "tests", tests.Text; len(shown) > top+end {
				shown = phrase.Head(shown, top) + "[lines left out]\n" + phrase.Tail(shown, end)
			}
		}
		all = append(all, prompt.Attachment{Kind: kind, Name: tests.Name, Text: strings.TrimSuffix(shown, "\n")})
	}
	if !own {
		tests.Name = ""
	}
	if line := project.TestCommand(t.Target.Root, name, tests.Name); line != "" {
		all = append(all, prompt.Attachment{Kind: "test-command", Text: line})
	}
	return all
}

// logSent lists a prompt's parts in the task's log.
func (t *Task) logSent(asked prompt.Request, attachments []prompt.Attachment) {
	if asked.Target.Path != "" {
		t.Log.noteSent(asked.Target.File(), asked.FileSince())
	}
	for _, a := range attachments {
		if a.Image != nil {
			a.Text = string(a.Image.Data) // only its size is noted
		}
		t.Log.noteSent(strings.TrimSuffix(a.Kind+": "+a.Name, ": "), a.Text)
	}
}
