package task

import (
	"context"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
)

// maxAttached is how many bytes the mentions in one message may bring.
const maxAttached = 512 << 10

// attach returns what is mentioned, as far as the user's rules let it be sent.
func (t *Task) attach(ctx context.Context, rules agent.Rules, mentions []prompt.Mention) (all []prompt.Attachment, err error) {
	size := 0
	for _, m := range mentions {
		var found []prompt.Attachment
		switch m.Name {
		case "agent":
		case "selection", "diagnostics":
			found, err = Selection(ctx, t.runner.Documents, t.gate, rules, m.Name == "selection", m.Name == "diagnostics")
		case "diff":
			found, err = t.uncommitted(ctx, rules)
		default:
			found, err = t.mentionedFile(ctx, rules, m)
		}
		if err != nil {
			return nil, err
		}
		for _, a := range found {
			size += len(a.Text)
		}
		if all = append(all, found...); size > maxAttached {
			return nil, phrase.Errorf("The mentions add up to more than %d KB; name line ranges, such as @file:10-40.", maxAttached>>10)
		}
	}
	return all, nil
}

func (t *Task) uncommitted(ctx context.Context, rules agent.Rules) ([]prompt.Attachment, error) {
	diff, err := tools.Uncommitted(ctx, t.gate, rules, t.runner.Documents)
	if err == nil && strings.TrimSpace(diff) == "" {
		err = phrase.Error("There are no uncommitted changes; select the code that you mean.")
	}
	if left := tools.LeftOut(diff); left != nil {
		t.runner.Editor.Tell(editor.Info, "Not all of the uncommitted changes were sent. "+strings.Join(left, ". ")+".")
	}
	return []prompt.Attachment{{Kind: "diff", Text: diff}}, err
}

// readAround lets the task read what OpenCode points the model to, and returns the
// instructions that it would add for the files in the prompt.
func (t *Task) readAround(ctx context.Context, rules agent.Rules, set *tools.Set, target string, attachments []prompt.Attachment) ([]prompt.Attachment, error) {
	catalog, err := t.runner.Backends.Catalog(ctx, t.Target.Root)
	if err != nil {
		return nil, err
	}
	t.gate.Readable, set.Instructions = catalog.Readable, catalog.Instructions
	paths := []string{target}
	for _, a := range attachments {
		paths = append(paths, a.Path)
	}
	if found := strings.TrimSpace(set.InstructionsFor(ctx, rules, paths...)); found != "" {
		attachments = append(attachments, prompt.Attachment{Kind: "instructions", Text: found})
	}
	return attachments, nil
}

// Selection returns the latest selection in a gate's workspace, as its text is now, or its diagnostics, or both.
func Selection(ctx context.Context, documents *document.Store, gate *policy.Gate, rules agent.Rules, code, diagnostics bool) (found []prompt.Attachment, err error) {
	s := documents.Selection()
	if s.Root != gate.Root || !code && len(s.Diagnostics) == 0 {
		return nil, phrase.Error("The server has seen no such selection; open the code actions on it once, or use Add to chat.")
	}
	if s, err = documents.Current(s); err == nil {
		err = gate.Send(ctx, rules, s.Path, s.Text.String())
	}
	if err != nil {
		return nil, err
	}
	if s.Span.Empty() {
		s.Span = s.Text.LineSpan(s.Text.Line(s.Span.Start))
	}
	if code {
		found = append(found, prompt.Attachment{Kind: "selection", Name: s.File() + ":" + s.Lines(), Path: s.Path, Text: s.Code()})
	}
	if diagnostics && len(s.Diagnostics) > 0 {
		found = append(found, prompt.Attachment{Kind: "diagnostics", Name: s.File(), Text: prompt.Diagnostics(s.Diagnostics)})
	}
	return found, nil
}
