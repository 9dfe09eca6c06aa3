package task

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/reply"
	"opencode-lsp/agent"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/workspace"
)

// pinning has a query note the texts that it reads. The function that it returns starts the draft from those that the
// model is shown, so that a reply's pairs go where they were meant to, and what is typed meanwhile is merged.
func (t *Task) pinning(q *symbols.Query) func(shown []symbols.Excerpt) {
	if !t.Action.ChangesOthers {
		return func([]symbols.Excerpt) {}
	}
	texts, admits := map[string]string{}, q.Admits
	q.Admits = func(path, content string) bool {
		texts[path] = content
		return admits(path, content)
	}
	return func(shown []symbols.Excerpt) {
		for _, e := range shown {
			path := workspace.Abs(t.Target.Root, e.Name)
			if content, read := texts[path]; read {
				t.draft.Pin(path, content)
				t.shown = append(t.shown, e.Name)
			}
		}
	}
}

// others returns the files besides the target's that a quick edit may change: those
// whose declarations the model was shown, unless the user's rules forbid it.
func (t *Task) others(ctx context.Context, rules agent.Rules) func(name string) (reply.Target, bool) {
	if !t.Action.ChangesOthers {
		return nil
	}
	scan := sync.OnceFunc(func() { t.gate.FindSymlinks(ctx, false) }) // a rule may know the model's choice by a link's name
	return func(name string) (reply.Target, bool) {
		scan()
		file, err := t.gate.Confine(name)
		if err != nil || !slices.Contains(t.shown, name) || file.Path == t.State().Target.Path {
			return reply.Target{}, false
		} else if _, err := t.gate.Writable(rules, file); err != nil {
			return reply.Target{}, false
		}
		content, err := t.draft.Read(file.Path)
		return reply.Target{Text: content, Language: codelens.Detect(file.Path, "")}, err == nil
	}
}

// writeOthers puts into the draft what a reply makes of the other files, once the user has agreed where their rules ask.
func (t *Task) writeOthers(ctx context.Context, rules agent.Rules, others []reply.Other) error {
	var names []string
	why := ""
	for _, other := range others {
		reason, err := t.gate.Writable(rules, t.gate.Locate(workspace.ResolveIn(t.Target.Root, other.Name)))
		if err != nil {
			return err
		}
		names, why = append(names, other.Name), cmp.Or(why, reason)
	}
	if err := t.gate.Approve(ctx, "edit", why, names...); err != nil {
		return err
	}
	for _, other := range others {
		if err := t.draft.Write(workspace.ResolveIn(t.Target.Root, other.Name), other.Text); err != nil {
			return phrase.Errorf("The result is too large: %v.", err)
		}
	}
	return nil
}

// landWithOthers lands a quick edit of several files. As with an agent's, new errors are marked and not sent back.
func (t *Task) landWithOthers(ctx context.Context, result reply.Result) editor.Outcome {
	out := t.landAndCheck(ctx, "")
	if out.Err == nil {
		t.moveTarget(result.Text, result.Span)
	}
	return out
}
