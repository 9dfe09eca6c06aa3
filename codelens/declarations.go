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

// HasDefinitions reports whether the language's files can declare anything.
func (l *Language) HasDefinitions() bool { return l.outline != nil }

// Declarations returns what a file declares outside its functions, in order. code is Masked(src).
// It uses the scanner and no grammar, which is several times quicker.
func (l *Language) Declarations(src, code string) []Declaration {
	r := declarationReader{src: src, code: code, isGo: l.outline == &goOutline, isScript: l.outline == &scriptOutline}
	if !r.isScript { // whose type parameters mislead the scanner, and whose statements say what they define
		scanned := *l
		scanned.grammar = ""
		x := NewIndex(&scanned, "", text.New(src))
		defer x.Close()
		r.definitions = x.Definitions()
	}
	r.read(text.Span{End: len(src)}, -1)
	return r.all
}

type declarationReader struct {
	src, code      string
	definitions    []Definition // those not yet read
	isGo, isScript bool
	all            []Declaration
	impl           string // the type of the Rust impl block that is being read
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
			def := r.definitions[0]
			r.definitions = r.definitions[1:]
			next = max(next, r.define(def, parent))
		case line == "":
		case anyWord("import export from", line, strings.HasPrefix) && anyWord("{ (", line, strings.HasSuffix) && ImportsIn(line, line) != nil:
			next = text.NextLine(r.code, r.statementEnd(at))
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
			next = r.statement(line, at, parent)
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
	d.Name, d.Owner = strings.Clone(strings.TrimPrefix(d.Name, "#")), strings.Clone(d.Owner)
	r.all = append(r.all, d)
	return len(r.all) - 1
}

// define adds a definition with its members, and returns where the line after it starts.
func (r *declarationReader) define(def Definition, parent int) int {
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
		code, next := strings.TrimSpace(line), strings.TrimLeft(r.code[at:def.Span.End], " \t")
		goesOn := code == "" || anyWord(", < |", code, strings.HasSuffix) || !anyWord("{ :", code, strings.HasSuffix) && anyWord("> extends implements", next, strings.HasPrefix)
		if depth <= 0 && !goesOn || strings.HasSuffix(code, "=> {") {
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
