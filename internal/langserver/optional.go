package langserver

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/codelens"
)

// fatal has, for each family whose code runs in spite of type errors, the rules that are about
// more than types: syntax, a name or an import that is not there, and the number of arguments.
var fatal = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"python": regexp.MustCompile(`^(|invalid-syntax|unresolved-(reference|import)|import-not-found|missing-module-member|(missing|unknown)-argument|too-many-positional-arguments|parameter-already-assigned|` +
			`reportUndefinedVariable|reportMissingImports|reportCallIssue)$`),
		"typescript": regexp.MustCompile(`^(|1\d{3}|230[457]|255[245]|2724)$`),
	}
})

var ignoreComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#\s*(type|pyright|ty|pyrefly):\s*ignore`) })

func (p Problem) onlyOfTypes() bool {
	rules := fatal()[FamilyOf(p.Path).Name]
	return rules != nil && !p.Warning && !rules.MatchString(p.Rule) && !strings.HasSuffix(p.Message, "is unknown import symbol")
}

// MissesPackage reports whether an error is about a module that was not found, and whose name is not relative.
func (p Problem) MissesPackage() bool {
	return slices.Contains([]string{"import-not-found", "unresolved-import", "reportMissingImports", "2307"}, p.Rule) && !relative().MatchString(p.Source)
}

var relative = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[ "'(]\.`) })

// Tolerated reports whether an error is one that its project lives with. In a test that is one which the file had already, as
// when the runner's globals have no types, or any about types if it had errors. In Python it is also one about types on a newly
// written line of a test, or on a line that another checker is told to ignore.
func (p Problem) Tolerated(written bool, before []Problem) bool {
	test, python := codelens.IsTestFile(p.Path), FamilyOf(p.Path).Name == "python"
	if test && fatal()[FamilyOf(p.Path).Name] != nil && slices.ContainsFunc(Errors(before), func(old Problem) bool { return old.Message == p.Message }) {
		return true
	}
	return p.onlyOfTypes() && (test && len(Errors(before)) > 0 || python && (test && written || ignoreComment().MatchString(p.Source)))
}
