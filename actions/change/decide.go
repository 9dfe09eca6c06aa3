package change

import (
	"context"
	"errors"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// find returns what a command means: the hunks that it names, the one at its
// target, or the latest result that still matters.
func (m *Manager) find(at document.Target, named command.Hunks) (*result, scope, error) {
	m.Restore(at.Root)
	results := m.history.all()
	if named.Result != "" {
		s := scope{named.File - 1, named.Hunk - 1}
		if r := m.history.byID(named.Result); r != nil && len(r.changes(s)) > 0 {
			return r, s, nil
		}
		return nil, s, phrase.Error("That change has been decided on already, or is too old to be offered.")
	}
	if at.Range != nil {
		// A mark under the cursor comes first, then the latest result there or in the definition around it.
		for _, marked := range []bool{true, false} {
			for _, r := range slices.Backward(results) {
				if s, ok := r.at(at.Snapshot, *at.Range); ok && (!marked || r.marksIn(at.Path)) {
					return r, s, nil
				}
				if s, ok := r.at(at.Snapshot, at.Span); ok && !marked {
					return r, s, nil
				}
			}
		}
	} else if r := xslices.Last(results, func(r *result) bool { return (at.Path == "" || r.Root == at.Root) && m.matters(r) }); r != nil {
		return r, whole, nil
	}
	return nil, whole, phrase.Errorf("There is no change or proposal%s.", at.Here())
}

// at returns the hunk of r at a span, or its file if there are several.
func (r *result) at(now document.Snapshot, span text.Span) (scope, bool) {
	file := r.file(now.Path)
	if file < 0 {
		return whole, r.Path == now.Path && span.Touches(r.target(now))
	}
	hunks := xslices.Filter(r.Files[file].live(now.Text.String(), now.Revision), func(h liveHunk) bool { return span.Touches(h.span) })
	if len(hunks) == 1 {
		return scope{file, hunks[0].index}, true
	}
	return scope{file, -1}, len(hunks) > 0
}

// matters reports whether turning r round would change anything.
func (m *Manager) matters(r *result) bool {
	return slices.ContainsFunc(r.changes(whole), func(c workspace.Change) bool {
		_, now, err := m.rebase(c)
		return err != nil || !now.Idle()
	})
}

// Offers returns what can be done with a workspace's latest proposal and latest change.
func (m *Manager) Offers(root string) (offers []editor.Offer) {
	m.Restore(root)
	latest := func(proposed bool) *result {
		return xslices.Last(m.history.all(), func(r *result) bool { return r.Root == root && r.proposed() == proposed && m.matters(r) })
	}
	if r := latest(true); r != nil {
		offers = []editor.Offer{{Title: "Show the proposal: " + r.Title, Command: command.Diff{Result: r.ID}}, {Title: "Apply the proposal: " + r.Title, Command: command.Keep{Result: r.ID}}}
	}
	if r := latest(false); r != nil {
		offers = append(offers, editor.Offer{Title: "Revert: " + r.Title, Command: command.Revert{Result: r.ID}})
	}
	return offers
}

// Decide keeps or reverts. Keeping a proposal applies it, and keeping a change takes its marks off.
func (m *Manager) Decide(ctx context.Context, at document.Target, named command.Hunks, keep bool) error {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.delivering.Release(1)
	r, s, err := m.find(at, named)
	switch {
	case err != nil:
		return err
	case keep != r.proposed():
		m.history.put(r.settled(s, false))
		return nil
	case m.Settings.Get(r.Root).Mode == config.Plan:
		return ErrPlan
	case keep:
		return m.applyProposal(ctx, r, s)
	}
	return m.revertChange(ctx, r, s)
}

func (m *Manager) applyProposal(ctx context.Context, r *result, s scope) error {
	done, err := m.deliver(ctx, m.overSeen(r, s, true))
	from := r.another()
	m.record(from, done.changes, err == nil)
	if o, ok := errors.AsType[obstacle](err); ok {
		return phrase.Errorf("The proposal still waits, as %v; look at its diff, then apply it again.", m.blame(o, r.Origin, r.changes(s)))
	} else if err != nil {
		return err
	}
	if len(done.unconfirmed) == 0 {
		m.history.put(r.settled(s, true))
	}
	m.summarise("Changed", from, done).Tell(m.Editor, r.Title)
	return nil
}

// overSeen returns a proposal's changes, made to overwrite what conflicts in
// the text that the user has seen. With lazily, only where they must.
func (m *Manager) overSeen(r *result, s scope, lazily bool) []workspace.Change {
	changes := carryTyping(r.changes(s), func(path string) (workspace.File, bool) { return r.seen(s, path) }, true)
	for i, c := range changes {
		seen, ok := r.seen(s, c.Path)
		if _, _, err := m.rebase(c); !ok || c.Created || err == nil && lazily {
			continue
		}
		if !c.Deleted {
			changes[i].Text, _ = text.Compare(c.Base, c.Revision, seen.Text, seen.Revision).Merge(c.Text)
		}
		changes[i].Base, changes[i].Revision = seen.Text, seen.Revision
	}
	return changes
}

func (m *Manager) revertChange(ctx context.Context, r *result, s scope) error {
	var spared []string
	changes := slices.DeleteFunc(r.changes(s), func(c workspace.Change) bool {
		file, err := m.Documents.Read(c.Path)
		changed := c.Deleted && err == nil && file.Text != c.Base
		if changed {
			spared = append(spared, c.Path)
		}
		return changed
	})
	from := Origin{ID: store.NewID(), Root: r.Root, Title: "Revert " + r.Title, Path: r.Path}
	done, err := m.deliver(ctx, changes)
	if err != nil && !errors.As(err, new(obstacle)) {
		return err
	}
	if len(done.unconfirmed) == 0 || err != nil {
		m.history.put(r.settled(s, err == nil))
	}
	out := m.summarise("Reverted", from, done)
	if out.Offers = nil; err != nil {
		out = m.undelivered(from, changes, done, err)
		out.Summary = "Revert waits for your review"
	}
	if len(spared) > 0 {
		out.Details = append(out.Details, "Kept "+Names(r.Root, spared)+", which you have changed.")
	}
	out.Tell(m.Editor, r.Title)
	return nil
}

// Diff shows what a change did, or what a proposal would do to the current text.
func (m *Manager) Diff(ctx context.Context, at document.Target, named command.Hunks) error {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return err
	}
	r, s, err := m.find(at, named)
	if err == nil && r.proposed() {
		r = m.seeing(r, s)
		m.history.put(r)
	}
	if m.delivering.Release(1); err != nil {
		return err
	}
	changes := xslices.Map(r.changes(s), inverse)
	if r.proposed() {
		changes = m.overSeen(r, s, false)
	}
	return m.Pages.ShowDiff(ctx, r.Title, r.Root, changes, r.offers(s, "")[:2]...)
}

