package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Land is the one way from a draft to the user's files. With a reason to hold
// the changes, given or found here, they wait as a proposal instead.
func (m *Manager) Land(ctx context.Context, from Origin, changes []workspace.Change, hold string) editor.Outcome {
	if branch := workspace.Branch(from.Root); hold == "" && from.Branch != "" && branch != from.Branch {
		hold = "you have switched from " + from.Branch + " to " + branch
	}
	m.Settings.Reload() // they may have changed while the task ran
	ghost, isGhost := m.asGhost(from, changes)
	limited, _ := editor.EditWindow(m.Editor)
	switch settings := m.Settings.Get(from.Root); {
	case m.Preview:
		return m.preview(ctx, from, changes, hold)
	case hold != "":
		return m.propose(from, changes, obstacle{why: hold}, editor.Warning)
	case settings.Mode == config.Plan:
		return m.propose(from, changes, obstacle{why: "the mode is plan"}, editor.Info)
	case isGhost:
		return m.suggest(from, changes, ghost)
	case settings.Edits == config.Review:
		return m.propose(from, changes, obstacle{why: "edits is set to review"}, editor.Info)
	case limited: // even in time, the edit could cross the user's typing
		return m.propose(from, changes, obstacle{why: "this editor takes an edit only when you pick Apply"}, editor.Info)
	}
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return editor.Outcome{Err: err}
	}
	defer m.delivering.Release(1)
	changes, combined := m.combine(changes, from.Began)
	done, err := m.deliver(ctx, changes)
	if err != nil {
		return m.undelivered(from, changes, done, err)
	}
	if len(done.unconfirmed) > 0 {
		// Only what the buffer lacks shows as a proposal, so this fades if the edit did land.
		m.history.put(newResult(from.another(), changes, "the editor did not confirm it", false))
	}
	m.record(from, done.changes, false)
	out := m.summarise("Changed", from, done, stat)
	if len(combined) > 0 {
		out.Details = append(out.Details, "It joins another task's work in "+Names(from.Root, combined)+", and no command has run on both.")
	}
	return out
}

// undelivered holds changes that met an obstacle, and owns up to what was left of them in the files.
func (m *Manager) undelivered(from Origin, changes []workspace.Change, left delivery, err error) editor.Outcome {
	m.record(from.another(), left.changes, false)
	out := editor.Outcome{Err: err}
	if o, ok := errors.AsType[obstacle](err); ok {
		out = m.propose(from, changes, o, editor.Warning)
	}
	if len(left.changes) > 0 {
		out.Details = append(out.Details, "But the change to "+Names(from.Root, xslices.Map(left.changes, func(c workspace.Change) string { return c.Path }))+" may not have been taken back; look there.")
	}
	return out
}

func (m *Manager) preview(ctx context.Context, from Origin, changes []workspace.Change, hold string) editor.Outcome {
	diff := editor.Diff{Title: from.Title, Files: xslices.Map(changes, func(c workspace.Change) editor.FileDiff { return editor.FileDiff{Change: c} })}
	out := editor.Outcome{Summary: "Would change " + stat(from.Root, changes), Err: m.Pages.ShowDiff(ctx, from.Root, diff)}
	if from.Keep {
		m.history.put(newResult(from, changes, cmp.Or(hold, "the command line only printed it"), false))
	}
	if hold != "" {
		out.Details, out.Err = []string{"Beware: " + hold + "."}, ErrHeld
	}
	return out
}

func (m *Manager) propose(from Origin, changes []workspace.Change, o obstacle, level editor.Level) editor.Outcome {
	r := newResult(from, changes, m.blame(o, from, changes).why, false)
	if file := r.fileAt(o.path); file >= 0 && strings.HasPrefix(o.why, youChanged) {
		r = m.seeing(r, scope{file: file, hunk: -1}) // the message tells of this conflict, and of no other
	}
	m.history.put(r)
	offers := r.offers(whole, "")
	return editor.Outcome{
		Summary: "Proposes to change " + stat(from.Root, changes), Level: level, Err: ErrHeld,
		Details: []string{"Nothing was applied, as " + r.Why + "."},
		Offers:  []editor.Offer{offers[2], offers[0], offers[1]},
	}
}

