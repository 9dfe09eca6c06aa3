package langserver

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/uri"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// A Location is a span of the text that a server saw. In a file that cannot be read it has only a line.
type Location struct {
	Path   string
	Span   text.Span
	Line   int    // counted from 0
	Source string // that line's text
}

type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type wireRange struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

// pathOf returns the resolved path of a URI, or for what is no file the URI.
func pathOf(address string) string {
	if u, err := uri.Parse(address); err == nil && strings.HasPrefix(address, "file:") {
		return workspace.Resolve(u.FsPath())
	}
	return address
}

func positionOf(content string, offset int) position {
	start := text.LineStart(content, offset)
	return position{strings.Count(content[:start], "\n"), len(utf16.Encode([]rune(content[start:offset])))}
}

// A locator turns the ranges of one reply into locations.
type locator struct {
	read     func(string) (string, error)
	encoding string
	texts    map[string]*text.Text
}

func (l *locator) locate(path string, r wireRange) Location {
	if l.texts[path] == nil {
		content, _ := l.read(path) // such as a library that is built into the server
		l.texts[path] = text.New(content)
	}
	t := l.texts[path]
	start, line := l.offset(t, r.Start), t.LineSpan(r.Start.Line)
	return Location{path, text.Span{Start: start, End: max(start, l.offset(t, r.End))}, max(0, r.Start.Line), t.Slice(line.Start, line.End)}
}

func (l *locator) offset(t *text.Text, p position) int {
	if p.Line > t.Line(t.Len()) {
		return t.Len()
	}
	line := t.LineSpan(p.Line)
	for i, r := range t.Slice(line.Start, line.End) {
		switch l.encoding {
		case "utf-8":
			p.Character -= utf8.RuneLen(r)
		case "utf-32":
			p.Character--
		default:
			p.Character -= utf16.RuneLen(r)
		}
		if p.Character < 0 {
			return line.Start + i
		}
	}
	return line.End
}
