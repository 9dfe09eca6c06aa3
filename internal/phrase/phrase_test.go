package phrase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExcerptsEndAtALineOrARune(t *testing.T) {
	require.Equal(t, "a b…", Line(" a\n b\tcd", 4))
	require.Equal(t, "one\n", Head("one\ntwo\n", 6))
	require.Equal(t, "two\n", Tail("one\ntwo\n", 6))
	require.Equal(t, "я", Head("яя", 3))
	require.Equal(t, "я", Tail("яя", 3))
	require.Equal(t, "a\nb", Tail("a\nb", 3))
}

func TestListsAndCounts(t *testing.T) {
	require.Equal(t, "a, b, c, d, e, f, g, h, i, j, k, l and 2 more", List(strings.Split("abcdefghijklmn", "")))
	require.Equal(t, "1 file, 0 files", List([]string{Count(1, "file"), Count(0, "file")}))
	require.Equal(t, "$0.0012 $1.50", Dollars(0.0012)+" "+Dollars(1.5))
}
