package suggest

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

const mostKept = 32

// A kept is the model's answer for a position. It holds while nothing but the rest of that line has changed.
type kept struct {
	path    string
	text    *text.Text
	line    text.Span // from the cursor to the end of its line
	rest    string    // what that is to become; "" if the model had nothing
	sources []string  // the other files that the model was shown
}

// keep needs mu.
func (s *Suggester) keep(at position, edit text.Edit, sources []string) {
	k := kept{path: at.file.Path, text: at.file.Text, line: text.Span{Start: at.offset, End: at.line().End}, sources: sources}
	if edit.New != "" {
		k.rest = edit.New + at.file.Text.Slice(edit.End, k.line.End)
	}
	s.kept = append(slices.Delete(s.kept, 0, max(0, len(s.kept)+1-mostKept)), k)
}

// recall returns what is left of a suggestion for a position, and whether the model
// has answered for it. One that has been typed out or taken leaves nothing. The caller holds mu.
func (s *Suggester) recall(at position) (edit text.Edit, known bool) {
	now, end := at.file.Text, at.line().End
	for _, k := range slices.Backward(s.kept) {
		after := k.text.Len() - k.line.End
		if typed := at.offset - k.line.Start; k.path != at.file.Path || typed < 0 || typed > len(k.rest) || now.Len()-end != after {
			continue
		}
		rest, follows := strings.CutPrefix(k.rest, now.Slice(k.line.Start, at.offset))
		edit = at.edit(rest)
		fits := edit.New != "" || rest == at.tail || k.rest == "" && at.tail == k.text.Slice(k.line.Start, k.line.End)
		if follows && fits && equal(k.text, 0, now, 0, k.line.Start) && equal(k.text, k.line.End, now, end, after) {
			return edit, true
		}
	}
	return text.Edit{}, false
}

// equal compares n bytes of two texts. It is quick where they share their memory.
func equal(a *text.Text, inA int, b *text.Text, inB, n int) bool {
	for n > 0 {
		x, y := a.Chunk(inA), b.Chunk(inB)
		size := min(len(x), len(y), n)
		if size == 0 || x[:size] != y[:size] {
			return false
		}
		inA, inB, n = inA+size, inB+size, n-size
	}
	return true
}
