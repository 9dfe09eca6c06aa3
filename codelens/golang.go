package codelens

import (
	"go/parser"
	gotoken "go/token"
)

func validGo(src string) bool {
	_, err := parser.ParseFile(gotoken.NewFileSet(), "", src, parser.SkipObjectResolution)
	return err == nil
}

// scanGo finds top-level declarations from tokens alone: go/parser loses all
// that follows a missing brace, and is several times slower.
func scanGo(c code) []find {
	var finds []find
	for i := 0; i < len(c.tokens); i = c.skip(i) {
		if !c.at(i).first && c.text(i-1) != ";" && c.at(i-1).End == c.at(i).Start-1 {
			continue
		}
		switch c.text(i) {
		case "func":
			if f, last, ok := goFunction(c, i); ok {
				finds, i = append(finds, f), last
			}
		case "type":
			if c.text(i+1) != "(" {
				finds = goType(c, finds, i, i+1)
				continue
			}
			for spec := i + 2; spec < len(c.tokens) && c.text(spec) != ")"; spec = goLineEnd(c, spec) + 1 {
				finds = goType(c, finds, spec, spec)
				i = spec
			}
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

func goType(c code, finds []find, first, name int) []find {
	if c.at(name).kind != word || c.at(name+1).first {
		return finds
	}
	return append(finds, find{Type, c.at(name).Span, c.span(first, goLineEnd(c, name))})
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
