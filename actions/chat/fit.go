package chat

import (
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/reply"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// fits reports whether a block could take the place of a conversation's target, rather
// than be a command, output, a diff, a quotation or an example of the target's use.
func (m *Manager) fits(s state, b markdown.Block) bool {
	code := b.Unindented()
	if s.target.Path == "" || b.Language != "" && !s.target.Language.Is(strings.ToLower(b.Language)) {
		return false
	}
	target, err := m.Documents.Current(s.target)
	if err != nil || isTerminalOrDiff(code) && !isTerminalOrDiff(target.Code()) || strings.Contains(squeezed(target.Text.String()), squeezed(code)) {
		return false
	}
	if s.wholeFile {
		return m.fitsFile(target, code)
	}
	result := replacing(target, code)
	if !result.Usable || target.Language.Breaks(target.Text.String(), result.Text) != nil {
		return false
	}
	was, now := namesIn(target, target.Text.String(), target.Span), namesIn(target, result.Text, result.Span)
	if len(was) > 0 && !slices.ContainsFunc(was, func(name string) bool { return !slices.Contains(now, name) }) {
		return true
	}
	return (len(was) == 0 || len(now) > 0) && resembles(code, target.Code()) // lines, or a definition with a new name
}

// fitsFile is fits for a conversation about a whole file, where the place is found only when the block is applied.
func (m *Manager) fitsFile(file document.Target, code string) bool {
	_, definitions, _ := m.Documents.Outline(file.Path)
	own := namesIn(file, code, text.Span{End: len(code)})
	if len(own) > 0 && len(definitions) > 0 && own[0] != "main" {
		return slices.ContainsFunc(definitions, func(d codelens.Definition) bool { return slices.Contains(own, d.Name) })
	}
	if selected := m.Documents.Selection(); selected.Path == file.Path && !selected.Span.Empty() && resembles(code, selected.Code()) {
		return true
	}
	for paragraph := range strings.SplitSeq(file.Text.String(), "\n\n") {
		if resembles(code, paragraph) {
			return true
		}
	}
	return false
}

// replacing returns what code makes of a target's file. A definition keeps the comment above it, unless the code brings one.
func replacing(target document.Target, code string) reply.Result {
	shown := reply.Target{Language: target.Language, Name: target.Name}
	shown.Text, shown.Span = target.Shown()
	whole := shown.Span.Start
	if target.Name != "" && leadingComment(target.Language, strings.TrimLeft(code, "\r\n")) == 0 {
		shown.Span.Start += leadingComment(target.Language, shown.Text[whole:shown.Span.End])
	}
	result := shown.Replace(code)
	result.Span.Start = min(result.Span.Start, whole)
	return result
}

// leadingComment returns the size of the lines of comment that code starts with.
func leadingComment(language *codelens.Language, code string) int {
	masked := language.Masked(code)
	return text.LineStart(code, len(masked)-len(strings.TrimLeft(masked, " \t\r\n")))
}

// namesIn returns the names of the outermost definitions that are whole in a span of some text for a file.
func namesIn(file document.Target, content string, span text.Span) (names []string) {
	index := codelens.NewIndex(file.Language, file.Path, text.New(content))
	defer index.Close()
	for _, d := range index.Definitions() {
		if span.Start <= d.NameSpan.Start && d.Span.End <= span.End {
			names, span.Start = append(names, d.Name), d.Span.End
		}
	}
	return names
}

// resembles reports whether code has at least half of the words of old, and a third of its own are among them.
func resembles(code, old string) bool {
	distinct := func(s string) []string { return xslices.SortedSet(codelens.Words(s)) }
	own, theirs, common := distinct(code), distinct(old), 0
	for _, word := range own {
		if _, found := slices.BinarySearch(theirs, word); found {
			common++
		}
	}
	return common > 0 && 2*common >= len(theirs) && 3*common >= len(own)
}

// isTerminalOrDiff reports whether code starts with a prompt, or has the marks of a diff.
func isTerminalOrDiff(code string) bool {
	if strings.HasPrefix(code, "$ ") || strings.HasPrefix(code, ">>> ") {
		return true
	}
	for line := range strings.Lines(code) {
		if strings.HasPrefix(line, "@@ ") || strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "++") || strings.HasPrefix(line, "-\t") || strings.HasPrefix(line, "-  ") {
			return true
		}
	}
	return false
}

func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }
