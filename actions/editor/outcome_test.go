package editor

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestAVerdictFitsALineAndLosesNothing(t *testing.T) {
	files := strings.Repeat("internal/cart.go, ", 5) + "+9 -2"
	long := strings.Repeat("é", 80)
	for _, c := range []struct {
		Outcome
		line, rest string
	}{
		{Outcome{Summary: "Changed a.go, +1 -0", Details: []string{"Look."}}, "Changed a.go, +1 -0.", "Look."},
		{Outcome{Summary: "Changed 5 files: " + files, Check: "`make` failed"}, "Changed 5 files; `make` failed.", "Files: " + files + "."},
		{Outcome{Summary: "Reverted 5 files: " + files + "; Redo undoes this"}, "Reverted 5 files.", "Files: " + files + ". Redo undoes this."},
		{Outcome{Summary: "Changed src/itsdangerous/timed.py, +5 -1, unsaved, no new errors from ty", Check: "not tested"}, "Changed src/itsdangerous/timed.py, +5 -1, unsaved; not tested.", "No new errors from ty."},
		{Outcome{Summary: "Failed. No credit; add some at " + long}, "Failed. No credit.", "Add some at " + long + "."},
		{Outcome{Summary: "Changed " + long, Check: "1 new error"}, "Changed " + long[:2*44] + "…; 1 new error.", "Changed " + long + "."},
		{Outcome{Summary: "Failed. It said\nno"}, "Failed. It said no.", "Failed. It said\nno."},
	} {
		line, rest := c.Verdict()
		require.Equal(t, [2]string{c.line, c.rest}, [2]string{line, rest})
		require.LessOrEqual(t, utf8.RuneCountInString(line), verdictWidth)
	}
}
