package task

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

const (
	errNoRepository  = phrase.Error("This folder is in no git repository, so nothing is staged.")
	errNothingStaged = phrase.Error("Nothing is staged; stage some changes first, as with git add.")
)

// repository returns the one that the task's workspace is in.
func (t *Task) repository(ctx context.Context) (project.Repository, error) {
	top, found := workspace.Repository(t.Target.Root)
	if !found {
		return project.Repository{}, errNoRepository
	}
	r, err := project.OpenRepository(ctx, top)
	if err != nil {
		return r, phrase.Errorf("The repository cannot be read (%v).", err)
	}
	return r, nil
}

// staged returns the staged changes of a whole repository, without the text of the files that would take a question.
func (t *Task) staged(ctx context.Context, rules agent.Rules, r project.Repository, next project.NextCommit) ([]prompt.Attachment, error) {
	files, err := r.Staged(ctx, next)
	if err == nil && len(files) == 0 {
		return nil, errNothingStaged
	}
	readers := readers{task: t, rules: rules}
	diff, errDiff := tools.StagedDiff(ctx, files, func(name, content string) bool {
		return readers.all(ctx, filepath.Join(r.Top, name), func(g *policy.Gate, rules agent.Rules, name string) bool {
			return g.Admits(rules, name, g.IsSecret(name, content, false))
		})
	})
	if err = cmp.Or(err, errDiff, readers.err); err != nil {
		return nil, phrase.Errorf("The staged changes cannot be read (%v).", err)
	}
	if left := tools.LeftOut(diff); left != nil {
		t.runner.Editor.Tell(editor.Info, "Not all of the staged changes were sent. "+strings.Join(left, ". ")+".")
	}
	return []prompt.Attachment{{Kind: "staged", Text: strings.TrimRight(diff, "\n")}}, nil
}

// readers judge files that may be in other workspaces than the task's, and ask the user nothing.
type readers struct {
	task   *Task
	rules  agent.Rules
	byRoot map[string]reader
	err    error // why some workspace's rules are not known
}

type reader struct {
	gate  *policy.Gate
	rules agent.Rules
}

// all reports whether a file passes a test in its own workspace, and in the task's if that holds it too.
func (r *readers) all(ctx context.Context, path string, passes func(g *policy.Gate, rules agent.Rules, name string) bool) bool {
	roots := []string{r.task.runner.Documents.RootOf(path)}
	if _, inside := workspace.Rel(r.task.Target.Root, path); inside && roots[0] != r.task.Target.Root {
		roots = append(roots, r.task.Target.Root)
	}
	for _, root := range roots {
		in := r.of(ctx, root)
		if name, _ := workspace.Rel(root, path); r.err != nil || !passes(in.gate, in.rules, name) {
			return false
		}
	}
	return true
}

func (r *readers) of(ctx context.Context, root string) reader {
	in, known := r.byRoot[root]
	if t := r.task; !known {
		in = reader{t.runner.Questions.Gate(document.Workspace(root), t.settings.Mode, nil), r.rules}
		if in.gate.Ask = nil; root != t.Target.Root {
			a, err := t.runner.Backends.Connect(ctx, t.Target.Root, nil)
			if err == nil {
				in.rules, err = t.rulesIn(ctx, a, root, r.rules)
			}
			r.err = cmp.Or(r.err, err)
		}
		if r.byRoot == nil {
			r.byRoot = map[string]reader{}
		}
		r.byRoot[root] = in
	}
	return in
}
