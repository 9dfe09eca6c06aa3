package codelens

import (
	"slices"
	"sort"
	"strings"

	"opencode-lsp/internal/text"
)

// An Index follows one document, and parses a part of it only when asked about
// that part. It is not safe for concurrent use.
type Index struct {
	language *Language
	path     string
	testFile bool
	text     *text.Text
	starts   []int // of each region; apart from them, as every keystroke shifts these
	regions  []*region
	unsplit  bool // some region's bounds are in doubt
	reshaped bool // and not just by typing inside a body
	edited   bool
}

// NewIndex returns the index of a document. It parses nothing yet.
func NewIndex(l *Language, path string, t *text.Text) *Index {
	return &Index{
		language: l, path: path, testFile: IsTestFile(path), text: t,
		starts: []int{0}, regions: []*region{{edited: true}}, unsplit: true, reshaped: true,
	}
}

// Close frees what the garbage collector can't.
func (x *Index) Close() { forgetTree(x) }

func (x *Index) regionAt(offset int) int { return max(0, sort.SearchInts(x.starts, offset+1)-1) }

// Edit moves on to the text after e, whose offsets are those of the previous text.
func (x *Index) Edit(after *text.Text, e text.Edit) {
	if e.End-e.Start > maxShortToken { // some editors send the whole text for each keystroke
		old := x.text.Slice(e.Start, e.End)
		narrow := text.Narrow(old, text.Edit{Span: text.Span{End: len(old)}, New: e.New})
		e = text.Edit{Span: shift(narrow.Span, e.Start), New: narrow.New}
	}
	first, last := x.regionAt(e.Start), x.regionAt(e.End)
	r, within := x.regions[first], text.Edit{Span: shift(e.Span, -x.starts[first]), New: e.New}
	if first > 0 && (within.Start <= r.head || r.edited && x.reshaped) {
		x.regions[first-1].doubted = true
	}
	if first == last && x.insideBody(first, e) {
		follow(r.definitions, within)
	} else {
		x.reshaped = true
	}
	x.starts = slices.Delete(x.starts, first+1, last+1)
	x.regions = slices.Delete(x.regions, first+1, last+1)
	below, growth := x.starts[first+1:], after.Len()-x.text.Len()
	for i := range below {
		below[i] += growth
	}
	r.edited, x.unsplit, x.edited, x.text = true, true, true, after
}

// insideBody reports whether e is ordinary typing within a function, which
// is unlikely to do more to the definitions than to shift them.
func (x *Index) insideBody(i int, e text.Edit) bool {
	r, start := x.regions[i], x.starts[i]
	if x.reshaped || !r.parsed || x.language.outline == nil || e.End-e.Start+len(e.New) > maxShortToken {
		return false
	}
	structural := "{}\"'`/#\\>"
	if x.language.outline.block != byBraces {
		structural += ":\n"
	}
	if strings.ContainsAny(e.New+x.text.Slice(e.Start, e.End), structural) {
		return false
	}
	d, ok := innermost(r.definitions, shift(e.Span, -start))
	if !ok || e.Start-start <= max(r.head, d.NameSpan.End) {
		return false
	}
	if x.language.outline.block == byIndent { // where indentation is structure, and no closer ends a body
		line := x.text.Slice(max(x.text.LineStart(x.text.Line(e.Start)), e.Start-maxShortToken), e.Start)
		return strings.TrimSpace(line) != ""
	}
	return e.End-start < d.Span.End
}

// follow shifts definitions past an edit that is inside or outside each of them.
func follow(definitions []Definition, e text.Edit) {
	growth := len(e.New) - (e.End - e.Start)
	for i := range definitions {
		d := &definitions[i]
		if d.Span.Start >= e.End {
			d.Span.Start += growth
		}
		if d.NameSpan.Start >= e.End {
			d.NameSpan = shift(d.NameSpan, growth)
		}
		if d.Span.End >= e.End {
			d.Span.End += growth
		}
	}
}

func shift(s text.Span, by int) text.Span { return text.Span{Start: s.Start + by, End: s.End + by} }

// Definitions returns all definitions, in order of position.
func (x *Index) Definitions() []Definition {
	if x.language.outline == nil {
		return nil
	}
	x.resplit()
	x.parseAll()
	count := 0
	for _, r := range x.regions {
		count += len(r.definitions)
	}
	all := make([]Definition, 0, count)
	for i, r := range x.regions {
		for _, d := range r.definitions {
			all = append(all, d.shifted(x.starts[i]))
		}
	}
	return all
}

// Around returns the innermost definition at offset, else the one that starts
// or ends on its line. After typing inside a body it answers without parsing,
// from the shifted previous result; call Definitions first for an exact answer.
func (x *Index) Around(offset int) (Definition, bool) {
	if x.language.outline == nil {
		return Definition{}, false
	}
	offset = min(max(offset, 0), x.text.Len())
	if x.reshaped {
		x.resplit()
	}
	i := x.regionAt(offset)
	definitions, start := x.parse(i), x.starts[i]
	line := shift(x.text.LineSpan(x.text.Line(offset)), -start)
	offset -= start
	best, found := innermost(definitions, text.Span{Start: offset, End: offset})
	// One that has this line to itself is closer than one that merely surrounds the line.
	if !found || best.Span.Start < line.Start && best.Span.End > line.End {
		for _, d := range definitions {
			if line.Start <= d.Span.End && d.Span.End < offset || offset < d.Span.Start && d.Span.Start <= line.End {
				return d.shifted(start), true
			}
		}
	}
	return best.shifted(start), found
}

func innermost(definitions []Definition, s text.Span) (best Definition, found bool) {
	after := sort.Search(len(definitions), func(i int) bool { return definitions[i].Span.Start > s.Start })
	for _, d := range slices.Backward(definitions[:after]) {
		if s.End <= d.Span.End {
			return d, true
		}
	}
	return Definition{}, false
}
