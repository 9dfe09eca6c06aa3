package codelens

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"opencode-lsp/internal/text"
)

// A Kind says what a definition defines.
type Kind int

// The kinds of definition.
const (
	Function Kind = iota
	Method
	Type // a class, struct, interface, enum or the like

	// Only finds have these.
	extension // holds methods of a type defined elsewhere, as Rust's impl does
	module    // holds definitions, which are tests if it is marked as one
	lead      // a decorator or keyword that belongs to the definition after it
	prose     // text that the lexer takes for code
	member    // a function in an object literal: a method, unless it takes only one line

	// Only declarations have these.
	Value // a constant, a variable, a field, or whatever else has no body
	Group // Go's const ( … )
)

// A Definition is a function, method or type that has a name and a body.
type Definition struct {
	Name     string
	Kind     Kind
	NameSpan text.Span
	Span     text.Span // with doc comment, decorators and `export`; without a final line end
	Test     bool      // a test, or inside a test file or module
}

func (d Definition) shifted(by int) Definition {
	d.NameSpan, d.Span = shift(d.NameSpan, by), shift(d.Span, by)
	return d
}

// A find is what a parser or the scanner reports. One name may be found more than once.
type find struct {
	kind       Kind
	name, span text.Span
}

// assemble turns the finds in one region into its definitions, and drops the notes that are in prose.
func assemble(src string, finds []find, r *layout, testFile bool) []Definition {
	// A body that is never closed ends with the region's last code.
	end := len(strings.TrimRight(src, " \t\n"))
	var leads []text.Span
	var all []Definition
	for _, f := range finds {
		f.span.End = min(f.span.End, end)
		switch {
		case f.kind == prose:
			first := sort.Search(len(r.notes), func(i int) bool { return r.notes[i].comment.Start >= f.span.Start })
			after := sort.Search(len(r.notes), func(i int) bool { return r.notes[i].comment.Start >= f.span.End })
			r.notes = slices.Delete(r.notes, first, max(first, after))
		case f.kind == lead:
			leads = append(leads, f.span)
		case !f.name.Empty() && f.name.End <= f.span.End:
			f.span.End = f.span.Start + len(strings.TrimRight(src[f.span.Start:f.span.End], " \t\n"))
			if strings.HasPrefix(src[f.span.End:], ";") {
				f.span.End++
			}
			all = append(all, Definition{Name: strings.Clone(src[f.name.Start:f.name.End]), Kind: f.kind, NameSpan: f.name, Span: f.span})
		}
	}
	slices.SortFunc(all, func(a, b Definition) int {
		return cmp.Or(a.NameSpan.Start-b.NameSpan.Start, a.Span.Start-b.Span.Start, b.Span.End-a.Span.End, int(b.Kind-a.Kind))
	})
	all = slices.CompactFunc(all, func(a, b Definition) bool { return a.NameSpan.Start == b.NameSpan.Start })
	all = slices.DeleteFunc(dropRenamed(src, all), func(d Definition) bool {
		return d.Kind == member && !strings.Contains(src[d.NameSpan.Start:max(d.NameSpan.Start, d.Span.End)], "\n")
	})
	slices.SortFunc(leads, func(a, b text.Span) int { return cmp.Or(a.End-b.End, b.Start-a.Start) })
	for i := range all {
		d := &all[i]
		if d.Kind == member {
			d.Kind = Method
		}
		d.Span.Start = attach(src, d.Span.Start, leads, r)
		d.Test = testFile || isTest(d, src[max(d.Span.Start, d.NameSpan.Start-maxShortToken):d.NameSpan.Start])
	}
	slices.SortStableFunc(all, func(a, b Definition) int { return a.Span.Start - b.Span.Start })
	return inherit(all)
}

// dropRenamed keeps one of two names for the same body, as in a = function b() {…}:
// the first. In typedef struct a {…} b the first too, with the whole statement.
func dropRenamed(src string, all []Definition) []Definition {
	kept := all[:0]
	for _, d := range all {
		if n := len(kept) - 1; n >= 0 {
			last := &kept[n]
			if d.Span.End == last.Span.End && d.Span.Start >= last.NameSpan.End {
				if gives := strings.TrimSpace(src[last.NameSpan.End:d.Span.Start]); gives == "=" || gives == ":" && last.Kind == member {
					continue
				}
			}
			if d.Span.Start < last.Span.Start && d.Kind == Type && last.Kind == Type &&
				strings.TrimSpace(src[d.Span.Start:last.Span.Start]) == "typedef" {
				last.Span = d.Span
				continue
			}
		}
		kept = append(kept, d)
	}
	return kept
}

// inherit gives each definition what follows from the one around it, and drops mere containers.
func inherit(all []Definition) []Definition {
	var around []Definition
	kept := all[:0]
	for _, d := range all {
		for len(around) > 0 && around[len(around)-1].Span.End <= d.Span.Start {
			around = around[:len(around)-1]
		}
		if len(around) > 0 {
			parent := around[len(around)-1]
			d.Test = d.Test || parent.Test
			if d.Kind == Function && (parent.Kind == Type || parent.Kind == extension) {
				d.Kind = Method
			}
		}
		if around = append(around, d); d.Kind <= Type {
			kept = append(kept, d)
		}
	}
	return kept
}

// attach moves a definition's start back over its decorators and the comments
// right above it. An `ai:` comment at the very top is no part of it.
func attach(src string, start int, leads []text.Span, r *layout) int {
	for at := start; ; {
		end := len(strings.TrimRight(src[:at], " \t\n"))
		if s, ok := endingAt(leads, end, at); ok && s.Start < at {
			at, start = s.Start, s.Start
			continue
		}
		c, ok := endingAt(r.comments, end, at)
		if !ok || strings.Count(src[end:at], "\n") > 1 || !startsLine(src, c.Start) ||
			anyWord("#! //!", src[c.Start:c.End], strings.HasPrefix) { // those are about the file
			return start
		}
		at = c.Start
		if _, isNote := slices.BinarySearchFunc(r.notes, at, func(n note, at int) int { return n.comment.Start - at }); !isNote {
			start = at
		}
	}
}

// endingAt returns the last of spans that ends between from and to.
func endingAt(spans []text.Span, from, to int) (text.Span, bool) {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].End > to }) - 1
	if i < 0 || spans[i].End < from {
		return text.Span{}, false
	}
	return spans[i], true
}

func startsLine(src string, offset int) bool {
	before := strings.TrimRight(src[:offset], " \t")
	return before == "" || before[len(before)-1] == '\n'
}
