package tools

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A pattern must find just the lines that its regular expression matches.
func FuzzPattern(f *testing.F) {
	const content = "func NewReader() {\n\treturn READER\n}\n\n// \u212Aelvin, ſum, İ, Привет\nnewWriter a-b\nend"
	for _, expression := range []string{
		"Reader|Writer|end", "(?i)reader|WRITER", "New(Reader|Writer)", `func \w+\(`, "(?i)kelvin", "(?i)sum", "(?i)привет", "(?i)İ", "(?i)A-B",
		"(Reader)?end", "(abc){0,2}}", "(er){1,2}", "^$", "^}|d$", "x|", `\{\n`, "[nN]ew", "d", "",
	} {
		f.Add(expression, content)
	}
	f.Fuzz(func(t *testing.T, expression, content string) {
		p, err := compilePattern(expression)
		if content = strings.ToValidUTF8(content, "?"); err != nil {
			return
		}
		want, number := map[int]string{}, 0
		for line := range strings.Lines(content) {
			if number, line = number+1, strings.TrimSuffix(line, "\n"); p.re.MatchString(line) {
				want[number] = line
			}
		}
		require.Equal(t, want, maps.Collect(p.lines(content)))
	})
}
