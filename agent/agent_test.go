package agent

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestContentsStringIsItsText(t *testing.T) {
	require.Equal(t, "one two", append(Text("one "), Part{Image: &Image{Name: "a.png"}}, Part{Text: "two"}).String())
}

func TestAContextNamesItsSubagent(t *testing.T) {
	require.Empty(t, Subagent(t.Context()))
	require.Equal(t, "explore", Subagent(WithSubagent(t.Context(), "explore")))
}
