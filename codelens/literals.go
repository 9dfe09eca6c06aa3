package codelens

import (
	"strings"
	"unicode/utf8"
)

// The tokens that are particular to a few languages. Each function returns the
// end of the token at an offset, or 0 if there is none.

// maxShortToken bounds a look ahead that may fail, so that a long line takes linear time.
const maxShortToken = 1000

// firstLine returns the first line of s, cut to limit bytes.
func firstLine(s string, limit int) string {
	line, _, _ := strings.Cut(s[:min(len(s), limit)], "\n")
	return line
}

// run returns the length of the run of c at an offset.
func (l *lexer) run(at int, c byte) int {
	n := 0
	for n < 255 && l.byteAt(at+n) == c {
		n++
	}
	return n
}

// character tells 'a' and '\n' from a Rust lifetime or a digit separator.
func character(l *lexer, at int) int {
	line := firstLine(l.src[at+1:], len(`\u{10FFFF}'`))
	if len(line) > 2 && line[0] == '\\' {
		if i := strings.IndexByte(line[2:], '\''); i >= 0 {
			return at + i + 4
		}
	} else if _, size := utf8.DecodeRuneInString(line); strings.HasPrefix(line[size:], "'") {
		return at + size + 2
	}
	return 0
}

func (l *lexer) heredocOpener(start int) int {
	at, marked := start+len(l.heredoc), l.looseHeredoc || l.heredoc == "<<<"
	if l.byteAt(start-1) == '<' {
		return 0
	}
	if c := l.byteAt(at); c == '-' || c == '~' {
		at, marked = at+1, true
	}
	if marked {
		at += l.run(at, ' ')
	}
	mark := l.byteAt(at)
	if mark == '"' || mark == '\'' || mark == '\\' {
		at, marked = at+1, true
	}
	end := l.wordEnd(at)
	// Without a mark only a name in capitals tells it from a shift.
	if c := l.byteAt(at); end == at || c <= '9' || !marked && c > 'Z' {
		return 0
	}
	l.heredocs = append(l.heredocs, l.src[at:end])
	if end < len(l.src) && l.src[end] == mark {
		end++
	}
	return end
}

// heredocBodies reads on from the line end before the first body.
func (l *lexer) heredocBodies(start int) int {
	names, at := l.heredocs, start
	l.heredocs = nil
	for at < len(l.src) {
		end := l.lineEnd(at + 1)
		rest, found := strings.CutPrefix(strings.TrimLeft(l.src[at+1:end], " \t"), names[0])
		// In PHP the statement goes on after the name.
		if found && (rest == "" || l.heredoc == "<<<" && !wordByte(rest[0])) {
			if names = names[1:]; len(names) == 0 {
				return end - len(rest)
			}
		}
		at = end
	}
	return l.giveUp(start)
}

// wantsOperand reports whether a value, rather than an operator, comes next.
func (l *lexer) wantsOperand() bool {
	switch last := l.text(l.last); l.last.kind {
	case word:
		return hasWord("return typeof case in of else yield await void if unless when and or not split", last)
	case symbol:
		return !hasWord(") ] } <", last)
	default:
		return l.last.kind != literal
	}
}

func regex(l *lexer, at int) (tokenKind, int) {
	if c := l.byteAt(at + 1); c == '/' || c == '*' || !l.wantsOperand() {
		return literal, 0
	}
	line, inClass := firstLine(l.src[at:], maxShortToken), false
	for i := 1; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '[', ']':
			inClass = line[i] == '['
		case '/':
			if !inClass {
				return literal, at + i + 1
			}
		}
	}
	return literal, 0
}

// hashString reads Rust's r#"…"# and Swift's #"…"#.
func hashString(l *lexer, at int) (tokenKind, int) {
	if l.src[at] != '#' {
		end := l.wordEnd(at)
		if prefix := l.src[at:end]; prefix != "r" && prefix != "br" && prefix != "cr" {
			return word, end
		}
		at = end
	}
	hashes := l.run(at, '#')
	if l.byteAt(at+hashes) != '"' {
		return literal, 0
	}
	return literal, l.until(at+hashes+1, `"`+l.src[at:at+hashes])
}

