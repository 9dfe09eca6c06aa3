// Package phrase words counts, lists and excerpts, the same way for the user and for the model.
package phrase

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// An Error is already a sentence for its reader.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an Error.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// Line returns s on one line of at most size runes.
func Line(s string, size int) string {
	runes := []rune(strings.Join(strings.Fields(s[:min(len(s), 8*size)]), " "))
	if len(runes) > size {
		return string(runes[:size-1]) + "…"
	}
	return string(runes)
}

// Slug returns a title as part of a file's name.
func Slug(title string) string {
	words := strings.FieldsFunc(Line(title, 40), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return cmp.Or(strings.ToLower(strings.Join(words, "-")), "chat")
}

// Head returns at most size bytes from the start of s: whole lines, unless the first is longer than that.
func Head(s string, size int) string {
	if len(s) <= size {
		return s
	}
	return strings.ToValidUTF8(s[:cmp.Or(strings.LastIndexByte(s[:size], '\n')+1, size)], "")
}

// Tail is Head for the end of s.
func Tail(s string, size int) string {
	if len(s) <= size {
		return s
	}
	s = s[len(s)-size:]
	return strings.ToValidUTF8(s[strings.IndexByte(s, '\n')+1:], "")
}

// List names the first few items, and counts the rest.
func List(items []string) string {
	const few = 12
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
	}
	return strings.Join(items, ", ")
}

// Count returns a number with its noun, such as "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Dollars returns a cost, with enough digits to tell a small one from none.
func Dollars(cost float64) string {
	if cost > 0 && cost < 0.1 {
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}
