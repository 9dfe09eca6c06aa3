package task

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// How many bytes mentions may bring.
const (
	maxAttached    = 512 << 10 // all those in one message
	maxBuffers     = 200 << 10
	maxDeclaration = 16 << 10
)

// maxIndexWait is how long a mention of a symbol waits for the project to be indexed.
const maxIndexWait = 10 * time.Second

// attach returns what is mentioned, as far as the user's rules let it be sent.
func (t *Task) attach(ctx context.Context, rules agent.Rules, mentions []prompt.Mention) (all []prompt.Attachment, err error) {
	if t.Action.Lane == prompt.CommitLane {
		if all, err = t.aboutCommit(ctx, rules); err != nil {
			return nil, err
		}
	}
	if t.Action.Output != nil {
		if all, err = t.aboutOutput(ctx, rules, *t.Action.Output); err != nil {
			return nil, err
		}
	}
	size, images := 0, 0
	for _, m := range mentions {
		var found []prompt.Attachment
		switch m.Name {
		case "agent":
		case "selection", "diagnostics":
			found, err = Selection(ctx, t.runner.Documents, t.gate, rules, m.Name == "selection", m.Name == "diagnostics")
		case "diff":
			found, err = t.uncommitted(ctx, rules)
		default:
			found, err = t.mentioned(ctx, rules, m)
		}
		if err != nil {
			return nil, err
		}
		for _, a := range found {
			if size += len(a.Text); a.Image != nil {
				images += len(a.Image.Data)
			}
		}
		if all = append(all, found...); images > maxImages {
			return nil, errImages
		} else if size > maxAttached {
			return nil, phrase.Errorf("The mentions add up to more than %d KB; name line ranges, such as @file:10-40.", maxAttached>>10)
		}
	}
	return all, nil
}

// mentioned returns the file of a name, or else what else the name means. One that means nothing is only a word.
func (t *Task) mentioned(ctx context.Context, rules agent.Rules, m prompt.Mention) ([]prompt.Attachment, error) {
	switch _, isFile := t.findMentioned(m.Name); {
	case m.Name == "image" && m.Which != "":
		return t.keptImage(ctx, rules, m.Which)
	case strings.HasSuffix(m.Name, "/"):
		return t.mentionedFolder(ctx, rules, m)
	case isFile:
		return t.mentionedFile(ctx, rules, m)
	case m.Name == "terminal":
		return t.mentionedTerminal(ctx, rules, m)
	case m.Name == "debug":
		return t.mentionedDebug(ctx, rules, m)
	case m.Name == "buffers":
		return t.buffers(ctx, rules)
	case m.Name != "staged":
		return t.declarations(ctx, rules, m.Symbol()), nil
	case t.Action.Lane == prompt.CommitLane: // it has them already
		return nil, nil
	}
	r, err := t.repository(ctx)
	var found []prompt.Attachment
	if err == nil {
		found, err = t.staged(ctx, rules, r, project.NextCommit{})
	}
	if errors.Is(err, errNothingStaged) || errors.Is(err, errNoRepository) {
		m.Name = "@staged"
		return t.leaveOut(m, "nothing is staged")
	}
	return found, err
}

// buffers returns the open files of the workspace's folders, but for those that would take a question.
func (t *Task) buffers(ctx context.Context, rules agent.Rules) (all []prompt.Attachment, err error) {
	documents, readers, room := t.runner.Documents, readers{task: t, rules: rules}, maxBuffers
	var open []document.Snapshot
	for _, path := range documents.OpenPaths() {
		now, ok := documents.Buffer(path)
		if ok && (filepath.IsAbs(path) || strings.HasPrefix(path, "untitled:")) && !documents.Owns(path) && !project.HasPart(path, ".git") && !project.IsCommitMessage(path) {
			open = append(open, now)
		}
	}
	slices.SortStableFunc(open, func(a, b document.Snapshot) int { return a.Text.Len() - b.Text.Len() })
	left := map[string][]string{}
	for _, now := range open {
		name, _ := workspace.Rel(t.Target.Root, now.Path)
		content := now.Text.String()
		var why string
		switch root := documents.RootOf(now.Path); {
		case root != t.Target.Root && !slices.Contains(documents.AllFolders(), root):
			why = "as outside the workspace"
		case !readers.all(ctx, now.Path, func(g *policy.Gate, rules agent.Rules, _ string) bool {
			return g.Send(ctx, rules, now.Path, content) == nil
		}):
			why = "as sensitive"
		case readers.of(ctx, root).gate.Ignores(ctx, now.Path):
			why = "as git ignores them"
		case len(content) > room:
			why = "for size"
		default:
			room, all = room-len(content), append(all, prompt.Attachment{Kind: "buffer", Name: name, Path: now.Path, Text: strings.TrimSuffix(content, "\n")})
			continue
		}
		left[why] = append(left[why], name)
	}
	var notes []string
	for _, why := range slices.Sorted(maps.Keys(left)) {
		notes = append(notes, "Left out "+why+": "+phrase.List(left[why])+".")
	}
	if notes != nil {
		t.runner.Editor.Tell(editor.Info, "Not all of the open files were sent. "+strings.Join(notes, " "))
	} else if all == nil {
		return t.leaveOut(prompt.Mention{Name: "@buffers"}, "no file is open")
	}
	return all, readers.err
}

// declarations returns the project's declarations of a name, from the files that take no question.
func (t *Task) declarations(ctx context.Context, rules agent.Rules, name string) []prompt.Attachment {
	at := t.State().Target
	if name == "" || t.runner.Documents.Owns(at.Root) {
		return nil
	} else if !t.usesIndex(at) {
		at = document.Workspace(at.Root)
	}
	index, q := t.index(at), t.query(rules, at)
	found := index.Named(ctx, q, name)
	patience, cancel := context.WithTimeout(ctx, maxIndexWait)
	defer cancel()
	if found == nil { // the user has named it, so it is worth the wait for a large project
		index.Await(patience)
		found = index.Named(ctx, q, name)
	}
	return xslices.Map(found, func(e symbols.Excerpt) prompt.Attachment {
		if len(e.Text) > maxDeclaration {
			e.Text = phrase.Head(e.Text, maxDeclaration) + "[lines left out]"
		}
		return prompt.Attachment{Kind: "symbol", Name: name + " in " + e.Name, Path: filepath.Join(at.Root, e.Name), Text: e.Text}
	})
}

func (t *Task) uncommitted(ctx context.Context, rules agent.Rules) ([]prompt.Attachment, error) {
	diff, err := tools.Uncommitted(ctx, t.gate, rules, t.runner.Documents)
	if err == nil && strings.TrimSpace(diff) == "" {
		err = phrase.Error("There are no uncommitted changes; select or name the code that you mean.")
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
