package reply

import (
	"slices"
	"strings"

	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
)

var errIndent = &rewrite.Doubt{What: "was not indented as the file is",
	Advice: "Write each line with exactly the indentation that it should have in the file. To change only indentation, use a pair."}

// replaceTarget returns the edit that gives the target its new text.
func (t Target) replaceTarget(c change) (text.Edit, *rewrite.Doubt) {
	code, inline := c.replace, !strings.HasPrefix(c.replace, "\n")
	code = strings.TrimPrefix(code, "\n")
	if last := strings.LastIndexByte(code, '\n'); last >= 0 && strings.Trim(code[last+1:], " \t") == "" {
		code = code[:last]
	}
	code = t.unmark(code)
	e, start := text.Edit{Span: t.Span, New: code}, text.LineStart(t.Text, t.Span.Start)
	lead := t.Text[start:t.Span.Start]
	if above, below := t.Text[:t.Span.Start], t.Text[t.Span.End:]; len(code) > len(above)+len(below) && len(strings.Fields(above+below)) > 3 {
		if rest, ok := strings.CutPrefix(code, t.Text[:t.Span.Start]); ok && strings.HasSuffix(rest, strings.TrimRight(t.Text[t.Span.End:], "\n")) {
			e.New = strings.TrimSuffix(rest, strings.TrimRight(t.Text[t.Span.End:], "\n")) // it is the whole file
			return e, nil
		}
	}
	if strings.TrimSpace(code) == "" && t.MustStay && t.Name != "" {
		return e, errFragment
	} else if strings.TrimSpace(code) == "" {
		if code == "" && len(c.replace) <= 1 && !t.Span.Empty() && t.wholeLines(t.Span) {
			e.End = text.NextLine(t.Text, e.End)
		}
		return e, nil
	}
	if t.Span.Empty() && strings.TrimSpace(lead) == "" { // the code gets lines of its own
		old := t.Text[start:text.NextLine(t.Text, start)]
		if e.Start = start; strings.TrimSpace(old) != "" {
			e.End, e.New = start, code+"\n"
		} else {
			e.End = start + len(strings.TrimSuffix(old, "\n"))
		}
		if t.Text == "" {
			e.New += "\n"
		}
	}
	var doubt *rewrite.Doubt
	if e.Start == start {
		e.New, doubt = t.indent(e, inline)
	}
	if repeats := t.repeats(e, c.form); repeats != nil {
		doubt = repeats
	}
	return e, doubt
}

// indent returns an edit's text as it should stand in the file. That is the text
// as it is, unless it starts at column 0 where the target does not, and its
// unchanged lines do not say that it is in place.
func (t Target) indent(e text.Edit, inline bool) (string, *rewrite.Doubt) {
	file := rewrite.NewSource(t.Language, t.Text)
	edited := rewrite.NewSource(t.Language, t.Text[:e.Start]+e.New)
	was, lines := file.Lines(e.Span), edited.Lines(text.Span{Start: e.Start, End: len(edited.Text)})
	was, lines = slices.DeleteFunc(was, t.isDirective), slices.DeleteFunc(lines, t.isDirective)
	margin := t.marginAt(e, was)
	if len(was) > 0 && was[0].Indent == "" || len(lines) == 0 || lines[0].Indent != "" || margin == "" || edited.InLiteral(lines[0].Start) && !t.Language.Is("yaml") {
		return e.New, t.foreignIndent(edited, lines)
	}
	// A block scalar moves with its key; any other string stays as it is.
	lines = slices.DeleteFunc(lines, func(l rewrite.Line) bool { return edited.InLiteral(l.Start) && !t.Language.Is("yaml") })
	indents := map[string][]string{}
	for _, l := range was {
		indents[l.Text] = append(indents[l.Text], l.Indent)
	}
	if strings.Contains("\n"+e.New, "\n+") || closes(lines[0].Text) && (len(was) == 0 || !closes(was[0].Text)) {
		return e.New, nil
	}
	if at := indents[lines[0].Text]; slices.Contains(at, "") && !slices.Contains(at, margin) {
		return e.New, nil // the lines above it have gone
	}
	if slices.ContainsFunc(was, func(old rewrite.Line) bool {
		return old.Indent != "" && old.Indent != " " && strings.HasSuffix(lines[0].Text, old.Indent+old.Text)
	}) {
		return e.New, nil // it is commented out from column 0, and has its indentation still
	}
	inPlace, shifted := 0, 0
	for _, l := range lines[1:] {
		if slices.Contains(indents[l.Text], margin+l.Indent) {
			shifted++
		} else if slices.Contains(indents[l.Text], l.Indent) {
			inPlace++
		}
	}
	first := lines[0].Text
	opens := strings.HasSuffix(first, ":") || strings.HasSuffix(first, "{") || strings.HasPrefix(first, "- ")
	// With no unchanged line to go by, it may be that only the first line lacks its indentation.
	restInPlace := inPlace > shifted || shifted == 0 && len(lines) > 1 && (!opens || len(lines[1].Indent) > len(margin)) &&
		!slices.ContainsFunc(lines[1:], func(l rewrite.Line) bool { return !strings.HasPrefix(l.Indent, margin) })
	switch {
	case restInPlace && inline && (!opens || len(lines[1].Indent) > len(margin)):
		return margin + e.New, nil // it went with the white space after the tag
	case inPlace > shifted && indents[first] == nil && !opens:
		return e.New, nil
	case restInPlace, shifted == 0 && margin[0] == ' ' && len(lines) > 1 && len(was) > 1 && first == was[0].Text && opens && margin+lines[1].Indent != was[1].Indent:
		return e.New, errIndent
	}
	var edits []text.Edit
	level := spacesPerLevel(lines)
	for _, l := range lines {
		indent := l.Indent
		if margin[0] == '\t' && level != "" {
			indent = strings.ReplaceAll(indent, level, "\t")
		}
		edits = append(edits, text.Edit{Span: text.Span{Start: l.Start - e.Start, End: l.Start - e.Start + len(l.Indent)}, New: margin + indent})
	}
	moved := text.Apply(e.New, edits...)
	// It may be meant for column 0: if nothing else has changed, in prose, or as a new block after the last line of the old one.
	next := strings.TrimLeft(t.Text[e.End:], "\n")
	head := lines[max(0, slices.IndexFunc(lines, func(l rewrite.Line) bool { return l.Text[0] != '@' }))].Text
	leaves := indents[head] == nil && text.Indent(next) == "" && !closes(next) && slices.ContainsFunc(lines, func(l rewrite.Line) bool { return l.Indent != "" })
	if moved == t.Text[e.Start:e.End] || t.isText() || leaves || margin[0] == ' ' && strings.Contains(e.New, "\n\t") {
		return e.New, errIndent
	}
	return moved, nil
}

