package text

import "strings"

const bom = "\uFEFF"

// Plain returns a file's content as an editor holds it: no byte order mark, and LF line ends.
func Plain(raw string) string {
	return strings.ReplaceAll(strings.TrimPrefix(raw, bom), "\r\n", "\n")
}

// LineEnd returns the line end that most lines of raw have.
func LineEnd(raw string) string {
	if 2*strings.Count(raw, "\r\n") > strings.Count(raw, "\n") {
		return "\r\n"
	}
	return "\n"
}

// Respell returns plain, a new version of the file raw, spelled as raw is.
// The byte order mark and every unchanged line stay byte for byte.
func Respell(raw, plain string) string {
	before, eol := Plain(raw), LineEnd(raw)
	edits := Diff(before, plain)
	at, rawAt := 0, len(raw)-len(strings.TrimPrefix(raw, bom))
	advance := func(to int) int {
		rawAt, at = skipLines(raw, rawAt, CountLines(before[at:to])), to
		return rawAt
	}
	for i, e := range edits {
		edits[i] = Edit{Span{advance(e.Start), advance(e.End)}, strings.ReplaceAll(e.New, "\n", eol)}
	}
	return Apply(raw, edits...)
}
