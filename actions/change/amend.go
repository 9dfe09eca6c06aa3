package change

import (
	"context"
	"errors"
	"slices"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/workspace"
)

// ErrDecided is Amend's error for a result that the user has reverted, undone or decided on in part.
var ErrDecided = errors.New("the user has decided on the change")

// Amend adds a further change to the one file of a result, so that one Diff shows
// both and one Revert takes both back. After an error the result is as it was.
func (m *Manager) Amend(ctx context.Context, from Origin, first workspace.Change, content string) editor.Outcome {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return editor.Outcome{Err: err}
	}
	defer m.delivering.Release(1)
	r, further := m.history.byID(from.ID), workspace.Change{Path: first.Path, Base: first.Text, Text: content}
	if r == nil || len(r.Files) != 1 || slices.ContainsFunc(r.Files[0].Hunks, func(h hunk) bool { return h.Settled }) {
		return editor.Outcome{Err: ErrDecided}
	} else if r.proposed() {
		first.Text = content
		return m.propose(from, []workspace.Change{first}, obstacle{why: r.Why}, editor.Info)
	}
	// Taking the first change out of the present text leaves what both start from, typing included.
	file, without, err := m.rebase(r.changes(whole)[0])
	if settings := m.Settings.Get(from.Root); err != nil || without.Idle() || settings.Mode == config.Plan || workspace.Branch(from.Root) != from.Branch {
		return editor.Outcome{Err: ErrDecided}
	}
	done, err := m.deliver(ctx, []workspace.Change{further})
	if err != nil || len(done.changes) == 0 {
		return editor.Outcome{Err: errors.Join(ErrDecided, err)}
	}
	both := &done.changes[0]
	if base, err := merge(file.Language, workspace.File{Text: both.Base, Revision: both.Revision}, without); err == nil {
		both.Base, both.Revision = base, nil
	} else {
		from = from.another()
	}
	m.record(from, done.changes, false)
	return m.summarise("Changed", from, done, stat)
}
