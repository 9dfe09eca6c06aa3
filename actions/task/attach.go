package task

import (
	"context"
	"fmt"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxAttached is how many bytes the mentions in one message may bring.
const maxAttached = 512 << 10

// attach returns what is mentioned, as far as the user's rules let it be sent.
// A name that is no file of the workspace is only a word.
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
	return []prompt.Attachment{{Kind: "diff", Text: diff}}, err
}

func (t *Task) mentionedFile(ctx context.Context, rules agent.Rules, m prompt.Mention) ([]prompt.Attachment, error) {
	path := workspace.ResolveIn(t.Target.Root, m.Name)
	name, inside := workspace.Rel(t.Target.Root, path)
	if !inside || strings.HasPrefix(name+"/", ".git/") {
		return nil, nil
	}
	content, err := t.draft.Read(path)
	if err != nil {
		return nil, nil //nolint:nilerr // not a file, so not a mention
	}
	if err := t.gate.Send(ctx, rules, path, content); err != nil {
		return nil, err
	}
	if m.First > 0 {
		in := text.New(content)
		name, content = fmt.Sprintf("%s:%d-%d", name, m.First, m.Last), in.Slice(in.LineStart(m.First-1), in.LineStart(m.Last))
	}
	return []prompt.Attachment{{Kind: "mention", Name: name, Text: strings.TrimSuffix(content, "\n")}}, nil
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
		found = append(found, prompt.Attachment{Kind: "selection", Name: s.File() + ":" + s.Lines(), Text: s.Code()})
	}
	if diagnostics && len(s.Diagnostics) > 0 {
		found = append(found, prompt.Attachment{Kind: "diagnostics", Name: s.File(), Text: prompt.Diagnostics(s.Diagnostics)})
	}
	return found, nil
}
