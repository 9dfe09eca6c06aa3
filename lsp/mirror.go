package lsp

import (
	"strings"

	"opencode-lsp/actions"
	"opencode-lsp/internal/text"
)

// A mirror is an editor's buffer, both as the editor has it and with LF line
// ends. A position is the same in both, as they differ only at the ends of lines.
type mirror struct {
	exact, plain *text.Text // the same while there has been no CR
	eol          string     // as in the last whole text that the editor sent
}

func newMirror(content string) mirror {
	m := mirror{eol: text.LineEnd(content)}
	if strings.Contains(content, "\r") && !strings.Contains(content, "\n") {
		m.eol, content = "\r", strings.ReplaceAll(content, "\r", "\n")
	}
	m.exact = text.New(content)
	if m.plain = m.exact; strings.Contains(content, "\r") {
		m.plain = text.New(plain(content))
	}
	return m
}

func plain(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// change applies one of the editor's changes, and returns it as an edit of the plain text.
func (m *mirror) change(e encoding, at *span, content string) actions.Step {
	before := m.plain
	if at == nil {
		eol := m.eol
		if *m = newMirror(content); !strings.ContainsAny(content, "\r\n") {
			m.eol = eol
		}
		return actions.Step{Edit: text.Narrow(before.String(), text.Edit{Span: text.Span{End: before.Len()}, New: m.plain.String()}), After: m.plain}
	}
	if m.eol == "\r" {
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	edit := text.Edit{Span: e.span(m.exact, *at), New: content}
	edit.Start, edit.End = m.beforeCR(e, at.Start, edit.Start), m.beforeCR(e, at.End, edit.End)
	edit.End = max(edit.Start, edit.End)
	if m.exact == m.plain && !strings.Contains(content, "\r") {
		m.plain = before.Apply(edit)
		m.exact = m.plain
		return actions.Step{Edit: edit, After: m.plain}
	}
	if before.Line(before.Len()) == 0 && m.eol == "\n" {
		m.eol = text.LineEnd(content) // the buffer had no line end to go by
	}
	first, last := m.exact.Line(edit.Start), m.exact.Line(edit.End)
	lines := plain(m.exact.Slice(m.exact.LineStart(first), edit.Start) + content + m.exact.Slice(edit.End, m.exact.LineStart(last+1)))
	start := before.LineStart(first)
	old := before.Slice(start, before.LineStart(last+1))
	narrow := text.Narrow(old, text.Edit{Span: text.Span{End: len(old)}, New: lines})
	narrow.Start, narrow.End = start+narrow.Start, start+narrow.End
	m.exact, m.plain = m.exact.Apply(edit), before.Apply(narrow)
	return actions.Step{Edit: narrow, After: m.plain}
}

// beforeCR moves a clamped offset out of a CRLF. One that is there exactly stays:
// in a file of mixed line ends, Neovim counts the CR as a character.
func (m *mirror) beforeCR(e encoding, p position, offset int) int {
	if m.exact == m.plain || offset == 0 || m.exact.Slice(offset-1, offset+1) != "\r\n" {
		return offset
	}
	if int(e.position(m.exact, offset).Character) == clamp(p.Character) {
		return offset
	}
	return offset - 1
}
