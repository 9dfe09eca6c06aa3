package workspace

import (
	"strings"

	"opencode-lsp/internal/text"
)

// Unified prints changes as one diff, with paths relative to root.
func Unified(root string, changes []Change) string {
	var b strings.Builder
	for _, c := range changes {
		name, _ := Rel(root, c.Path)
		before, after := "a/"+name, "b/"+name
		if c.Created {
			before = "/dev/null"
		}
		if c.Deleted {
			after = "/dev/null"
		}
		b.WriteString(text.Unified(before, after, c.Base, c.Text))
	}
	return b.String()
}
