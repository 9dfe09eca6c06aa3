package symbols

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"opencode-lsp/internal/xslices"
)

// A byName has the files that declare each name and, under a type's name and a dot, those that declare
// its members. The names are grouped by their first letters, so that completing one goes through few of them.
type byName map[rune]map[string][]*file

func initial(name string) rune {
	r, _ := utf8.DecodeRuneInString(name)
	return unicode.ToLower(r)
}

// keys yields those that a file is under, some more than once.
func (f *file) keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, d := range f.declarations {
			if !yield(d.Name) || d.Owner != "" && !yield(d.Owner+".") {
				return
			}
		}
	}
}

// of returns a list that is not changed later.
func (b byName) of(name string) []*file { return b[initial(name)][name] }

func (b byName) add(f *file) {
	for key := range f.keys() {
		if b[initial(key)] == nil {
			b[initial(key)] = map[string][]*file{}
		}
		if in := b.of(key); len(in) == 0 || in[len(in)-1] != f {
			b[initial(key)][key] = append(in, f)
		}
	}
}

func (b byName) remove(f *file) {
	for key := range f.keys() {
		group := b[initial(key)]
		if group[key] = xslices.Without(group[key], f); len(group[key]) == 0 {
			delete(group, key)
		}
	}
}

func startsWith(name, prefix string) bool {
	return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
}

// shortest returns the shortest few keys that start with a prefix, in any case. They end in a dot if it does.
func (b byName) shortest(prefix string, most int) (keys []string) {
	order := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
	for key := range b[initial(prefix)] {
		if len(keys) == most && len(key) > len(keys[most-1]) || !startsWith(key, prefix) || strings.HasSuffix(key, ".") != strings.HasSuffix(prefix, ".") {
			continue
		}
		at, _ := slices.BinarySearchFunc(keys, key, order)
		keys = slices.Insert(keys, at, key)[:min(len(keys)+1, most)]
	}
	return keys
}
