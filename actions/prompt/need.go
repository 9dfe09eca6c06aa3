package prompt

import "strings"

const needs = "I need to see"

// NeedsMore reports whether a reply says, as it was told to, that the model has to see more code.
func NeedsMore(reply string) bool { return strings.Contains(reply, needs) }

// Needed returns the names and paths that such a reply has in backticks.
func Needed(reply string) (names []string) {
	const most = 20
	for i, part := range strings.Split(reply[max(0, strings.LastIndex(reply, needs)):], "`") {
		if i%2 == 1 && len(names) < most {
			names = append(names, strings.TrimRight(strings.TrimPrefix(part, "./"), "()/"))
		}
	}
	return names
}

// Supply returns the prompt that gives a model the code that it has asked for.
func Supply(code []Attachment) string {
	return WithContext("", Attached(code)) + "\n\n" + template("supply")
}
