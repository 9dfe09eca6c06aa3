package actions

import (
	"context"
	"path/filepath"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// commitOffers returns the offer to write a commit's message, unless the user has given its name to an action of their own.
func (e *Engine) commitOffers(root string) []editor.Offer {
	if a, _ := prompt.Lookup(e.Settings.Get(root), prompt.Commit); a.Lane == prompt.CommitLane {
		return []editor.Offer{actionOffer(a)}
	}
	return nil
}

// isCommitIn reports whether a command is the commit action with a folder as its place, which names the repository.
func isCommitIn(folder string, cmd command.Command) bool {
	return command.Name(cmd) == prompt.Commit && workspace.IsFolder(folder)
}

// commitTarget returns the commit buffer that a command was given in, or else only a workspace. Either has its root
// in the work tree that is being committed: a folder of the editor's if there is one, as that may have settings of its own.
func (e *Engine) commitTarget(ctx context.Context, at document.Target) (_ document.Target, err error) {
	folders := e.Documents.AllFolders()
	top, found := workspace.Repository(at.Root)
	if project.IsCommitMessage(at.Path) {
		if top, err = project.WorkTreeOf(ctx, filepath.Dir(at.Path), folders); err != nil {
			return at, err
		}
		at = document.Target{Snapshot: at.Snapshot, Head: at.Text.FirstLine(text.Span{End: at.Text.Len()})}
	} else {
		if inner, ok := workspace.Repository(at.Path); filepath.IsAbs(at.Path) && !e.Documents.Owns(at.Path) && ok {
			top, found = inner, true
		}
		if at = document.Workspace(at.Root); !found {
			return at, nil // the task says so
		}
	}
	for _, folder := range append([]string{at.Root}, folders...) {
		if around, _ := workspace.Repository(folder); around == top && slices.Contains(folders, folder) {
			at.Root = folder
			return at, nil
		}
	}
	at.Root = top
	return at, nil
}
