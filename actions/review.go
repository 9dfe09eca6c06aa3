package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/page"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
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

func (e *Engine) comment(ctx context.Context, at document.Target, c command.Comment) error {
	if c.Remove != "" {
		return e.Changes.Uncomment(ctx, c.Result, c.Remove)
	}
	on, address, err := e.Changes.Commented(at, e.hunksAt(at, command.Hunks{Result: c.Result, File: c.File, Hunk: c.Hunk}))
	switch {
	case err != nil:
		return err
	case c.Instruction == "" && !e.Editor.CanType():
		return phrase.Error(`A comment needs its words: pass them after "FILE" LINE.`)
	case c.Instruction == "":
		answer := e.Questions.Ask(ctx, ask.Question{Question: editor.Question{Message: "Comment on " + address + ":", FreeText: true}, At: at})
		if c.Instruction = strings.TrimSpace(strings.Join(answer, " ")); c.Instruction == "" {
			return nil
		}
	}
	if err = e.Changes.Comment(ctx, on, c.Instruction); err == nil {
		e.Editor.Tell(editor.Ack, "Commented on "+address+". Send your comments when you have written them all.")
	}
	return err
}

// sendComments sends each conversation its comments. Those that reach none are put back.
func (e *Engine) sendComments(ctx context.Context, at document.Target, result string) error {
	all, err := e.Changes.TakeComments(ctx, at, result)
	var sending safe.Group
	for _, f := range all {
		sending.Go(func() (err error) {
			if f.Conversation == "" {
				err = e.Chats.OpenNew(ctx, f.Root, f.Message)
			} else {
				err = e.Chats.Open(ctx, document.Workspace(f.Root), command.Chat{Conversation: f.Conversation, Instruction: f.Message})
			}
			if err != nil && !errors.As(err, new(editor.ShownError)) { // a turn that has failed keeps its message
				for _, c := range f.Comments {
					_ = e.Changes.Comment(ctx, command.Hunks{Result: c.Result, File: c.File, Hunk: c.Hunk}, c.Instruction) // err says what is wrong
				}
			}
			return err
		})
	}
	return cmp.Or(err, sending.Wait())
}
