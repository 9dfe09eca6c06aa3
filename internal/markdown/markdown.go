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
		fence, rest := splitFence(line)
		switch {
		case open == nil && fence != "" && !strings.Contains(rest, "`"):
			language, _, _ := strings.Cut(rest, " ")
			open, code = &Block{Span: text.Span{Start: at}, Fence: fence, Language: language}, at+len(line)
		case open != nil && rest == "" && strings.HasPrefix(fence, open.Fence):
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

func splitFence(line string) (fence, rest string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	rest = strings.TrimLeft(line, line[:1])
	return line[:len(line)-len(rest)], strings.TrimSpace(rest)
}

// Prose returns doc with change applied to each stretch outside its fenced blocks.
func Prose(doc string, change func(string) string) string {
	var b strings.Builder
	at := 0
	for _, block := range Blocks(doc) {
		b.WriteString(change(doc[at:block.Start]))
		b.WriteString(doc[block.Start:block.End])
		at = block.End
	}
	return b.String() + change(doc[at:])
}

// Close returns doc with its last block closed, so that text after it is not taken for code.
func Close(doc string) string {
	if blocks := Blocks(doc); len(blocks) > 0 && !blocks[len(blocks)-1].Closed {
		return strings.TrimSuffix(doc, "\n") + "\n" + blocks[len(blocks)-1].Fence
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

// Inert returns doc with its images and HTML turned into text. A preview would
// fetch an image at once, and its address can carry what the model has read.
func Inert(doc string) string {
	return Prose(doc, func(prose string) string {
		var b strings.Builder
		for i := 0; i < len(prose); i++ {
			c, rest := prose[i], prose[i+1:]
			size := 1
			switch {
			case c == '\\' && rest != "":
				size = 2
			case c == '`':
				size = codeSpan(prose[i:])
			case c == '[' && i > 0 && prose[i-1] == '!', c == '<' && !strings.HasPrefix(rest, " "):
				b.WriteByte('\\')
			}
			b.WriteString(prose[i : i+size])
			i += size - 1
		}
		return b.String()
	})
}

// codeSpan returns the size of the inline code that starts s, or of its
// opening backticks if nothing on the line closes them.
func codeSpan(s string) int {
	run := func(at int) int { return len(s) - at - len(strings.TrimLeft(s[at:], "`")) }
	opening := run(0)
	for at := opening; at < len(s) && s[at] != '\n'; at += max(1, run(at)) {
		if run(at) == opening {
			return at + opening
		}
	}
	return opening
}
