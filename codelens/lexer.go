package codelens

import (
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

// A syntax tells a language's comments and strings from its code.
type syntax struct {
	comments     string  // openers of line comments
	blocks       []pair  // block comments
	quotes       []quote // a longer opener comes before its prefix
	letters      string  // bytes that a word may hold besides letters, digits and _
	heredoc      string  // the operator that opens one
	looseHeredoc bool    // its name may follow a space and be in lower case
	nested       bool    // block comments nest
	spaced       bool    // a line comment opens only after white space
	escapes      bool    // a backslash escapes outside strings too
	chars        bool    // ' opens a character literal only where it looks like one
	docstrings   bool    // a string may have prefix letters, and be a statement

	// special reads a token that the fields above can't describe. It is tried
	// first, at each byte of specials, and returns an end of 0 to decline.
	special  func(l *lexer, at int) (kind tokenKind, end int)
	specials string

	once  sync.Once
	class [256]byteClass
}

type pair struct{ open, close string }

type quote struct {
	open, close string // with no close, it runs to the end of the line
	code        string // opens an interpolation; its last byte is the bracket
	lines       bool   // may span lines
	raw         bool   // has no escapes
}

type byteClass uint8

const (
	isLetter byteClass = 1 << iota
	isOpener           // may open a comment or a literal
	isSpecial
)

func (s *syntax) classify() {
	mark := func(bytes string, class byteClass) {
		for i := range len(bytes) {
			s.class[bytes[i]] |= class
		}
	}
	for c := range s.class {
		if wordByte(byte(c)) {
			s.class[c] = isLetter
		}
	}
	mark(s.letters, isLetter)
	mark(s.specials, isSpecial)
	mark(s.comments+s.heredoc+`'\`, isOpener)
	for _, b := range s.blocks {
		mark(b.open[:1], isOpener)
	}
	for _, q := range s.quotes {
		mark(q.open[:1], isOpener)
	}
}

func wordByte(c byte) bool {
	return c >= 0x80 || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word
	symbol // one byte
	literal
	comment
	macro // a preprocessor line
)

type token struct {
	text.Span
	indent int32 // of the last line that a token started
	kind   tokenKind
	first  bool // on its line
	blank  bool // an empty line is above it
}

func (t token) atMargin() bool { return t.first && t.indent == 0 }

const (
	openers = "([{"
	closers = ")]}"

	// maxUnclosed bounds the searches to the end of a document that find no closer.
	maxUnclosed = 8
	// maxInterpolations bounds the recursion into strings within strings.
	maxInterpolations = 32
)

// A lexer reads tokens. It accepts any text, and always moves on.
type lexer struct {
	*syntax
	src      string
	at       int
	indent   int32
	last     token    // the last one that is not a comment
	open     []byte   // the kinds of the unclosed brackets, as indexes into openers
	counts   [3]int   // of each kind in open
	heredocs []string // names of those whose bodies start on the next line
	unclosed int      // strings and comments that found no closer, counted from the document's start
	depth    int      // of interpolations
}

func newLexer(s *syntax, src string) *lexer {
	s.once.Do(s.classify)
	return &lexer{syntax: s, src: src}
}

func (l *lexer) text(t token) string { return l.src[t.Start:t.End] }

func (l *lexer) byteAt(at int) byte {
	if at < 0 || at >= len(l.src) {
		return '\n'
	}
	return l.src[at]
}

func (l *lexer) lineEnd(at int) int {
	if i := strings.IndexByte(l.src[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(l.src)
}

func (l *lexer) wordEnd(at int) int {
	for at < len(l.src) && l.class[l.src[at]]&isLetter != 0 {
		at++
	}
	return at
}

func (l *lexer) next() token {
	src, at := l.src, l.at
	t, line := token{first: at == 0}, 0
	for ; at < len(src) && src[at] <= ' '; at++ {
		if src[at] != '\n' {
			continue
		}
		if len(l.heredocs) > 0 {
			l.at = l.heredocBodies(at)
			l.last = token{Span: text.Span{Start: at, End: l.at}, kind: literal, indent: l.indent}
			return l.last
		}
		t.blank, t.first, line = t.first, true, at+1
	}
	if t.first {
		l.indent = int32(at - line)
	}
	t.Start, t.End, t.indent = at, at, l.indent
	if at < len(src) {
		t.kind, t.End = l.read(at)
	}
	if t.kind == symbol {
		l.track(src[at])
	}
	if t.kind != comment {
		l.last = t
	}
	l.at = t.End
	return t
}

func (l *lexer) read(at int) (tokenKind, int) {
	class := l.class[l.src[at]]
	if class&isSpecial != 0 {
		if kind, end := l.special(l, at); end > 0 {
			return kind, end
		}
	}
	if class&isOpener != 0 {
		if end := l.comment(at); end > 0 {
			return comment, end
		}
		if end := l.literal(at); end > 0 {
			return literal, end
		}
	}
	if class&isLetter == 0 {
		return symbol, at + 1
	}
	end := l.wordEnd(at)
	if c := l.byteAt(end); l.docstrings && (c == '"' || c == '\'') && strings.Trim(l.src[at:end], "rbfutRBFUT") == "" {
		if closed := l.literal(end); closed > 0 {
			return literal, closed
		}
	}
	return word, end
}

// track keeps the stack of brackets. A brace closes all that was opened since
// its match; any other closer that doesn't match the last opener is ignored.
func (l *lexer) track(c byte) {
	switch c {
	case '(', '[', '{':
		kind := strings.IndexByte(openers, c)
		l.open = append(l.open, byte(kind))
		l.counts[kind]++
	case ')', ']', '}':
		kind := byte(strings.IndexByte(closers, c))
		if l.counts[kind] == 0 || c != '}' && l.open[len(l.open)-1] != kind {
			return
		}
		for done := false; !done; {
			top := l.open[len(l.open)-1]
			l.open, done = l.open[:len(l.open)-1], top == kind
			l.counts[top]--
		}
	}
}

// giveUp ends a string or comment that is never closed at the end of its first
// line: it is being typed, and the code below it is still code.
func (l *lexer) giveUp(at int) int {
	if l.unclosed++; l.unclosed > maxUnclosed {
		return len(l.src)
	}
	return l.lineEnd(at)
}

// until returns the end of the first closer at or after from.
func (l *lexer) until(from int, closer string) int {
	if i := strings.Index(l.src[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return l.giveUp(from)
}

// balanced is until for delimiters that nest.
func (l *lexer) balanced(from int, p pair, escapes bool) int {
	for at, depth := from, 1; at < len(l.src); at++ {
		switch rest := l.src[at:]; {
		case escapes && rest[0] == '\\':
			at++
		case strings.HasPrefix(rest, p.close):
			if at, depth = at+len(p.close)-1, depth-1; depth == 0 {
				return at + 1
			}
		case strings.HasPrefix(rest, p.open):
			at, depth = at+len(p.open)-1, depth+1
		}
	}
	return l.giveUp(from)
}

func (l *lexer) comment(at int) int {
	rest := l.src[at:]
	for _, b := range l.blocks {
		// A closer that must start a line has an opener that must too.
		if !strings.HasPrefix(rest, b.open) || b.close[0] == '\n' && l.byteAt(at-1) != '\n' {
			continue
		}
		if l.nested {
			return l.balanced(at+len(b.open), b, false)
		}
		return l.until(at+len(b.open), b.close)
	}
	if (!l.spaced || l.byteAt(at-1) <= ' ') && anyWord(l.comments, rest, strings.HasPrefix) {
		return l.lineEnd(at)
	}
	return 0
}

func (l *lexer) literal(at int) int {
	rest := l.src[at:]
	for i := range l.quotes {
		if q := &l.quotes[i]; strings.HasPrefix(rest, q.open) {
			return l.quoted(at, q)
		}
	}
	switch {
	case l.escapes && rest[0] == '\\' && l.byteAt(at+1) != '\n':
		return at + 2
	case l.chars && rest[0] == '\'':
		return character(l, at)
	case l.heredoc != "" && strings.HasPrefix(rest, l.heredoc):
		return l.heredocOpener(at)
	}
	return 0
}

func (l *lexer) quoted(start int, q *quote) int {
	if q.close == "" {
		return l.lineEnd(start)
	}
	src, at := l.src, start+len(q.open)
	for at < len(src) && (q.lines || src[at] != '\n') {
		switch c := src[at]; {
		case c == q.close[0] && strings.HasPrefix(src[at:], q.close):
			return at + len(q.close)
		case q.code != "" && c == q.code[0] && strings.HasPrefix(src[at:], q.code) && l.depth < maxInterpolations:
			at = l.interpolation(at+len(q.code)-1, q.lines)
		case c == '\\' && !q.raw:
			at += 2
		default:
			at++
		}
	}
	switch {
	case q.lines:
		return l.giveUp(start)
	case q.open == "'" && wordByte(l.byteAt(start-1)):
		return 0 // an apostrophe in prose, such as the text of a JSX element
	}
	return min(at, len(src))
}

// interpolation returns the end of the code in the bracket that opens at from.
// In a string of one line, the end of the line ends it too.
func (l *lexer) interpolation(from int, lines bool) int {
	// A string in it that is unclosed leaves the outer one so: there is no reading on.
	inner := lexer{syntax: l.syntax, src: l.src, at: from, depth: l.depth + 1, unclosed: maxUnclosed}
	if !lines {
		inner.src = l.src[:from+len(firstLine(l.src[from:], maxShortToken))]
	}
	for {
		if t := inner.next(); t.kind == endOfText || len(inner.open) == 0 {
			return t.End
		}
	}
}
