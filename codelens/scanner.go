package codelens

// An outline tells the scanner what a language's definitions look like.
type outline struct {
	block        blockStyle
	functions    string // keywords before the name of one
	types        string
	extensions   string
	modules      string
	constructors string // keywords that are the name too
	modifiers    string // other words that start a declaration
	bare         bool   // name(…) { is a function with no keyword
	expressions  bool   // = starts a body, and a type needs none
	operators    bool   // a function's name may be made of symbols
	semicolons   bool   // a line end ends no statement
}

type blockStyle uint8

const (
	byBraces blockStyle = iota
	byIndent
	byEnd // indented, then the word "end"
)

func (o *outline) declares(word string) bool {
	return hasWord(o.functions, word) || hasWord(o.types, word) || hasWord(o.modifiers, word) || hasWord(o.extensions, word)
}

// maxHeader bounds the steps through a header; a pair of brackets is one step.
const maxHeader = 48

// The scanner finds definitions by their tokens, where there is no grammar.
type scanner struct {
	code
	*outline
}

func scan(l *Language, src string, unclosed int) []find {
	s := scanner{readCode(l.syntax, src, unclosed), l.outline}
	if l.outline == &goOutline {
		return scanGo(s.code)
	}
	var finds []find
	for i := 0; i < len(s.tokens); i++ {
		if last := s.decorator(i); last > 0 {
			finds, i = append(finds, find{kind: lead, span: s.span(i, last)}), last
			continue
		}
		kind, name, rest := s.header(i)
		if rest == 0 {
			continue
		}
		if body, last := s.body(kind, i, rest); last > 0 {
			first := s.statementStart(min(i, name.first))
			if s.outline == &scriptOutline && s.inObject(first, last) {
				kind = member
			}
			finds = append(finds, find{kind, s.span(name.first, name.last), s.span(first, last)})
			if i = max(i, body-1); kind == Function && s.outline == &cOutline {
				i = last // in a body, name(…) { is a macro
			}
		}
	}
	return finds
}

// inObject reports whether the tokens from first to last are a method in an object literal.
func (s scanner) inObject(first, last int) bool {
	return s.is(first-1, "{ ,") && s.text(last+1) == "," || s.text(last+1) == "}" &&
		(s.text(first-1) == "," || s.text(first-1) == "{" && s.is(first-2, "( [ = , : return"))
}

// decorator returns the last token of @name(…), #[…] or [Attribute] at i, or 0.
func (s scanner) decorator(i int) int {
	switch start := s.text(i); {
	case !s.at(i).first:
	case start == "#" && s.text(i+1) == "[":
		return int(s.at(i + 1).match)
	case start == "[" && s.semicolons && s.bare:
		return int(s.at(i).match)
	case start == "@" && s.at(i+1).kind == word && s.block != byEnd && !s.is(i+1, s.types):
		last := s.dotted(i + 1)
		if s.text(last+1) == "(" && !s.at(last+1).first {
			last = s.skip(last+1) - 1
		}
		return last
	}
	return 0
}

// dotted returns the last token of a name such as a.b:c.
func (s scanner) dotted(i int) int {
	for end := i + maxHeader; i < end && s.joins(i+1); {
		i += 2
	}
	return i
}

func (s scanner) joins(i int) bool {
	return (s.text(i) == "." || s.text(i) == ":" && s.block == byEnd) && s.at(i-1).kind == word && s.at(i+1).kind == word &&
		s.at(i+1).Start-s.at(i-1).End == 1
}

// generics returns the token after <…> at i, or i.
func (s scanner) generics(i int) int {
	for j, depth := i, 0; s.text(i) == "<" && j < i+maxHeader && !s.is(j, "; { }"); j++ {
		if s.text(j) == "<" {
			depth++
		} else if s.text(j) == ">" && !s.is(j-1, "- =") {
			if depth--; depth == 0 {
				return j + 1
			}
		}
	}
	return i
}

type tokenRange struct{ first, last int }

