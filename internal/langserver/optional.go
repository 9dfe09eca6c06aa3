package langserver

import (
	"regexp"
	"slices"

	"opencode-lsp/codelens"
)

// fatal has, for each family whose code runs in spite of type errors, the rules that are about
// more than types: syntax, a name or an import that is not there, and the number of arguments.
var fatal = map[string]*regexp.Regexp{
	"python": regexp.MustCompile(`^(|invalid-syntax|unresolved-(reference|import)|(missing|unknown)-argument|too-many-positional-arguments|parameter-already-assigned|` +
		`reportUndefinedVariable|reportMissingImports|reportCallIssue)$`),
	"typescript": regexp.MustCompile(`^(|1\d{3}|230[457]|255[245]|2724)$`),
}

var ignoreComment = regexp.MustCompile(`#\s*(type|pyright|ty|pyrefly):\s*ignore`)

func (p Problem) onlyOfTypes() bool {
	rules := fatal[FamilyOf(p.Path).Name]
	return rules != nil && !p.Warning && !rules.MatchString(p.Rule)
}

// Tolerated reports whether an error is only about optional types, in a place where the project does not mind them. That is a test
// file which had such errors before, and in Python a newly written line of any test, or a line that another checker is told to ignore.
func (p Problem) Tolerated(written bool, before []Problem) bool {
	test, python := codelens.IsTestFile(p.Path), FamilyOf(p.Path).Name == "python"
	return p.onlyOfTypes() && (test && slices.ContainsFunc(before, Problem.onlyOfTypes) || python && (test && written || ignoreComment.MatchString(p.Source)))
}
