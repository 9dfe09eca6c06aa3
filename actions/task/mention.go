package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// mentionedFile returns a file of any workspace folder. A name that is no file is only a word.
func (t *Task) mentionedFile(ctx context.Context, rules agent.Rules, m prompt.Mention) ([]prompt.Attachment, error) {
	given, found := t.findMentioned(m.Name)
	if !found {
		return nil, nil
	}
	path, root := workspace.Resolve(given), t.Target.Root
	name, inside := workspace.Rel(root, path)
	gate, read := t.gate, t.draft.Read
	if !inside {
		if root = t.runner.Documents.RootOf(path); !slices.Contains(t.runner.Documents.AllFolders(), root) {
			return t.leaveOut(m, "it is outside the workspace's folders")
		}
		a, err := t.runner.Backends.Connect(ctx, t.Target.Root, nil)
		if err == nil {
			rules, err = t.rulesIn(ctx, a, root, rules)
		}
		if err != nil {
			return nil, err
		}
		gate, read = t.runner.Questions.Gate(document.Workspace(root), t.settings.Mode, nil), t.draft.Peek
		gate.Ask = t.gate.Ask
	}
	file := gate.Locate(given)
	if project.HasPart(file.Name, ".git") {
		return t.leaveOut(m, "it is in .git")
	}
	if found, err := image(ctx, gate, rules, file); !errors.Is(err, workspace.ErrNotImage) {
		return found, err
	}
	content, err := workspace.ReadDecoded(path, read)
	if errors.Is(err, workspace.ErrBinary) && workspace.HasImageName(name) {
		err = workspace.ErrNotImage
	}
	if err != nil {
		return t.leaveOut(m, err.Error())
	}
	if err := gate.SendFile(ctx, rules, file, content.Text); err != nil {
		return nil, err
	}
	if workspace.HasImageName(name) {
		t.runner.Editor.Tell(editor.Warning, m.Name+" is text, not an image, so it is sent as text.")
	}
	if m.First > 0 {
		in := text.New(content.Text)
		name, content.Text = fmt.Sprintf("%s:%d-%d", name, m.First, m.Last), in.Slice(in.LineStart(m.First-1), in.LineStart(m.Last))
	}
	return []prompt.Attachment{{Kind: "mention", Name: name, Path: path, Text: strings.TrimSuffix(content.Text, "\n")}}, nil
}

// candidates returns where a name is looked for: in the task's workspace, and then in the other folders, with and without their names in front, and then beside the target.
func (t *Task) candidates(name string) []string {
	candidates := []string{name}
	if !filepath.IsAbs(name) {
		candidates = []string{filepath.Join(t.Target.Root, name)}
		folders := t.runner.Documents.AllFolders()
		for _, folder := range folders {
			if rest, named := project.Under(strings.TrimSuffix(name, "/"), filepath.Base(folder)); named {
				candidates = append(candidates, filepath.Join(folder, rest))
			}
		}
		for _, folder := range folders {
			candidates = append(candidates, filepath.Join(folder, name))
		}
		if filepath.IsAbs(t.Target.Path) && t.Action.Lane != prompt.CommitLane {
			candidates = append(candidates, filepath.Join(filepath.Dir(t.Target.Path), name))
		}
	}
	return candidates
}

// findMentioned returns the first of those that is a file.
func (t *Task) findMentioned(name string) (path string, found bool) {
	for _, path := range t.candidates(name) {
		_, err := t.draft.Peek(workspace.Resolve(path))
		if info, _ := os.Stat(path); err == nil || info != nil && !info.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			return path, true
		}
	}
	return "", false
}

// leaveOut tells the user and the model that a file which is mentioned is not sent.
func (t *Task) leaveOut(m prompt.Mention, why string) ([]prompt.Attachment, error) {
	t.runner.Editor.Tell(editor.Warning, fmt.Sprintf("%s was not sent, as %s.", m.Name, why))
	return []prompt.Attachment{{Kind: "left-out", Name: m.Name, Text: "Not sent, as " + why + "."}}, nil
}
