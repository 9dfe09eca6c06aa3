package symbols

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"opencode-lsp/codelens"
)

// A symbol is one of a file's declarations.
type symbol struct {
	file  *file
	index int
}

func (s symbol) declaration() *codelens.Declaration { return &s.file.declarations[s.index] }

// A use is a name in code: by itself, or as a member of something, which may have a name.
type use struct {
	name, of string
	member   bool
}

// usesIn returns the names in code, each once and in order.
func usesIn(code string) (uses []use) {
	seen, last, lastEnd := map[use]bool{}, "", 0
	codelens.EachWord(code, func(start, end int) {
		u, gap := use{name: code[start:end]}, strings.TrimSuffix(strings.TrimSpace(code[lastEnd:start]), "#")
		if u.member = strings.HasSuffix(gap, ".") && !strings.HasSuffix(gap, "..") || strings.HasSuffix(gap, "->") && code[start-1] != ' ' || strings.HasSuffix(gap, "::"); u.member && len(gap) <= 2 {
			u.of = last
		}
		if last, lastEnd = u.name, end; !seen[u] {
			seen[u], uses = true, append(uses, u)
		}
	})
	return uses
}

// How near a declaration is to the file that uses it.
const (
	sameFile = iota
	imported // or in the same package
	sameFolder
	elsewhere
)

// family is the same for languages whose files can use each other's names.
func family(l *codelens.Language) string {
	for name, members := range map[string][]string{"script": {"typescript", "javascript", "vue", "svelte"}, "c": {"c", "cpp"}, "jvm": {"java", "kotlin", "scala", "groovy"}} {
		if slices.ContainsFunc(members, func(id string) bool { return strings.TrimSuffix(l.ID, "react") == id }) {
			return name
		}
	}
	return l.ID
}

// listsImports reports whether a file can use another's name only by importing that name.
func (f *file) listsImports() bool {
	return (f.language.ID == "python" || family(f.language) == "script") && !f.imports.all
}

func (f *file) distance(to *file) int {
	switch beside := path.Dir(f.name) == path.Dir(to.name); {
	case f.name == to.name:
		return sameFile
	case beside && !f.listsImports(), f.imports.reach(to.name):
		return imported
	case beside:
		return sameFolder
	}
	return elsewhere
}

// candidates returns the declarations of a name that a file could be using, nearest first.
func (q *query) candidates(from *file, name string, fits func(symbol) bool) (all []symbol) {
	const most = 2000 // files that are looked at for one name
	q.index.mu.Lock()
	files := q.index.declare.of(name)
	q.index.mu.Unlock()
	for i, f := range append([]*file{q.own}, files[:min(len(files), most)]...) {
		if i > 0 && (f.name == q.own.name || f.test && !from.test || f.language != from.language && family(f.language) != family(from.language)) {
			continue
		}
		for i := range f.declarations {
			if s := (symbol{f, i}); f.declarations[i].Name == name && fits(s) {
				all = append(all, s)
			}
		}
	}
	ranks := map[*file]int{}
	for _, s := range all {
		shared := 0
		for shared < min(len(from.name), len(s.file.name)) && from.name[shared] == s.file.name[shared] {
			shared++
		}
		ranks[s.file] = from.distance(s.file)<<16 - strings.Count(from.name[:shared], "/")
	}
	slices.SortStableFunc(all, func(a, b symbol) int {
		return cmp.Or(ranks[a.file]-ranks[b.file], strings.Compare(a.file.name, b.file.name))
	})
	return all
}

// nearest returns those of the candidates that are in the first few files, and no further away than the first.
func nearest(from *file, candidates []symbol, files int) (kept []symbol) {
	for i, s := range candidates {
		if i > 0 && s.file != candidates[i-1].file {
			if files--; files == 0 || from.distance(s.file) > from.distance(candidates[0].file) {
				break
			}
		}
		kept = append(kept, s)
	}
	return kept
}

// resolve returns what a use stands for, unless it is a member of a value, whose type would have to be known.
func (q *query) resolve(from *file, u use) []symbol {
	free := func(s symbol) bool { return s.declaration().Owner == "" && s.declaration().Kind != codelens.Method }
	original, isImported := from.imports.names[u.name]
	switch isGo := from.language.ID == "go"; {
	case u.member && u.of == "":
		return nil
	case u.member:
		_, ofImported := from.imports.names[u.of]
		if !isGo && !ofImported {
			return nil
		}
		found := q.candidates(from, u.name, func(s symbol) bool { return free(s) && from.imports.qualify(u.of, s.file.name) })
		if found == nil && !isGo { // a module that another passes on, or a namespace in the file of its name
			found = q.candidates(from, u.name, func(s symbol) bool { return free(s) && stem(path.Base(s.file.name)) == u.of })
		}
		if found == nil && !isGo && q.reachesProject(from, u.of) { // the module passes on another's names
			found = q.candidates(from, u.name, free)
		}
		return nearest(from, found, 2)
	case isGo:
		return nearest(from, q.candidates(from, u.name, func(s symbol) bool { return free(s) && path.Dir(s.file.name) == path.Dir(from.name) }), 2)
	case from.listsImports() && !isImported:
		return q.candidates(from, u.name, func(s symbol) bool { return free(s) && s.file.name == from.name })
	case from.listsImports():
		return nearest(from, q.candidates(from, original, free), 2)
	}
	found := q.candidates(from, u.name, func(s symbol) bool { return free(s) || s.file.name == from.name })
	if len(found) > 3 && from.distance(found[0].file) == elsewhere {
		return nil
	}
	return nearest(from, found, 2)
}

// reachesProject reports whether a file's name for a module is of one in the project.
func (q *query) reachesProject(from *file, word string) bool {
	q.index.mu.Lock()
	defer q.index.mu.Unlock()
	for _, m := range from.imports.modules {
		if m.alias != word && path.Base(m.path) != word {
			continue
		} else if m.exact {
			return true
		}
		for folder := range q.index.folders {
			if folder != "." && m.is(folder) {
				return true
			}
		}
	}
	return false
}

// members returns a type's fields and methods, with those that are declared outside it.
func (q *query) members(of symbol) (all []symbol) {
	name, files := of.declaration().Name, []*file{of.file}
	if !of.file.listsImports() {
		q.index.mu.Lock()
		for _, other := range q.index.folders[path.Dir(of.file.name)] {
			if f := q.index.files[other]; f != nil && other != of.file.name && other != q.own.name && !f.test && f.has(name) {
				files = append(files, f)
			}
		}
		q.index.mu.Unlock()
		if of.file != q.own && path.Dir(of.file.name) == path.Dir(q.own.name) {
			files = append(files, q.own)
		}
	}
	for _, f := range files {
		for i, d := range f.declarations {
			if f == of.file && d.Parent == of.index || d.Owner == name && d.Parent < 0 {
				all = append(all, symbol{f, i})
			}
		}
	}
	return all
}