// closes reports whether code starts by ending a block.
func closes(code string) bool {
	return strings.IndexAny(code, ")]}") == 0 || code == "end" || strings.HasPrefix(code, "end\n") || strings.HasPrefix(code, "</")
}

func (t Target) isText() bool {
	return t.Language.Is("markdown") || t.Language.Is("plaintext")
}

// isDirective reports whether a line is the preprocessor's, which stands at column 0 at any depth.
func (t Target) isDirective(l rewrite.Line) bool {
	return l.Indent == "" && l.Text[0] == '#' && slices.ContainsFunc([]string{"c", "cpp", "csharp", "swift"}, t.Language.Is)
}

// marginAt returns the indentation of the lines that an edit replaces or, at a cursor, of the code around it.
func (t Target) marginAt(e text.Edit, was []rewrite.Line) string {
	if len(was) > 0 {
		return was[0].Indent
	}
	if here := text.Indent(t.Text[e.Start:]); here != "" || t.isText() {
		return here
	}
	above, below := strings.TrimRight(t.Text[:e.Start], " \t\n"), t.Text[e.Start:]
	below = below[text.LineStart(below, len(below)-len(strings.TrimLeft(below, " \t\n"))):]
	if closes(strings.TrimSpace(below)) {
		return max(text.Indent(above[text.LineStart(above, len(above)):]), text.Indent(below))
	}
	return min(text.Indent(above[text.LineStart(above, len(above)):]), text.Indent(below))
}

// spacesPerLevel returns the least indentation by spaces among lines.
func spacesPerLevel(lines []rewrite.Line) (level string) {
	for _, l := range lines {
		if len(l.Indent) > 1 && strings.Trim(l.Indent, " ") == "" && (level == "" || len(l.Indent) < len(level)) {
			level = l.Indent
		}
	}
	return level
}

// foreignIndent doubts code that is indented only with spaces in a file that has only tabs, or the other way round.
func (t Target) foreignIndent(edited rewrite.Source, lines []rewrite.Line) *rewrite.Doubt {
	for own, other := range map[string]string{"\t": "  ", "  ": "\t"} {
		uses := func(indent string) func(rewrite.Line) bool {
			return func(l rewrite.Line) bool { return strings.HasPrefix(l.Indent, indent) }
		}
		if i := slices.IndexFunc(lines, uses(other)); i >= 0 && !slices.ContainsFunc(lines, uses(own)) && !t.isText() &&
			strings.Contains(t.Text[t.Span.Start:t.Span.End], "\n"+own) && !strings.Contains(t.Text, "\n"+other) && strings.Trim(edited.Code(lines[i].Span), " \t\x00") != "" {
			return errIndent
		}
	}
	return nil
}
