package symbols

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// Await returns once the pass over the project that is running has ended, or ctx has.
func (x *Index) Await(ctx context.Context) {
	for {
		x.mu.Lock()
		passing := x.passing
		x.mu.Unlock()
		if !passing {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Named returns the declarations of a name, such as Total or Cart.Add, with their bodies.
func (x *Index) Named(ctx context.Context, asked Query, name string) []Excerpt {
	q := x.start(ctx, asked)
	return xslices.Map(q.named(name, 3), func(s symbol) Excerpt {
		return Excerpt{s.file.name, q.text(s.file)[s.whole().Start:s.whole().End]}
	})
}

// whole returns a declaration with its doc comment and its body.
func (s symbol) whole() text.Span {
	d := s.declaration()
	if d.Doc.Empty() {
		return text.Span{Start: d.Head.Start, End: d.End}
	}
	return text.Span{Start: min(d.Head.Start, d.Doc.Start), End: d.End}
}

// named returns the nearest declarations of a name that may be shown.
func (q *query) named(name string, most int) (all []symbol) {
	owner, member, qualified := strings.Cut(name, ".")
	if !qualified {
		member = owner
	}
	q.index.mu.Lock()
	files := slices.Clone(q.index.declare.of(member))
	q.index.mu.Unlock()
	slices.SortFunc(files, func(a, b *file) int { return (q.own.distance(a)-q.own.distance(b))*2 + strings.Compare(a.name, b.name) })
	for _, f := range files {
		if f.name == q.own.name {
			f = q.own
		} else if f = q.index.current(f.name); f == nil {
			continue
		}
		for i, d := range f.declarations {
			if d.Name == member && (!qualified || d.Owner == owner || path.Base(path.Dir(f.name)) == owner) && len(all) < most && q.text(f) != "" {
				all = append(all, symbol{f, i})
			}
		}
	}
	return all
}

// Requested returns what a model has asked for: each named declaration whole, and an outline of each named file or folder.
func (x *Index) Requested(ctx context.Context, asked Query, names []string) []Excerpt {
	const bodies, members, outlines = 12 << 10, 18 << 10, 24 << 10 // bytes, each with those before it
	q := x.start(ctx, asked)
	var types []symbol
	var paths []string
	for _, name := range names {
		x.mu.Lock()
		if paths = append(paths, x.folders[name]...); x.files[name] != nil {
			paths = append(paths, name)
		}
		x.mu.Unlock()
		found := q.named(name, 5)
		if i := slices.IndexFunc(found, func(s symbol) bool { return s.declaration().Owner == "" }); i > 0 { // a field may have its type's name
			found = found[i:]
		}
		for _, s := range found[:min(len(found), 1)] {
			if !q.pick(s.file, bodies, s.whole()) {
				q.add(s, bodies)
			}
			if isType(s) {
				types = append(types, s)
			}
		}
	}
	q.addMembers(types, members)
	for _, name := range paths {
		if f := x.current(name); f != nil && name != q.own.name && (!f.test || slices.Contains(names, name)) {
			for i := range f.declarations {
				if s := (symbol{f, i}); q.mayUse(s) && q.add(s, outlines) {
					q.addDoc(s, outlines)
				}
			}
		}
	}
	return q.excerpts()
}

// A Name is one that Named takes, and a file that declares it.
type Name struct{ Name, File string }

// Names returns the shortest few names that start with prefix, or whose member does, in any case.
func (x *Index) Names(ctx context.Context, prefix string, most int) (found []Name) {
	x.start(ctx, Query{})
	owner, _, qualified := strings.Cut(prefix, ".")
	if qualified {
		owner += "."
	}
	x.mu.Lock()
	for _, key := range x.declare.shortest(owner, most) {
		files := x.declare.of(key)
		for _, f := range files[:min(len(files), most)] {
			for _, d := range f.declarations {
				if qualified && d.Owner+"." == key && startsWith(key+d.Name, prefix) || d.Name == key {
					found = append(found, Name{strings.TrimPrefix(d.Owner+"."+d.Name, "."), f.name})
				}
			}
		}
	}
	x.mu.Unlock()
	slices.SortFunc(found, func(a, b Name) int {
		return (len(a.Name)-len(b.Name))*4 + strings.Compare(a.Name, b.Name)*2 + strings.Compare(a.File, b.File)
	})
	found = slices.CompactFunc(found, func(a, b Name) bool { return a.Name == b.Name })
	return found[:min(len(found), most)]
}