// preprocessor reads a line that starts with #, up to a comment that ends it.
func preprocessor(l *lexer, at int) (tokenKind, int) {
	if l.last.End > 0 && !strings.Contains(l.src[l.last.End:at], "\n") {
		return macro, 0
	}
	for quoted := false; ; at++ {
		switch rest := l.src[min(at, len(l.src)):]; {
		case rest == "" || rest[0] == '\n':
			return macro, len(l.src) - len(rest)
		case rest[0] == '\\':
			at++
		case rest[0] == '"':
			quoted = !quoted
		case quoted:
		case strings.HasPrefix(rest, " //") && !strings.HasSuffix(firstLine(rest, maxShortToken), `\`):
			return macro, at
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest[2:min(len(rest), maxShortToken)], "*/")
			if strings.TrimSpace(firstLine(after, maxShortToken)) == "" {
				return macro, at
			}
			at += min(len(rest), maxShortToken) - len(after) - 1
		}
	}
}

// cSpecial reads preprocessor lines and R"x(…)x".
func cSpecial(l *lexer, at int) (tokenKind, int) {
	if l.src[at] == '#' {
		return preprocessor(l, at)
	}
	end := l.wordEnd(at)
	if l.byteAt(end) == '"' && hasWord("R LR uR UR u8R", l.src[at:end]) {
		if name, _, ok := strings.Cut(firstLine(l.src[end+1:], 17), "("); ok {
			return literal, l.until(end+len(name)+2, ")"+name+`"`)
		}
	}
	return word, end
}

// csharpSpecial reads preprocessor lines and strings: raw ones between three or
// more quotes, @"…" in which a quote is doubled, and $"…" with code in braces.
func csharpSpecial(l *lexer, start int) (tokenKind, int) {
	if l.src[start] == '#' {
		return preprocessor(l, start)
	}
	line := firstLine(l.src[start:], 8)
	prefix := line[:len(line)-len(strings.TrimLeft(line, "@$"))]
	at, verbatim, code := start+len(prefix), strings.Contains(prefix, "@"), strings.Contains(prefix, "$")
	quotes := l.run(at, '"')
	if quotes >= 3 && !verbatim {
		return literal, l.until(at+quotes, l.src[at:at+quotes])
	}
	if quotes == 0 || prefix == "" {
		return literal, 0
	}
	for at++; at < len(l.src) && (verbatim || l.src[at] != '\n'); {
		switch c, next := l.src[at], l.byteAt(at+1); {
		case c == '\\' && !verbatim, c == next && (c == '{' || c == '"' && verbatim):
			at += 2
		case c == '"':
			return literal, at + 1
		case c == '{' && code && l.depth < maxInterpolations:
			at = l.interpolation(at, verbatim)
		default:
			at++
		}
	}
	if verbatim {
		return literal, l.giveUp(start)
	}
	return literal, min(at, len(l.src))
}

// rubySpecial reads regular expressions, %w(…), and the likes of $' and ?".
func rubySpecial(l *lexer, at int) (tokenKind, int) {
	next := l.byteAt(at + 1)
	switch l.src[at] {
	case '/':
		return regex(l, at)
	case '$', '?':
		if strings.IndexByte("\"'#/", next) >= 0 && (l.src[at] == '$' || l.wantsOperand()) {
			return literal, at + 2
		}
		return symbol, at + 1
	}
	from := at + 1
	if strings.IndexByte("qQwWiIrsx", next) >= 0 {
		from++
	} else if !l.wantsOperand() {
		return literal, 0
	}
	i := strings.IndexByte("([{<|!/", l.byteAt(from))
	if i < 0 {
		return literal, 0
	}
	return literal, l.balanced(from+1, pair{l.src[from : from+1], ")]}>|!/"[i : i+1]}, true)
}

// phpSpecial reads the page around the code as a literal, and tells #[ from a comment.
func phpSpecial(l *lexer, at int) (tokenKind, int) {
	rest := l.src[at:]
	switch {
	case strings.HasPrefix(rest, "#["):
		return symbol, at + 1
	case strings.HasPrefix(rest, "?>"), at == 0 && rest[0] == '<':
		if i := strings.Index(rest, "<?"); i >= 0 {
			return macro, l.wordEnd(at + i + 2)
		}
		return macro, len(l.src)
	}
	return symbol, 0
}

// luaLong reads [==[…]==], which is a comment after two dashes.
func luaLong(l *lexer, at int) (tokenKind, int) {
	kind := literal
	if strings.HasPrefix(l.src[at:], "--") {
		kind, at = comment, at+2
	}
	level := l.run(at+1, '=')
	if l.byteAt(at) != '[' || l.byteAt(at+1+level) != '[' {
		return kind, 0
	}
	return kind, l.until(at+level+2, "]"+strings.Repeat("=", level)+"]")
}

// yamlScalar reads a quoted or block scalar. Only where a value starts does a quote, | or > open one.
func yamlScalar(l *lexer, at int) (tokenKind, int) {
	before := l.src[max(0, at-maxShortToken):at]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	fields := strings.Fields(before)
	for len(fields) > 0 && strings.IndexByte("!&", fields[len(fields)-1][0]) >= 0 { // a tag or an anchor
		fields = fields[:len(fields)-1]
	}
	if len(fields) > 0 && !hasWord("- --- ?", fields[len(fields)-1]) && !anyWord(": [ { ,", fields[len(fields)-1], strings.HasSuffix) {
		return literal, 0
	}
	switch c := l.src[at]; {
	case c == '|' || c == '>':
		return yamlBlock(l, at, before)
	case len(fields) > 0 && len(l.open) == 0 && (l.byteAt(at-1) != ' ' || strings.HasSuffix(before, ", ")):
		return literal, 0 // within a plain scalar
	case c == '"':
		return literal, l.quoted(at, &longDouble)
	}
	end := at
	for l.byteAt(end) == '\'' {
		end = l.until(end+1, "'")
	}
	return literal, end
}

// yamlBlock reads the lines after | or > that are indented further than its key. before is its line so far.
func yamlBlock(l *lexer, at int, before string) (tokenKind, int) {
	header, _, _ := strings.Cut(firstLine(l.src[at+1:], maxShortToken), " #")
	if strings.Trim(header, "+-123456789 ") != "" {
		return literal, 0
	}
	key := strings.TrimLeft(before, "- ")
	indent := len(before) - len(key)
	if !strings.Contains(key, ":") {
		if indent = strings.LastIndexByte(before[:indent], '-'); indent < 0 {
			indent = int(l.last.indent)
		}
	}
	end := l.lineEnd(at)
	for next := end; next < len(l.src); {
		line := l.src[next+1 : l.lineEnd(next+1)]
		next += len(line) + 1
		if body := strings.TrimLeft(line, " "); body != "" {
			if len(line)-len(body) <= indent {
				break
			}
			end = next
		}
	}
	return literal, end
}

// vimComment reads a quote that starts a line.
func vimComment(l *lexer, at int) (tokenKind, int) {
	if l.at > 0 && !strings.Contains(l.src[l.at:at], "\n") {
		return comment, 0
	}
	return comment, l.lineEnd(at)
}
