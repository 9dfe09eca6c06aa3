package text

import (
	"strings"
)

// LineStart returns the start of the line that holds offset.
func LineStart(s string, offset int) int { return strings.LastIndexByte(s[:offset], '\n') + 1 }

// NextLine returns the start of the line after the one that holds offset, or the end of s.
func NextLine(s string, offset int) int {
	if i := strings.IndexByte(s[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(s)
}

// CountLines returns the number of lines in s, with or without a last line end.
func CountLines(s string) int {
	if s == "" {
		return 0
	}
	return strings.Count(s[:len(s)-1], "\n") + 1
}

// Indent returns the white space that a line starts with.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
