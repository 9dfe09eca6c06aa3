package reply

import (
	"strings"

	"opencode-lsp/internal/text"
)

// A line is one line of code, apart from its indentation.
type line struct {
	indent, rest string
	fixed        bool // blank, or inside a string literal: it must not move
}

func (t Target) split(code string) []line {
	literals := t.Language.Literals(code)
	var lines []line
	at := 0
	for s := range strings.SplitSeq(code, "\n") {
		for len(literals) > 0 && literals[0].End <= at {
			literals = literals[1:]
		}
		rest := strings.TrimLeft(s, " \t")
		lines = append(lines, line{s[:len(s)-len(rest)], rest, rest == "" || len(literals) > 0 && literals[0].Start < at})
		at += len(s) + 1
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

// shift moves lines from one margin to another.
func shift(lines []line, from, to string) {
	for i, l := range lines {
		if rest, ok := strings.CutPrefix(l.indent, from); ok && !l.fixed {
			lines[i].indent = to + rest
		}
	}
}

// unit returns one level of indentation: a tab, some spaces, or "" if lines do not tell.
func unit(lines []line) string {
	votes, best, previous := map[string]int{}, "", ""
	for _, l := range lines {
		if l.fixed {
			continue
		}
		if step, deeper := strings.CutPrefix(l.indent, previous); deeper && step != "" && step != " " {
			if step[0] == '\t' {
				step = "\t"
			}
			if votes[step]++; votes[step] > votes[best] || votes[step] == votes[best] && len(step) < len(best) {
				best = step
			}
		}
		previous = l.indent
	}
	return best
}

// restyle returns code's lines, indented with tabs or spaces as the file is near span.
func (t Target) restyle(span text.Span, code string) []line {
	const near = 4 << 10
	lines := t.split(code)
	around := t.Text[text.LineStart(t.Text, max(0, span.Start-near)):min(len(t.Text), span.End+near)]
	from, to := unit(lines), unit(t.split(around))
	if from == "" || to == "" || from[0] == to[0] {
		return lines
	}
	for i, l := range lines {
		if !l.fixed {
			lines[i].indent = strings.ReplaceAll(l.indent, from, to)
		}
	}
	return lines
}

func join(lines []line) string {
	parts := make([]string, len(lines))
	for i, l := range lines {
		parts[i] = l.indent + l.rest
	}
	return strings.Join(parts, "\n")
}

// fit returns the edit that puts code in span's place, at its indentation. The
// white space at either end of the span stays as it is.
func (t Target) fit(span text.Span, code string) text.Edit {
	old := t.Text[span.Start:span.End]
	if code == "" {
		return t.remove(span)
	}
	if core := strings.TrimSpace(old); core != "" {
		span.Start += strings.Index(old, core)
		span.End = span.Start + len(core)
	}
	start := text.LineStart(t.Text, span.Start)
	was, lines := t.split(t.Text[start:span.End]), t.restyle(span, code)
	inline := strings.TrimSpace(t.Text[start:span.Start]) != ""
	to, found := margin(was)
	if !found {
		to = was[0].indent
	}
	from, _ := margin(lines)
	oldRest, hadRest := margin(was[1:])
	newRest, _ := margin(lines[1:])
	switch {
	case !found && to == "": // at a bare cursor only the model knows the depth
	case lines[0].indent == "" && (hadRest && newRest == oldRest || inline && strings.HasPrefix(newRest, to)):
		lines[0].indent = was[0].indent // the tag took only the first line's indentation
	default:
		shift(lines, from, to)
	}
	if inline {
		lines[0].indent = ""
	} else {
		span.Start = start
	}
	return text.Edit{Span: span, New: join(lines)}
}

// fitLines returns the edit that replaces the whole lines which find matched,
// moving replace by as much as find was off.
func (t Target) fitLines(span text.Span, find, replace string) text.Edit {
	if replace == "" {
		return t.remove(span)
	}
	old := t.Text[span.Start:span.End]
	if old == find {
		return text.Edit{Span: span, New: replace}
	}
	was, quoted, lines := t.split(old), t.split(find), t.restyle(span, replace)
	oldRest, _ := margin(was[1:])
	newRest, _ := margin(lines[1:])
	firstOnly := len(quoted) > 1 && strings.HasSuffix(old, find) || len(quoted) == 1 && strings.HasPrefix(newRest, was[0].indent) && newRest == was[0].indent
	if lines[0].indent == "" && firstOnly && strings.HasPrefix(newRest, oldRest[:min(len(oldRest), len(was[0].indent))]) {
		lines[0].indent = was[0].indent
		return text.Edit{Span: span, New: join(lines)}
	}
	from, _ := margin(t.restyle(span, find))
	to, _ := margin(was)
	shift(lines, from, to)
	return text.Edit{Span: span, New: join(lines)}
}

// remove returns the edit that deletes span, and its lines if nothing else is on them.
func (t Target) remove(span text.Span) text.Edit {
	start, end := text.LineStart(t.Text, span.Start), text.NextLine(t.Text, span.End)
	if !span.Empty() && strings.TrimSpace(t.Text[start:span.Start]+t.Text[span.End:end]) == "" {
		span = text.Span{Start: start, End: end}
	}
	return text.Edit{Span: span}
}
