package text

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func numbered(lines int) string {
	var b strings.Builder
	for i := range lines / 2 {
		fmt.Fprintf(&b, "line %d is old\n}\n", i)
	}
	return b.String()
}

func TestALongDiffHasEachChangeApart(t *testing.T) {
	before := numbered(20_000)
	half := strings.Index(before, "line 9000 ")
	renamed := strings.ReplaceAll(before, "0 is old", "0 is new")
	require.Len(t, Diff(before, renamed), 1000)
	for _, after := range []string{renamed, before[half:] + before[:half], strings.Repeat("}\n", 3000), "a\n" + renamed + "b"} {
		require.Equal(t, after, Apply(before, Diff(before, after)...))
	}
	added, removed := Stat(before, before[half:]+before[:half])
	require.Equal(t, [2]int{2000, 2000}, [2]int{added, removed}, "the shorter part is the one that moved")
}

func TestEditsOfTheSameLengthDoNotEachCopyTheText(t *testing.T) {
	before := numbered(100_000)
	after := strings.ReplaceAll(before, "00 is old", "00 is new")
	first := NewRevision()
	last, edits := first, NarrowDiff(before, after)
	for _, e := range edits {
		last = last.Add(e)
	}
	var from, to runtime.MemStats
	runtime.ReadMemStats(&from)
	require.Same(t, last, first.Reaching(New(before), last, after))
	runtime.ReadMemStats(&to)
	require.Less(t, to.TotalAlloc-from.TotalAlloc, uint64(len(edits)*len(before)/10))
}
