package codelens

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// A Declaration is a name that other code can use: a definition, or a value or field, which has no body.
type Declaration struct {
	Name  string
	Kind  Kind
	Owner string // the type that it is a member of, wherever that is defined
	// Parent is the index of the declaration around it, or -1.
	Parent int
	// These start with a line. Head is a signature, the opening of a type, or all of a value.
	Doc, Head text.Span
	End       int
}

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

// HasDefinitions reports whether the language's files can declare anything.
func (l *Language) HasDefinitions() bool { return l.outline != nil }

// Declarations returns what a file declares outside its functions, in order. code is Masked(src).
// It uses the scanner and no grammar, which is several times quicker.
func (l *Language) Declarations(src, code string) []Declaration {
	scanned := *l
	scanned.grammar = ""
	x := NewIndex(&scanned, "", text.New(src))
	defer x.Close()
	r := declarationReader{src: src, code: code, definitions: x.Definitions(), isGo: l.outline == &goOutline}
	r.read(text.Span{End: len(src)}, -1)
	return r.all
}

type declarationReader struct {
	src, code   string
	definitions []Definition // those not yet read
	isGo        bool
	all         []Declaration
	impl        string // the type of the Rust impl block that is being read
}

// read adds the declarations among the lines of a span, which is a file or the inside of a type.
func (r *declarationReader) read(s text.Span, parent int) {
	for at := s.Start; at < s.End; {
		next := text.NextLine(r.code, at)
		for len(r.definitions) > 0 && r.definitions[0].NameSpan.Start < at {
			r.definitions = r.definitions[1:]
		}
		line := strings.TrimSpace(r.code[at:next])
		switch {
		case len(r.definitions) > 0 && r.definitions[0].Span.Start < next:
			next = max(next, r.define(parent))
		case line == "":
		case r.isGo && (line == "const (" || line == "var ("):
			end := r.statementEnd(at)
			group := r.add(Declaration{Kind: Group, Head: text.Span{Start: at, End: next - 1}, End: end}, parent)
			r.read(text.Span{Start: next, End: end}, group)
			next = text.NextLine(r.code, end)
		case strings.HasPrefix(line, "impl ") || strings.HasPrefix(line, "impl<"):
			_, of, _ := strings.Cut(withoutGenerics(line), " for ")
			r.impl = append(Words(of+" "+strings.TrimPrefix(withoutGenerics(line), "impl")), "")[0]
		case at+1 < next && r.code[at] == '}':
			r.impl = ""
		default:
			if names := r.declared(line, parent); names != nil {
				end := r.statementEnd(at)
				for _, name := range names {
					r.add(Declaration{Name: name, Kind: Value, Doc: r.commentAbove(at), Head: text.Span{Start: at, End: end}, End: end}, parent)
				}
				if len(r.definitions) == 0 || r.definitions[0].NameSpan.Start > end {
					next = text.NextLine(r.code, end)
				}
			}
		}
		at = next
	}
}

func (r *declarationReader) add(d Declaration, parent int) int {
	if d.Parent = parent; parent >= 0 && r.all[parent].Kind == Type && d.Kind != Type {
		d.Owner = r.all[parent].Name
	} else if d.Kind == Method && d.Owner == "" {
		d.Owner = r.impl
	}
	d.Name, d.Owner = strings.Clone(d.Name), strings.Clone(d.Owner)
	r.all = append(r.all, d)
	return len(r.all) - 1
}

// define adds the next definition with its members, and returns where the line after it starts.
func (r *declarationReader) define(parent int) int {
	def := r.definitions[0]
	r.definitions = r.definitions[1:]
	top := text.LineStart(r.src, def.Span.Start)
	start := text.LineStart(r.code, def.NameSpan.Start-len(strings.TrimLeft(r.code[top:def.NameSpan.Start], " \t\n")))
	d := Declaration{Name: def.Name, Kind: def.Kind, Doc: text.Span{Start: top, End: start}, End: def.Span.End,
		Head: text.Span{Start: start, End: r.headEnd(def)}}
	if rest := r.src[d.Head.End:d.End]; strings.HasPrefix(strings.TrimSpace(rest), `"""`) {
		d.Doc = text.Span{Start: text.NextLine(r.src, d.Head.End), End: d.End - len(strings.TrimLeft(r.code[d.Head.End:d.End], " \t\n"))}
		d.Doc.End = max(d.Doc.Start, text.LineStart(r.src, d.Doc.End))
	}
	before := r.code[text.LineStart(r.code, def.NameSpan.Start):def.NameSpan.Start]
	if words := Words(withoutGenerics(before)); len(words) > 0 && (r.isGo && def.Kind == Method || strings.HasSuffix(before, "::")) {
		d.Owner = words[len(words)-1]
	}
	self := r.add(d, parent)
	if def.Kind == Type {
		r.read(text.Span{Start: text.NextLine(r.code, d.Head.End), End: d.End}, self)
	} else if parent >= 0 {
		r.attributes(d, parent)
	}
	return text.NextLine(r.code, d.End)
}

