// Package rewrite judges a model's changes to a file, whichever way they came: it
// finds the text that one quotes, and says when one is doubtful. It is pure, and
// never mends a change.
package rewrite

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// A Source is a text with its comments and literals, which are found when first asked for.
type Source struct {
	Text    string
	nonCode func() (comments, literals []text.Span)
}

// NewSource returns a file or a fragment in a language.
func NewSource(l *codelens.Language, s string) Source {
	return Source{s, sync.OnceValues(func() (comments, literals []text.Span) { return l.NonCode(s) })}
}

// from returns the spans, which are in order, that end after offset.
func from(spans []text.Span, offset int) []text.Span {
	return spans[sort.Search(len(spans), func(i int) bool { return spans[i].End > offset }):]
}

// InLiteral reports whether offset is in a string literal, and past its start.
func (s Source) InLiteral(offset int) bool {
	_, literals := s.nonCode()
	literals = from(literals, offset)
	return len(literals) > 0 && literals[0].Start < offset
}

// Code returns a span's text with spaces for its comments, and NULs for its literals.
func (s Source) Code(span text.Span) string {
	comments, literals := s.nonCode()
	b := []byte(s.Text[span.Start:span.End])
	for fill, list := range map[byte][]text.Span{' ': comments, 0: literals} {
		for list = from(list, span.Start); len(list) > 0 && list[0].Start < span.End; list = list[1:] {
			for i := max(list[0].Start, span.Start); i < min(list[0].End, span.End); i++ {
				if b[i-span.Start] != '\n' {
					b[i-span.Start] = fill
				}
			}
		}
	}
	return string(b)
}

// A Line is one of a source's, without its line end.
type Line struct {
	text.Span
	Indent, Text string // Text has no white space at either end
}

// Lines returns the lines in a span that are not blank.
func (s Source) Lines(span text.Span) (lines []Line) {
	at := span.Start
	for line := range strings.Lines(s.Text[span.Start:span.End]) {
		if core := strings.TrimSpace(line); core != "" {
			lines = append(lines, Line{text.Span{Start: at, End: at + len(strings.TrimSuffix(line, "\n"))}, text.Indent(line), core})
		}
		at += len(line)
	}
	return lines
}

// below returns the line after a line.
func (s Source) below(line Line) string {
	start := text.NextLine(s.Text, line.Start)
	return s.Text[start:text.NextLine(s.Text, start)]
}

// All returns the span of all of the source.
func (s Source) All() text.Span { return text.Span{End: len(s.Text)} }

// IsProse reports whether a language's own content may be sentences, indented as they like.
func IsProse(l *codelens.Language) bool {
	return slices.ContainsFunc([]string{"markdown", "plaintext", "text", "mdx", "latex", "yaml", "html", "xml", "vue", "svelte", "restructuredtext", "rst", "asciidoc", "org", "typst", "gitcommit", "git-commit"}, l.Is)
}

// Enclosing returns the start of the element that holds code at the end of s, such as "<script", or "".
func Enclosing(s string) string {
	for open, end := range map[string]string{"<script": "</script", "<style": "</style", "<?php": "?>"} {
		if !strings.Contains(s, open) { // a search from the end is far slower
			continue
		}
		if at := strings.LastIndex(s, open); at > strings.LastIndex(s, end) && strings.TrimSpace(s[text.LineStart(s, at):at]) == "" {
			return open
		}
	}
	return ""
}
