package reply

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

// A line is one line of code, apart from its indentation.
type line struct {
	indent, rest string
	fixed        bool // blank, or inside a string literal: it must not move
	opens        bool // it ends with what opens a block
}

func (s source) lines(span text.Span) (lines []line) {
	at, code := span.Start, s.code(span)
	for whole := range strings.SplitSeq(s.slice(span), "\n") {
		indent := indentOf(whole)
		end := strings.TrimRight(code[at-span.Start:][:len(whole)], " \t")
		lines = append(lines, line{
			indent: indent, rest: whole[len(indent):], fixed: indent == whole || inside(s.literals, at),
			opens: strings.HasSuffix(end, "{") || strings.HasSuffix(end, ":"),
		})
		at += len(whole) + 1
	}
	return lines
}

// margin returns the smallest indentation among lines, and whether any of them counts.
func margin(lines []line) (indent string, found bool) {
	for _, l := range lines {
		if !l.fixed && (!found || len(l.indent) < len(indent)) {
			indent, found = l.indent, true
		}
	}
	return indent, found
}

// shift moves lines from one margin to another. A line outside the margin stays as far outside.
func shift(lines []line, from, to string) {
	for i, l := range lines {
		if rest, ok := strings.CutPrefix(l.indent, from); ok && !l.fixed {
			lines[i].indent = to + rest
		} else if !l.fixed {
			lines[i].indent = to[:max(0, len(to)-max(0, len(from)-len(l.indent)))]
		}
	}
}

// unit returns the commonest indentation of a block: a tab, some spaces, or "" if lines do not tell.
func unit(lines []line) (best string) {
	votes := map[string]int{}
	var previous line
	for _, l := range lines {
		if l.fixed {
			continue
		}
		if step, ok := strings.CutPrefix(l.indent, previous.indent); ok && step != "" && previous.opens {
			if step[0] == '\t' {
				step = "\t"
			}
			if votes[step]++; votes[step] > votes[best] || votes[step] == votes[best] && len(step) < len(best) {
				best = step
			}
		}
		previous = l
	}
	return best
}

// unitNear returns one level of the file's indentation near span, or "".
func (f *file) unitNear(span text.Span) string {
	const near = 4 << 10
	start := max(0, span.Start-near)
	if start > 0 {
		start = min(span.Start, text.NextLine(f.Text[:span.Start], start))
	}
	lines := f.lines(text.Span{Start: start, End: min(len(f.Text), span.End+near)})
	if u := unit(lines); u != "" {
		return u
	}
	for _, l := range lines {
		if !l.fixed && strings.HasPrefix(l.indent, "\t") {
			return "\t"
		}
	}
	if f.is("go", "makefile") {
		return "\t"
	}
	return ""
}

// restyle returns code's lines, with each level of indentation as the file has it near span.
func (f *file) restyle(span text.Span, code string) []line {
	const usual = "    "
	// Code for the middle of a string is text, and must not be read as code.
	s := source{text: code, literals: []text.Span{{End: len(code)}}}
	if !inside(f.literals, span.Start) {
		s = f.lex(code)
	}
	if holds(f.literals, span.Start) && len(s.comments) > 0 && s.isDocstring(s.comments[0]) && blank(code[:s.comments[0].Start]) {
		s.literals = append([]text.Span{s.comments[0]}, s.literals...) // it only looks like a docstring out of its place
	}
	lines := s.lines(s.all())
	own, to := cmp.Or(unit(lines), usual), f.unitNear(span)
	if len(own) > len(usual) { // the first line has lost its indentation
		own = usual
	}
	if to == "" || f.isProse() {
		return lines
	}
	// Spaces change their width only if none of them align, which would be lost.
	for _, l := range lines {
		if to != "\t" && own != "\t" && !l.fixed && len(l.indent)%len(own) != 0 && !strings.HasPrefix(l.rest, "*") {
			own = to
		}
	}
	for i, l := range lines {
		if rest := strings.TrimLeft(l.indent, "\t"); !l.fixed && rest != l.indent {
			lines[i].indent = strings.Repeat(to, len(l.indent)-len(rest)) + rest
		} else if !l.fixed {
			lines[i].indent = strings.ReplaceAll(l.indent, own, to)
		}
	}
	return lines
}

