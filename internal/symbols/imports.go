package symbols

import (
	"path"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// Imports are what a file's import statements name. No build file is read: a
// module is matched with a file by how their paths end, in any language.
type imports struct {
	modules []module
	// names are the words of the statements, each with the name that it stands for.
	names map[string]string
	all   bool // a statement brings in names that it does not list
}

// A module is a path with forward slashes and no extension.
type module struct {
	path  string
	exact bool   // it starts at the workspace's root
	alias string // what the file calls it
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func importsOf(name, content, code string) imports {
	in, isGo := imports{names: map[string]string{}}, path.Ext(name) == ".go"
	for _, span := range codelens.ImportsIn(content, code) {
		for _, s := range statements(span, code, isGo) {
			in.add(name, content[s.Start:s.End], code[s.Start:s.End])
		}
	}
	return in
}

// statements splits Go's list of imports into its lines.
func statements(s text.Span, code string, byLine bool) (all []text.Span) {
	for byLine && text.NextLine(code, s.Start) < s.End {
		all = append(all, text.Span{Start: s.Start, End: text.NextLine(code, s.Start)})
		s.Start = all[len(all)-1].End
	}
	return append(all, s)
}

func (in *imports) add(name, statement, code string) {
	words, alias := codelens.Words(code), ""
	for i, word := range words {
		if word = strings.Clone(word); i >= 2 && words[i-1] == "as" {
			in.names[word], alias = strings.Clone(words[i-2]), word
		} else {
			in.names[word] = word
		}
	}
	in.all = in.all || strings.Contains(code, "import *") && !strings.Contains(code, " as ")
	push := func(spec string) {
		m := module{path: strings.Clone(strings.TrimLeft(spec, "@~#/")), alias: alias}
		if strings.HasPrefix(spec, ".") {
			m.path, m.exact = path.Join(path.Dir(name), spec), true
		}
		in.modules = append(in.modules, m)
	}
	if open := strings.IndexAny(statement, "\"'"); open >= 0 && (code[open] == '"' || strings.HasPrefix(statement, "#")) {
		spec, _, _ := strings.Cut(statement[open+1:], statement[open:open+1])
		if before := codelens.Words(code[:open]); path.Ext(name) == ".go" && len(before) > 0 && before[len(before)-1] != "import" {
			alias = strings.Clone(before[len(before)-1])
		} else if path.Ext(name) != ".go" && codelens.Detect(spec, "").HasDefinitions() {
			spec = stem(spec)
		}
		push(spec)
		return
	}
	fields := strings.Fields(strings.NewReplacer("::", ".", `\`, ".", ";", " ", ",", " ", "{", " ", " static ", " ", "pub ", "").Replace(code))
	if len(fields) < 2 || fields[0] == "package" || path.Ext(name) == ".go" {
		return
	}
	dotted := strings.TrimLeft(fields[1], ".")
	spec := strings.ReplaceAll(strings.TrimRight(strings.TrimPrefix(dotted, "crate."), ".*"), ".", "/")
	if dots := len(fields[1]) - len(dotted); dots > 0 {
		spec = "./" + strings.Repeat("../", dots-1) + spec
	}
	if push(spec); fields[0] == "from" { // what it imports may be modules too
		for _, word := range words[min(len(words), slices.Index(words, "import")+1):] {
			push(spec + "/" + word)
		}
	} else if fields[0] != "import" || path.Ext(name) != ".py" { // or the last part may be no module
		push(path.Dir(spec))
	}
}

// is reports whether a module is the one at a path from the root.
func (m module) is(at string) bool {
	switch {
	case m.exact:
		return at == m.path
	case at == ".": // Go's package at the root has a path that only go.mod knows
		return strings.Contains(m.path, ".") && !strings.Contains(m.path, "/internal/")
	}
	return endsWith(at, m.path) || endsWith(m.path, at)
}

func endsWith(long, short string) bool {
	return strings.HasSuffix(long, short) && (len(long) == len(short) || long[len(long)-len(short)-1] == '/')
}

// holds reports whether a file is the module, or is in it.
func (m module) holds(name string) bool {
	return m.is(path.Dir(name)) || path.Ext(name) != ".go" && m.is(stem(name))
}

func (in imports) reach(name string) bool {
	return slices.ContainsFunc(in.modules, func(m module) bool { return m.holds(name) })
}

// mayReach is a quick test of whether reach can hold for a file in a folder.
func (in imports) mayReach(folder string) bool {
	return slices.ContainsFunc(in.modules, func(m module) bool {
		parent := module{path: path.Dir(m.path), exact: m.exact}
		return m.is(folder) || parent.is(folder) || !m.exact && parent.path == "." && !strings.Contains(folder, "/")
	})
}

// qualify reports whether word, as in word.Name, is the file's name for the module that holds another file.
func (in imports) qualify(word, name string) bool {
	return slices.ContainsFunc(in.modules, func(m module) bool {
		base := path.Base(m.path)
		if strings.HasPrefix(base, "v") && strings.Trim(base, "v0123456789") == "" { // a Go module's major version
			base = path.Base(path.Dir(m.path))
		}
		return (m.alias == word || strings.HasSuffix(base, word)) && (m.holds(name) || path.Ext(name) != ".go" && m.exact && strings.HasPrefix(name, m.path+"/"))
	})
}
