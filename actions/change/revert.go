package change

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Revert takes changes back and discards proposals, and says what it did.
func (m *Manager) Revert(ctx context.Context, at document.Target, named command.Hunks) error {
	var stamp int64
	return m.decide(ctx, at, named, true, func(c choice) error {
		if stamp == 0 {
			last, _ := m.lastReverted(document.Target{})
			stamp, m.justReverted = max(last+1, time.Now().UnixMilli()), map[string][]workspace.Change{}
		}
		if !c.proposed() {
			return m.revertChange(ctx, c, stamp)
		}
		if of, _ := m.heldFrom(c.result); of != nil {
			m.history.put(c.settled(c.scope, false, 0))
			m.reopenDeclined(c.ID)
			m.tell("", editor.Outcome{Summary: "Dropped the Revert, so the change stays", Level: editor.Ack})
			return nil
		}
		m.history.put(c.settled(c.scope, false, stamp))
		m.tellReverted(c, editor.Outcome{Summary: "Discarded the proposal for " + stat(c.Root, c.changes(c.scope))})
		return nil
	})
}

func (m *Manager) tellReverted(c choice, out editor.Outcome) {
	out.Summary, out.Level, out.Offers = out.Summary+"; Redo undoes this", editor.Info, []editor.Offer{{Title: "Redo", Command: command.Redo{}}}
	// One hunk goes before the user's eyes.
	if a, ok := m.Editor.(editor.Acknowledger); ok && a.ShowsAcks() && (c.hunk >= 0 || len(c.Files) == 1 && len(c.Files[0].Hunks) == 1) {
		out.Level = editor.Ack
	}
	m.tell(c.title(), out)
}

// heldID names the proposal that a revert becomes if it cannot land.
func (r *result) heldID(stamp int64) string { return r.ID + "-" + strconv.FormatInt(stamp, 36) }

// heldFrom returns, for a revert that had to wait, the result that it would take back and its stamp.
func (m *Manager) heldFrom(held *result) (of *result, stamp int64) {
	id, suffix, _ := strings.Cut(held.ID, "-")
	stamp, err := strconv.ParseInt(suffix, 36, 64)
	if err != nil {
		return nil, 0
	}
	return m.history.byID(id), stamp
}

// reopenDeclined brings back for review what a waiting revert has left in the files, once all of it is decided on.
func (m *Manager) reopenDeclined(heldID string) {
	held := m.history.byID(heldID)
	if held == nil || held.open() || !slices.ContainsFunc(held.Files, func(f resultFile) bool { return len(f.edits(asIs)) < len(f.Hunks) }) {
		return
	}
	if of, stamp := m.heldFrom(held); of != nil {
		m.history.put(of.reopened(stamp))
	}
}

func (m *Manager) revertChange(ctx context.Context, c choice, stamp int64) error {
	if m.Settings.Get(c.Root).Mode == config.Plan {
		return ErrPlan
	}
	var spared []string
	changes := slices.DeleteFunc(c.changes(c.scope), func(back workspace.Change) bool {
		file, err := m.Documents.Read(back.Path)
		changed := back.Deleted && err == nil && !alike(file.Text, back.Base)
		if changed {
			spared = append(spared, back.Path)
		}
		return changed
	})
	if len(changes) == 0 {
		return phrase.Errorf("Nothing was reverted: you have changed %s since it was created, so delete it yourself if you mean to.", Names(c.Root, spared))
	}
	changes = xslices.Map(changes, func(back workspace.Change) workspace.Change { return m.overFormatting(c, back) })
	from := Origin{ID: c.heldID(stamp), Root: c.Root, Title: "Revert " + c.Title, Path: c.Path}
	done, err := m.deliver(ctx, changes)
	if err != nil && !errors.As(err, new(obstacle)) {
		return err
	}
	r := c.result
	if err == nil {
		m.justReverted[from.ID] = done.changes
	}
	for _, path := range spared {
		r = r.settled(scope{r.fileAt(path), -1, func(file, _ int) bool { return c.Files[file].Path != path }}, false, 0)
	}
	if len(done.unconfirmed) == 0 || err != nil {
		m.history.put(r.settled(c.scope, err == nil, stamp))
	}
	out := m.summarise("Reverted", from, done, func(root string, back []workspace.Change) string {
		files, _, _ := filesAndLines(root, back)
		if len(back) != 1 || c.hunk < 0 || back[0].Deleted || back[0].Created || back[0].Base == back[0].Text {
			return files
		}
		return files + " at line " + strconv.Itoa(text.New(back[0].Base).Line(text.Diff(back[0].Base, back[0].Text)[0].Start)+1)
	})
	if err != nil {
		out = m.undelivered(from, changes, done, err)
		out.Summary = "Revert waits for your review"
	}
	if len(spared) > 0 {
		out.Details = append(out.Details, "Kept "+Names(c.Root, spared)+", which you have changed.")
	}
	if err != nil {
		m.tell(c.title(), out)
	} else {
		m.tellReverted(c, out)
	}
	return nil
}

