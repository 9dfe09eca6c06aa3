package page

import (
	"context"
	"slices"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// keptSheets bounds how many files remember their rows.
const keptSheets = 50

// A Sheet is the text of a file whose lines stand for things, as a diff's stand for hunks.
type Sheet struct {
	text strings.Builder
	rows []Row
}

// A Row is some lines of a Sheet.
type Row struct {
	Span   text.Span     // without the last line end
	Hunks  command.Hunks // what a command given there means, if anything
	Offers []editor.Offer
	Lenses int    // how many of its offers show as lenses too
	Path   string // where it leads, if anywhere
	Line   int    // counted from 0
}

type sheetFile struct {
	path, text string
	rows       []Row
}

// Write adds text that stands for nothing.
func (s *Sheet) Write(lines string) { s.text.WriteString(lines) }

// Add adds lines as a row.
func (s *Sheet) Add(lines string, row Row) {
	row.Span = text.Span{Start: s.text.Len(), End: s.text.Len() + len(strings.TrimSuffix(lines, "\n"))}
	s.rows = append(s.rows, row)
	s.Write(lines)
}

// ShowSheet opens a sheet as a file with an extension.
func (v *Viewer) ShowSheet(ctx context.Context, title, extension string, s *Sheet, line int) error {
	path, err := write(v.Dir, title, extension, s.text.String())
	if err != nil {
		return err
	}
	v.mu.Lock()
	v.sheets = append(slices.Delete(v.sheets, 0, max(0, len(v.sheets)+1-keptSheets)), sheetFile{path, s.text.String(), s.rows})
	v.mu.Unlock()
	return v.reveal(ctx, path, line, s.text.String())
}

// Rows returns the rows of a sheet's file, at their places in a snapshot of it.
func (v *Viewer) Rows(now document.Snapshot) []Row {
	v.mu.Lock()
	sheet := xslices.Last(v.sheets, func(s sheetFile) bool { return s.path == now.Path })
	v.mu.Unlock()
	if sheet.rows == nil {
		return nil
	}
	edits := text.Diff(sheet.text, now.Text.String())
	return xslices.Filter(xslices.Map(sheet.rows, func(r Row) Row {
		was := sheet.text[r.Span.Start:r.Span.End]
		if r.Span = text.Follow(r.Span, edits); now.Text.Slice(r.Span.Start, r.Span.End) != was {
			return Row{}
		}
		return r
	}), func(r Row) bool { return !r.Span.Empty() })
}

// ShowDiff shows a diff of a workspace: in the editor's own view, or else as a file in which each hunk has its offers.
func (v *Viewer) ShowDiff(ctx context.Context, root string, d editor.Diff) error {
	if v.Display.Diff(d) {
		return nil
	}
	var s Sheet
	for _, f := range d.Files {
		wider := slices.Concat(f.Offers, d.Offers)
		if len(d.Files) == 1 {
			wider = f.Offers
		}
		lines, runs := slices.Collect(strings.Lines(workspace.Unified(root, []workspace.Change{f.Change}))), f.Runs
		for at := 0; at < len(lines); {
			changed := func(line string) bool { return strings.ContainsAny(line[:1], `+-\`) }
			end, row := at+1, Row{Offers: wider, Path: f.Change.Path}
			for end < len(lines) && changed(lines[end]) == changed(lines[at]) {
				end++
			}
			if at == 0 { // the file's names
				row.Hunks, row.Lenses = f.Hunks, len(wider)
			} else if changed(lines[at]) && !strings.HasPrefix(lines[at], `\`) && len(runs) > 0 {
				row.Hunks, row.Lenses, row.Line = runs[0].Hunks, len(runs[0].Offers), map[bool]int{false: runs[0].After.Line, true: runs[0].Before.Line}[d.Kind == editor.MarkProposal]
				row.Offers = slices.Concat(runs[0].Offers, xslices.Filter(wider, func(o editor.Offer) bool { return !slices.Contains(runs[0].Offers, o) }))
				runs = runs[1:]
			}
			s.Add(strings.Join(lines[at:end], ""), row)
			at = end
		}
	}
	return v.ShowSheet(ctx, d.Title, ".diff", &s, editor.Beside)
}
