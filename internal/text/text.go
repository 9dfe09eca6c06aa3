// Package text holds immutable text, line diffs and a strict three-way merge.
// Positions are byte offsets, and lines end in LF.
package text

import (
	"slices"
	"sort"
	"strings"
	"sync"
)

// chunkSize bounds the bytes that one keystroke copies.
const chunkSize = 8 << 10

// A Span is the bytes from Start up to End.
type Span struct{ Start, End int }

// Empty reports whether the span is a cursor rather than a selection.
func (s Span) Empty() bool { return s.Start == s.End }

// Touches reports whether the spans overlap or meet.
func (s Span) Touches(o Span) bool { return s.Start <= o.End && o.Start <= s.End }

// An Edit replaces a span of the old text.
type Edit struct {
	Span
	New string
}

// Text is an immutable document. Versions share their unchanged chunks, so an
// edit does not copy the document. Offsets and lines out of range are clamped.
type Text struct {
	chunks []chunk // never empty; a chunk may end inside a line or a rune
	once   sync.Once
	whole  string
}

type chunk struct {
	s        string
	offset   int // bytes before s
	line     int // line ends before s
	lineEnds int // line ends in s
}

// New returns s as a Text.
func New(s string) *Text {
	t := index(appendChunks(nil, s))
	t.once.Do(func() { t.whole = s })
	return t
}

func appendChunks(chunks []chunk, s string) []chunk {
	for pieces := len(s)/chunkSize + 1; pieces > 0 && s != ""; pieces-- {
		piece := s[:len(s)/pieces]
		chunks = append(chunks, chunk{s: piece, lineEnds: strings.Count(piece, "\n")})
		s = s[len(piece):]
	}
	return chunks
}

func index(chunks []chunk) *Text {
	if len(chunks) == 0 {
		chunks = []chunk{{}}
	}
	offset, line := 0, 0
	for i := range chunks {
		c := &chunks[i]
		c.offset, c.line = offset, line
		offset, line = offset+len(c.s), line+c.lineEnds
	}
	return &Text{chunks: chunks}
}

// find returns the chunk that holds offset, and the offset within it.
func (t *Text) find(offset int) (i, within int) {
	i = max(0, sort.Search(len(t.chunks), func(i int) bool { return t.chunks[i].offset > offset })-1)
	return i, min(max(0, offset-t.chunks[i].offset), len(t.chunks[i].s))
}

// Apply returns the text after e.
func (t *Text) Apply(e Edit) *Text {
	first, from := t.find(e.Start)
	last, to := t.find(e.End)
	chunks := append(make([]chunk, 0, len(t.chunks)+1), t.chunks[:first]...)
	chunks = appendChunks(chunks, t.chunks[first].s[:from]+e.New+t.chunks[last].s[to:])
	return index(append(chunks, t.chunks[last+1:]...))
}

// Len returns the size in bytes.
func (t *Text) Len() int {
	last := t.chunks[len(t.chunks)-1]
	return last.offset + len(last.s)
}

// String returns the whole text. The first call on an edited text copies it.
func (t *Text) String() string {
	t.once.Do(func() { t.whole = t.Slice(0, t.Len()) })
	return t.whole
}

// Is reports whether the text is s, without copying it.
func (t *Text) Is(s string) bool {
	return t.Len() == len(s) && !slices.ContainsFunc(t.chunks, func(c chunk) bool { return c.s != s[c.offset:c.offset+len(c.s)] })
}

// Chunk returns some of the bytes from offset on, without copying; "" at the end.
func (t *Text) Chunk(offset int) string {
	i, within := t.find(offset)
	return t.chunks[i].s[within:]
}

// Slice returns the bytes from start up to end.
func (t *Text) Slice(start, end int) string {
	start = max(start, 0)
	size := max(0, min(end, t.Len())-start)
	if s := t.Chunk(start); len(s) >= size {
		return s[:size]
	}
	var b strings.Builder
	b.Grow(size)
	for b.Len() < size {
		s := t.Chunk(start + b.Len())
		b.WriteString(s[:min(len(s), size-b.Len())])
	}
	return b.String()
}

// Line returns the line, counted from 0, that holds offset.
func (t *Text) Line(offset int) int {
	i, within := t.find(offset)
	return t.chunks[i].line + strings.Count(t.chunks[i].s[:within], "\n")
}

// Head returns the part of offset's line that is before it.
func (t *Text) Head(offset int) string {
	i, within := t.find(offset)
	if head := t.chunks[i].s[:within]; strings.LastIndexByte(head, '\n') >= 0 {
		return head[LineStart(head, within):]
	}
	return t.Slice(t.LineStart(t.Line(offset)), offset)
}

// LineStart returns the offset of a line; past the last line, the end of the text.
func (t *Text) LineStart(line int) int {
	i := sort.Search(len(t.chunks), func(i int) bool { return t.chunks[i].line+t.chunks[i].lineEnds >= line })
	if i == len(t.chunks) {
		return t.Len()
	}
	c, within := t.chunks[i], 0
	for range line - c.line {
		within += strings.IndexByte(c.s[within:], '\n') + 1
	}
	return c.offset + within
}

// LineSpan returns a line without its line end.
func (t *Text) LineSpan(line int) Span {
	if line >= t.Line(t.Len()) {
		return Span{t.LineStart(line), t.Len()}
	}
	return Span{t.LineStart(line), t.LineStart(line+1) - 1}
}

// FirstLine returns the part of span that is on its first line, without the indentation.
func (t *Text) FirstLine(span Span) Span {
	span.End = max(span.Start, min(span.End, t.LineSpan(t.Line(span.Start)).End))
	span.Start = span.End - len(strings.TrimLeft(t.Slice(span.Start, span.End), " \t"))
	return span
}