// overFormatting returns the change that reverts a file, made to replace what is there
// now if that conflicts only because a formatter has respaced the hunks' own lines.
func (m *Manager) overFormatting(c choice, back workspace.Change) workspace.Change {
	if _, _, err := m.rebase(back); err == nil || back.Created {
		return back
	}
	file := c.fileAt(back.Path)
	now, places := m.look(c.result, file)
	f, current := c.Files[file], now.Text.String()
	direct := back
	if direct.Base, direct.Revision = current, now.Revision; back.Deleted {
		return direct
	}
	var edits []text.Edit
	for i, was := range f.spans() {
		if !c.chosen(c.scope, file, i) {
			continue
		}
		has, other := f.sides(f.Hunks[i])
		is := places[i].span
		if !alike(current[is.Start:is.End], has) || neighbours(current, is) != neighbours(back.Base, was) || edits != nil && edits[len(edits)-1].End > is.Start {
			return back
		}
		edits = append(edits, text.Edit{Span: is, New: other})
	}
	if direct.Text = text.Apply(current, edits...); now.Language.Breaks(current, direct.Text) != nil {
		return back
	}
	return direct
}

// neighbours returns the lines above and below a span, with no white space but their indentation.
func neighbours(s string, lines text.Span) (both [2]string) {
	for i, line := range [2]string{s[text.LineStart(s, max(0, lines.Start-1)):lines.Start], s[lines.End:text.NextLine(s, lines.End)]} {
		both[i] = text.Indent(line) + squeezed(line)
	}
	return both
}

// lastReverted returns the stamp of a workspace's latest revert, and the results that it took from, oldest first.
func (m *Manager) lastReverted(at document.Target) (stamp int64, from []*result) {
	for _, r := range m.history.all() {
		switch own := r.reverted(); {
		case own == 0 || own < stamp || at.Path != "" && r.Root != at.Root:
		case own > stamp:
			stamp, from = own, []*result{r}
		default:
			from = append(from, r)
		}
	}
	return stamp, from
}

// Redo puts back what the latest Revert took, to be reviewed again.
func (m *Manager) Redo(ctx context.Context, at document.Target) error {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.delivering.Release(1)
	m.Restore(at.Root)
	stamp, from := m.lastReverted(at)
	if from == nil {
		return phrase.Error("There is no Revert to undo.")
	}
	for _, r := range from {
		if err := m.redo(ctx, r, stamp); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) redo(ctx context.Context, r *result, stamp int64) error {
	s := scope{-1, -1, func(file, hunk int) bool { return r.Files[file].Hunks[hunk].Reverted != stamp }}
	again := r.reopened(stamp)
	out := editor.Outcome{Summary: "Brought back the proposal for " + stat(r.Root, again.changes(s))}
	if !r.proposed() {
		if m.Settings.Get(r.Root).Mode == config.Plan {
			return ErrPlan
		}
		changes, exact := m.justReverted[r.heldID(stamp)]
		if !exact {
			changes = again.changes(s)
		}
		changes = xslices.Map(changes, inverse)
		// A revert that had to wait has changed only what the user then applied of it.
		applied := xslices.Filter(m.history.all(), func(a *result) bool { return a.Of == r.heldID(stamp) })
		if m.history.byID(r.heldID(stamp)) != nil {
			changes = nil
			for _, a := range slices.Backward(applied) {
				changes = append(changes, a.changes(whole)...)
			}
		}
		done, err := m.deliver(ctx, changes)
		if o, ok := errors.AsType[obstacle](err); ok {
			// As a proposal it can still be seen and applied, and the next Redo means the Revert before.
			from := r.another()
			m.history.put(r.with(func(_ int, f *resultFile) { f.unstamp(stamp, func(*hunk) {}) }))
			out = m.undelivered(from, changes, done, o)
			out.Summary = "Redo waits for your review"
			m.tell(r.Title, out)
			return nil
		} else if err != nil {
			return err
		}
		for _, a := range applied {
			m.history.put(a.settled(whole, true, 0))
		}
		m.Discard(r.heldID(stamp))
		if out = m.summarise("Put back", r.Origin, done, stat); changes == nil {
			out.Summary = "Dropped the Revert that was waiting"
		}
	}
	m.history.put(again)
	out.Level = editor.Info
	m.tell(r.Title, out)
	return nil
}

// reverted returns the stamp of the latest revert of r's hunks, or 0.
func (r *result) reverted() (stamp int64) {
	for _, f := range r.Files {
		for _, h := range f.Hunks {
			stamp = max(stamp, h.Reverted)
		}
	}
	return stamp
}

// reopened returns r as it was before a revert.
func (r *result) reopened(stamp int64) *result {
	return r.withGone().with(func(_ int, f *resultFile) {
		if f.unstamp(stamp, func(h *hunk) { h.Settled, h.Gone, h.In = false, false, !r.proposed() }) {
			f.track, f.revision = newTrack(f.Hunks), nil
		}
	})
}

// unstamp takes a revert's stamp off f's hunks, changes those, and reports whether there were any.
func (f *resultFile) unstamp(stamp int64, change func(*hunk)) (found bool) {
	for i := range f.Hunks {
		if h := &f.Hunks[i]; h.Reverted == stamp {
			h.Reverted, found = 0, true
			change(h)
		}
	}
	return found
}
