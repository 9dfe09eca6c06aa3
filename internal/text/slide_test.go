package text_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"opencode-lsp/internal/text"
)

func TestSlideStartsAHunkWhereItsBlockStarts(t *testing.T) {
	before := "a {\n}\n\nc {\n}\n"
	added := text.Slide(before, []text.Edit{{Span: text.Span{Start: 4, End: 4}, New: "}\n\nb {\n"}})
	require.Equal(t, []text.Edit{{Span: text.Span{Start: 7, End: 7}, New: "b {\n}\n\n"}}, added)
	before = text.Apply(before, added...)
	require.Equal(t, []text.Edit{{Span: text.Span{Start: 7, End: 14}}}, text.Slide(before, []text.Edit{{Span: text.Span{Start: 4, End: 11}}}))
}

func TestSlidEditsMakeTheSameTextAndStayApart(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	lines := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "\tb\n", "}\n", "\n", "é"}), 0, 25), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		edits := text.Slide(before, text.Diff(before, after))
		require.Equal(t, after, text.Apply(before, edits...))
		for i := 1; i < len(edits); i++ {
			require.Less(t, edits[i-1].End, edits[i].Start)
		}
	})
}
