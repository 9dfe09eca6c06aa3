package tools

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"opencode-lsp/internal/text"
)

// A pattern finds the lines that a regular expression matches. Package regexp is slow
// over a long text, so it gets only the lines that have some plain text which a match needs.
type pattern struct {
	re      *regexp.Regexp
	needles []needle // each match holds one of them; nil if no such are known
}

// A needle is plain text, which is looked for by its rarest byte.
type needle struct {
	text    string
	anyCase bool // it is ASCII then
	rare    int  // an offset in text
}

func compilePattern(expression string) (pattern, error) {
	re, err := regexp.Compile("(?m)" + expression)
	if err != nil {
		return pattern{}, err
	}
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	return pattern{re, needlesOf(tree)}, nil
}

func needlesOf(re *syntax.Regexp) (needles []needle) {
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(string(re.Rune), re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			return needlesOf(re.Sub[0])
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			own := needlesOf(sub)
			if own == nil {
				return nil
			}
			needles = append(needles, own...)
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if own := needlesOf(sub); own != nil && (needles == nil || shortest(own) > shortest(needles)) {
				needles = own
			}
		}
	default:
	}
	return needles
}

func shortest(needles []needle) int {
	return len(slices.MinFunc(needles, func(a, b needle) int { return len(a.text) - len(b.text) }).text)
}

// commonBytes are those that source code has most of, the commonest first.
const commonBytes = " e\tt,r0aniso/lcdu.()pf=mx_h1g\"b:2vyAS{}TEwkRCI"

func literalNeedles(literal string, anyCase bool) []needle {
	if anyCase { // k and s have a third form, outside ASCII
		parts := strings.FieldsFunc(strings.ToLower(literal), func(r rune) bool { return r >= utf8.RuneSelf || r == 'k' || r == 's' })
		if len(parts) == 0 || strings.ContainsRune(literal, 'İ') { // which is no form of i, though that is its lower case
			return nil
		}
		literal = slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	}
	n := needle{text: literal, anyCase: anyCase}
	rarity := func(at int) uint { return uint(strings.IndexByte(commonBytes, literal[at])) } //nolint:gosec // -1 becomes the largest
	for at := range len(literal) {
		if rarity(at) >= rarity(n.rare) {
			n.rare = at
		}
	}
	if !anyCase || !unicode.IsLetter(rune(literal[n.rare])) {
		return []needle{n}
	}
	return []needle{n, {strings.ToUpper(literal), true, n.rare}}
}

// lineStarts appends the start of each line that has the needle.
func (n needle) lineStarts(starts []int, content string) []int {
	for at := n.rare; at < len(content); at++ {
		found := strings.IndexByte(content[at:], n.text[n.rare])
		if at += found; found < 0 || at-n.rare+len(n.text) > len(content) {
			break
		}
		there := content[at-n.rare:][:len(n.text)]
		if there[0]|0x20 == n.text[0]|0x20 && (there == n.text || n.anyCase && strings.EqualFold(there, n.text)) {
			starts, at = append(starts, text.LineStart(content, at)), text.NextLine(content, at)-1
		}
	}
	return starts
}

// lines yields the lines that match, each with its number.
func (p pattern) lines(content string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var starts []int
		for _, n := range p.needles {
			starts = n.lineStarts(starts, content)
		}
		if slices.Sort(starts); p.needles == nil && p.re.MatchString(content) {
			for at := 0; at < len(content); at = text.NextLine(content, at) {
				starts = append(starts, at)
			}
		}
		number, counted := 1, 0
		for _, start := range slices.Compact(starts) {
			number, counted = number+strings.Count(content[counted:start], "\n"), start
			if line := strings.TrimSuffix(content[start:text.NextLine(content, start)], "\n"); p.re.MatchString(line) && !yield(number, line) {
				return
			}
		}
	}
}
