package editor

import (
	"sort"
	"strings"
)

// A lineIndex converts the many positions of one edit without reading the text again for each.
type lineIndex struct {
	encoding Encoding
	text     string
	starts   []int
}

func (e Encoding) index(text string) lineIndex {
	x, at := lineIndex{encoding: e, text: text}, 0
	for line := range strings.SplitAfterSeq(text, "\n") {
		x.starts, at = append(x.starts, at), at+len(line)
	}
	return x
}

func (x lineIndex) offset(p Position) (int, error) {
	if p.Line >= 0 && p.Line < len(x.starts) {
		if within, err := x.encoding.offset(x.text[x.starts[p.Line]:], Position{Character: p.Character}); err == nil {
			return x.starts[p.Line] + within, nil
		}
	}
	return x.encoding.offset(x.text, p) // which says what is wrong
}

func (x lineIndex) position(offset int) Position {
	line := sort.SearchInts(x.starts, offset+1) - 1
	return Position{line, x.encoding.position(x.text[x.starts[line]:], offset-x.starts[line]).Character}
}
