package change

import (
	"context"
	"fmt"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Diff shows what a change did, or what a proposal would do to the current text.
func (m *Manager) Diff(ctx context.Context, at document.Target, named command.Hunks) error {
	if err := m.delivering.Acquire(ctx, 1); err != nil {
		return err
	}
	var diff editor.Diff
	c, err := m.near(at, named)
	if err == nil {
		diff = m.diff(c)
	}
	if m.delivering.Release(1); err != nil {
		return err
	}
	return m.Pages.ShowDiff(ctx, c.Root, diff)
}

// updateDiff sends what is left of a diff that the user has decided in. The caller holds m.delivering.
func (m *Manager) updateDiff(view string) {
	var id string
	var s scope
	if _, err := fmt.Sscan(strings.ReplaceAll(view, "/", " "), &id, &s.file, &s.hunk); err != nil {
		return
	}
	diff := editor.Diff{ID: view}
	if c, ok := m.present(m.history.byID(id), s); ok {
		diff = m.diff(c)
	}
	diff.Update = true
	m.Editor.Diff(diff)
}

// diff returns a choice as the user is about to see it. The caller holds m.delivering.
func (m *Manager) diff(c choice) editor.Diff {
	changes := xslices.Map(c.changes(c.scope), inverse)
	if c.proposed() {
		c.result = m.seeing(c.result, c.scope)
		m.history.put(c.result)
		changes = m.overSeen(c.result, c.scope, false)
	}
	view := fmt.Sprintf("%s/%d/%d", c.ID, c.file, c.hunk)
	part := func(s scope, what string) editor.Part {
		hunks := c.hunks(s)
		hunks.View = view
		return editor.Part{Hunks: hunks, Offers: c.offers(s, what)[:2]}
	}
	diff := editor.Diff{ID: view, Title: c.Title, Kind: c.kind(), Part: part(c.scope, " all")}
	for _, change := range changes {
		file := c.fileAt(change.Path)
		shown := editor.FileDiff{Change: change, Part: part(scope{file: file, hunk: -1}, " file")}
		for _, h := range m.runs(c, change) {
			h.Part = part(scope{file: file, hunk: h.Hunks.Hunk}, "")
			shown.Runs = append(shown.Runs, h)
		}
		if c.hunk >= 0 || c.except != nil && c.file >= 0 && len(shown.Runs) < len(c.Files[file].live(c.Files[file].track.known())) {
			shown.Part, diff.Part = onlyShown(shown.Runs), onlyShown(shown.Runs)
		}
		diff.Files = append(diff.Files, shown)
	}
	return diff
}

// onlyShown returns what stands for all of a diff that has only some of a file's hunks: the one hunk, or else nothing.
func onlyShown(runs []editor.Run) editor.Part {
	if len(runs) == 0 || runs[0].Hunks != runs[len(runs)-1].Hunks {
		return editor.Part{}
	}
	return runs[0].Part
}

// runs returns the runs of changed lines in a file's diff, each with the index of the hunk that it shows.
func (m *Manager) runs(c choice, change workspace.Change) (runs []editor.Run) {
	file := c.fileAt(change.Path)
	f := c.Files[file]
	spans := f.spans() // on the side that the file has: after a change, and before a proposal
	if c.proposed() {
		_, places := m.look(c.result, file)
		spans = xslices.Map(places, func(p place) text.Span { return p.span })
	}
	hunks := xslices.Filter(f.indexes(), func(i int) bool {
		return c.chosen(c.scope, file, i) && (i > 0 || f.OldMode == 0 || len(f.Hunks) == 1)
	})
	before, after, shift := text.New(change.Base), text.New(change.Text), 0
	for _, e := range text.Diff(change.Base, change.Text) {
		if len(hunks) == 0 {
			break
		}
		added := text.Span{Start: e.Start + shift, End: e.Start + shift + len(e.New)}
		shift += len(e.New) - (e.End - e.Start)
		own := map[bool]text.Span{false: added, true: e.Span}[c.proposed()]
		distance := func(i int) int { return max(spans[i].Start-own.End, own.Start-spans[i].End, 0) }
		for len(hunks) > 1 && distance(hunks[1]) < distance(hunks[0]) {
			hunks = hunks[1:]
		}
		runs = append(runs, editor.Run{
			Before: editor.Lines{Line: before.Line(e.Start), Lines: text.CountLines(change.Base[e.Start:e.End])},
			After:  editor.Lines{Line: after.Line(added.Start), Lines: text.CountLines(e.New)},
			Part:   editor.Part{Hunks: command.Hunks{Hunk: hunks[0]}},
		})
	}
	return runs
}