// seeing returns a proposal with the current text noted as seen for a scope's hunks.
func (m *Manager) seeing(r *result, s scope) *result {
	return r.with(func(file int, f *resultFile) {
		now, err := m.Documents.Read(f.Path)
		for i := range f.Hunks {
			if err == nil && r.chosen(s, file, i) {
				f.Hunks[i].seen = &now
			}
		}
	})
}

// Discard drops the proposal with an id, if there is one.
func (m *Manager) Discard(id string) {
	if r := m.history.byID(id); r != nil && r.proposed() {
		m.history.put(r.settled(whole, false))
	}
}

// Proposal returns the origin of the proposal that an id or a target means, with the target that it was asked for.
func (m *Manager) Proposal(at document.Target, id string) (from Origin, ok bool) {
	r, _, err := m.find(at, command.Hunks{Result: id})
	if err != nil || !r.proposed() {
		return from, false
	}
	if from = r.Origin; from.Path == "" {
		from.Asked = document.Workspace(r.Root)
	} else if from.Asked.Text == nil {
		then, _ := m.Documents.Snapshot(r.Path) // the task will say if it cannot be read
		if i := r.file(r.Path); i >= 0 {
			then = document.Snapshot{Path: r.Path, Language: then.Language, Text: text.New(r.Files[i].Base)}
		}
		span := text.Span{Start: min(r.Target[0], then.Text.Len()), End: min(r.Target[1], then.Text.Len())}
		then.Root = r.Root
		from.Asked = document.Target{Snapshot: then, Span: span, Head: then.Text.FirstLine(span)}
	}
	return from, true
}
