package codelens

import (
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// statement adds what the statement at a line declares, and returns where to go on.
func (r *declarationReader) statement(line string, start, parent int) int {
	if def, ok := r.scriptDefinition(line, start, parent); ok {
		return r.define(def, parent)
	}
	names := r.declared(line, parent)
	switch {
	case names == nil:
		return text.NextLine(r.code, start)
	case !r.isGo && strings.Contains(" "+line, " type "+names[0]):
		return r.alias(names[0], start, parent)
	}
	end := r.statementEnd(start)
	d := Declaration{Kind: Value, Doc: r.commentAbove(start), Head: text.Span{Start: start, End: end}, End: end}
	if body := strings.Index(r.code[start:end], "=> {\n"); body >= 0 && !strings.HasSuffix(line, "= {") && !strings.HasSuffix(line, "({") {
		d.Kind, d.Head.End = Function, start+body+len("=> {")
	}
	if r.isScript && parent < 0 && strings.HasSuffix(line, "= {") {
		return r.alias(names[0], start, parent) // an object, whose members are used as a type's are
	}
	for _, d.Name = range names {
		r.add(d, parent)
	}
	return text.NextLine(r.code, end)
}

// scriptDefinition returns the class, interface, enum, function or method that starts on a line of JavaScript or TypeScript.
func (r *declarationReader) scriptDefinition(line string, start, parent int) (def Definition, ok bool) {
	stop := strings.IndexAny(line+";", "=:;({<")
	words := Words(line[:stop])
	if !r.isScript || len(words) == 0 || strings.Contains(line[:stop], ".") && !strings.Contains(line[:stop], " extends ") {
		return def, false
	}
	switch i := slices.IndexFunc(words[:len(words)-1], func(word string) bool { return hasWord("class interface enum function", word) }); {
	case i >= 0 && words[i] != "function":
		def.Name, def.Kind = words[i+1], Type
	case i >= 0:
		def.Name = words[i+1]
	case parent >= 0 && anyWord("( <", line[stop:], strings.HasPrefix):
		def.Name, def.Kind = words[len(words)-1], Method
	default:
		return def, false
	}
	at := start + strings.LastIndex(r.code[start:start+len(text.Indent(r.code[start:]))+stop], def.Name)
	def.NameSpan, def.Span = text.Span{Start: at, End: at + len(def.Name)}, text.Span{Start: r.commentAbove(start).Start, End: r.statementEnd(start)}
	return def, true
}

// alias adds a type that is given with "=", and the members of any object in it. It returns where the line after it starts.
func (r *declarationReader) alias(name string, start, parent int) int {
	end := r.statementEnd(start)
	d := Declaration{Name: name, Kind: Type, Doc: r.commentAbove(start), Head: text.Span{Start: start, End: end}, End: end}
	if open := strings.Index(r.code[start:end], "{\n"); open >= 0 {
		d.Head.End = start + open + 1
	}
	r.read(text.Span{Start: d.Head.End + 1, End: end}, r.add(d, parent))
	return text.NextLine(r.code, end)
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
		"ifdef ifndef endif pragma undef error namespace module mod public private protected template case switch do then"
	line = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(line, "module."), "exports."), "#")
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
	if rest := strings.TrimSpace(line[len(first):]); first == "" || hasWord(statements, first) && (rest == "" || rest == ":" || !hasWord("public private protected", first) && (parent < 0 || !strings.ContainsAny(rest[:1], ":?("))) {
		return nil
	}
	line = withoutGenerics(strings.Replace(line, "pub(crate)", "pub", 1))
	stop := strings.IndexAny(line+";", "=:;(,{[")
	words, after := Words(line[:stop]), line[stop:]
	switch {
	case len(words) == 0, strings.ContainsAny(line[:stop], `."`), hasWord("void int char long unsigned", words[len(words)-1]), strings.HasPrefix(after, "=="), hasWord("export const let var default type", words[len(words)-1]) && parent < 0:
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
