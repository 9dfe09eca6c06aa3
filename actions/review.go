package actions

import (
	"context"
	"fmt"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/page"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// Review returns everything that waits for the user's review. It reads the files that are not open.
func (e *Engine) Review() (r editor.Review) {
	r.Results, r.Comments = e.Changes.List()
	for _, path := range slices.Sorted(slices.Values(e.tasks.WithFindings())) {
		now, err := e.Documents.Snapshot(path)
		marks := xslices.Filter(e.tasks.Marks(now), func(m editor.Mark) bool { return err == nil && m.Kind == editor.MarkFinding })
		slices.SortStableFunc(marks, func(a, b editor.Mark) int { return a.Head.Start - b.Head.Start })
		for _, m := range marks {
			r.Findings = append(r.Findings, editor.Entry{
				Kind: m.Kind, Label: phrase.Line(m.Message, 300), Level: m.Level, In: now, Span: m.Head, Argument: command.Dismiss{Mark: m.ID}, Offers: m.Offers,
			})
		}
	}
	return r
}

// HunksAt returns the marks of the hunks on the line of an offset.
func (e *Engine) HunksAt(now document.Snapshot, offset int) []editor.Mark {
	line := now.Text.LineSpan(now.Text.Line(offset))
	return xslices.Filter(e.recentMarks(now), func(m editor.Mark) bool { return m.Hunk != nil && (m.Span.Touches(line) || m.Head.Touches(line)) })
}

// rowOffers returns the offers of the row at an offset in a diff's or a list's file.
func (e *Engine) rowOffers(doc document.Snapshot, at text.Span) []editor.Offer {
	return e.rowAt(document.Target{Snapshot: doc, Range: &at}).Offers
}

// showChanges shows the list: in the editor's own view, or else as a document.
func (e *Engine) showChanges(ctx context.Context, root string) error {
	e.Changes.Restore(root)
	e.tasks.Restore(root)
	r := e.Review()
	if len(r.Results)+len(r.Findings)+len(r.Comments) == 0 {
		e.Editor.Tell(editor.Info, nothingWaits)
		return nil
	} else if lister, ok := e.Editor.(editor.Lister); ok && lister.ShowList() {
		return nil
	}
	var s page.Sheet
	add := func(lines string, entry editor.Entry) {
		row := page.Row{Offers: entry.Offers, Path: entry.In.Path}
		if keep, ok := entry.Argument.(command.Keep); ok {
			row.Hunks = command.Hunks(keep)
		}
		if row.Path == "" {
			row.Lenses = len(row.Offers)
		} else {
			row.Line, row.Offers = entry.In.Text.Line(entry.Span.Start), slices.Insert(slices.Clone(row.Offers), 0, offer("Go there", command.Next{}))
		}
		s.Add(lines, row)
	}
	item := func(entry editor.Entry, words string) {
		name, _ := workspace.Rel(entry.In.Root, entry.In.Path)
		add(fmt.Sprintf("- %s %s\n", markdown.Verbatim(fmt.Sprintf("%s:%d", name, entry.In.Text.Line(entry.Span.Start)+1)), words), entry)
	}
	s.Write("# Waiting for your review\n\nThe code actions on a line go there, keep it or revert it.\n")
	for _, result := range r.Results {
		s.Write("\n")
		add(fmt.Sprintf("## %s (%s, %s)\n", markdown.Line(result.Label), result.Kind, result.Detail), result)
		for _, file := range result.Children {
			s.Write("\n")
			add(fmt.Sprintf("### %s (%s)\n", markdown.Verbatim(file.Label), file.Detail), file)
			for _, hunk := range file.Children {
				item(hunk, hunk.Detail+" "+markdown.Verbatim(hunk.Label))
			}
		}
	}
	for i, entries := range [][]editor.Entry{r.Comments, r.Findings} {
		if len(entries) > 0 {
			s.Write("\n## " + []string{"Your comments", "Findings"}[i] + "\n\n")
		}
		for _, entry := range entries {
			item(entry, markdown.Line(entry.Label))
		}
	}
	return e.Pages.ShowSheet(ctx, "Changes", ".md", &s, firstEntryLine)
}

const (
	nothingWaits = "Nothing waits for your review."
	// firstEntryLine is where the cursor starts in the list's document.
	firstEntryLine = 4
)

// rowAt returns the row of a diff's or a list's file that a command was given on.
func (e *Engine) rowAt(at document.Target) page.Row {
	return xslices.Last(e.Pages.Rows(at.Snapshot), func(r page.Row) bool {
		return at.Range != nil && r.Span.Start <= at.Range.Start && at.Range.Start <= r.Span.End
	})
}

// hunksAt returns the hunks that a command names, or else those of its row.
func (e *Engine) hunksAt(at document.Target, named command.Hunks) command.Hunks {
	if named.Result == "" {
		named = e.rowAt(at).Hunks
		named.View = ""
	}
	return named
}
