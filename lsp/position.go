package lsp

import (
	"math"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
)

// An encoding is the unit in which the editor counts a line's characters.
type encoding string

const (
	utf8Units  encoding = "utf-8"
	utf16Units encoding = "utf-16"
	utf32Units encoding = "utf-32"
)

// chooseEncoding prefers bytes, which need no counting.
func chooseEncoding(offered []string) encoding {
	for _, e := range []encoding{utf8Units, utf32Units} {
		if slices.Contains(offered, string(e)) {
			return e
		}
	}
	return utf16Units
}

// A position is one that the editor sent. Editors write 1.0, -1 and 2^53-1 too.
type position struct {
	Line      float64 `json:"line"`
	Character float64 `json:"character"`
}

type span struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

func clamp(n float64) int { return int(min(max(n, 0), math.MaxInt32)) }

func (e encoding) width(r rune) int {
	if e == utf16Units {
		return utf16.RuneLen(r)
	}
	return 1
}

// offset returns a position's byte offset: within its line, and never inside a character.
func (e encoding) offset(t *text.Text, p position) int {
	line, column := t.LineSpan(clamp(p.Line)), clamp(p.Character)
	if clamp(p.Line) > t.Line(t.Len()) {
		return t.Len()
	}
	if e == utf8Units {
		at := line.Start + min(column, line.End-line.Start)
		for at > line.Start && at < line.End && !utf8.RuneStart(t.Chunk(at)[0]) {
			at--
		}
		return at
	}
	for i, r := range t.Slice(line.Start, line.End) {
		if column -= e.width(r); column < 0 {
			return line.Start + i
		}
	}
	return line.End
}

func (e encoding) span(t *text.Text, r span) text.Span {
	start, end := e.offset(t, r.Start), e.offset(t, r.End)
	return text.Span{Start: min(start, end), End: max(start, end)}
}

func (e encoding) position(t *text.Text, offset int) protocol.Position {
	line, head := t.Line(offset), t.Head(offset)
	column := len(head)
	if e != utf8Units {
		column = 0
		for _, r := range head {
			column += e.width(r)
		}
	}
	return protocol.Position{Line: uint32(line), Character: uint32(column)}
}

func (e encoding) rangeOf(t *text.Text, s text.Span) protocol.Range {
	return protocol.Range{Start: e.position(t, s.Start), End: e.position(t, s.End)}
}

// change returns one of the editor's changes; with no range, it is the whole text.
func (e encoding) change(at *span, content string) document.Change {
	if at == nil {
		return document.Change{Text: content}
	}
	return document.Change{Text: content, Locate: func(raw *text.Text) text.Span {
		s := e.span(raw, *at)
		s.Start = e.beforeCR(raw, at.Start, s.Start)
		return text.Span{Start: s.Start, End: max(s.Start, e.beforeCR(raw, at.End, s.End))}
	}}
}

// beforeCR moves a clamped offset out of a CRLF. One that is there exactly stays:
// in a file of mixed line ends, Neovim counts the CR as a character.
func (e encoding) beforeCR(raw *text.Text, p position, offset int) int {
	if offset == 0 || raw.Slice(offset-1, offset+1) != "\r\n" || int(e.position(raw, offset).Character) == clamp(p.Character) {
		return offset
	}
	return offset - 1
}
