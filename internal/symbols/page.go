package symbols

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// A page is the parts of files that have been picked so far.
type page struct {
	files []*file // in the order in which they were first picked from
	spans map[*file][]text.Span
	size  int
}

// clip bounds a declaration, as a table of data can be any size.
func clip(s text.Span) text.Span {
	const longest = 600
	return text.Span{Start: s.Start, End: min(s.End, s.Start+longest)}
}

// pick adds spans of a file that the model does not get already, all or none, within a budget.
func (q *query) pick(f *file, budget int, spans ...text.Span) bool {
	has := q.spans[f]
	if f == q.own {
		has = slices.Concat(has, q.Shown)
	}
	spans = slices.DeleteFunc(spans, func(s text.Span) bool {
		return s.Empty() || slices.ContainsFunc(has, func(h text.Span) bool { return h.Start <= s.Start && s.End <= h.End })
	})
	size := q.size
	for _, s := range spans {
		size += s.End - s.Start + 1
	}
	if q.spans[f] == nil && len(spans) > 0 {
		size += len(f.name) + 40 // for the tags around it
	}
	if len(spans) == 0 || size > budget {
		return len(spans) == 0
	}
	if q.spans[f] == nil {
		q.files = append(q.files, f)
	}
	q.spans[f], q.size = append(q.spans[f], spans...), size
	return true
}

// add picks a declaration's head, inside those of the declarations around it.
func (q *query) add(s symbol, budget int) bool {
	content := q.text(s.file)
	var spans []text.Span
	for i := s.index; i >= 0 && content != ""; i = s.file.declarations[i].Parent {
		d := s.file.declarations[i]
		head := text.Span{Start: d.Head.Start, End: d.Head.Start + len(strings.TrimSuffix(phrase.Head(content[d.Head.Start:d.Head.End], clip(d.Head).End-d.Head.Start), "\n"))}
		last := text.LineStart(content, d.End)
		if closer := strings.TrimSpace(content[last:d.End]); d.Kind == codelens.Function || d.Kind == codelens.Method {
			head.End = head.Start + len(strings.TrimSuffix(content[head.Start:head.End], " {"))
		} else if last > head.End && d.Kind != codelens.Value && slices.Contains([]string{"}", "};", "end"}, closer) || d.Kind == codelens.Group {
			spans = append(spans, text.Span{Start: last, End: d.End})
		}
		spans = append(spans, head)
	}
	return content != "" && q.pick(s.file, budget, spans...)
}

// addInferred picks all of a short function whose type is not written out, as only its body tells that.
func (q *query) addInferred(s symbol, budget int) {
	const short = 300 // bytes
	d, content := s.declaration(), q.text(s.file)
	if content == "" || d.Kind > codelens.Method || d.End-d.Head.Start > short || !s.file.listsImports() {
		return
	}
	if head := content[d.Head.Start:d.Head.End]; !strings.Contains(head, "->") && !strings.Contains(head, "): ") && q.add(s, 0) {
		q.pick(s.file, budget, text.Span{Start: d.Head.Start, End: d.End})
	}
}

// addDoc picks the start of the doc comment of a declaration that has been picked.
func (q *query) addDoc(s symbol, budget int) {
	const longest = 400
	if doc := s.declaration().Doc; q.add(s, 0) && !doc.Empty() {
		lines := phrase.Head(q.text(s.file)[doc.Start:doc.End], longest)
		if strings.HasPrefix(strings.TrimSpace(lines), "/*") || doc.Start > s.declaration().Head.Start {
			if lines = q.text(s.file)[doc.Start:doc.End]; len(lines) > 2*longest { // cut, it would not be closed
				return
			}
		}
		q.pick(s.file, budget, text.Span{Start: doc.Start, End: doc.Start + len(strings.TrimRight(lines, " \t\n"))})
	}
}

// addMembers picks the fields and methods of types, and returns them. No type may take more than two thirds of what is left.
func (q *query) addMembers(types []symbol, budget int) (picked []symbol) {
	for _, t := range types {
		share := q.size + (budget-q.size)*2/3
		members := q.members(t)
		for _, fields := range []bool{true, false} {
			for _, m := range members {
				if d := m.declaration(); (d.Kind == codelens.Value) == fields && q.mayUse(m) && q.add(t, share) && q.add(m, share) {
					picked = append(picked, m)
				}
			}
		}
	}
	return picked
}

// mayUse reports whether a member is open to the target's file, as far as its name says.
func (q *query) mayUse(s symbol) bool {
	name := s.declaration().Name
	if name == "" { // a group, which comes with its members
		return false
	} else if s.file.language.ID == "go" {
		return path.Dir(s.file.name) == path.Dir(q.own.name) || name[0] < 'a'
	}
	return s.file == q.own || name[0] != '_' || name == "__init__"
}

// addOutline picks the heads of the target's own file, nearest first.
func (q *query) addOutline(budget int) {
	var all []symbol
	for i, d := range q.own.declarations {
		if d.Kind != codelens.Value || d.Parent < 0 && d.End-d.Head.Start < 100 {
			all = append(all, symbol{q.own, i})
		}
	}
	away := func(s symbol) int {
		return max(s.declaration().Head.Start-q.Target.End, q.Target.Start-s.declaration().End)
	}
	slices.SortStableFunc(all, func(a, b symbol) int { return away(a) - away(b) })
	for _, s := range all[:min(len(all), 200)] {
		q.add(s, budget)
	}
}

