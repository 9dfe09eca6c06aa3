package symbols

import (
	"reflect"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// patched returns the file for a later text, having parsed only the declarations around what
// has changed. It returns nil unless the change is seen to leave the rest as it was. p may be nil.
func (p *parsed) patched(s Source) *file {
	if p == nil || p.Path != s.Path || p.Language != s.Language || len(p.declarations) == 0 || len(s.Text) > maxFile {
		return nil
	}
	first, last, end, span := p.around(text.Narrow(p.Text, text.Edit{Span: text.Span{End: len(p.Text)}, New: s.Text}).Span)
	growth := len(s.Text) - len(p.Text)
	was, now := p.Text[span.Start:span.End], s.Text[span.Start:span.End+growth]
	if len(was)+len(now) > len(s.Text)/2 || leftOpen(was) != leftOpen(now) {
		return nil
	}
	old, fresh := parse(p.name, p.language, was), parse(p.name, p.language, now)
	same := func(a, b []codelens.Declaration) bool { return slices.Equal(moved(a, 0, 0), moved(b, 0, 0)) }
	own, more := moved(fresh.declarations, span.Start, first), len(fresh.declarations)-len(old.declarations)
	rest := moved(p.declarations[last:], growth, more)
	// The part must read by itself as it did in the file, and its last declaration as it did before the change.
	if !same(moved(old.declarations, span.Start, first), p.declarations[first:end]) || !reflect.DeepEqual(old.imports, fresh.imports) ||
		len(own) < end-last || !same(own[len(own)-(end-last):], rest[:end-last]) {
		return nil
	}
	return &file{name: p.name, language: p.language, test: p.test, imports: p.imports, declarations: slices.Concat(p.declarations[:first], own, rest[end-last:])}
}

// around returns the declarations from first up to end that hold a span, and their text. They start at
// the margin, and those from last on are one with its members, or none, that lies wholly below the span.
func (p *parsed) around(changed text.Span) (first, last, end int, span text.Span) {
	last, end, span.End = len(p.declarations), len(p.declarations), len(p.Text)
	for i, d := range p.declarations {
		if d.Parent >= 0 || text.Indent(p.Text[d.Head.Start:]) != "" {
			continue
		}
		switch top := (symbol{p.file, i}).whole().Start; {
		case d.Head.End < changed.Start:
			first, span.Start = i, top
		case top <= changed.End:
		case last == len(p.declarations):
			last = i
		default:
			return first, last, i, text.Span{Start: span.Start, End: top}
		}
	}
	return first, last, end, span
}

// leftOpen tells two texts apart if one may begin a string or a comment that goes on below it, and the other does not.
func leftOpen(s string) [4]int {
	return [...]int{strings.Count(s, `"`) % 2, strings.Count(s, "`") % 2, strings.Count(s, "'''") % 2, strings.Count(s, "/*") - strings.Count(s, "*/")}
}

// moved returns declarations some bytes further on in their text, and some places further on in their list.
func moved(all []codelens.Declaration, bytes, places int) []codelens.Declaration {
	shift := func(s text.Span) text.Span { return text.Span{Start: s.Start + bytes, End: s.End + bytes} }
	return xslices.Map(all, func(d codelens.Declaration) codelens.Declaration {
		if d.Head, d.Doc, d.End = shift(d.Head), shift(d.Doc), d.End+bytes; d.Doc.Empty() {
			d.Doc = text.Span{}
		}
		if d.Parent >= 0 {
			d.Parent += places
		}
		return d
	})
}
