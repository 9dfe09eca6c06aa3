package codelens

import (
	"errors"
	"go/parser"
	goscanner "go/scanner"
	gotoken "go/token"
	"strings"

	"opencode-lsp/internal/text"
)

func parseGo(src string) error {
	_, err := parser.ParseFile(gotoken.NewFileSet(), "", src, parser.SkipObjectResolution)
	if all, ok := errors.AsType[goscanner.ErrorList](err); ok {
		return syntaxError(all[0].Pos.Line, all[0].Msg)
	}
	return err
}

// staysValidGo reports whether the functions around a change show that it breaks nothing, so that the rest need not be parsed.
func staysValidGo(before, after string) bool {
	const opening = "\nfunc "
	change := text.Narrow(before, text.Edit{Span: text.Span{End: len(before)}, New: after})
	start, tail := strings.LastIndex(before[:change.Start], opening), 0
	if next := strings.Index(before[change.End:], opening); next >= 0 {
		tail = len(before) - change.End - next
	}
	// What looks like functions may be in a raw string or a comment, which it then must not end.
	stands := func(src string) bool {
		part := src[start : len(src)-tail]
		return !strings.Contains(part, "`") && !strings.Contains(part, "*/") && parseGo("package p"+part) == nil
	}
	return start >= 0 && stands(after) && stands(before)
}

// scanGo finds top-level declarations from tokens alone: go/parser loses all
// that follows a missing brace, and is several times slower.
func scanGo(c code) []find {
	var finds []find
	for i := 0; i < len(c.tokens); i = c.skip(i) {
		if !c.at(i).first && c.text(i-1) != ";" {
			continue
		}
		switch {
		case c.text(i) == "func":
			if f, last, ok := goFunction(c, i); ok {
				finds, i = append(finds, f), last
			}
		case c.text(i) == "type" && c.text(i+1) == "(":
			for i++; i+1 < len(c.tokens) && !c.is(i+1, ") func type"); {
				finds, i = goType(c, finds, i+1, i+1)
			}
		case c.text(i) == "type" && !c.at(i+1).first:
			finds, i = goType(c, finds, i, i+1)
		}
	}
	return finds
}

func goFunction(c code, keyword int) (f find, last int, ok bool) {
	name := keyword + 1
	if c.text(name) == "(" {
		f.kind, name = Method, c.skip(name)
	}
	if c.at(name).kind != word || !c.is(name+1, "( [") || c.is(name, "func map") {
		return f, 0, false
	}
	for i := name + 1; i < name+maxShortToken && (!c.at(i).first || c.at(i).indent > 0 || c.text(i) == "{"); i = c.skip(i) {
		if c.text(i) == "{" && !c.is(i-1, "struct interface") {
			last = c.braced(keyword, i)
			f.name, f.span = c.at(name).Span, c.span(keyword, last)
			return f, last, true
		}
	}
	return f, 0, false
}

func goType(c code, finds []find, first, name int) (_ []find, last int) {
	last = goLineEnd(c, name)
	if c.at(name).kind == word && last > name {
		finds = append(finds, find{Type, c.at(name).Span, c.span(first, last)})
	}
	return finds, last
}

// goLineEnd returns the last token of the statement that goes on at token i.
func goLineEnd(c code, i int) int {
	for {
		if c.text(i) == "{" {
			i = c.braced(i, i)
		} else {
			i = c.skip(i) - 1
		}
		if i++; c.at(i).first || c.is(i, "; )") || c.text(i-1) == ";" {
			return i - 1
		}
	}
}
