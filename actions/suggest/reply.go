package suggest

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
)

// A reply is the cursor's line as it should be, between two tags. The closing tag
// shows that it was not cut off, the opening one that no prose or reasoning came first, and
// the copy of the line's start shows where the new text begins, to the space.
const openTag, closeTag = "<suggestion>", "</suggestion>"

// mostLines is the length of a reply that is surely more than was asked for.
const mostLines = 24

// foreign matches our own markup, a model's reasoning or special tokens, and a comment that stands for code.
var foreign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`</?(suggestion|declarations|recent-edit|think|thinking|reasoning)\b|<\|\w+\|>|(?m)^\s*(//|#|--|/\*)\s*(\.\.\.|…)`)
})

// read returns the edit that a reply stands for, which is none when in doubt, and whether the reply had the form that was asked for.
func read(at position, said string) (edit text.Edit, understood bool) {
	body, opened := strings.CutPrefix(strings.TrimSpace(strings.ReplaceAll(said, "\r\n", "\n")), openTag)
	body, closed := strings.CutSuffix(body, closeTag)
	if !opened || !closed {
		return edit, false
	}
	lines := strings.Split(strings.TrimRight(strings.TrimPrefix(body, "\n"), " \t\n"), "\n")
	if len(lines) > mostLines {
		return edit, false
	} else if len(lines) == 1 && strings.TrimSpace(lines[0]) == strings.TrimSpace(at.head+at.tail) || lines[0] == "" && len(lines) == 1 {
		return edit, true
	}
	above, below := at.above(), at.below()
	lines = withoutRepeats(indented(lines, at.head, above+at.head+below), below)
	rest, follows := strings.CutPrefix(strings.TrimRight(strings.Join(lines, "\n"), " \t\n"), at.head)
	if !follows {
		return edit, len(lines) == 0
	}
	if edit = at.closedBy(rest); strings.TrimSpace(edit.New) == "" {
		return text.Edit{}, true
	}
	before := above + at.head + at.tail + below
	after := above + at.head + edit.New + at.tail[edit.End-at.offset:] + below
	// The user's own text may cause a doubt, so one is not held against the model.
	if foreign().MatchString(edit.New) || strings.ContainsFunc(edit.New, isHidden) || rewrite.Check(at.file.Language, before, after) != nil {
		return text.Edit{}, true
	}
	return edit, true
}

// isHidden reports whether a character would be taken without having been seen.
func isHidden(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError
}

// indented returns the lines as far as their indentation surely fits the text around them.
func indented(lines []string, head, around string) []string {
	own, given := text.Indent(head), text.Indent(lines[0])
	switch blank := own == head; {
	case given == own || blank && strings.HasPrefix(given, own):
	case blank:
		return nil
	case own != "" && given != "" && strings.Trim(own, "\t") == "" && strings.Trim(given, " ") == "" && len(given)%len(own) == 0:
		// The copy of the cursor's line shows how many spaces stand for a tab.
		for i, line := range lines {
			indent := text.Indent(line)
			lines[i] = strings.ReplaceAll(indent, given[:len(given)/len(own)], "\t") + line[len(indent):]
		}
	default:
		return []string{own + lines[0][len(given):]}
	}
	tabs, spaces := strings.Contains("\n"+around, "\n\t"), strings.Contains("\n"+around, "\n  ")
	for i, line := range lines {
		if indent := text.Indent(line); indent == line {
			lines[i] = ""
		} else if tabs && !spaces && strings.HasPrefix(indent, "  ") || spaces && !tabs && strings.Contains(indent, "\t") {
			return lines[:min(i, 1)]
		}
	}
	if lines[0] == "" { // the cursor's line stays as it is
		lines[0] = head
	}
	return lines
}

// withoutRepeats returns the lines before the first that is the next one in the file.
func withoutRepeats(lines []string, below string) []string {
	for next := range strings.Lines(below) {
		if next = strings.TrimRight(next, " \t\n"); next != "" {
			if i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimRight(line, " \t") == next }); i >= 0 {
				return lines[:i]
			}
			break
		}
	}
	return lines
}

// closedBy is edit for a reply, which may have left out the brackets and quotes after the cursor.
func (at position) closedBy(rest string) text.Edit {
	tail := strings.TrimRight(at.tail, " \t")
	if tail == "" {
		return at.edit(rest + at.tail)
	}
	// What the whole line leaves open tells a bracket that was copied from one that is new.
	open := func(line string) (n int) {
		for _, r := range at.file.Language.Masked(line) {
			if strings.ContainsRune("([{", r) {
				n++
			} else if strings.ContainsRune(")]}", r) {
				n--
			}
		}
		return n
	}
	whole, was := at.head+rest, open(at.head+tail)
	opensBlock := strings.HasSuffix(rest, "{") && open(whole) == was+1
	if edit := at.edit(rest + at.tail[len(tail):]); edit.New != "" && (open(whole) <= max(was, 0) || opensBlock) {
		return edit
	} else if strings.Trim(tail, ")]}") == "" && !strings.Contains(rest, "\n") && open(whole+tail) == was {
		return at.edit(rest + at.tail)
	}
	return text.Edit{}
}
