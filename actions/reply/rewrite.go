package reply

import (
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// rewrite returns the edit that gives the target its new text, and the edits
// that add the imports which came with it.
func (f *file) rewrite(c change) (e text.Edit, imports []text.Edit, err error) {
	code := f.unwrap(c.replace)
	if code == "" {
		if c.form == fenced {
			return e, nil, ErrNoCode
		}
		return f.remove(f.Span), nil, nil
	}
	span, ok := f.wholeFile(code)
	if !ok {
		if code, imports = f.hoistImports(code); code == "" { // they were all that the target needed
			return text.Edit{Span: text.Span{Start: f.Span.End, End: f.Span.End}}, imports, nil
		}
		if e, ok = f.documentation(code); ok {
			return e, imports, nil
		}
		span = f.echoed(f.core(f.Span), code)
	}
	e = f.fit(span, code)
	if start := text.LineStart(f.Text, f.Span.End); f.Span.Empty() && blank(f.tail(start)) {
		// The cursor's line is used up, even if the code was fitted to a line beside it.
		e.Start, e.End = min(e.Start, start), max(e.End, start+len(f.tail(start)))
	}
	return e, imports, f.checkWhole(e, c.form)
}

// documentation returns the edit for code that is only a doc comment, with at
// most the first line of what it documents. The target's code stays.
func (f *file) documentation(code string) (e text.Edit, ok bool) {
	s, target := f.lex(code), f.core(f.Span)
	own := f.code(target)
	if len(s.comments) == 0 || blank(own) || !blank(f.lead(target.Start)) {
		return e, false
	}
	doc := text.Span{Start: s.comments[0].Start, End: s.comments[len(s.comments)-1].End}
	start := target.End - len(strings.TrimLeft(own, blanks))
	head := f.head(text.Span{Start: start, End: target.End})
	given, signature := strings.TrimSuffix(squeeze(s.code(s.all())), "{"), strings.TrimSuffix(squeeze(f.code(head)), "{")
	commentedOut := strings.Contains(squeeze(s.slice(doc)), squeeze(f.tail(start))) && !strings.Contains(squeeze(f.Text[target.Start:start]), squeeze(f.tail(start)))
	if given != "" && (given != signature || head.End == target.End) || commentedOut || !blank(s.code(doc)) || !blank(s.lead(doc.Start)) {
		return e, false
	}
	comment := s.lead(doc.Start) + s.slice(doc)
	old, indent := f.core(text.Span{Start: target.Start, End: start}), indentOf(f.lead(start))
	if s.isDocstring(doc) {
		if head.End == target.End { // there is no block for it, so it is a plain string
			return e, false
		}
		body := f.core(text.Span{Start: text.NextLine(f.Text, head.End), End: max(target.End, text.NextLine(f.Text, head.End))}).Start
		old, indent = text.Span{Start: body, End: body}, indentOf(f.lead(body))
		if holds(f.comments, body) && f.isDocstring(from(f.comments, body)[0]) {
			old = from(f.comments, body)[0]
		}
	}
	if !old.Empty() {
		return f.fit(old, comment), true
	}
	lines, at := f.restyle(old, comment), text.LineStart(f.Text, old.Start)
	align(lines, []line{{indent: indent}})
	return text.Edit{Span: text.Span{Start: at, End: at}, New: join(lines) + "\n"}, true
}

// head returns a span up to the end of the first line that opens a block, or all of it.
func (f *file) head(span text.Span) text.Span {
	end := span.Start
	for _, l := range f.lines(span) {
		if end += len(l.indent) + len(l.rest); l.opens {
			return text.Span{Start: span.Start, End: end}
		}
		end++
	}
	return span
}

// checkWhole refuses new text that is a part of the target or an example of its
// use, and one that defines again what the file has around the target.
func (f *file) checkWhole(e text.Edit, form form) error {
	const long = 10 // lines
	old := f.slice(e.Span)
	if strings.TrimSpace(old) == strings.TrimSpace(e.New) {
		return nil
	}
	index, after := codelens.NewIndex(f.Language, "", text.New(f.Text)), text.Apply(f.Text, e)
	defer index.Close()
	had := outermost(index.Definitions(), e.Span)
	index.Edit(text.New(after), e)
	now := index.Definitions()
	has := outermost(now, text.Span{Start: e.Start, End: e.Start + len(e.New)})
	names := map[string]bool{}
	for _, d := range has {
		names[d.Name] = true
	}
	lost := slices.ContainsFunc(had, func(d codelens.Definition) bool { return !names[d.Name] })
	shrunk := text.CountLines(old) >= long && 2*text.CountLines(e.New) < text.CountLines(old)
	switch {
	case len(had) > 0 && len(has) == 0 && !f.standsFor(e, form, had),
		form == fenced && shrunk && (lost || len(had) == 0 || strings.Contains(squeeze(old), squeeze(e.New))):
		return ErrElided
	case duplicates(after, now, text.Span{Start: e.Start, End: e.Start + len(e.New)}, lineSet(old)):
		return ErrRepeats
	}
	return nil
}

// standsFor reports whether an edit in which no definition was found may yet be meant to replace those it had.
func (f *file) standsFor(e text.Edit, form form, had []codelens.Definition) bool {
	code, name, old := squeeze(e.New), had[0].Name, f.core(e.Span)
	if strings.Contains(code, squeeze(f.lead(had[0].NameSpan.End))) { // it is commented out, or does not parse
		return true
	}
	onlyDefinitions := had[0].Span.Start <= old.Start && old.End <= had[len(had)-1].Span.End
	return form == tagged && (!onlyDefinitions || strings.Contains(code, name+"=") || strings.Contains(code, name+":"))
}

func within(s text.Span, offset int) bool { return s.Start <= offset && offset < s.End }

// outermost returns the definitions that are named in span, but for those inside another such.
func outermost(all []codelens.Definition, span text.Span) (found []codelens.Definition) {
	for _, d := range all {
		if within(span, d.NameSpan.Start) && (len(found) == 0 || d.Span.Start >= found[len(found)-1].Span.End) {
			found = append(found, d)
		}
	}
	return found
}

// duplicates reports whether a definition in span is new there, and has the
// same first line as the one around it or one beside it outside span.
func duplicates(s string, all []codelens.Definition, span text.Span, old map[string]bool) bool {
	type key struct {
		parent int
		line   string
	}
	const enough = 200 // bytes on each side of a name, so that one long line costs no more
	var parents []codelens.Definition
	var added []key
	outside := map[key]bool{}
	for _, d := range all {
		for len(parents) > 0 && parents[len(parents)-1].Span.End <= d.Span.Start {
			parents = parents[:len(parents)-1]
		}
		at := d.NameSpan.Start
		k := key{-1, strings.TrimSpace(lastLine(s[max(0, at-enough):at]) + firstLine(s[at:min(len(s), at+enough)]))}
		if len(parents) > 0 {
			k.parent = parents[len(parents)-1].Span.Start
		}
		if parents = append(parents, d); !within(span, at) {
			outside[k], outside[key{d.Span.Start, k.line}] = true, true
		} else if !old[k.line] && k.line != "func init() {" {
			added = append(added, k)
		}
	}
	return slices.ContainsFunc(added, func(k key) bool { return outside[k] })
}
