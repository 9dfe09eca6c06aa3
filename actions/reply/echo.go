package reply

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// Models often repeat what is around the target, up to the whole file, and that must not land twice.

// reach is more than the model is shown on either side of a target.
const reach = 32 << 10

// echoed returns the span that code stands for: span, and the text around it that code starts and ends with.
func (f *file) echoed(span text.Span, code string) text.Span {
	s := f.lex(code)
	own, old, depth := skeleton(code), skeleton(f.slice(span)), s.depth(s.all())
	above, below := f.above(span.Start, own), f.below(span.End, own)
	oldDepth := f.depth(span)
	for _, a := range above {
		for _, b := range below {
			wide := text.Span{Start: a.at, End: b.at}
			before, after := f.depth(text.Span{Start: a.at, End: span.Start}), f.depth(text.Span{Start: span.End, End: b.at})
			switch {
			case before+oldDepth+after != depth, len(a.text)+len(b.text) >= len(own):
			case a.text != "" && before == 0 && strings.HasPrefix(old, a.text): // the target starts so too
			case b.text != "" && after == 0 && strings.HasSuffix(old, b.text):
			case after == 0 && strings.Contains(b.text, "\n") && indentOf(lastLine(f.fit(wide, code).New)) != indentOf(f.lead(b.at)):
				// The same words at another depth are other code.
			default:
				return wide
			}
		}
	}
	return span
}

// skeleton returns s without its white space, but for one line end between two lines.
func skeleton(s string) string {
	b := make([]byte, 0, len(s))
	for _, c := range []byte(s) {
		if c != ' ' && c != '\t' && (c != '\n' || len(b) == 0 || b[len(b)-1] != '\n') {
			b = append(b, c)
		}
	}
	return string(b)
}

// An echo is the skeleton of the file from one end of the target to at, where a line starts or ends.
type echo struct {
	at   int
	text string
}

// above returns the echoes that the skeleton own starts with, and below those that it ends with.
func (f *file) above(start int, own string) []echo {
	found := []echo{{at: start}}
	lo := max(0, start-reach)
	all, size := skeleton(f.Text[lo:start]), 0
	for at := start - 1; at >= lo && size <= len(own); at-- {
		if c := f.Text[at]; c == ' ' || c == '\t' || c == '\n' && size > 0 && all[len(all)-size] == '\n' {
			continue
		}
		size++
		if part := all[len(all)-size:]; part[0] != '\n' && (size < len(all) && all[len(all)-size-1] == '\n' || size == len(all) && lo == 0) && strings.HasPrefix(own, part) {
			found = append(found, echo{at, part})
		}
	}
	return longest(found)
}

func (f *file) below(end int, own string) []echo {
	found := []echo{{at: end}}
	hi := min(len(f.Text), end+reach)
	all, size := skeleton(f.Text[end:hi]), 0
	for at := end; at < hi && size <= len(own); at++ {
		if c := f.Text[at]; c == ' ' || c == '\t' || c == '\n' && size > 0 && all[size-1] == '\n' {
			continue
		}
		size++
		if part := all[:size]; part[size-1] != '\n' && (size < len(all) && all[size] == '\n' || size == len(all) && hi == len(f.Text)) && strings.HasSuffix(own, part) {
			found = append(found, echo{at + 1, part})
		}
	}
	return longest(found)
}

// longest returns the few last of echoes, last first, and then the empty one that they start with.
func longest(echoes []echo) []echo {
	const few = 6
	slices.Reverse(echoes)
	return slices.Delete(echoes, min(few, len(echoes)-1), len(echoes)-1)
}
