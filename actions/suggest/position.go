package suggest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// The bytes that are sent of the lines above and below the cursor's, and the longest line that gets a suggestion.
const aboveBudget, belowBudget, longestLine = 2200, 700, 500

// A position is a cursor, with its line.
type position struct {
	file       document.Snapshot
	offset     int
	head, tail string // the line before the cursor, and after it
}

// positionAt also reports whether anything could be suggested there.
func positionAt(file document.Snapshot, offset int) (position, bool) {
	before, after := file.Text.Slice(offset-longestLine, offset), file.Text.Slice(offset, offset+longestLine)
	at := position{file: file, offset: offset, head: before[strings.LastIndexByte(before, '\n')+1:]}
	at.tail, _, _ = strings.Cut(after, "\n")
	next, _ := utf8.DecodeRuneInString(at.tail)
	return at, len(at.head)+len(at.tail) < longestLine && !(endsInWord(at.head) && isWord(next))
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func endsInWord(s string) bool {
	last, _ := utf8.DecodeLastRuneInString(s)
	return isWord(last)
}

func (at position) line() text.Span {
	return text.Span{Start: at.offset - len(at.head), End: at.offset + len(at.tail)}
}

// above returns whole lines, up to the cursor's.
func (at position) above() string {
	start := at.line().Start
	return phrase.Tail(at.file.Text.Slice(start-aboveBudget-1, start), aboveBudget)
}

// below returns the end of the cursor's line, and whole lines after it.
func (at position) below() string {
	end := at.line().End
	return phrase.Head(at.file.Text.Slice(end, end+belowBudget+1), belowBudget)
}

// edit returns what makes the text from the cursor to the line's end into rest, or nothing if that would take any away.
func (at position) edit(rest string) text.Edit {
	if added, ok := strings.CutSuffix(rest, at.tail); ok {
		return text.Edit{Span: text.Span{Start: at.offset, End: at.offset}, New: added}
	}
	line, _, _ := strings.Cut(rest, "\n")
	for _, r := range at.tail {
		var found bool
		if _, line, found = strings.Cut(line, string(r)); !found {
			return text.Edit{}
		}
	}
	return text.Edit{Span: text.Span{Start: at.offset, End: at.line().End}, New: rest}
}

// WordBefore returns the part of a word that is before a cursor.
func WordBefore(file document.Snapshot, offset int) string {
	at, _ := positionAt(file, offset)
	return at.head[len(strings.TrimRightFunc(at.head, isWord)):]
}
