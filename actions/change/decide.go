package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Offers returns what can be done with a workspace's latest result, and with all of them.
func (m *Manager) Offers(root string) (offers []editor.Offer) {
	m.Restore(root)
	at, comments := document.Target{Snapshot: document.Snapshot{Root: root, Path: root}}, 0
	all := xslices.Filter(m.history.all(), func(r *result) bool { return r.Root == root })
	if slices.ContainsFunc(all, (*result).shows) {
		offers = []editor.Offer{{Title: "List the changes", Command: command.Changes{}}}
	}
	if c, ok := m.present(xslices.Last(all, func(r *result) bool { return r.proposed() && r.shows() }), whole); ok {
		offers = append(offers, editor.Offer{Title: "Show the proposal: " + c.Title, Command: command.Diff{Result: c.ID}}, editor.Offer{Title: "Apply the proposal: " + c.Title, Command: command.Keep{Result: c.ID}})
	}
	if c, ok := m.present(xslices.Last(all, func(r *result) bool { return !r.proposed() }), whole); ok {
		offers = append(offers, editor.Offer{Title: "Revert: " + c.Title, Command: command.Revert{Result: c.ID}})
	}
	if _, from := m.lastReverted(at); from != nil {
		offers = append(offers, editor.Offer{Title: "Redo: " + from[0].Title, Command: command.Redo{}})
	}
	for _, r := range all {
		comments += r.countComments()
	}
	if comments > 0 {
		offers = append(offers, editor.Offer{Title: "Send " + phrase.Count(comments, "comment"), Command: command.SendComments{}})
	}
	return offers
}

// tell shows what a decision on the result with a title has done, the verdict first.
func (m *Manager) tell(title string, out editor.Outcome) {
	line, rest := out.Verdict()
	if len(out.Details) > 0 {
		out.Level = max(out.Level, editor.Info)
	}
	m.Editor.Tell(out.Level, strings.Join(xslices.Without([]string{line, rest, title}, ""), "\n"), out.Offers...)
}

// decide does something with each choice that a command means.
func (m *Manager) decide(ctx context.Context, at document.Target, named command.Hunks, reverting bool, do func(choice) error) error {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.delivering.Release(1)
	defer m.updateDiff(named.View)
	found, err := m.find(at, named, reverting)
	for _, c := range found {
		// Deciding on a newer result may have settled some of this one.
		if c.result = m.history.byID(c.ID); err == nil && c.result != nil && len(c.changes(c.scope)) > 0 {
			err = do(c)
		}
	}
	return err
}

// Keep takes the marks off changes, and applies proposals.
func (m *Manager) Keep(ctx context.Context, at document.Target, named command.Hunks) error {
	return m.decide(ctx, at, named, false, func(c choice) error {
		if of, _ := m.heldFrom(c.result); of != nil && named.Result == "" && at.Range == nil {
			return phrase.Error("Nothing was done: a Revert waits for your review. Apply or discard that at its lines, or in its diff.")
		} else if c.proposed() && m.Settings.Get(c.Root).Mode == config.Plan {
			return ErrPlan
		} else if c.proposed() {
			return m.applyProposal(ctx, c.result, c.scope)
		}
		// Nothing is left to review of an older change whose lines these have all replaced.
		m.settleUnder(c, func(_, _ editor.Hunk, at, olderAt text.Span) bool {
			return !olderAt.Empty() && at.Start <= olderAt.Start && olderAt.End <= at.End
		})
		m.history.put(c.settled(c.scope, false, 0))
		m.tell(c.title(), editor.Outcome{Summary: "Kept " + stat(c.Root, xslices.Map(c.changes(c.scope), inverse)), Level: editor.Ack})
		return nil
	})
}

// settleUnder keeps the hunks of older changes that one of a choice's hunks covers, by a test.
func (m *Manager) settleUnder(c choice, covers func(own, older editor.Hunk, at, olderAt text.Span) bool) {
	sides := func(f resultFile, i int) editor.Hunk {
		return editor.Hunk{Removed: f.Base[f.Hunks[i].Start:f.Hunks[i].End], Added: f.Hunks[i].New}
	}
	for _, r := range m.history.all() {
		if r.ID == c.ID {
			return
		}
		next := r
		for file, f := range r.Files {
			own := c.fileAt(f.Path)
			if own < 0 || r.proposed() || !f.open() || f.Quiet {
				continue
			}
			now, places := m.look(c.result, own)
			older, covered := m.places(r, file, now), map[int]bool{}
			hunks := xslices.Filter(c.Files[own].live(places), func(i int) bool { return c.chosen(c.scope, own, i) })
			for _, i := range f.live(older) {
				at, _ := slices.BinarySearchFunc(hunks, older[i].span.End, func(h, end int) int { return places[h].span.End - end })
				if at < len(hunks) && covers(sides(c.Files[own], hunks[at]), sides(f, i), places[hunks[at]].span, older[i].span) {
					covered[i] = true
				}
			}
			if len(covered) > 0 {
				next = next.settled(scope{file, -1, func(in, hunk int) bool { return in != file || !covered[hunk] }}, false, 0)
			}
		}
		if next != r {
			m.history.put(next)
		}
	}
}

func (m *Manager) applyProposal(ctx context.Context, r *result, s scope) error {
	overwrites := slices.ContainsFunc(r.changes(s), func(c workspace.Change) bool { _, _, err := m.rebase(c); return err != nil })
	done, err := m.deliver(ctx, m.overSeen(r, s, true))
	from := r.another()
	from.Of = r.ID
	m.record(from, done.changes, err == nil && !overwrites) // what it overwrote stays in sight
	if o, ok := errors.AsType[obstacle](err); ok {
		return phrase.Errorf("The proposal still waits, as %v; look at its diff, then apply it again.", m.blame(o, r.Origin, r.changes(s)))
	} else if err != nil {
		return err
	}
	if len(done.unconfirmed) == 0 {
		m.history.put(r.settled(s, true, 0))
		m.reopenDeclined(r.ID)
	}
	out := m.summarise("Changed", from, done, stat)
	if out.Level = editor.Ack; overwrites {
		out.Details = append(out.Details, "It has replaced later edits to those lines; Revert brings them back.")
	}
	m.tell(choice{r, s}.title(), out)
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
	if r := m.history.byID(id); r != nil && r.proposed() && r.open() {
		m.history.put(r.settled(whole, false, 0))
	}
}

// Proposal returns the origin of the proposal that an id or a target means, with the target that it was asked for.
func (m *Manager) Proposal(at document.Target, id string) (from Origin, ok bool) {
	r, err := m.near(at, command.Hunks{Result: id})
	if err != nil || !r.proposed() {
		return from, false
	}
	if from = r.Origin; from.Path == "" {
		from.Asked = document.Workspace(r.Root)
	} else if from.Asked.Text == nil {
		then, _ := m.Documents.Snapshot(r.Path) // the task will say if it cannot be read
		if i := r.fileAt(r.Path); i >= 0 {
			then = document.Snapshot{Path: r.Path, Language: then.Language, Text: text.New(r.Files[i].Base)}
		}
		span := text.Span{Start: min(r.Target[0], then.Text.Len()), End: min(r.Target[1], then.Text.Len())}
		then.Root = r.Root
		from.Asked = document.Target{Snapshot: then, Span: span, Head: then.Text.FirstLine(span)}
	}
	return from, true
}
