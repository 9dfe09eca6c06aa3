package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// standIn returns a new remark that stands where lines of code were, and how many of those are lost.
// Wordings are endless, so what counts is that the code is gone and that the remark describes none.
func (c *change) standIn(h hunk) (remark Line, lost int) {
	const many = 3
	if len(h.added) == 0 || len(h.removed) == 0 {
		return remark, 0
	}
	said := strings.Join(xslices.Map(h.added, func(l Line) string { return l.Text }), "\n")
	isCode := func(s Source, l Line) bool { return hasWord(s.Code(l.Span)) && !suspect().aside.MatchString(l.Text) }
	code := 0
	for _, line := range h.added {
		if isCode(c.after, line) {
			code++
		}
	}
	if len(h.removed) <= code {
		return remark, 0
	}
	for _, line := range h.removed {
		if isCode(c.before, line) && !strings.Contains(said, line.Text) { // or it is commented out
			lost++
		}
	}
	lost -= code
	for i, line := range h.added {
		words := c.remarkIn(line)
		switch {
		case strings.HasPrefix(words, "* @"): // a tag of a doc comment
		case lost < 1 || !hasWord(words) && !suspect().placeholder.MatchString(words) || c.rewords(h, i):
		case suspect().placeholder.MatchString(words) && (code == 0 || lost > 1 && c.standsAlone(h.added, i)):
			return line, lost
		case strings.HasPrefix(line.Text, "* ") && words == line.Text: // a stand-in is a comment of its own, not a line in one
		case c.explains(h, i), lost == 1 && len(h.removed) == 1 && len(line.Text) > len(h.removed[0].Text): // it would save nothing
		case code == 0 && (lost >= many || c.opensBlock(h.added[0]) && c.describesNothing(h.added[len(h.added)-1])):
			return line, lost
		case strings.ContainsAny(line.Text[:1], `"'`): // a docstring describes what is above it
		case !isCode(c.after, line) && lost >= many && c.standsAlone(h.added, i) && (c.describesNothing(line) || i == len(h.added)-1 || c.usesLostName(h)):
			return line, lost
		}
	}
	return remark, 0
}

// explains reports whether a remark is about the code right below it: it is too
// long for a stand-in, or that code had a remark above it before.
func (c *change) explains(h hunk, i int) bool {
	const manyWords = 20
	paragraph := c.paragraph(h.added, i)
	last := paragraph[len(paragraph)-1]
	if c.describesNothing(last) || c.usesLostName(h) {
		return false
	}
	return len(strings.Fields(c.after.Text[paragraph[0].Start:last.End])) > manyWords || slices.ContainsFunc(h.removed, func(old Line) bool {
		return !hasWord(c.before.Code(old.Span)) && hasWord(old.Text) && strings.TrimSpace(c.before.below(old)) == strings.TrimSpace(c.after.below(last))
	})
}

// rewords reports whether a remark is a new version of one that the hunk removes, or continues one.
func (c *change) rewords(h hunk, i int) bool {
	const start = 16 // bytes
	lines := c.paragraph(h.added, i)
	if suspect().placeholder.MatchString(h.added[i].Text) {
		lines = h.added[i : i+1]
	}
	return slices.ContainsFunc(lines, func(line Line) bool {
		remark := c.remarkIn(line)
		return len(remark) >= start && slices.ContainsFunc(h.removed, func(l Line) bool { return strings.HasPrefix(l.Text, remark[:start]) })
	})
}

// remarkIn returns a line's comment, or the line if it is only a remark.
func (c *change) remarkIn(line Line) string {
	if suspect().aside.MatchString(line.Text) && (IsProse(c.language) || line.Text[0] != '(' && line.Text[0] != '[' || !strings.ContainsAny(line.Text, ",=\"'.")) {
		return line.Text
	}
	var words []byte
	for i, b := range []byte(c.after.Code(line.Span)) {
		if b == ' ' {
			words = append(words, c.after.Text[line.Start+i])
		}
	}
	return strings.TrimSpace(string(words))
}

