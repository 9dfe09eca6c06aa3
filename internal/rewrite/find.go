package rewrite

import (
	"slices"
	"strings"
	"unicode"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// Find returns the edits that put replace wherever s has find, up to limit of them; -1 is all.
//
// An exact match is a plain substitution. With none, a match may differ in what
// cannot be seen: spaces at a line's end, and the kind of a quote, dash or
// space. Then whatever replace has in common with find keeps the file's bytes.
func Find(s, find, replace string, limit int) (edits []text.Edit) {
	for _, span := range matches(s, find, limit) {
		edits = append(edits, text.Edit{Span: span, New: replace})
	}
	if plainFind, _ := simplify(find); edits == nil && strings.TrimSpace(plainFind) != "" {
		plain, offsets := simplify(s)
		for _, span := range matches(plain, plainFind, limit) {
			edits = append(edits, keepSpelling(s, offsets[span.Start:span.End], plainFind, find, replace))
		}
	}
	return edits
}

// matches returns where s has find. With a limit they may overlap, as that too leaves open which was meant.
func matches(s, find string, limit int) (found []text.Span) {
	for at := 0; len(found) != limit && find != ""; {
		i := strings.Index(s[at:], find)
		if i < 0 {
			break
		}
		found = append(found, text.Span{Start: at + i, End: at + i + len(find)})
		if at += i + 1; limit < 0 {
			at += len(find) - 1
		}
	}
	return found
}

// simplify returns s without the differences that cannot be seen, and the bytes of s that each of its bytes stands for.
func simplify(s string) (string, []text.Span) {
	plain, origins := make([]byte, 0, len(s)), make([]text.Span, 0, len(s))
	for at, r := range s {
		origin := text.Span{Start: at, End: at + len(string(r))}
		switch {
		case r == '\n':
			for len(plain) > 0 && (plain[len(plain)-1] == ' ' || plain[len(plain)-1] == '\t') {
				plain, origins = plain[:len(plain)-1], origins[:len(origins)-1]
			}
		case strings.ContainsRune("‘’‚‛", r):
			r = '\''
		case strings.ContainsRune("“”„‟", r):
			r = '"'
		case unicode.Is(unicode.Pd, r) || r == '−':
			r = '-'
		case unicode.Is(unicode.Zs, r):
			r = ' '
		}
		for plain = append(plain, string(r)...); len(origins) < len(plain); {
			origins = append(origins, origin)
		}
	}
	return string(plain), origins
}

// keepSpelling returns the edit of an inexact match, whose bytes have those origins in s.
func keepSpelling(s string, origins []text.Span, plainFind, find, replace string) text.Edit {
	_, own := simplify(find)
	// inFile returns the offset in s of one in find.
	inFile := func(offset int) int {
		for i := range len(plainFind) {
			if own[i].End > offset && (i == 0 || plainFind[i] != '\n') {
				return origins[i].Start
			} else if own[i].End > offset {
				return origins[i-1].End
			}
		}
		return origins[len(origins)-1].End
	}
	whole := text.Span{Start: origins[0].Start, End: origins[len(origins)-1].End}
	changes := text.NarrowDiff(find, replace)
	for i, c := range changes {
		start, end := inFile(c.Start), inFile(c.End)
		changes[i] = text.Edit{Span: text.Span{Start: start - whole.Start, End: end - whole.Start}, New: requote(c.New, find[c.Start:c.End], s[start:max(start, end)])}
	}
	return text.Edit{Span: whole, New: text.Apply(s[whole.Start:whole.End], changes...)}
}

// requote gives the quotes of a new text the file's spelling, if they are those that the model wrote for the old one.
func requote(now, quoted, inFile string) string {
	isQuote := func(r rune) bool { return strings.ContainsRune("'‘’‚‛\"“”„‟", r) }
	quotes := func(s string) []rune { return xslices.Filter([]rune(s), isQuote) }
	own := quotes(inFile)
	if !slices.Equal(quotes(now), quotes(quoted)) || len(own) != len(quotes(now)) {
		return now
	}
	return strings.Map(func(r rune) rune {
		if isQuote(r) {
			r, own = own[0], own[1:]
		}
		return r
	}, now)
}
