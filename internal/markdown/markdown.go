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
		indent, fence, rest := splitFence(line)
		switch {
		case open == nil && fence != "" && !strings.Contains(rest, "`"):
			language, _, _ := strings.Cut(rest, " ")
			open, code = &Block{Span: text.Span{Start: at}, Fence: fence, Indent: indent, Language: language}, at+len(line)
		case open != nil && rest == "" && strings.HasPrefix(fence, open.Fence) && width(indent) < width(open.Indent)+4:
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

// Line returns s as literal text on one line.
func Line(s string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(s), " ") {
		if strings.ContainsRune("\\`*_[]<|~", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Quote returns s as a block quote.
func Quote(s string) string {
	return "> " + strings.ReplaceAll(Inert(strings.TrimSpace(s)), "\n", "\n> ") + "\n"
}