// paragraph returns a line with the remarks that adjoin it.
func (c *change) paragraph(lines []Line, i int) []Line {
	isRemark := func(l Line) bool { return !hasWord(c.after.Code(l.Span)) && c.remarkIn(l) != "" }
	first, last := i, i
	for first > 0 && lines[first-1].End+1 == lines[first].Start && isRemark(lines[first-1]) {
		first--
	}
	for last+1 < len(lines) && lines[last].End+1 == lines[last+1].Start && isRemark(lines[last+1]) {
		last++
	}
	return lines[first : last+1]
}

// standsAlone reports whether a remark is of a line or two, rather than a paragraph of explanation.
func (c *change) standsAlone(lines []Line, i int) bool { return len(c.paragraph(lines, i)) <= 2 }

// opensBlock reports whether a line is the first of its block.
func (c *change) opensBlock(line Line) bool {
	above := strings.TrimSpace(c.after.Text[:line.Start])
	return strings.HasSuffix(above, "{") || strings.HasSuffix(above, ":")
}

// describesNothing reports whether what follows a remark is a blank line, or the end of its block.
func (c *change) describesNothing(line Line) bool {
	next := c.after.below(line)
	return !hasWord(next) || len(text.Indent(next)) < len(line.Indent)
}

// usesLostName reports whether the code around a hunk still uses a variable that only the hunk's lost lines gave a value.
func (c *change) usesLostName(h hunk) bool {
	const near = 4 << 10
	at := h.added[0].Start
	around := c.after.Code(text.Span{Start: max(0, at-near), End: min(len(c.after.Text), at+near)})
	above, below := around[:min(at, near)], around[min(at, near):]
	if end := regexp.MustCompile(`\n\S`).FindStringIndex(below); end != nil {
		below = below[:end[0]]
	}
	for _, line := range h.removed {
		for _, m := range suspect().assigned.FindAllStringSubmatch(c.before.Code(line.Span), 1) {
			word := regexp.MustCompile(`(^|[^\w.$])` + regexp.QuoteMeta(m[1]) + `\b`)
			if use := word.FindStringIndex(below); use != nil && !word.MatchString(above) && !strings.Contains(below[use[1]:text.NextLine(below, use[1])], "= ") {
				return true
			}
		}
	}
	return false
}

// abridged returns a new line that only hints at the text it replaces, which need not be code: a line
// that is cut short with dots, a short remark in place of a comment, or a body that is only a comment.
func (c *change) abridged(h hunk) (Line, int) {
	const telling, fewWords, many = 12, 5, 3
	for _, line := range h.added {
		start, _, cut := strings.Cut(strings.ReplaceAll(line.Text, "…", "..."), " ...")
		remark := c.remarkIn(line)
		switch {
		case cut && len(start) >= telling && strings.Contains(c.after.Code(line.Span), "\x00") && slices.ContainsFunc(h.removed, func(old Line) bool {
			return strings.HasPrefix(old.Text, start+" ") && len(old.Text) > len(line.Text)+telling && !strings.Contains(old.Text, "...") && !strings.Contains(line.Text, "(...")
		}):
			return line, 1
		case len(h.removed) < len(h.added)+many-1:
		case remark == line.Text && len(strings.Fields(remark)) <= fewWords && suspect().placeholder.MatchString(remark) && c.standsAlone(h.added, slices.Index(h.added, line)) && !hasWord(c.before.Code(h.removed[0].Span)),
			suspect().emptied.MatchString(line.Text) && slices.ContainsFunc(h.removed, func(old Line) bool { return strings.HasSuffix(old.Text, "{") && strings.HasPrefix(line.Text, old.Text) }):
			return line, len(h.removed)
		}
	}
	return Line{}, 0
}
