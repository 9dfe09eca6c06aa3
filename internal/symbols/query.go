package symbols

import (
	"context"
	"path"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Source is a text that may be newer than any buffer, or in none.
type Source struct {
	Path, Text string
	Language   *codelens.Language
}

func (s Source) parse(root string) *file {
	name, _ := workspace.Rel(root, s.Path)
	if s.Language == nil || len(s.Text) > maxFile {
		return &file{name: name, language: codelens.Detect(name, "")}
	}
	return parse(name, s.Language, s.Text)
}

// A Query asks what a model needs to know to work on a target.
type Query struct {
	Source
	Target text.Span
	Shown  []text.Span // the parts of the file that the model gets anyway
	Names  string      // prose that may name more, such as a diagnostic
	Brief  bool        // only what the target uses is wanted
	Budget int         // if set, the bytes for what the target uses and the members of its types, and no more is wanted
	// Admits reports whether a file with that text may be shown.
	Admits func(path, content string) bool
}

// An Excerpt is some lines of a file.
type Excerpt struct{ Name, Text string }

// A Context is the answer to a Query.
type Context struct{ Declarations, Callers []Excerpt }

// The bytes that each part of a context may take, with the parts before it.
const (
	usedBudget    = 7000 // the declarations that the target uses
	docsBudget    = 7500
	membersBudget = 8500 // the other members of its types, and the types that those name
	outlineBudget = 10_500
)

// fewUses is how many declarations a target must use for them to say what it needs.
const fewUses = 8

// A query is the state of one Query.
type query struct {
	Query
	ctx   context.Context //nolint:containedctx // it lasts for one call
	index *Index
	own   *file
	texts map[*file]string // "" for one that may not be shown
	page
}

func (x *Index) start(ctx context.Context, asked Query) *query {
	q := &query{Query: asked, ctx: ctx, index: x, own: x.parseOnce(asked.Source)}
	x.refresh(ctx, q.own)
	q.texts, q.page = map[*file]string{q.own: asked.Text}, page{spans: map[*file][]text.Span{}}
	return q
}

// parseOnce is parse, but makes use of the latest query if that was about the same file.
func (x *Index) parseOnce(s Source) *file {
	last := x.latest.Load()
	if last != nil && last.Source == s {
		return last.file
	}
	f := last.patched(s)
	if f == nil {
		f = s.parse(x.root)
	}
	if s.Path != "" {
		x.latest.Store(&parsed{s, f})
	}
	return f
}

type parsed struct {
	Source
	*file
}

// text returns a file's text, or "" if it has changed or may not be shown.
func (q *query) text(f *file) string {
	content, known := q.texts[f]
	if !known {
		var ok bool
		if content, ok = q.index.read(f); !ok || !q.Admits(q.index.path(f.name), content) || q.index.newlyIgnored(q.ctx, f.name) {
			content = ""
		}
		q.texts[f] = content
	}
	return content
}

// Context returns the declarations that a target uses, an outline of the rest of its file, and some of its callers.
func (x *Index) Context(ctx context.Context, asked Query) Context {
	q := x.start(ctx, asked)
	if strings.TrimSpace(q.Text) == "" || len(q.own.declarations) == 0 && q.Target.Empty() {
		return Context{Declarations: q.siblings()}
	}
	var around []symbol // the declarations that hold the target, outermost first
	inside := symbol{}  // the first that it holds
	for i, d := range q.own.declarations {
		if d.Head.Start < q.Target.Start && q.Target.End <= d.End {
			around = append(around, symbol{q.own, i})
		} else if inside.file == nil && q.Target.Start <= d.Head.Start && d.Head.Start < q.Target.End {
			inside = symbol{q.own, i}
		}
	}
	used, types := q.uses(around)
	if q.Budget > 0 {
		for _, s := range slices.Concat(around, used) {
			q.add(s, q.Budget*2/3)
		}
		q.addMembers(types, q.Budget)
		return Context{Declarations: q.excerpts()}
	}
	for _, s := range slices.Concat(around, used) {
		q.add(s, usedBudget)
	}
	for _, s := range used {
		q.addDoc(s, docsBudget)
	}
	for _, s := range used {
		q.addInferred(s, docsBudget)
	}
	if q.Brief {
		return Context{Declarations: q.excerpts()}
	}
	members := q.addMembers(types, membersBudget)
	if len(used) < fewUses { // code that is yet to be written will need what those members give it
		q.addMembers(q.typesBehind(members, types), membersBudget)
	}
	q.addOutline(max(q.size+outlineBudget-membersBudget, membersBudget))
	if inside.file == nil && len(around) > 0 {
		inside = around[len(around)-1]
	}
	return Context{q.excerpts(), q.callers(inside)}
}

// code returns a part of a file without comments, and without those strings that hold no code.
func (q *query) code(f *file, s text.Span) string {
	content := q.text(f)
	if content == "" {
		return ""
	}
	part := content[s.Start:s.End]
	code := []byte(f.language.Masked(part))
	for at := 0; f.language.ID != "go" && at < len(part); at++ {
		if end := strings.IndexAny(part[at:], "{") + at; end < at {
			break
		} else if at = end; code[at] == '"' {
			at += copy(code[at:], part[at:at+max(0, strings.IndexAny(part[at:], "}\n"))])
		}
	}
	return string(code)
}

// uses returns what the target's code and the query's prose name, and the types among and behind those, likeliest first.
func (q *query) uses(around []symbol) (used, types []symbol) {
	const reach = 40 // types that are searched for members
	code, start := "", text.LineStart(q.Text, q.Target.Start)
	for _, s := range around {
		if d := s.declaration(); d.Kind == codelens.Type {
			types = append(types, s)
		} else if start = max(d.Head.End, start-1000); q.Target.End-q.Target.Start > 400 { // a short target says little by itself
			start = max(start, text.LineStart(q.Text, q.Target.Start))
		}
		code += q.code(q.own, s.declaration().Head) + "\n"
	}
	uses := usesIn(q.code(q.own, q.Target) + "\n" + code + q.code(q.own, text.Span{Start: min(start, q.Target.Start), End: q.Target.Start}))
	named := usesIn(q.Names)
	seen, wanted := map[symbol]bool{}, map[string]bool{}
	note := func(list *[]symbol, found []symbol) {
		for _, s := range found {
			if !seen[s] || list == &types && !slices.Contains(types, s) {
				seen[s], *list = true, append(*list, s)
			}
		}
	}
	for i, u := range slices.Concat(named, uses) {
		found := q.resolve(q.own, u)
		if found == nil && i < len(named) && (u.name != strings.ToLower(u.name) || strings.Contains(u.name, "_")) {
			found = nearest(q.own, q.candidates(q.own, u.name, func(s symbol) bool { return s.declaration().Owner == "" }), 1)
		}
		note(&used, found)
		wanted[u.name] = wanted[u.name] || u.member && found == nil || strings.Contains(q.Text[q.Target.Start:q.Target.End], u.name+":")
	}
	// A value's type is named by the declarations that led to it, so follow those until each member is found.
	follow := func(s symbol) {
		if len(types) < reach {
			note(&types, q.typesIn(s))
		}
	}
	note(&types, xslices.Filter(used, isType))
	found := map[string]bool{}
	for next, followed := 0, 0; next < len(types) || followed < len(used); {
		if next == len(types) {
			follow(used[followed])
			followed++
			continue
		}
		follow(types[next]) // to its base types
		for _, m := range q.members(types[next]) {
			if d := m.declaration(); wanted[d.Name] && !seen[m] {
				seen[m], found[d.Name], used = true, true, append(used, m)
			} else if m.file.language.ID == "go" && d.Kind == codelens.Value && !strings.ContainsAny(strings.TrimSpace(q.code(m.file, d.Head)), " \t") {
				follow(m) // an embedded type
			}
		}
		next++
	}
	for _, u := range uses {
		if wanted[u.name] && u.member && !found[u.name] && !q.isForeign(u.of) {
			found[u.name] = true
			all := q.candidates(q.own, u.name, func(s symbol) bool { return s.declaration().Owner != "" })
			if len(all) > 0 && (len(all) <= 3 || q.own.distance(all[0].file) < elsewhere) {
				note(&used, all[:min(len(all), 3)])
			}
		}
	}
	return used, types
}

func isType(s symbol) bool { return s.declaration().Kind == codelens.Type }

// typesIn returns the types that a declaration's head names.
func (q *query) typesIn(s symbol) (types []symbol) {
	for _, u := range usesIn(q.code(s.file, clip(s.declaration().Head))) {
		types = append(types, xslices.Filter(q.resolve(s.file, u), isType)...)
	}
	return types
}

// typesBehind returns the further types that members name, the most often named first.
func (q *query) typesBehind(members, known []symbol) (types []symbol) {
	const most = 60 // members that are read
	counts := map[symbol]int{}
	for _, m := range members[:min(len(members), most)] {
		for _, t := range q.typesIn(m) {
			if counts[t]++; counts[t] == 1 && !slices.Contains(known, t) {
				types = append(types, t)
			}
		}
	}
	slices.SortStableFunc(types, func(a, b symbol) int { return counts[b] - counts[a] })
	return types
}

// isForeign reports whether a word is the file's name for a module, which resolve has searched already.
func (q *query) isForeign(word string) bool {
	return word != "" && slices.ContainsFunc(q.own.imports.modules, func(m module) bool {
		return !m.exact && (m.alias == word || m.path == word || q.own.language.ID == "go" && path.Base(m.path) == word)
	})
}
