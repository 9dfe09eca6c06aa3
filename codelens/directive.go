package codelens

import (
	"sort"
	"strings"

	"opencode-lsp/internal/text"
)

// A DirectiveKind says what an `ai` comment wants.
type DirectiveKind int

// The kinds of directive, in the order of their marks.
const (
	Edit  DirectiveKind = iota // ai:
	Ask                        // ai?
	Agent                      // ai!

	directiveMarks = ":?!"
)

// A Directive is a comment that starts with `ai:`, `ai?` or `ai!`.
type Directive struct {
	Kind        DirectiveKind
	Instruction string
	// Span is what to delete for the comment to go away: its lines if it is
	// alone on them, else the comment and the blanks before it.
	Span text.Span
	// Target is the definition right below, else the innermost one around, else
	// the paragraph of code on or below its line, else empty at Span's start.
	// It may hold Span.
	Target text.Span
}

// A note is a directive whose target is not yet known.
type note struct {
	kind        DirectiveKind
	instruction string
	comment     text.Span
	span        text.Span
	alone       bool
}

// readNote reads the comment at c, if it is a directive.
func readNote(s *syntax, src string, c text.Span) (note, bool) {
	whole := src[c.Start:c.End]
	body := strings.TrimLeft(whole, "/*#-;%!<({[=\" \t")
	if len(body) < 3 || !strings.EqualFold(body[:2], "ai") || strings.IndexByte(directiveMarks, body[2]) < 0 ||
		strings.HasPrefix(body[2:], "::") {
		return note{}, false
	}
	n := note{kind: DirectiveKind(strings.IndexByte(directiveMarks, body[2])), comment: c}
	body = body[3:]
	for _, b := range s.blocks {
		if strings.HasPrefix(whole, b.open) {
			body = strings.TrimSuffix(body, b.close)
		}
	}
	if strings.HasPrefix(whole, "--[") {
		body = strings.TrimRight(body, "]=")
	}
	var lines []string
	for line := range strings.Lines(body) {
		if lines != nil {
			line = strings.TrimLeft(line, " \t*")
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	n.instruction = strings.Clone(strings.TrimSpace(strings.Join(lines, "\n")))
	if s == &scriptSyntax && strings.HasSuffix(src[:c.Start], "{") && strings.HasPrefix(src[c.End:], "}") && startsLine(src, c.Start-1) {
		c = text.Span{Start: c.Start - 1, End: c.End + 1} // in JSX the braces are only there for the comment
	}
	n.span, n.alone = removal(src, c)
	return n, n.instruction != ""
}

func removal(src string, c text.Span) (span text.Span, alone bool) {
	start := len(strings.TrimRight(src[:c.Start], " \t"))
	end := len(src) - len(strings.TrimLeft(src[c.End:], " \t"))
	switch {
	case !startsLine(src, c.Start):
		if end == c.End && end < len(src) && wordByte(src[end]) {
			start = c.Start // the blanks keep two words apart
		}
		return text.Span{Start: start, End: c.End}, false
	case end < len(src) && src[end] != '\n':
		return text.Span{Start: c.Start, End: end}, false // the blanks before it indent the code after it
	}
	return text.Span{Start: start, End: min(end+1, len(src))}, true
}

// Directives returns all directives, in order of position.
func (x *Index) Directives() []Directive {
	x.resplit()
	var all []Directive
	for i := range x.regions {
		for _, n := range x.notes(i) {
			all = append(all, x.resolve(i, n))
		}
	}
	return all
}

// DirectiveAt returns the directive that starts on the line of offset.
func (x *Index) DirectiveAt(offset int) (Directive, bool) {
	line := x.text.LineSpan(x.text.Line(offset))
	if !anyWord("ai: ai? ai!", strings.ToLower(x.text.Slice(line.Start, line.End)), strings.Contains) {
		return Directive{}, false
	}
	x.resplit()
	i := x.regionAt(line.Start)
	notes, line := x.notes(i), shift(line, -x.starts[i])
	n := sort.Search(len(notes), func(n int) bool { return notes[n].comment.Start >= line.Start })
	if n == len(notes) || notes[n].comment.Start > line.End {
		return Directive{}, false
	}
	return x.resolve(i, notes[n]), true
}

// notes returns those of a region that a parser, too, takes for comments.
func (x *Index) notes(i int) []note {
	if len(x.regions[i].notes) > 0 {
		x.parse(i)
	}
	return x.regions[i].notes
}

func (x *Index) resolve(i int, n note) Directive {
	start, definitions := x.starts[i], x.parse(i)
	d := Directive{Kind: n.kind, Instruction: n.instruction, Span: shift(n.span, start)}
	place := n.comment.Start
	if !n.alone {
		place = min(place, n.span.Start) // right after a body, it is about that body
	}
	target, found := innermost(definitions, text.Span{Start: place, End: place})
	// One in a doc comment, or among decorators, is about the definition that holds it.
	if next := sort.Search(len(definitions), func(j int) bool { return definitions[j].Span.Start >= n.comment.End }); next < len(definitions) {
		if below := definitions[next]; (n.alone || n.span.Start == n.comment.Start) && x.regions[i].leadsTo(x.text, start, n, below.Span.Start) {
			target, found = below, true
		}
	}
	if found {
		d.Target = shift(target.Span, start)
	} else {
		d.Target = x.paragraph(d.Span, n.alone)
	}
	return d
}

// leadsTo reports whether nothing but indentation and other directives lies between n and offset.
func (r *region) leadsTo(t *text.Text, start int, n note, offset int) bool {
	const maxStacked = 16
	at := n.span.End
	next := sort.Search(len(r.notes), func(i int) bool { return r.notes[i].span.Start >= at })
	for _, other := range r.notes[next:min(len(r.notes), next+maxStacked)] {
		if other.span.Start == at && other.span.End <= offset {
			at = other.span.End
		}
	}
	return offset-at < maxShortToken && strings.Trim(t.Slice(start+at, start+offset), " \t") == ""
}

// maxParagraph bounds, in bytes either way, the code that a directive outside any definition is about.
const maxParagraph = 4 << 10

// paragraph returns the lines without a blank one that follow a comment, or that hold it.
func (x *Index) paragraph(c text.Span, alone bool) text.Span {
	from := max(0, c.Start-maxParagraph)
	near := x.text.Slice(from, c.End+maxParagraph)
	blank := func(start int) bool { return strings.TrimSpace(near[start:text.NextLine(near, start)]) == "" }
	first, last := text.LineStart(near, c.End-from), text.LineStart(near, c.End-from)
	if alone && (c.End == x.text.Len() || blank(first)) {
		return text.Span{Start: c.Start, End: c.Start}
	}
	for !alone && first > 0 && !blank(text.LineStart(near, first-1)) {
		first = text.LineStart(near, first-1)
	}
	for next := text.NextLine(near, last); !blank(next); next = text.NextLine(near, next) {
		last = next
	}
	return text.Span{Start: x.text.LineStart(x.text.Line(from + first)), End: x.text.LineSpan(x.text.Line(from + last)).End}
}
