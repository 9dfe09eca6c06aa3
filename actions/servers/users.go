package servers

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// maxUsers is how many files are checked besides the changed ones.
const maxUsers = 60

// declaresTypes reports whether a file's language has no function whose type is inferred from its body.
func declaresTypes(path string) bool {
	return slices.Contains([]string{"go", "c", "rust"}, langserver.FamilyOf(path).Name)
}

// spans returns the parts of a change's two texts that differ.
func spans(c workspace.Change) (before, after []text.Span) {
	moved := 0
	for _, e := range text.Diff(c.Base, c.Text) {
		before, after = append(before, e.Span), append(after, text.Span{Start: e.Start + moved, End: e.Start + moved + len(e.New)})
		moved += len(e.New) - (e.End - e.Start)
	}
	return before, after
}

func definitions(path, content string) []codelens.Definition {
	index := codelens.NewIndex(codelens.Detect(path, ""), path, text.New(content))
	defer index.Close()
	return index.Definitions()
}

// private reports whether a change stays within the bodies of functions whose types are written out, so that no other file can tell.
func private(c workspace.Change) bool {
	opens, result := "{\n", "):"
	if langserver.FamilyOf(c.Path).Name == "python" {
		opens, result = ":\n", "->"
	}
	within := func(content string, spans []text.Span) bool {
		all := definitions(c.Path, content)
		return !slices.ContainsFunc(spans, func(s text.Span) bool {
			return !slices.ContainsFunc(all, func(d codelens.Definition) bool {
				header, _, found := strings.Cut(content[d.NameSpan.Start:d.Span.End], opens)
				if d.Kind == codelens.Type || !found || s.Start <= d.NameSpan.Start+len(header) || s.End > text.NextLine(content, d.Span.End) {
					return false
				}
				// A line at column 0 is a declaration of its own, and a method declares a field by assigning it.
				code := content[s.Start:s.End]
				return !ownLine.MatchString(code) && (declaresTypes(c.Path) || strings.Contains(header, result) && !strings.Contains(code, "self.") && !strings.Contains(code, "this."))
			})
		})
	}
	before, after := spans(c)
	return !c.Created && !c.Deleted && within(c.Base, before) && within(c.Text, after)
}

var ownLine = regexp.MustCompile(`(?m)^\S`)

// moduleOf returns the word by which other files import a file, and whether that is its folder's name.
func moduleOf(path string) (word string, isFolder bool) {
	word, _, _ = strings.Cut(filepath.Base(path), ".")
	if filepath.Ext(path) == ".go" || slices.Contains([]string{"__init__", "index", "mod"}, word) {
		return filepath.Base(filepath.Dir(path)), true
	}
	return word, false
}

// dependents returns the files that may import any of some others, directly or not, nearest first. It stops once it has more than limit.
func dependents(view langserver.View, files, changed []string, limit int) (found []string) {
	texts, reached := map[string]string{}, map[string]bool{}
	for _, path := range changed {
		reached[path] = true
	}
	for queue := slices.Clone(changed); len(queue) > 0 && len(found) <= limit; queue = queue[1:] {
		word, isFolder := moduleOf(queue[0])
		for _, path := range files {
			if _, read := texts[path]; !read {
				texts[path], _ = view.Read(path) // what cannot be read imports nothing
			}
			if !reached[path] && (isFolder && filepath.Dir(path) == filepath.Dir(queue[0]) || langserver.Occurrences(texts[path], word) != nil) {
				reached[path], found, queue = true, append(found, path), append(queue, path)
			}
		}
	}
	return found
}

// toCheck returns the changed files that remain with those among others that name what has changed, and then
// the others that could be affected through imports. It reports whether there are more than it returns.
func toCheck(changes []workspace.Change, view langserver.View, others []string) (near, far []string, more bool) {
	var names, public []string
	for _, change := range changes {
		if !change.Deleted {
			near = append(near, change.Path)
		}
		if !private(change) {
			names, public = append(names, changedNames(change)...), append(public, change.Path)
		}
	}
	others = xslices.Filter(others, func(path string) bool { return !slices.Contains(near, path) })
	users, more := mentioning(view, others, names, maxUsers)
	far = xslices.Filter(dependents(view, others, public, 2*maxUsers), func(path string) bool { return !slices.Contains(users, path) })
	room := maxUsers - len(users)
	return append(near, users...), far[:min(len(far), room)], more || len(far) > room
}

// changedNames returns the names by which other files may use what a change alters.
func changedNames(c workspace.Change) (names []string) {
	declaresTypes := declaresTypes(c.Path)
	add := func(content string, spans []text.Span, removed bool) {
		definitions := definitions(c.Path, content)
		for _, span := range spans {
			inFunction := false
			for _, d := range definitions {
				if span.Start >= d.Span.End || span.End <= d.Span.Start {
					continue
				}
				header := strings.Index(content[d.NameSpan.Start:d.Span.End], "{\n")
				inBody := d.Kind != codelens.Type && header >= 0 && span.Start > d.NameSpan.Start+header && span.End <= d.Span.End
				if !inBody || !declaresTypes {
					names = append(names, langserver.Words(d.Name)...)
				}
				if d.Kind == codelens.Method && declaresTypes && !inBody { // its receiver may have stopped fitting an interface
					names = append(names, langserver.Words(content[text.LineStart(content, d.NameSpan.Start):d.NameSpan.Start])...)
				}
				inFunction = inFunction || d.Kind != codelens.Type && span.Start >= text.LineStart(content, d.Span.Start) && span.End <= text.NextLine(content, d.Span.End)
			}
			if !inFunction && (removed || declaresTypes) { // fields, constants, exports
				names = append(names, langserver.Words(content[span.Start:span.End])...)
			}
		}
	}
	before, after := spans(c)
	add(c.Base, before, true)
	add(c.Text, after, false)
	return slices.DeleteFunc(names, func(name string) bool { return len(name) == 1 && name == strings.ToLower(name) || name == "func" })
}

// mentioning returns up to limit of the files that hold any of some words, those with the rarest first, and whether there are more.
func mentioning(view langserver.View, files, words []string, limit int) (found []string, more bool) {
	if len(words) == 0 {
		return nil, false
	}
	holders := map[string][]string{}
	for _, word := range words {
		holders[word] = nil
	}
	for _, path := range files {
		content, _ := view.Read(path) // what cannot be read holds none
		for word := range langserver.WordsIn(content) {
			if have, wanted := holders[word]; wanted && (have == nil || have[len(have)-1] != path) {
				holders[word] = append(have, path)
			}
		}
	}
	score := map[string]int{}
	for _, paths := range holders {
		for _, path := range paths {
			score[path] += 1 << 30 / len(paths)
		}
	}
	found = slices.SortedFunc(maps.Keys(score), func(a, b string) int { return cmp.Or(score[b]-score[a], strings.Compare(a, b)) })
	return found[:min(limit, len(found))], len(found) > limit
}
