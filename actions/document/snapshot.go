// Package document is the one owner of buffer text. Features read immutable
// snapshots of it, point into them with targets, and can ask for the edits
// between two of them. It knows neither LSP's positions nor what a task is.
package document

import (
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// A Snapshot is one version of a file: an open buffer's, or else the disk's.
type Snapshot struct {
	Root, Path string // Root is its workspace
	Language   *codelens.Language
	Text       *text.Text // with LF line ends
	Raw        *text.Text // with its own line ends; the same as Text while there has been no CR
	EOL        string     // as in the last whole text that the editor sent
	Open       bool
	Version    int32          // the editor's, if it is open
	Revision   *text.Revision // in the history of its buffer
}

// EditsSince returns what the editor did to an earlier snapshot to make this
// one, each edit in the text that the one before it left. They are not known
// for a file that was closed meanwhile, or after megabytes of edits.
func (s Snapshot) EditsSince(earlier Snapshot) (edits []text.Edit, known bool) {
	return earlier.Revision.EditsTo(s.Revision)
}

// Since returns how an earlier snapshot became this one.
func (s Snapshot) Since(earlier Snapshot) text.Delta {
	return text.Compare(earlier.Text.String(), earlier.Revision, s.Text.String(), s.Revision)
}

// A Change is one of the editor's changes to a buffer.
type Change struct {
	// Locate returns what it replaces in the buffer's Raw text. Nil means all of it.
	Locate func(raw *text.Text) text.Span
	Text   string
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func (s *Snapshot) setText(content string) {
	if s.EOL == "" || strings.ContainsAny(content, "\r\n") {
		s.EOL = text.LineEnd(content)
	}
	if strings.Contains(content, "\r") && !strings.Contains(content, "\n") {
		s.EOL, content = "\r", strings.ReplaceAll(content, "\r", "\n")
	}
	s.Raw = text.New(content)
	if s.Text = s.Raw; strings.Contains(content, "\r") {
		s.Text = text.New(toLF(content))
	}
}

// apply makes a change, and returns it as an edit of Text.
func (s *Snapshot) apply(c Change) text.Edit {
	before := s.Text
	if c.Locate == nil {
		s.setText(c.Text)
		return text.Narrow(before.String(), text.Edit{Span: text.Span{End: before.Len()}, New: s.Text.String()})
	}
	edit := text.Edit{Span: c.Locate(s.Raw), New: c.Text}
	if s.EOL == "\r" {
		edit.New = strings.ReplaceAll(edit.New, "\r", "\n")
	}
	if s.Raw == s.Text && !strings.Contains(edit.New, "\r") {
		s.Text = before.Apply(edit)
		s.Raw = s.Text
		return edit
	}
	if before.Line(before.Len()) == 0 && s.EOL == "\n" {
		s.EOL = text.LineEnd(edit.New) // the buffer had no line end to go by
	}
	first, last := s.Raw.Line(edit.Start), s.Raw.Line(edit.End)
	lines := toLF(s.Raw.Slice(s.Raw.LineStart(first), edit.Start) + edit.New + s.Raw.Slice(edit.End, s.Raw.LineStart(last+1)))
	start := before.LineStart(first)
	old := before.Slice(start, before.LineStart(last+1))
	narrow := text.Narrow(old, text.Edit{Span: text.Span{End: len(old)}, New: lines})
	narrow.Start, narrow.End = start+narrow.Start, start+narrow.End
	s.Raw, s.Text = s.Raw.Apply(edit), before.Apply(narrow)
	return narrow
}
