package reply

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// substitute returns the edit of a pair. It looks in the target, and failing that in the file.
func (f *file) substitute(find, replace string) (text.Edit, error) {
	find, replace = f.unquote(find), f.unquote(replace)
	if blank(find) {
		return text.Edit{}, ErrNoMatch
	}
	for _, scope := range []text.Span{f.Span, f.all()} {
		exact, lines := matches(f.Text, find, scope), f.bare().matches(find, scope)
		switch {
		case len(lines) == 1:
			return f.fitPair(lines[0], find, replace), nil
		case len(exact) == 1:
			return f.fitPair(exact[0], find, replace), nil
		case len(exact)+len(lines) > 0:
			return text.Edit{}, ErrNoMatch
		}
	}
	return text.Edit{}, ErrNoMatch
}

// unquote drops what a quotation has that the file has not: the line ends that
// only put a tag on a line of its own, and the marks around the target.
func (f *file) unquote(s string) string {
	if blank(firstLine(s)) && strings.Contains(s, "\n") {
		s = s[text.NextLine(s, 0):]
	}
	if blank(lastLine(s)) && strings.Contains(s, "\n") {
		s = s[:strings.LastIndexByte(s, '\n')]
	}
	if strings.HasPrefix(s, "<target>") && !strings.Contains(f.Text, "<target>") {
		s = strings.Replace(strings.TrimPrefix(s, "<target>"), "</target>", "", 1)
	}
	return s
}

// matches returns the first two places in scope that hold find.
func matches(s, find string, scope text.Span) (found []text.Span) {
	for at := scope.Start; len(found) < 2 && at < scope.End; at++ {
		i := strings.Index(s[at:scope.End], find)
		if i < 0 {
			break
		}
		at += i
		found = append(found, text.Span{Start: at, End: at + len(find)})
	}
	return found
}

// bareLines is a text without its indentation and its blank lines, each line between two line ends.
type bareLines struct {
	text   string
	starts []int       // of each line in text, and of one more
	spans  []text.Span // of each line in the original, without white space
}

func strip(s string) (bare bareLines) {
	var b strings.Builder
	at := 0
	for line := range strings.Lines(s) {
		if core := strings.Trim(line, blanks); core != "" {
			start := at + len(indentOf(line))
			bare.starts, bare.spans = append(bare.starts, b.Len()), append(bare.spans, text.Span{Start: start, End: start + len(core)})
			b.WriteString("\n" + core)
		}
		at += len(line)
	}
	bare.text, bare.starts = b.String()+"\n", append(bare.starts, b.Len())
	return bare
}

// matches returns the first two runs of whole lines in scope that equal find but for white space at their ends.
func (b bareLines) matches(find string, scope text.Span) []text.Span {
	first, _ := slices.BinarySearchFunc(b.spans, scope.Start, func(s text.Span, at int) int { return s.Start - at })
	last := len(b.spans) - len(from(b.spans, scope.End))
	want := strip(find)
	found := matches(b.text, want.text, text.Span{Start: b.starts[first], End: b.starts[last] + 1})
	for i, s := range found {
		line, _ := slices.BinarySearch(b.starts, s.Start)
		found[i] = text.Span{Start: b.spans[line].Start, End: b.spans[line+len(want.spans)-1].End}
	}
	return found
}

// fitPair returns the edit that puts replace where find matched, moved by as much as find was off.
func (f *file) fitPair(span text.Span, find, replace string) text.Edit {
	startsLine := blank(f.lead(f.core(span).Start))
	switch {
	case replace == "":
		return f.remove(span)
	case inside(f.literals, span.Start) && f.slice(span) == find,
		!strings.Contains(replace, "\n") && f.slice(span) == find && !(startsLine && indentOf(replace) != indentOf(find)):
		return text.Edit{Span: span, New: replace}
	}
	// White space around both texts is context, and span has none.
	span = f.core(span)
	find, replace = trimShared(find, replace)
	start := text.LineStart(f.Text, span.Start)
	was, quoted, lines := f.lines(text.Span{Start: start, End: span.End}), f.restyle(span, find), f.restyle(span, replace)
	wasRest, hasRest := margin(was[1:])
	quotedRest, _ := margin(quoted[1:])
	switch {
	case quoted[0].indent == "" && hasRest && quotedRest == wasRest: // only the first line was quoted without its indentation
		if lines[0].indent == "" {
			lines[0].indent = was[0].indent
		}
	case quoted[0].indent == "" && !hasRest && was[0].indent != "": // the quotation does not tell
		align(lines, was)
	default:
		from, _ := margin(quoted)
		to, _ := margin(was)
		shift(lines, from, to)
	}
	return f.put(span, lines)
}

// trimShared returns find without the blank lines around it, and replace without the same ones.
func trimShared(find, replace string) (string, string) {
	core := trimBlankLines(find)
	before, after, _ := strings.Cut(find, core)
	return core, strings.TrimSuffix(strings.TrimPrefix(replace, before), after)
}
