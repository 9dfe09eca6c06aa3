package actions

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/page"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// A stop is a line that next and previous go to.
type stop struct {
	path    string
	line    int
	message string
}

func (a stop) compare(b stop) int { return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line) }

// stops returns the lines with a change, a proposal, a question or a finding, in order.
func (e *Engine) stops() (stops []stop) {
	paths := slices.Concat(e.Changes.Marked(), e.Questions.Marked(), e.tasks.WithFindings())
	for _, path := range xslices.SortedSet(paths) {
		now, err := e.Documents.Snapshot(path)
		for _, m := range e.Marks(now) {
			// The mark of a change in other files would be a detour on the way to those.
			if err == nil && (m.Kind == editor.MarkChange && m.Hunk != nil || slices.Contains([]string{editor.MarkProposal, editor.MarkQuestion, editor.MarkFinding}, m.Kind)) {
				stops = append(stops, stop{path, now.Text.Line(m.Head.Start), m.Message})
			}
		}
	}
	slices.SortStableFunc(stops, stop.compare)
	return slices.CompactFunc(stops, func(a, b stop) bool { return a.compare(b) == 0 })
}

// step goes to the stop after a target or, by -1, to the one before it. From a row of a list, it goes where that leads.
func (e *Engine) step(ctx context.Context, at document.Target, by int) error {
	if row := e.rowAt(at); row.Path != "" && by > 0 {
		return e.goToRow(ctx, row)
	}
	e.Changes.Restore(at.Root)
	e.tasks.Restore(at.Root)
	stops, here := e.stops(), stop{path: at.Path, line: -1}
	if len(stops) == 0 {
		return e.showChanges(ctx, at.Root) // which has deleted and proposed files too
	} else if at.Range != nil {
		here.line = at.Text.Line(at.Range.Start)
	}
	i, on := slices.BinarySearchFunc(stops, here, stop.compare)
	if on || by < 0 {
		i += by
	}
	i = (i + len(stops)) % len(stops)
	err := e.Pages.Reveal(ctx, stops[i].path, stops[i].line)
	e.Editor.Tell(editor.Ack, fmt.Sprintf("%d of %d: %s", i+1, len(stops), phrase.Line(stops[i].message, 200)))
	return err
}

func (e *Engine) goToRow(ctx context.Context, row page.Row) error {
	if _, err := os.Stat(row.Path); err != nil && !e.Documents.IsOpen(row.Path) {
		return e.Changes.Diff(ctx, document.Workspace(e.Documents.RootOf(row.Path)), row.Hunks)
	}
	if line, ok := e.Changes.LineOf(row.Hunks); ok {
		row.Line = line
	}
	return e.Pages.Reveal(ctx, row.Path, row.Line)
}
