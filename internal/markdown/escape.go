package markdown

import "strings"

// Escape returns Markdown that is drawn as s, line for line. It is for text whose source nobody reads.
func Escape(s string) string {
	var out strings.Builder
	for _, r := range strings.TrimSpace(s) {
		if strings.ContainsRune("\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