// header reads the start of a definition at i. rest is the token after the name, or 0 if there is none.
func (s scanner) header(i int) (kind Kind, name tokenRange, rest int) {
	if s.at(i).kind != word {
		return 0, name, 0
	}
	if s.text(i-1) == "." {
		if s.outline == &javaOutline && s.implementsExplicitly(i) {
			return Function, tokenRange{i, i}, i + 1
		}
		return 0, name, 0
	}
	if name, ok := s.operator(i); ok {
		return Function, name, name.last + 1
	}
	switch {
	case s.is(i, s.functions):
		kind = Function
	case s.is(i, s.types):
		kind = Type
	case s.is(i, s.extensions):
		kind = extension
	case s.is(i, s.modules):
		kind = module
	case s.is(i, s.constructors), s.bare && s.bareFunction(i):
		return Function, tokenRange{i, i}, i + 1
	default:
		return 0, name, 0
	}
	first := s.generics(i + 1)
	if s.is(first, "* &") {
		first++
	}
	t := s.at(first)
	if (t.kind == word || t.kind == literal && s.src[t.Start] == '`') && !t.first {
		last := s.dotted(first)
		// "class func f" names no class, and "struct a *f() {" no struct.
		if s.declares(s.text(first)) || kind == Type && s.outline == &cOutline && !s.is(last+1, "{ : < final") {
			return 0, name, 0
		}
		return kind, tokenRange{first, last}, last + 1
	}
	if name, ok := s.assigned(i); ok {
		return kind, name, i + 1
	}
	return 0, name, 0
}

// operator returns the name in Swift's `func ==(`, or in `T operator +(` of C# and Dart, whose keyword is at i.
func (s scanner) operator(i int) (name tokenRange, ok bool) {
	switch {
	case s.operators && s.is(i, s.functions):
		name = tokenRange{i + 1, i}
		for name.last < i+maxHeader && s.at(name.last+1).kind == symbol && !s.is(name.last+1, "( [ {") {
			name.last++
		}
		if s.text(name.last) == "<" && s.at(name.last+1).kind == word { // it opens the type parameters
			name.last--
		}
		return name, name.last >= name.first && s.is(name.last+1, "( [ <")
	case s.outline == &javaOutline && s.text(i) == "operator" && s.endsType(i-1) && (s.text(i+1) != "=" || s.text(i+2) == "="):
		for j := i + 1; j < i+maxHeader && !s.at(j).first && !s.is(j, "; : ) { }"); j++ {
			if s.text(j) == "(" {
				return tokenRange{i, j - 1}, j > i+1
			}
		}
	}
	return name, false
}

// endsType reports whether token i may be the end of a return type. Unlike the ? of a condition, that of T? has no space before it.
func (s scanner) endsType(i int) bool {
	if s.is(i, "? *") {
		return s.semicolons && s.at(i-1).End == s.at(i).Start && s.text(i-1) != "?"
	}
	return s.at(i).kind == word && !s.is(i, "new return is case in await throw") || s.is(i, "] )") || s.text(i) == ">" && !s.is(i-1, "= -")
}

// implementsExplicitly reports whether the word at i is the last name in C#'s `T IFace<U>.Name(…) {`.
func (s scanner) implementsExplicitly(i int) bool {
	open := s.generics(i + 1)
	if next := s.skip(open); s.text(open) != "(" || !s.arrow(next) && !s.is(next, "{ where") {
		return false
	}
	for j, angles := i-2, 0; j > i-maxHeader && !s.at(j).first; j-- {
		switch {
		case s.text(j) == ">":
			angles++
		case s.text(j) == "<":
			angles--
		case angles > 0, s.text(j) == ".", s.text(j-1) == ".":
		default:
			return s.at(j).kind == word && s.endsType(j-1) && !s.is(j-1, controlWords)
		}
	}
	return false
}

// assigned returns the name in `name = keyword` or `name <- keyword`.
func (s scanner) assigned(keyword int) (tokenRange, bool) {
	i := keyword - 1
	if s.is(i, "async packed extern") {
		i--
	}
	if s.text(i) == "-" && s.text(i-1) == "<" {
		i--
	} else if s.text(i) != "=" {
		return tokenRange{}, false
	}
	name := tokenRange{i - 1, i - 1}
	for name.first > i-maxHeader && s.joins(name.first-1) {
		name.first -= 2
	}
	return name, s.at(i-1).kind == word
}

