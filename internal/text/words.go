package text

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// InWord reports whether a rune can be part of a name.
func InWord(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// WordsIn yields the runs of a text that could be names.
func WordsIn(content string) iter.Seq[string] {
	return strings.FieldsFuncSeq(content, func(r rune) bool { return !InWord(r) })
}

// Words collects WordsIn.
func Words(content string) []string { return slices.Collect(WordsIn(content)) }

// Occurrences returns the offsets at which a text has a word, other than as part of a longer one.
func Occurrences(content, word string) (offsets []int) {
	for at := 0; word != ""; at += len(word) {
		i := strings.Index(content[at:], word)
		if i < 0 {
			break
		}
		at += i
		before, _ := utf8.DecodeLastRuneInString(content[:at])
		if after, _ := utf8.DecodeRuneInString(content[at+len(word):]); !InWord(before) && !InWord(after) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}