// continues matches a line that the next one is indented under, though it opens no block.
var continues = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[(\[\\=>+&|.]$|\([^)]*,$|^- |^(if|for|while|else)\b.*[^;}]$|^else$`)
})

// align moves lines to where the lines was are.
func align(lines, was []line) {
	to, _ := margin(was)
	own, _ := margin(lines)
	if first := was[0].indent; lines[0].indent == "" && lostFirstIndent(lines, first, to) {
		lines[0].indent = first
	} else {
		shift(lines, own, to)
	}
}

// lostFirstIndent reports whether lines are in place at the margin to, but for
// the first, whose indentation went with the white space after a tag.
func lostFirstIndent(lines []line, first, to string) bool {
	if rest, found := margin(lines[1:]); !found || !strings.HasPrefix(rest, to) {
		return !found
	}
	for _, l := range lines[1:] {
		if !l.fixed {
			deeper := lines[0].opens || continues().MatchString(lines[0].rest) || strings.HasPrefix(l.rest, ".")
			return !deeper || len(l.indent) > len(first)
		}
	}
	return true
}

// fit returns the edit that puts code in span's place, at its indentation. The
// white space at either end of the span stays as it is.
func (f *file) fit(span text.Span, code string) text.Edit {
	if code == "" {
		return f.remove(span)
	}
	span = f.core(span)
	lines := f.restyle(span, code)
	if span.Empty() && blank(f.lead(span.Start)) {
		return f.insert(span.Start, lines)
	}
	was := f.lines(text.Span{Start: text.LineStart(f.Text, span.Start), End: span.End})
	if was[0].fixed { // a line of a string
		lines[0].indent = cmp.Or(lines[0].indent, was[0].indent)
	} else {
		align(lines, was)
	}
	return f.put(span, lines)
}

// insert returns the edit that adds lines at a cursor with only indentation before it.
func (f *file) insert(at int, lines []line) text.Edit {
	start := text.LineStart(f.Text, at)
	here := f.tail(start)
	indent := indentOf(here)
	if own, _ := margin(lines); here != "" || own == "" { // on an empty line, the model may know better
		if here == "" {
			indent = f.indentAt(at)
		}
		align(lines, []line{{indent: indent}})
	}
	if blank(here) {
		return text.Edit{Span: text.Span{Start: start, End: start + len(here)}, New: join(lines)}
	}
	return text.Edit{Span: text.Span{Start: start, End: start}, New: join(lines) + "\n"}
}

// indentAt returns the indentation that an empty line has by its neighbours.
func (f *file) indentAt(at int) string {
	if f.isProse() {
		return ""
	}
	above, below := f.core(text.Span{End: at}).End, f.core(text.Span{Start: at, End: len(f.Text)}).Start
	previous := f.lines(text.Span{Start: text.LineStart(f.Text, above), End: above})[0]
	next, closes := indentOf(f.lead(below)), below < len(f.Text) && strings.Contains(")]}", f.Text[below:below+1])
	switch {
	case previous.opens && len(next) <= len(previous.indent):
		return previous.indent + cmp.Or(f.unitNear(text.Span{Start: at, End: at}), "    ")
	case closes:
		return previous.indent
	}
	return next
}

// put returns the edit that writes lines in span's place. The first is indented only if span starts its line.
func (f *file) put(span text.Span, lines []line) text.Edit {
	if lead := f.lead(span.Start); blank(lead) {
		span.Start -= len(lead)
	} else {
		lines[0].indent = ""
	}
	return text.Edit{Span: span, New: join(lines)}
}

func join(lines []line) string {
	parts := make([]string, len(lines))
	for i, l := range lines {
		parts[i] = l.indent + l.rest
	}
	return strings.Join(parts, "\n")
}

// remove returns the edit that deletes span, and its lines if nothing else is on them.
func (f *file) remove(span text.Span) text.Edit {
	if core := f.core(span); !core.Empty() && blank(f.lead(core.Start)) && blank(f.tail(core.End)) {
		span = text.Span{Start: text.LineStart(f.Text, core.Start), End: text.NextLine(f.Text, core.End)}
	}
	return text.Edit{Span: span}
}