// siblings returns, for a file with nothing in it yet, how the files beside it start and what they declare.
func (q *query) siblings() []Excerpt {
	const top = 200 // bytes, for a package clause
	q.index.mu.Lock()
	var files []*file
	for _, name := range q.index.folders[path.Dir(q.own.name)] {
		if f := q.index.files[name]; f != nil && name != q.own.name && family(f.language) == family(q.own.language) && (q.own.test || !f.test) {
			files = append(files, f)
		}
	}
	q.index.mu.Unlock()
	files = files[:min(len(files), 30)]
	for n, f := range files {
		content, share := q.text(f), q.size+(cmp.Or(q.Budget, outlineBudget)-q.size)/min(len(files)-n, 8)
		if at := strings.Index("\n"+content, "\npackage "); at >= 0 {
			q.pick(f, share, text.Span{Start: at, End: min(at+top, len(strings.TrimSuffix(content[:text.NextLine(content, at)], "\n")))})
		}
		for i := range f.declarations {
			q.add(symbol{f, i}, share)
		}
	}
	return q.excerpts()
}

// excerpts returns what has been picked, each file's lines in their order.
func (q *query) excerpts() (all []Excerpt) {
	for _, f := range q.files {
		spans, content, at := q.spans[f], q.text(f), 0
		slices.SortFunc(spans, func(a, b text.Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
		var lines []string
		for _, s := range spans {
			if s.End > at && s.Start >= at {
				lines, at = append(lines, content[s.Start:s.End]), s.End
			}
		}
		all = append(all, Excerpt{f.name, strings.Join(lines, "\n")})
	}
	return all
}

// callers returns a few places that use a declaration, each with the head of its function.
func (q *query) callers(of symbol) (all []Excerpt) {
	const most, searched = 3, 12 // callers, and files
	if of.file == nil || len(of.declaration().Name) < 2 {
		return nil
	}
	d := of.declaration()
	isCommon := strings.ToLower(d.Name[1:]) == d.Name[1:] && !strings.Contains(d.Name, "_") // one word, which a library's types may have too
	q.index.mu.Lock()
	files, ambiguous := []*file{q.own}, len(q.index.declare.of(d.Name)) > 1
	for _, f := range q.index.files {
		if f.has(d.Name) && f.name != q.own.name && (d.Owner == "" || f.has(d.Owner) || !ambiguous && !isCommon) {
			files = append(files, f)
		}
	}
	q.index.mu.Unlock()
	files = slices.DeleteFunc(files, func(f *file) bool {
		_, imports := f.imports.names[d.Name]
		return family(f.language) != family(q.own.language) || f.distance(q.own) > imported && (d.Owner == "" && !imports || ambiguous)
	})
	rank := func(f *file) int { return map[bool]int{true: elsewhere + 1}[f.test] + f.distance(q.own) }
	slices.SortFunc(files, func(a, b *file) int { return (rank(a)-rank(b))*2 + strings.Compare(a.name, b.name) })
	for _, f := range files[:min(len(files), searched)] {
		for _, caller := range f.declarations {
			body := text.Span{Start: caller.Head.End, End: caller.End}
			if len(all) == most {
				return all
			} else if content := q.text(f); content == "" || caller.Kind > codelens.Method || !strings.Contains(content[body.Start:body.End], d.Name) ||
				f == q.own && slices.ContainsFunc(q.Shown, body.Touches) {
				continue
			}
			if at := callIn(q.code(f, body), d); at >= 0 {
				all = append(all, excerptAround(f.name, q.text(f), caller, body.Start+at))
			}
		}
	}
	return all
}

// callIn returns where code first uses a declaration, or -1.
func callIn(code string, d *codelens.Declaration) int {
	at := -1
	codelens.EachWord(code, func(start, end int) {
		if at < 0 && code[start:end] == d.Name && !strings.HasSuffix(code[:start], "def ") && !strings.HasSuffix(code[:start], "function ") && (d.Owner == "" || start > 0 && strings.ContainsRune(".>:", rune(code[start-1])) || strings.HasPrefix(code[end:], "(")) {
			at = start
		}
	})
	return at
}

// excerptAround returns a function's head, and the line of it at an offset with one above and two below.
func excerptAround(name, content string, in codelens.Declaration, at int) Excerpt {
	line := text.LineStart(content, at)
	start, end := max(text.LineStart(content, max(0, line-1)), in.Head.End+1), min(in.End, text.NextLine(content, text.NextLine(content, text.NextLine(content, line))))
	head := phrase.Head(content[in.Head.Start:in.Head.End], 200)
	if start > in.Head.End+1 {
		head = strings.TrimSuffix(head, "\n") + "\n[…]"
	}
	return Excerpt{name + ":" + strconv.Itoa(strings.Count(content[:line], "\n")+1), strings.TrimSuffix(head+"\n"+phrase.Head(content[min(start, end):end], 400), "\n")}
}
