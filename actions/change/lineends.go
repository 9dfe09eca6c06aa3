package change

import (
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

func hasMixedLineEnds(file document.Snapshot) bool {
	crs := file.Raw.Len() - file.Text.Len()
	return file.Open && crs > 0 && crs < file.Text.Line(file.Text.Len())
}

// lineEdits returns edits that turn before into after and replace no line end, as
// an editor would give it the buffer's usual one. Lines that they add end as in like.
func lineEdits(before, after, like string) (edits []text.Edit) {
	spelled, shift := text.New(text.Respell(like, after)), 0
	in := text.New(after)
	for _, e := range text.Diff(before, after) {
		start, at := e.Start, e.Start+shift // in before and in after
		shift += len(e.New) - (e.End - e.Start)
		for start < e.End && at < e.End+shift {
			old, now := text.NextLine(before, start), text.NextLine(after, at)
			if edit := text.Narrow(before, text.Edit{Span: text.Span{Start: start, End: old}, New: after[at:now]}); !edit.Empty() || edit.New != "" {
				edits = append(edits, edit)
			}
			start, at = old, now
		}
		if lines := text.CountLines(after[at : e.End+shift]); lines > 0 || start < e.End {
			added := spelled.Slice(spelled.LineStart(in.Line(at)), spelled.LineStart(in.Line(at)+lines))
			edits = append(edits, text.Edit{Span: text.Span{Start: start, End: e.End}, New: strings.TrimPrefix(added, "\uFEFF")})
		}
	}
	return edits
}
