package reply

import (
	"slices"
	"strings"

	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/text"
)

// Remarks returns what a reply that Apply could use says besides its change.
func (t Target) Remarks(reply string) string {
	if reply = WithoutReasoning(text.Plain(reply)); t.changesOthers(reply) {
		reply = otherFile().ReplaceAllString(reply, "")
	}
	r := tagReader{reply, replyTag().MatchString(t.Text)}
	var parts []string
	rest := reply // what follows the last element
	for tag := r.next(); tag != ""; tag = r.next() {
		parts = append(parts, rest[:len(rest)-len(r.rest)-len(tag)])
		r.until("</" + tag[1:])
		rest = r.rest
	}
	tagged := parts != nil
	if _, whole := t.unwrapMarkdown(reply); !tagged && (whole || strings.HasPrefix(reply, "<target>")) {
		return ""
	}
	prose := strings.Join(append(parts, rest), "\n")
	for _, b := range slices.Backward(markdown.Blocks(prose)) {
		if blank(b.Code) || !tagged && !t.foreign(b.Language) { // it was around the tags, or is the change
			prose = prose[:b.Start] + prose[b.End:]
		}
	}
	lines := slices.CompactFunc(strings.Split(prose, "\n"), func(a, b string) bool { return blank(a) && blank(b) })
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
