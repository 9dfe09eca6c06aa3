package codelens

import (
	"strings"

	"opencode-lsp/internal/text"
)

// Imports returns a file's package clause and import statements, as whole lines.
func (l *Language) Imports(src string) []text.Span {
	if l.outline == nil {
		return nil
	}
	return ImportsIn(src, l.Masked(src))
}

// ImportsIn is Imports, given the file's Masked text too.
func ImportsIn(src, code string) (all []text.Span) {
	for at := 0; at < len(code); {
		end := text.NextLine(code, at)
		line := strings.TrimPrefix(strings.TrimSpace(code[at:end]), "pub ")
		keyword, rest, _ := strings.Cut(line, " ")
		if hasWord("package import from use using require require_relative", keyword) && !anyWord("= ( :", rest, strings.HasPrefix) || line == "import (" ||
			keyword == "export" && anyWord("{ *", strings.TrimPrefix(rest, "type "), strings.HasPrefix) ||
			strings.Contains(line, "require(") || strings.HasPrefix(src[at:], "#include") {
			if open := strings.IndexAny(code[at:end], "({"); open >= 0 {
				end = text.NextLine(code, at+open+max(0, strings.IndexAny(code[at+open:], ")}")))
			}
			all = append(all, text.Span{Start: at, End: end})
		}
		at = end
	}
	return all
}
