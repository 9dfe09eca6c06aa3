// Package repeat finds where a change that the user has made to a text could be made
// again. It needs no model, and does no I/O.
package repeat

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"opencode-lsp/internal/text"
)

// maxChange is the size in bytes of the largest change that anybody makes twice.
const maxChange = 400

// A Change is what was done at one place, in whole words, with the text around it at that time.
type Change struct {
	At       int // where New starts
	Old, New string
	// Before and After are the rest of its line; for a change of whole lines, the lines around it.
	Before, After string
}

// Learn returns the change between two texts, which differ only at a span of the second.
// It reports false for one that is too large, or only of blanks.
func Learn(before, now *text.Text, span text.Span) (Change, bool) {
	start, end := now.LineStart(now.Line(span.Start)-1), now.LineStart(now.Line(span.End)+2)
	oldEnd := end + before.Len() - now.Len()
	if max(oldEnd, end)-start > 10*maxChange {
		return Change{}, false
	}
	was, is := before.Slice(start, oldEnd), now.Slice(start, end)
	e := text.Narrow(was, text.Edit{Span: text.Span{End: len(was)}, New: is})
	head, tail := e.Start, len(was)-e.End
	if lines := text.Diff(was, is); len(lines) == 1 && (lines[0].Empty() || lines[0].New == "") {
		head, tail = lines[0].Start, len(was)-lines[0].End
	}
	for !atEdge(was, head) || !atEdge(is, head) {
		head--
	}
	for !atEdge(was, len(was)-tail) || !atEdge(is, len(is)-tail) {
		tail--
	}
	c := Change{At: start + head, Old: was[head : len(was)-tail], New: is[head : len(is)-tail]}
	c.Before, c.After = c.around(is, text.Span{Start: head, End: len(is) - tail})
	return c, max(len(c.Old), len(c.New)) <= maxChange && !slices.Equal(strings.Fields(c.Old), strings.Fields(c.New))
}

// Span returns where New is.
func (c Change) Span() text.Span { return text.Span{Start: c.At, End: c.At + len(c.New)} }

// ofLines reports whether whole lines were added or removed.
func (c Change) ofLines() bool {
	return (c.Old == "" || c.New == "") && strings.HasSuffix(c.Old+c.New, "\n")
}

// around returns what would be Before and After at a span of a text.
func (c Change) around(s string, at text.Span) (before, after string) {
	from := max(0, at.Start-maxChange)
	before, after = s[from:at.Start], s[at.End:min(len(s), at.End+maxChange)]
	if c.ofLines() {
		before = before[text.LineStart(before, max(0, len(before)-1)):]
	} else {
		before = before[text.LineStart(before, len(before)):]
	}
	return before, after[:text.NextLine(after, 0)]
}

// renames reports whether one name was put in the place of another.
func (c Change) renames() bool { return isName(c.Old) && isName(c.New) }

func isSign(r rune) bool { return !text.InWord(r) }

func isName(s string) bool {
	return s != "" && !unicode.IsDigit(rune(s[0])) && !strings.ContainsFunc(s, isSign)
}

// atEdge reports whether an offset is inside neither a word nor a character.
func atEdge(s string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:at])
	after, _ := utf8.DecodeRuneInString(s[at:])
	return (at == len(s) || utf8.RuneStart(s[at])) && !(text.InWord(before) && text.InWord(after))
}

// shared returns the whole words and signs that two texts end with, and those that two others start with.
func shared(before, otherBefore, after, otherAfter string) (tail, head string) {
	n := 0
	for n < min(len(before), len(otherBefore)) && before[len(before)-1-n] == otherBefore[len(otherBefore)-1-n] {
		n++
	}
	for n > 0 && !(atEdge(before, len(before)-n) && atEdge(otherBefore, len(otherBefore)-n)) {
		n--
	}
	m := 0
	for m < min(len(after), len(otherAfter)) && after[m] == otherAfter[m] {
		m++
	}
	for m > 0 && !(atEdge(after, m) && atEdge(otherAfter, m)) {
		m--
	}
	return before[len(before)-n:], after[:m]
}

// words counts the words in a text.
func words(s string) int { return len(strings.FieldsFunc(s, isSign)) }
