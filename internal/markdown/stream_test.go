package markdown

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStreamOnlyGrowsAndEndsAsTheWhole(t *testing.T) {
	const prose = "Call `a_b()` on a `List<T>`, not <b> or ![a](u).\n\n|a|b|\n|-|-|\n\n```go\nif a <b {\n\n}\n```\nDone."
	var s Stream
	last := ""
	for i := range len(prose) {
		now := s.Inert(prose[:i], false)
		require.NotContains(t, now, `\`)
		require.True(t, strings.HasPrefix(now, strings.TrimSuffix(last, "!")), "%q after %q", now, last)
		last = now
	}
	require.Equal(t, Inert(prose), s.Inert(prose, true))
	for doc, want := range live {
		for i := range len(doc) {
			s.Inert(doc[:i], false)
		}
		require.Equal(t, want, s.Inert(doc, true), doc)
	}
}
