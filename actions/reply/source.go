package reply

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

const blanks = " \t\n"

// A source is a file or a fragment, with the places in it that are not code.
type source struct {
	text               string
	comments, literals []text.Span
}

// A file is a target with what has been worked out about its text.
type file struct {
	Target
	source
	bare func() bareLines
}

func newFile(t Target) *file {
	f := &file{Target: t, bare: sync.OnceValue(func() bareLines { return strip(t.Text) })}
	f.source = f.lex(t.Text)
	return f
}

func (f *file) lex(s string) source {
	comments, literals := f.Language.NonCode(s)
	return source{s, comments, literals}
}

func (f *file) is(languages ...string) bool { return slices.ContainsFunc(languages, f.Language.Is) }

// isProse reports whether the file's own content may be sentences, indented as they like.
func (f *file) isProse() bool {
	return f.is("markdown", "plaintext", "text", "mdx", "latex", "yaml", "html", "xml", "vue", "svelte",
		"restructuredtext", "rst", "asciidoc", "org", "typst", "gitcommit", "git-commit")
}

// from returns the spans, which are in order, that end after offset.
func from(spans []text.Span, offset int) []text.Span {
	return spans[sort.Search(len(spans), func(i int) bool { return spans[i].End > offset }):]
}

// holds reports whether the byte at offset is in one of spans.
func holds(spans []text.Span, offset int) bool {
	spans = from(spans, offset)
	return len(spans) > 0 && spans[0].Start <= offset
}

// inside reports whether offset is in one of spans, and past its start.
func inside(spans []text.Span, offset int) bool {
	spans = from(spans, offset)
	return len(spans) > 0 && spans[0].Start < offset
}

func (s source) slice(span text.Span) string { return s.text[span.Start:span.End] }

func (s source) all() text.Span { return text.Span{End: len(s.text)} }

// isDocstring reports whether a comment is a string that stands alone.
func (s source) isDocstring(comment text.Span) bool {
	own := strings.TrimLeft(s.slice(comment), "rbfuRBFU")
	return own != "" && (own[0] == '"' || own[0] == '\'') && own[0] == own[len(own)-1]
}

// blanked returns a span's text with spaces in place of each of the lists' spans.
func (s source) blanked(span text.Span, lists ...[]text.Span) string {
	b := []byte(s.slice(span))
	for _, list := range lists {
		for list = from(list, span.Start); len(list) > 0 && list[0].Start < span.End; list = list[1:] {
			for i := max(list[0].Start, span.Start); i < min(list[0].End, span.End); i++ {
				if b[i-span.Start] != '\n' {
					b[i-span.Start] = ' '
				}
			}
		}
	}
	return string(b)
}

// code returns a span's text with its comments blanked.
func (s source) code(span text.Span) string { return s.blanked(span, s.comments) }

// depth returns how many more brackets a span opens than it closes.
func (s source) depth(span text.Span) (n int) {
	for _, c := range []byte(s.blanked(span, s.comments, s.literals)) {
		switch c {
		case '(', '[', '{':
			n++
		case ')', ']', '}':
			n--
		}
	}
	return n
}

// core returns a span without the white space at its ends; if that is all of it, its end.
func (s source) core(span text.Span) text.Span {
	span.Start = span.End - len(strings.TrimLeft(s.slice(span), blanks))
	span.End = span.Start + len(strings.TrimRight(s.slice(span), blanks))
	return span
}

// lead returns what is before offset on its line, and tail what is after it.
func (s source) lead(offset int) string { return s.text[text.LineStart(s.text, offset):offset] }

func (s source) tail(offset int) string {
	return strings.TrimSuffix(s.text[offset:text.NextLine(s.text, offset)], "\n")
}

func blank(s string) bool { return strings.TrimLeft(s, blanks) == "" }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

func lastLine(s string) string { return s[strings.LastIndexByte(s, '\n')+1:] }

func trimBlankLines(s string) string {
	s = strings.TrimRight(s, blanks)
	return s[text.LineStart(s, len(s)-len(strings.TrimLeft(s, blanks))):]
}

// squeeze drops all white space.
func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// lineSet returns the lines of s, trimmed.
func lineSet(s string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(s) {
		set[strings.TrimSpace(line)] = true
	}
	return set
}
