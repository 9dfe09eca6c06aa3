package reply

import (
	"regexp"
	"strings"
	"sync"

	"opencode-lsp/internal/markdown"
)

// A Display turns a reply into Markdown for the user while it streams: without the
// reasoning that some models write into it, and with the tags of a change as code
// blocks. It reads each byte once. Its zero value is ready for use.
type Display struct {
	Language string // of the code in tags
	// Blocks are the model's own fenced blocks that have ended. Their spans are not set.
	Blocks []Block

	read     int // of the reply
	out      strings.Builder
	line     int    // of out, counted from 0
	start    int    // of that line
	waitsFor string // the tag that ends the reasoning, or the code, that is being read
	fence    string // ours, around that code
	quoted   bool   // the prose has named a tag of reasoning, so one that closes it is prose too
	open     *Block // the model's own
	code     int    // where its code starts in out
}

// A Block is a fenced block, with the line of its opening fence, counted from 0.
type Block struct {
	markdown.Block
	Line int
}

// longestTag bounds what must be seen after a "<" to know what it is and what follows it.
const longestTag = len("<replacement>\n```")

var displayTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^<(/?)(?:` + reasoningNames + `|(replacement|find|replace))>`)
})

// Of returns the Markdown of a reply that starts with the last one given. Until it is whole, what may be
// the start of a tag is held back. The result starts with the last one too, unless all that was reasoning.
func (d *Display) Of(said string, whole bool) string {
	for d.read < len(said) {
		rest := said[d.read:]
		size := strings.IndexAny(rest, "<\n")
		switch {
		case size < 0:
			size = len(rest)
			fallthrough
		case size > 0, rest[0] == '\n':
			size = max(size, 1)
			d.write(rest[:size])
		case !whole && mayBecomeTag(rest):
			return d.out.String()
		default:
			size = d.tag(rest)
		}
		d.read += size
	}
	if whole && d.open != nil {
		d.endLine() // a reply may end with its closing fence
	}
	return d.out.String()
}

func mayBecomeTag(rest string) bool {
	after := strings.TrimLeft(rest[1:min(len(rest), longestTag)], "/abcdefghijklmnopqrstuvwxyz")
	return len(rest) < longestTag && (after == "" || strings.HasPrefix(rest, "<re") && strings.HasPrefix(">\n``", after) || after == ">" && rest == "<find>")
}

// write takes a line end, or text with none.
func (d *Display) write(s string) {
	if d.out.Len() == 0 {
		s = strings.TrimLeft(s, " \t\r\n")
	}
	if d.waitsFor != "" && d.fence == "" {
		return
	}
	if d.out.WriteString(s); s == "\n" {
		if d.waitsFor == "" {
			d.endLine()
		}
		d.line, d.start = d.line+1, d.out.Len()
	}
}

func (d *Display) endLine() {
	out := d.out.String()
	if d.open == nil {
		if b, ok := markdown.Opens(out[d.start:]); ok {
			d.open, d.code = &Block{b, d.line}, len(out)
		}
	} else if d.open.ClosedBy(out[d.start:]) {
		d.open.Code, d.open.Closed = out[d.code:d.start], true
		d.Blocks, d.open = append(d.Blocks, *d.open), nil
	}
}

// writeLines writes each on a line of its own.
func (d *Display) writeLines(lines ...string) {
	if d.start < d.out.Len() {
		d.write("\n")
	}
	for _, line := range lines {
		d.write(line)
		d.write("\n")
	}
}

// tag reads what starts with "<", and returns how many bytes that took.
func (d *Display) tag(rest string) int {
	m, before := displayTag().FindStringSubmatch(rest[:min(len(rest), longestTag)]), d.out.String()[d.start:]
	switch {
	case m == nil, d.open != nil, d.waitsFor != "" && d.waitsFor != m[0]:
	case d.waitsFor != "":
		if d.fence != "" {
			d.writeLines(d.fence)
		}
		d.waitsFor, d.fence = "", ""
		return len(m[0])
	case before != "" && strings.ContainsAny(before[len(before)-1:], "`\"'"):
	case m[3] != "" && m[1] == "" && endsSentence(before):
		return len(rest) - len(d.beginCode(m[3], strings.TrimPrefix(rest[len(m[0]):], "\n")))
	case m[2] != "" && m[1] == "" && strings.TrimSpace(before) == "":
		d.waitsFor = "</" + m[2] + ">"
		return len(m[0])
	case m[2] != "" && m[1] == "":
		d.quoted = true
	case m[2] != "" && !d.quoted: // the provider has swallowed the opening tag
		*d = Display{Language: d.Language, read: d.read}
		return len(m[0])
	}
	d.write("<")
	return 1
}

func endsSentence(prose string) bool {
	prose = strings.TrimSpace(prose)
	return prose == "" || strings.ContainsAny(prose[len(prose)-1:], ".:!")
}

// beginCode opens a block for an element's content, which it returns.
func (d *Display) beginCode(name, content string) string {
	if d.waitsFor, d.fence = "</"+name+">", "```"; d.Language == "markdown" || strings.HasPrefix(content, "```") {
		d.fence = "````"
	}
	d.writeLines(append(map[string][]string{"find": {"Replace"}, "replace": {"with"}}[name], d.fence+d.Language)...)
	return content
}