const controlWords = "if for foreach while switch catch using lock fixed synchronized return with when try else do new " +
	"sizeof typeof await throw async base this super case in is var function"

// bareFunction reports whether the word at i may be the name in `name(…) {` or `name = (…) =>`.
func (s scanner) bareFunction(i int) bool {
	if s.outline == &scriptOutline && s.text(i+1) == "=" {
		open := i + 2
		if s.text(open) == "async" {
			open++
		}
		return s.arrow(s.skip(open))
	}
	open := s.generics(i + 1)
	if s.text(open) != "(" || s.at(open).match == 0 || s.is(i, controlWords) || s.is(i-1, "new = ( return is case ! |") || s.text(i-1) == "?" && !s.endsType(i-1) {
		return false
	}
	next := s.skip(open)
	if s.arrow(next) { // else it is a pattern in a switch
		return s.endsType(i - 1)
	}
	return s.at(next).kind == word || s.is(next, "{ : -")
}

func (s scanner) arrow(i int) bool { return s.text(i) == "=" && s.text(i+1) == ">" }

// body returns the first and last token of the body of the header at i, which goes on at rest; or zeros.
func (s scanner) body(kind Kind, i, rest int) (first, last int) {
	if s.block != byBraces {
		if s.block == byIndent {
			return rest, s.indented(i, "")
		}
		return rest, s.untilEnd(i, rest)
	}
	j := rest
	for steps := 0; steps < maxHeader && j < len(s.tokens); j, steps = s.skip(j), steps+1 {
		switch t := s.at(j); {
		case s.text(j) == "{":
			return j, s.braced(i, j)
		case s.is(j, "; } ) ]"), t.first && t.indent <= s.at(i).indent && !s.is(j, "where :"):
			return s.bodiless(kind, j)
		case s.arrow(j) && s.bare && s.text(j+2) != "{":
			return j, s.expressionEnd(i, j)
		case s.text(j) == "=" && s.expressions && s.text(j+1) != "{":
			return j, s.indented(i, "}")
		}
	}
	return s.bodiless(kind, j)
}

// bodiless accepts a header that ends before token next, if it is whole with no body, as a record is.
func (s scanner) bodiless(kind Kind, next int) (first, last int) {
	if kind == Type && s.text(next) == ";" && s.text(next-1) == ")" {
		return next, next
	}
	if kind == Type && s.expressions {
		return next, min(next, len(s.tokens)) - 1
	}
	return 0, 0
}

func (s scanner) expressionEnd(header, i int) int {
	end := s.indented(header, "")
	for steps := 0; steps < maxHeader && i <= end; i, steps = s.skip(i), steps+1 {
		if s.text(i) == ";" {
			return i
		}
	}
	return max(end, min(i, len(s.tokens))-1)
}

// untilEnd returns the "end" that closes the header at i, on its own line or under it.
func (s scanner) untilEnd(i, rest int) int {
	end := 0
	for j := rest; j < rest+maxHeader && !s.at(j).first && !s.is(j, "} )"); j = s.skip(j) {
		if s.text(j) == "end" {
			end = j
		}
	}
	if end > 0 {
		return end
	}
	for s.is(int(s.at(i).dedent), "rescue ensure catch else after") && s.at(int(s.at(i).dedent)).indent == s.at(i).indent && end < maxHeader {
		i, end = int(s.at(i).dedent), end+1
	}
	return s.indented(i, "end")
}

// statementStart returns the first of the modifiers and types before token i.
func (s scanner) statementStart(i int) int {
	for end, angles := i-maxHeader, 0; i > end && !s.at(i).first && !s.is(i-1, "; { }"); i-- {
		switch before := s.text(i - 1); {
		case before == ">":
			angles++
		case before == "<":
			angles--
		case before == "," && angles == 0 && !s.semicolons:
			return i
		}
	}
	return i
}
