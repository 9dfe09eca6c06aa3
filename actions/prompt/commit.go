package prompt

import (
	"strings"

	"opencode-lsp/internal/markdown"
)

// CommitAgain returns the prompt that asks once more for a commit message.
func CommitAgain() string {
	return WithContext("", "Your reply had no commit message in its tags.\n") + "\n\n" + template("form-commit")
}

// CommitMessageIn returns the message in a reply that has the form which was asked for, or else "".
func CommitMessageIn(reply string) string {
	const opening, closing = "<commit-message>", "</commit-message>"
	start, end := strings.Index(reply, opening), strings.LastIndex(reply, closing)
	if own := strings.Index("\n"+reply, "\n"+opening); own >= 0 { // prose before it may name the tag
		start = own
	}
	if start < 0 || end < start {
		return ""
	}
	if _, more, _ := strings.Cut(reply[start:end], closing); strings.Contains(more, opening) || strings.Contains(reply[start:end], "\n"+opening) {
		return "" // two are a choice, not a message
	}
	message := strings.TrimSpace(strings.ReplaceAll(reply[start+len(opening):end], "\r\n", "\n"))
	if blocks := markdown.Blocks(message); len(blocks) == 1 && blocks[0].Start == 0 && blocks[0].End == len(message) {
		return strings.TrimSpace(blocks[0].Code)
	}
	return message
}