// headEnd returns the end of the line on which a definition's signature ends.
func (r *declarationReader) headEnd(def Definition) int {
	depth, at := 0, def.NameSpan.Start
	for line := range strings.Lines(r.code[at:def.Span.End]) {
		at += len(line)
		depth += strings.Count(line, "(") + strings.Count(line, "[") - strings.Count(line, ")") - strings.Count(line, "]")
		code := strings.TrimSpace(line)
		if depth <= 0 && !anyWord(", < |", code, strings.HasSuffix) || strings.HasSuffix(code, "=> {") {
			return at - len(line) + len(strings.TrimSuffix(line, "\n"))
		}
	}
	return def.Span.End
}

// attributes adds the fields that a method gives its type: Python's self.x, and TypeScript's parameter properties.
func (r *declarationReader) attributes(method Declaration, parent int) {
	known := func(name string) bool {
		return slices.ContainsFunc(r.all[parent:], func(d Declaration) bool { return d.Name == name })
	}
	if words := Words(r.code[method.Head.Start:method.Head.End]); method.Name == "constructor" {
		for i := 1; i < len(words); i++ {
			if hasWord("public private protected readonly", words[i-1]) && words[i] != "readonly" && !known(words[i]) {
				r.add(Declaration{Name: words[i], Kind: Value, Head: method.Head, End: method.Head.End}, parent)
			}
		}
	}
	for at := text.NextLine(r.code, method.Head.End); at < method.End; at = text.NextLine(r.code, at) {
		line := strings.TrimSpace(r.code[at:text.NextLine(r.code, at)])
		if strings.HasPrefix(line, "self.") || method.Name == "constructor" && strings.HasPrefix(line, "this.") {
			rest := line[len("self."):]
			if name := rest[:wordEnd(rest, 0)]; anyWord("= :", strings.TrimSpace(rest[len(name):]), strings.HasPrefix) && !known(name) {
				end := r.statementEnd(at)
				r.add(Declaration{Name: name, Kind: Value, Head: text.Span{Start: at, End: end}, End: end}, parent)
			}
		}
	}
}

// statementEnd returns the end of the line at an offset, with the lines that are indented under it or close it.
func (r *declarationReader) statementEnd(start int) int {
	margin, end := len(text.Indent(r.code[start:])), text.NextLine(r.code, start)
	for at := end; at < len(r.code); {
		line := r.code[at:text.NextLine(r.code, at)]
		code, indent := strings.TrimSpace(line), len(text.Indent(line))
		if at += len(line); code == "" {
			continue
		} else if indent < margin || indent == margin && !strings.ContainsAny(code[:1], ")]}>") {
			break
		}
		end = at
	}
	return len(strings.TrimSuffix(r.code[:end], "\n"))
}

func (r *declarationReader) commentAbove(line int) text.Span {
	start := line
	for start > 0 {
		above := text.LineStart(r.src, start-1)
		if strings.TrimSpace(r.code[above:start]) != "" || strings.TrimSpace(r.src[above:start]) == "" {
			break
		}
		start = above
	}
	return text.Span{Start: start, End: line}
}

// declared returns the names that a line of code declares, if it starts a declaration.
func (r *declarationReader) declared(line string, parent int) (names []string) {
	const statements = "import from package use using require require_relative include if elif else for while try except finally with return end " +
		"namespace module mod public private protected template case switch do then"
	line = strings.TrimPrefix(strings.TrimPrefix(line, "module."), "exports.")
	first := line[:wordEnd(line, 0)]
	if r.isGo {
		if parent < 0 && !hasWord("const var", first) {
			return nil
		} else if parent < 0 {
			line = strings.TrimSpace(line[len(first):])
		}
		for part := range strings.SplitSeq(strings.TrimPrefix(line, "*"), ", ") {
			if end := wordEnd(part, 0); end > 0 {
				if names = append(names, part[:end]); end == len(part) {
					continue
				}
			}
			break
		}
		return names
	}
	if rest := strings.TrimSpace(line[len(first):]); first == "" || hasWord(statements, first) && (rest == "" || rest == ":" || !hasWord("public private protected", first) && (parent < 0 || rest[0] != ':')) {
		return nil
	}
	line = withoutGenerics(strings.Replace(line, "pub(crate)", "pub", 1))
	stop := strings.IndexAny(line+";", "=:;(,{[")
	words, after := Words(line[:stop]), line[stop:]
	switch {
	case len(words) == 0, strings.ContainsAny(line[:stop], `."`) && parent < 0, strings.HasPrefix(after, "=="), hasWord("export const let var default type", words[len(words)-1]) && parent < 0:
		return nil
	case parent < 0 && len(words) == 1 && !anyWord("= :", after, strings.HasPrefix), parent < 0 && after == "": // a call, or a word by itself
		return nil
	}
	return words[len(words)-1:]
}

// withoutGenerics returns a line without what stands in <…> or […] right after a word.
func withoutGenerics(line string) string {
	var kept []byte
	depth := 0
	for i := range len(line) {
		switch c := line[i]; {
		case (c == '<' || c == '[') && (depth > 0 || i > 0 && isWordByte(line[i-1])):
			depth++
		case depth > 0 && (c == ']' || c == '>' && line[i-1] != '='):
			depth--
		case depth == 0:
			kept = append(kept, c)
		}
	}
	if depth > 0 && strings.HasSuffix(line, "<") { // its parameters follow on lines of their own
		return string(kept) + "="
	}
	return string(kept)
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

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
