package reply

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

var importLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(package [\w.]+;?\s*$|import[ (]|from [\w.]+ import |use [\w\\:]+[:;\\]|using [\w.]+;)`)
})

// imports returns the package clause and the imports that s starts with, after any comments.
func (s source) imports() (found []text.Span) {
	code := s.code(text.Span{End: min(len(s.text), reach)})
	for at := 0; ; {
		at = len(code) - len(strings.TrimLeft(code[at:], blanks))
		if !importLine().MatchString(firstLine(code[at:])) {
			return found
		}
		statement := text.Span{Start: at}
		for depth := 0; at < len(code) && (at == statement.Start || depth > 0); at = text.NextLine(code, at) {
			statement.End = at + len(firstLine(code[at:]))
			depth += s.depth(text.Span{Start: at, End: statement.End})
		}
		found = append(found, statement)
	}
}

// wholeFile returns the span of the file's text if code is all of it, from the same first import on.
// Such code may have changed the imports in any way.
func (f *file) wholeFile(code string) (text.Span, bool) {
	s := f.lex(code)
	theirs, ours := s.imports(), f.imports()
	if len(theirs) == 0 || len(ours) == 0 || s.slice(theirs[0]) != f.slice(ours[0]) || !blank(s.text[:theirs[0].Start]) {
		return text.Span{}, false
	}
	body, rest := f.core(text.Span{Start: ours[len(ours)-1].End, End: len(f.Text)}), trimBlankLines(code[theirs[len(theirs)-1].End:])
	if f.Span.Start < body.Start || rest == "" || f.echoed(f.core(f.Span), rest) != body {
		return text.Span{}, false
	}
	// With nothing around the target, it takes more than one import to show that none was left out for brevity.
	return text.Span{Start: ours[0].Start, End: body.End}, body != f.core(f.Span) || len(theirs) > 1 || len(ours) == 1
}

// hoistImports returns code without the imports that it starts with, and the edits that add the new ones to the file's.
func (f *file) hoistImports(code string) (rest string, edits []text.Edit) {
	s := f.lex(code)
	theirs, ours := s.imports(), f.imports()
	if len(theirs) == 0 || f.isProse() || len(ours) > 0 && f.Span.Start <= ours[len(ours)-1].End || blank(f.Text[:f.Span.Start]) {
		return code, nil
	}
	rest = code[theirs[len(theirs)-1].End:]
	// Imports that are the target's own, or that start a block, stay where they are.
	local := indentOf(f.tail(text.LineStart(f.Text, f.Span.Start))) != "" && !strings.HasPrefix(rest, "\n\n") && !f.is("go")
	if local || importLine().MatchString(strings.TrimSpace(f.slice(f.Span))) {
		return code, nil
	}
	known := map[string]bool{}
	for _, statement := range ours {
		for _, item := range f.items(f.slice(statement)) {
			known[item] = true
		}
	}
	for _, statement := range theirs {
		for _, item := range f.items(s.slice(statement)) {
			if !known[item] && !strings.HasPrefix(item, "package ") {
				edits, known[item] = append(edits, f.addImport(ours, item)), true
			}
		}
	}
	if len(ours) == 0 && len(edits) > 0 {
		edits[len(edits)-1].New += "\n"
	}
	return trimBlankLines(rest), edits
}

// items returns what a statement imports: in Go each package, and otherwise the statement itself.
func (f *file) items(statement string) []string {
	list, ok := strings.CutPrefix(statement, "import")
	if !ok || !f.is("go") {
		return []string{strings.TrimSpace(statement)}
	}
	s := f.lex(list)
	items := strings.FieldsFunc(s.code(s.all()), func(r rune) bool { return strings.ContainsRune("();\n", r) })
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return slices.DeleteFunc(items, blank)
}

// addImport returns the edit that adds an item after the file's imports, or else above its first code.
func (f *file) addImport(ours []text.Span, item string) text.Edit {
	insert := func(at int, s string) text.Edit { return text.Edit{Span: text.Span{Start: at, End: at}, New: s} }
	if len(ours) == 0 {
		code := f.code(text.Span{End: f.Span.Start})
		at := text.LineStart(f.Text, len(code)-len(strings.TrimLeft(code, blanks)))
		// A comment right above the code is about it, but for the line that names an interpreter and a module's docstring.
		for at > 0 && holds(f.comments, max(0, at-2)) {
			comment := from(f.comments, at-2)[0]
			if strings.HasPrefix(f.slice(comment), "#!") || f.isDocstring(comment) {
				break
			}
			at = text.LineStart(f.Text, comment.Start)
		}
		return insert(at, item+"\n")
	}
	last := ours[len(ours)-1]
	if f.is("go") {
		if lastLine(f.slice(last)) == ")" {
			at := last.End - 1
			for above := f.lead(at - 1); strings.HasPrefix(above, "\t") && above > "\t"+item; above = f.lead(at - 1) {
				at -= len(above) + 1
			}
			return insert(at, "\t"+item+"\n")
		}
		item = "import " + item
	}
	if strings.HasPrefix(f.slice(last), "package ") {
		item = "\n" + item
	}
	return insert(last.End, "\n"+item)
}
