package project

import "strings"

// HoldsKey reports whether content holds a private key in PEM, OpenSSH, PGP,
// PuTTY or age form. Code that only names such a header does not.
func HoldsKey(content string) bool {
	// Encrypted and PGP keys have a few header lines before the key itself.
	const reach, shortestLine = 400, 40
	for _, mark := range []string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: ", "AGE-SECRET-KEY-1"} {
		for _, rest, found := strings.Cut(content, mark); found; _, rest, found = strings.Cut(rest, mark) {
			for run := range strings.FieldsFuncSeq(rest[:min(len(rest), reach)], notBase64) {
				// A path or a row of slashes has no digit, or no capital.
				if len(run) >= shortestLine && strings.ContainsAny(run, "0123456789") && run != strings.ToLower(run) {
					return true
				}
			}
		}
	}
	return false
}

func notBase64(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '/' || r > '9') && r != '+'
}
