package codelens

import (
	"slices"

	"opencode-lsp/internal/text"
)

// code is a region's tokens without its comments. An index past either end is safe to ask about.
type code struct {
	src    string
	tokens []node
}

type node struct {
	token
	match  int32 // of an opening bracket, its closer; else 0
	dedent int32 // the first token of the next line that is indented no further than this one's
}

func readCode(s *syntax, src string, unclosed int) code {
	c := code{src, make([]node, 0, len(src)/5)}
	lex := newLexer(s, src)
	lex.unclosed = unclosed
	var open []int
	for t := lex.next(); t.kind != endOfText; t = lex.next() {
		if t.kind == comment || t.kind == macro {
			continue
		}
		if depth := len(lex.open); depth > len(open) {
			open = append(open, len(c.tokens))
		} else if depth < len(open) {
			c.tokens[open[depth]].match, open = int32(len(c.tokens)), open[:depth]
		}
		c.tokens = append(c.tokens, node{token: t})
	}
	c.findDedents()
	return c
}

func (c code) findDedents() {
	var below []int32 // starts of lines, the nearest last, each indented further than the one before
	for i := range slices.Backward(c.tokens) {
		t := &c.tokens[i]
		for len(below) > 0 && c.tokens[below[len(below)-1]].indent > t.indent {
			below = below[:len(below)-1]
		}
		if t.dedent = int32(len(c.tokens)); len(below) > 0 {
			t.dedent = below[len(below)-1]
		}
		// A line that starts with one of these goes on with the header above.
		if t.first && !c.is(i, ") ] {") {
			below = append(below, int32(i))
		}
	}
}

func (c code) at(i int) node {
	if i < 0 || i >= len(c.tokens) {
		return node{token: token{first: true}}
	}
	return c.tokens[i]
}

func (c code) text(i int) string {
	t := c.at(i)
	return c.src[t.Start:t.End]
}

// is reports whether token i is one of words.
func (c code) is(i int, words string) bool { return hasWord(words, c.text(i)) }

// skip returns the token after i, or after the brackets that i opens.
func (c code) skip(i int) int { return max(i, int(c.at(i).match)) + 1 }

func (c code) span(first, last int) text.Span {
	return text.Span{Start: c.at(first).Start, End: c.at(last).End}
}

// indented returns the last token of the lines that are indented under token
// header, with the closer that follows them at the header's own indentation.
func (c code) indented(header int, closer string) int {
	next := int(c.at(header).dedent)
	if c.is(next, closer) && c.at(next).indent == c.at(header).indent {
		return next
	}
	return next - 1
}

// braced returns the last token of the body that opens at brace. While a brace
// is missing the pairs are off, and indentation tells better.
func (c code) braced(header, brace int) int {
	end := int(c.at(brace).match)
	if end == 0 || c.at(end).first && c.at(end).indent < c.at(header).indent {
		return max(brace, c.indented(header, "}"))
	}
	return end
}
