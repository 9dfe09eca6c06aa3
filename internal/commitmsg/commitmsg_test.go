package commitmsg_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"opencode-lsp/internal/commitmsg"
)

const verbose = "# ------------------------ >8 ------------------------\n# Do not modify.\ndiff --git a/a b/a\n+a\n"

func TestAMessageGoesAboveWhatIsThere(t *testing.T) {
	for name, c := range map[string]struct{ content, prefix, message, earlier, want string }{
		"an empty box":             {"", "", "#1 New", "", "#1 New\n"},
		"a subject that is begun":  {"cart:\n# Help\n", "#", "cart: add", "", "cart: add\n\n# Help\n"},
		"text that is rewrapped":   {"one two three\n", "#", "New\n\none two\nthree", "", "New\n\none two\nthree\n"},
		"text below the comments":  {"\n# Help\nmine\n", "#", "New", "", "New\n\nmine\n\n# Help\n"},
		"a subject like a trailer": {"Fix: this\n", "#", "Fix: this one", "", "Fix: this one\n"},
		"a repeated trailer":       {"Old\n\nChange-Id: I1\n", "#", "New\n\nChange-Id: I1", "Old", "New\n\nChange-Id: I1\n"},
		"an edited earlier one":    {"Old\n\nWhy, and more\n", "#", "New", "Old\n\nWhy", "New\n\nWhy, and more\n"},
		"no scissors":              {"\ndiff --git a/a b/a\n+a\n", "#", "New", "", "New\n\ndiff --git a/a b/a\n+a\n"},
		"an automatic prefix":      {"#1 Mine\n\n; Help\n", "auto", "New\n; too", "", "New\n ; too\n\n#1 Mine\n\n; Help\n"},
		"a longer prefix":          {"\n// Help\n", "//", "New\n/usr", "", "New\n/usr\n\n// Help\n"},
	} {
		require.Equal(t, c.want, commitmsg.Parse(c.content, c.prefix).With(c.message, c.earlier), name)
	}
}

func TestNoLineOfTheUsersOrGitsIsLost(t *testing.T) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{"", " ", "one", "two three", "  - four", "# five", "#", "Acked-by: six", "Seven: 7"}))
	rapid.Check(t, func(t *rapid.T) {
		above, message := lines.Draw(t, "above"), strings.Join(append([]string{"New"}, lines.Draw(t, "message")...), "\n")
		got := commitmsg.Parse(strings.Join(above, "\n")+"\n"+verbose, "#").With(message)
		top, found := strings.CutSuffix(got, verbose)
		require.True(t, found, got)
		for _, line := range append(above, strings.Split(message, "\n")...) {
			require.Contains(t, top, strings.TrimSpace(line))
		}
	})
}
