// Package markdown finds fenced blocks in Markdown, and puts other people's text into it safely.
package markdown

import (
	"strings"

	"opencode-lsp/internal/text"
)

// A Block is a fenced code block.
type Block struct {
	text.Span        // with its fences
	Fence     string // the opening fence
	Indent    string // what is before it
	Language  string
	Code      string // ends with a line end, unless empty or not Closed
	Closed    bool
}

// Blocks returns the fenced blocks of doc, in order.
func Blocks(doc string) []Block {
	var blocks []Block
	var open *Block
	at, code := 0, 0
	for line := range strings.Lines(doc) {
		if open == nil {
			if b, ok := Opens(line); ok {
				open, b.Start, code = &b, at, at+len(line)
			}
		} else if open.ClosedBy(line) {
			open.End, open.Code, open.Closed = at+len(line), doc[code:at], true
			blocks, open = append(blocks, *open), nil
		}
		at += len(line)
	}
	if open != nil {
		open.End, open.Code = len(doc), doc[code:]
		blocks = append(blocks, *open)
	}
	return blocks
}

// Opens returns the block that a line outside any block begins, if it does.
func Opens(line string) (Block, bool) {
	indent, fence, rest := splitFence(line)
	language, _, _ := strings.Cut(rest, " ")
	return Block{Fence: fence, Indent: indent, Language: language}, fence != "" && !strings.Contains(rest, "`")
}

// ClosedBy reports whether a line inside the block ends it.
func (b *Block) ClosedBy(line string) bool {
	indent, fence, rest := splitFence(line)
	return rest == "" && strings.HasPrefix(fence, b.Fence) && width(indent) < width(b.Indent)+4
}

// Unindented returns the block's code without the indentation of its fence.
func (b *Block) Unindented() string {
	return strings.ReplaceAll("\n"+b.Code, "\n"+b.Indent, "\n")[1:]
}

func splitFence(line string) (indent, fence, rest string) {
	body := strings.TrimLeft(line, " \t")
	if !strings.HasPrefix(body, "```") && !strings.HasPrefix(body, "~~~") {
		return "", "", ""
	}
	rest = strings.TrimLeft(body, body[:1])
	return line[:len(line)-len(body)], body[:len(body)-len(rest)], strings.Trim(rest, " \t\r\n")
}

func width(indent string) int { return len(indent) + 3*strings.Count(indent, "\t") }

// Prose returns doc with change applied to each stretch outside its fenced blocks.
func Prose(doc string, change func(string) string) string {
	return rewrite(doc, change, func(b Block) string { return doc[b.Start:b.End] })
}

func rewrite(doc string, prose func(string) string, code func(Block) string) string {
	var b strings.Builder
	at := 0
	for _, block := range Blocks(doc) {
		b.WriteString(prose(doc[at:block.Start]))
		b.WriteString(code(block))
		at = block.End
	}
	return b.String() + prose(doc[at:])
}

// Close returns doc with its last block closed, so that text after it is not taken for code.
func Close(doc string) string {
	if blocks := Blocks(doc); len(blocks) > 0 && !blocks[len(blocks)-1].Closed {
		last := blocks[len(blocks)-1]
		return strings.TrimSuffix(doc, "\n") + "\n" + last.Indent + last.Fence
	}
	return doc
}

// Fenced returns code as a block that nothing in it can close.
func Fenced(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += fence
	}
	return fence + language + "\n" + strings.TrimSuffix(code, "\n") + "\n" + fence + "\n"
}

// Code returns s as inline code, with one space for each run of white space.
func Code(s string) string {
	if s = strings.Join(strings.Fields(s), " "); s == "" {
		return ""
	}
	return Verbatim(s)
}

// Verbatim returns one line of text as inline code that shows just that.
func Verbatim(s string) string {
	ticks, s := "`", strings.ReplaceAll(s, "\n", " ")
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	if ticks != "`" {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Line returns s as literal text on one line. People read the source too, so
// a word that would be taken for markup becomes inline code, and nothing gets a backslash.
func Line(s string) string {
	p := syntax()
	return p.word.ReplaceAllStringFunc(strings.Join(strings.Fields(s), " "), func(word string) string {
		core := strings.TrimRight(word, `.,;:?" `)
		if !p.markup.MatchString(word) || p.code.MatchString(core) {
			return word
		}
		return Code(core) + word[len(core):]
	})
}

// Quote returns s as a block quote.
func Quote(s string) string {
	return "> " + strings.ReplaceAll(Inert(strings.TrimSpace(s)), "\n", "\n> ") + "\n"
}
