package codelens

import "opencode-lsp/internal/text"

// Masked returns src with spaces for its comments, and quotes for its literals, so that only code has words.
func (l *Language) Masked(src string) string {
	comments, literals := l.NonCode(src)
	b := []byte(src)
	for fill, spans := range map[byte][]text.Span{' ': comments, '"': literals} {
		for _, s := range spans {
			for i := s.Start; i < s.End; i++ {
				if b[i] != '\n' || fill == '"' {
					b[i] = fill
				}
			}
		}
	}
	return string(b)
}

func isWordByte(c byte) bool { return c == '$' || wordByte(c) }

func wordEnd(s string, at int) int {
	for at < len(s) && isWordByte(s[at]) {
		at++
	}
	return at
}

// EachWord calls use with the span of each identifier or keyword.
func EachWord(code string, use func(start, end int)) {
	for at := 0; at < len(code); at++ {
		if end := wordEnd(code, at); end > at {
			if code[at] > '9' || code[at] == '$' {
				use(at, end)
			}
			at = end
		}
	}
}

// Words returns the identifiers and keywords in code.
func Words(code string) (words []string) {
	EachWord(code, func(start, end int) { words = append(words, code[start:end]) })
	return words
}
