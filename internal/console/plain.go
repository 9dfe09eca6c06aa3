// Package console reads what other programs have printed: it takes the colours
// off, and finds the project's lines that a compiler or a test names. It knows no
// one tool's format, and opens none of those files.
package console

import (
	"regexp"
	"strings"
	"sync"
)

var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])|[\x00-\x08]`)
})

// Plain returns a command's output much as the user saw it: with no colours, and of a progress bar only its last state.
func Plain(output string) string {
	lines := strings.Split(escapeSequence().ReplaceAllString(output, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r ")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}