// summarise says what a delivery did, and what the user still has to do.
func (m *Manager) summarise(verb string, from Origin, done delivery, what func(root string, changes []workspace.Change) string) editor.Outcome {
	if len(done.changes) == 0 {
		return editor.Outcome{Summary: "Found the change already made"}
	}
	if len(done.unconfirmed) > 0 {
		verb = "Sent, unconfirmed, a change to"
	}
	out := editor.Outcome{Summary: verb + " " + what(from.Root, done.changes)}
	if len(done.onDisk) > 0 {
		out.Details = append(out.Details, "Reload "+Names(from.Root, done.onDisk)+" if open: changed on disk.")
	}
	var unsaved []string
	for _, c := range done.changes {
		if c.Deleted && m.Documents.IsOpen(c.Path) {
			out.Details = append(out.Details, "Close "+filepath.Base(c.Path)+" without saving.")
		} else if m.Documents.Unsaved(c.Path) {
			unsaved = append(unsaved, c.Path)
		}
	}
	// That the file in front of the user is unsaved is plain to see.
	if len(unsaved) == 1 && len(done.changes) == 1 && unsaved[0] == from.Path {
		out.Summary += ", unsaved"
	} else if len(unsaved) > 0 {
		out.Details = append(out.Details, "Left unsaved: "+Names(from.Root, unsaved)+".")
	}
	if len(done.unconfirmed) > 0 {
		out.Details = append(out.Details, "The editor has not shown that it changed "+Names(from.Root, done.unconfirmed)+"; look there.")
	}
	out.Offers = []editor.Offer{{Title: "Diff", Command: command.Diff{Result: from.ID}}, {Title: "Revert", Command: command.Revert{Result: from.ID}}}
	return out
}

// stat returns the files and lines of changes, such as "a.go, b.go (new), +9 -2".
func stat(root string, changes []workspace.Change) string {
	files, added, removed := filesAndLines(root, changes)
	return fmt.Sprintf("%s, +%d -%d", files, added, removed)
}

func filesAndLines(root string, changes []workspace.Change) (list string, added, removed int) {
	var files []string
	for _, c := range changes {
		name, _ := workspace.Rel(root, c.Path)
		source := workspace.RenameSource(changes, c)
		switch {
		case c.Deleted && slices.ContainsFunc(changes, func(t workspace.Change) bool { return t.From == c.Path }):
			continue
		case source >= 0:
			from, _ := workspace.Rel(root, c.From)
			name, c.Base = name+" (was "+from+")", changes[source].Base
		case c.Created:
			name += " (new)"
		case c.Deleted:
			name += " (deleted)"
		case c.OldMode != 0:
			name += fmt.Sprintf(" (mode %o)", c.Mode)
		}
		a, r := text.Stat(c.Base, c.Text)
		files, added, removed = append(files, name), added+a, removed+r
	}
	if len(files) > 1 {
		list = fmt.Sprintf("%d files: ", len(files))
	}
	return list + phrase.List(files), added, removed
}

// Names lists files as the user knows them in a workspace.
func Names(root string, paths []string) string {
	return phrase.List(xslices.Map(paths, func(path string) string {
		name, _ := workspace.Rel(root, path)
		return name
	}))
}

// record remembers changes that have landed, so that they can be reverted.
func (m *Manager) record(from Origin, changes []workspace.Change, quiet bool) {
	if len(changes) == 0 {
		return
	}
	r := newResult(from, changes, "", quiet)
	for i, c := range changes {
		r.Files[i].revision = c.Landed
	}
	m.noteHead(r)
	m.history.put(r)
	// Making a change again that the user had undone would bring back the marks of the first.
	m.settleUnder(choice{r, whole}, func(own, older editor.Hunk, at, olderAt text.Span) bool {
		return at == olderAt && own.Removed == older.Removed && own.Added == older.Added
	})
}
