package codelens

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheChangedGoFunctionsAreParsedWhereThatIsSafe(t *testing.T) {
	const functions = "\nfunc A() int {\n\treturn 1\n}\n\nfunc B() int {\n\treturn 2\n}\n\nfunc C() {}\n"
	for _, c := range []struct {
		before, old, now string
		quick, breaks    bool
	}{
		{"package a\n" + functions, "return 2", "return 2 + 3", true, false},
		{"package a\n" + functions, "return 2", "return (2", false, true},
		{"package a\n" + functions, "func C", "import \"os\"\nfunc C", false, true},
		{"package a\n" + functions, "package a", "package", false, true},
		{"package a\nconst source = `" + functions + "`\n", "return 2", "return len(`a b`)", false, true},
		{"package a\n/*" + functions + "*/\n", "return 2", "return /* two */ 2", false, true},
	} {
		after := strings.Replace(c.before, c.old, c.now, 1)
		require.Equal(t, c.quick, staysValidGo(c.before, after), c.now)
		require.Equal(t, c.breaks, Detect("a.go", "").Breaks(c.before, after) != nil, c.now)
	}
}
