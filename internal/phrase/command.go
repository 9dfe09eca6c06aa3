package phrase

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command returns a program and its arguments as a line for a shell.
func Command(arguments ...string) string {
	words := make([]string, len(arguments))
	for i, argument := range arguments {
		quoted, _ := syntax.Quote(argument, syntax.LangPOSIX) // what cannot be quoted stays as it is
		words[i] = cmp.Or(quoted, argument)
	}
	return strings.Join(words, " ")
}
