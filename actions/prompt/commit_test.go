package prompt_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/prompt"
)

func TestOnlyOneWholeCommitMessageIsTaken(t *testing.T) {
	for reply, want := range map[string]string{
		"<commit-message>Add</commit-message>":                                           "Add",
		"In <commit-message> tags:\n<commit-message>\r\nA\r\n\r\nB\r\n</commit-message>": "A\n\nB",
		"<commit-message>\n```text\nAdd\n```\n</commit-message>":                         "Add",
		"<commit-message>\nAdd\n\n```\ncode\n```\n</commit-message>":                     "Add\n\n```\ncode\n```",
		"<commit-message>Read </commit-message> tags</commit-message>":                   "Read </commit-message> tags",
		"<commit-message>A</commit-message>\n<commit-message>B</commit-message>":         "",
		"<commit-message>A</commit-message> or <commit-message>B</commit-message>":       "",
		"<commit-message>Cut off":                                                        "",
		"Add":                                                                            "",
	} {
		require.Equal(t, want, prompt.CommitMessageIn(reply), reply)
	}
}

func TestAMentionNamesASymbolAmidPunctuation(t *testing.T) {
	for message, want := range map[string]string{
		"@Total.": "Total", "(@Cart.Add())": "Cart.Add", "@Total's": "Total", "@shop.Cart.Add": "Cart.Add", "@größe,": "größe", "@a/b.go": "", "@types-node": "",
	} {
		require.Equal(t, want, prompt.Mentions(message)[0].Symbol(), message)
	}
}
