package reply

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var displayed = map[string]string{
	"\n If a < b, use <b> or `<find>`.":                       "If a < b, use <b> or `<find>`.",
	"<think>\nHm.\n```\n</think>\n\nYes.":                     "Yes.",
	"The <replace> element is XML.":                           "The <replace> element is XML.",
	"Hm.\n</think>\nYes.":                                     "Yes.",
	"It has <think> and </think> tags.":                       "It has <think> and </think> tags.",
	"```xml\n<think>\n<find>\n```":                            "```xml\n<think>\n<find>\n```",
	"So:<replacement>\na <think>\n</replacement>":             "So:\n```go\na <think>\n```\n",
	"<find>\na</find><replace>b</replace>Done.":               "Replace\n```go\na\n```\nwith\n```go\nb\n```\nDone.",
	"<replacement>\n```go\na\n```\n</replacement>\nThat's it": "````go\n```go\na\n```\n````\n\nThat's it",
}

func TestAReplyIsDisplayedWithoutItsTags(t *testing.T) {
	for said, want := range displayed {
		d := Display{Language: "go"}
		require.Equal(t, want, d.Of(said, true), said)
	}
	var d Display
	d.Of("<find>a</find>\n1. Try:\n   ```go\n   b\n   ```", true)
	require.Len(t, d.Blocks, 1, "a change is no suggestion")
	require.Equal(t, []any{6, "b\n"}, []any{d.Blocks[0].Line, d.Blocks[0].Unindented()})
}

func FuzzDisplay(f *testing.F) {
	for said := range displayed {
		f.Add(said)
	}
	f.Fuzz(func(t *testing.T, said string) {
		var streamed, whole Display
		last := ""
		for i := range len(said) {
			now := streamed.Of(said[:i], false)
			require.True(t, strings.HasPrefix(now, last) || strings.Contains(said, "</"), "it only grows")
			last = now
		}
		require.Equal(t, whole.Of(said, true), streamed.Of(said, true))
		require.Equal(t, whole.Blocks, streamed.Blocks)
	})
}
