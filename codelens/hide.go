package codelens

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// What would mislead a parser is hidden from it under spaces, so that offsets stay as they are.

func hide(src string, spans []text.Span) string {
	if len(spans) == 0 {
		return src
	}
	out := []byte(src)
	for _, s := range spans {
		for i := s.Start; i < min(s.End, len(out)); i++ {
			if out[i] != '\n' {
				out[i] = ' '
			}
		}
	}
	return string(out)
}

// macrosAfter returns the macros in `class EXPORT Name {` and `if UNLIKELY (x)`,
// given the C or C++ token that the lexer has just read. It is empty if there are none.
func macrosAfter(l *lexer, keyword token) (macros text.Span) {
	name := l.text(keyword)
	condition := name == "if" || name == "while" || name == "switch"
	if !condition && name != "class" && name != "struct" && name != "union" && name != "enum" {
		return macros
	}
	ahead := lexer{syntax: l.syntax, src: l.src, at: l.at, last: keyword}
	first := ahead.next()
	if first.kind != word || hasWord("class struct", l.text(first)) {
		return macros
	}
	if condition {
		if l.text(ahead.next()) == "(" {
			return first.Span
		}
		return macros
	}
	last := first
	for range maxHeader {
		inside := len(ahead.open) > 0
		switch t := ahead.next(); {
		case !inside && hasWord("{ : < final sealed", l.text(t)):
			// "struct point p{}" is a variable, and "class Name FINAL" has its macro last.
			if capitals(l.text(first)) || name == "class" && !capitals(l.text(last)) {
				return text.Span{Start: first.Start, End: last.Start}
			}
			return macros
		case !inside && t.kind == word:
			last = t
		case t.kind == endOfText, t.kind == macro, hasWord("; { }", l.text(t)), !inside && l.text(t) != "(":
			return macros
		}
	}
	return macros
}

func capitals(word string) bool { return word == strings.ToUpper(word) }

// dropStatements drops the C and C++ statements that look like functions: a
// keyword that #if has cut off from its place, or a macro with a body inside a function.
func dropStatements(src string, all []Definition) []Definition {
	var function Definition
	return slices.DeleteFunc(all, func(d Definition) bool {
		if d.Kind == Function && d.Span.End <= function.Span.End {
			before := src[max(0, d.NameSpan.Start-maxShortToken):d.NameSpan.Start]
			before = before[strings.LastIndexByte(before, '\n')+1:]
			if word := strings.Trim(before, " \t}"); before != "" && (word == "" || word == "else") {
				return true
			}
		}
		if hasWord("if for while switch", d.Name) {
			return true
		}
		if d.Kind != Type && d.Span.End > function.Span.End {
			function = d
		}
		return false
	})
}

// scripts returns a Vue or Svelte file with all but its JavaScript and TypeScript hidden, and their language.
func scripts(src string) (string, *Language) {
	var markup []text.Span
	lex, from := newLexer(&tagSyntax, src), 0
	for {
		i := strings.IndexByte(src[lex.at:], '<')
		if i < 0 {
			break
		}
		lex.at += i
		start := lex.at
		if lex.next(); !strings.HasPrefix(src[start:], "<script") || lex.text(lex.next()) != "script" {
			continue
		}
		if end := scriptEnd(lex); end > lex.at {
			markup = append(markup, text.Span{Start: from, End: lex.at})
			lex.at, from = end, end
		}
	}
	code := hide(src, append(markup, text.Span{Start: from, End: len(src)}))
	if anyWord(`lang="tsx" lang='tsx' lang="jsx" lang='jsx'`, src, strings.Contains) {
		return code, Detect("", "typescriptreact")
	}
	return code, Detect("", "typescript")
}

// scriptEnd reads the attributes of a <script> tag, and returns the end of its code, or 0 if it holds something else.
func scriptEnd(lex *lexer) int {
	attribute := ""
	for t := lex.next(); lex.text(t) != ">"; t = lex.next() {
		switch value := strings.Trim(lex.text(t), `"'`); {
		case t.kind == endOfText, value == "/":
			return 0
		case t.kind == word:
			attribute = value
		case t.kind == literal && hasWord("lang type", attribute) &&
			!hasWord("js jsx javascript ts tsx typescript module", strings.TrimPrefix(value, "text/")):
			return 0
		}
	}
	if i := strings.Index(lex.src[lex.at:], "</script"); i >= 0 {
		return lex.at + i
	}
	return len(lex.src)
}
