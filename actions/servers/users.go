package servers

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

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

// A side is one of a change's two texts, with the parts of it that differ from the other.
type side struct {
	content     string
	spans       []text.Span
	definitions []codelens.Definition
}

func sidesOf(c workspace.Change) (before, after side) {
	parse := func(content string) side {
		index := codelens.NewIndex(codelens.Detect(c.Path, ""), c.Path, text.New(content))
		defer index.Close()
		return side{content: content, definitions: index.Definitions()}
	}
	before, after = parse(c.Base), parse(c.Text)
	moved := 0
	for _, e := range text.Diff(c.Base, c.Text) {
		before.spans, after.spans = append(before.spans, e.Span), append(after.spans, text.Span{Start: e.Start + moved, End: e.Start + moved + len(e.New)})
		moved += len(e.New) - (e.End - e.Start)
	}
	return before, after
}

// remembering returns a function that reads each file of a view once. What cannot be read is empty.
func remembering(view langserver.View) func(path string) string {
	texts := map[string]string{}
	return func(path string) string {
		if _, read := texts[path]; !read {
			texts[path], _ = view.Read(path)
		}
		return texts[path]
	}
}

// private reports whether a change stays within the bodies of functions whose types are written out, so that no other file can tell.
func private(c workspace.Change, before, after side) bool {
	opens, result := "{\n", "):"
	if langserver.FamilyOf(c.Path).Name == "python" {
		opens, result = ":\n", "->"
	}
	within := func(in side) bool {
		content := in.content
		return !slices.ContainsFunc(in.spans, func(s text.Span) bool {
			return !slices.ContainsFunc(in.definitions, func(d codelens.Definition) bool {
				header, _, found := strings.Cut(content[d.NameSpan.Start:d.Span.End], opens)
				if d.Kind == codelens.Type || !found || s.Start <= d.NameSpan.Start+len(header) || s.End > text.NextLine(content, d.Span.End) {
					return false
				}
				// A line at column 0 is a declaration of its own, and a method declares a field by assigning it.
				code := content[s.Start:s.End]
				return !ownLine().MatchString(code) && (declaresTypes(c.Path) || strings.Contains(header, result) && !strings.Contains(code, "self.") && !strings.Contains(code, "this."))
			})
		})
	}
	return !c.Created && !c.Deleted && within(before) && within(after)
}

var ownLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\S`) })

// moduleOf returns the word by which other files import a file, and whether that is its folder's name.
func moduleOf(path string) (word string, isFolder bool) {
	word, _, _ = strings.Cut(filepath.Base(path), ".")
	if filepath.Ext(path) == ".go" || slices.Contains([]string{"__init__", "index", "mod"}, word) {
		return filepath.Base(filepath.Dir(path)), true
	}
	return word, false
}

// dependents returns the files that may import any of some others, directly or not, nearest first. It stops once it has more than limit.
func dependents(read func(string) string, files, changed []string, limit int) (found []string) {
	reached := map[string]bool{}
	for _, path := range changed {
		reached[path] = true
	}
	for queue := slices.Clone(changed); len(queue) > 0 && len(found) <= limit; queue = queue[1:] {
		word, isFolder := moduleOf(queue[0])
		for _, path := range files {
			if !reached[path] && (isFolder && filepath.Dir(path) == filepath.Dir(queue[0]) || text.Occurrences(read(path), word) != nil) {
				reached[path], found, queue = true, append(found, path), append(queue, path)
			}
		}
	}
	return found
}

// canSee reports whether a file could use what another declares. Only the tests beside a Go test can.
func canSee(path, other string) bool {
	const test = "_test.go"
	return !strings.HasSuffix(other, test) || strings.HasSuffix(path, test) && filepath.Dir(path) == filepath.Dir(other)
}

// toCheck returns the changed files that remain with those among others that name what has changed, and then
// the others that could be affected through imports. It reports whether there are more than it returns.
func toCheck(changes []workspace.Change, view langserver.View, others []string) (near, far []string, more bool) {
	var names, public []string
	for _, change := range changes {
		if !change.Deleted {
			near = append(near, change.Path)
		}
		if before, after := sidesOf(change); !private(change, before, after) {
			names, public = append(names, changedNames(change.Path, before, after)...), append(public, change.Path)
		}
	}
	others = xslices.Filter(others, func(path string) bool {
		return !slices.Contains(near, path) && slices.ContainsFunc(changes, func(c workspace.Change) bool { return canSee(path, c.Path) })
	})
	read := remembering(view)
	users, more := mentioning(read, others, names, maxUsers)
	far = xslices.Filter(dependents(read, others, public, 2*maxUsers), func(path string) bool { return !slices.Contains(users, path) })
	room := maxUsers - len(users)
	return append(near, users...), far[:min(len(far), room)], more || len(far) > room
}

// changedNames returns the names by which other files may use what a change alters.
func changedNames(path string, before, after side) (names []string) {
	declaresTypes := declaresTypes(path)
	add := func(in side, removed bool) {
		content := in.content
		for _, span := range in.spans {
			inFunction := false
			for _, d := range in.definitions {
				if span.Start >= d.Span.End || span.End <= d.Span.Start {
					continue
				}
				header := strings.Index(content[d.NameSpan.Start:d.Span.End], "{\n")
				inBody := d.Kind != codelens.Type && header >= 0 && span.Start > d.NameSpan.Start+header && span.End <= d.Span.End
				if !inBody || !declaresTypes {
					names = append(names, text.Words(d.Name)...)
				}
				if d.Kind == codelens.Method && declaresTypes && !inBody { // its receiver may have stopped fitting an interface
					names = append(names, text.Words(content[text.LineStart(content, d.NameSpan.Start):d.NameSpan.Start])...)
				}
				inFunction = inFunction || d.Kind != codelens.Type && span.Start >= text.LineStart(content, d.Span.Start) && span.End <= text.NextLine(content, d.Span.End)
			}
			if !inFunction && (removed || declaresTypes) { // fields, constants, exports
				names = append(names, text.Words(content[span.Start:span.End])...)
			}
		}
	}
	add(before, true)
	add(after, false)
	return slices.DeleteFunc(names, func(name string) bool { return len(name) == 1 && name == strings.ToLower(name) || name == "func" })
}

// mentioning returns up to limit of the files that hold any of some words, those with the rarest first, and whether there are more.
func mentioning(read func(string) string, files, words []string, limit int) (found []string, more bool) {
	if len(words) == 0 {
		return nil, false
	}
	holders := map[string][]string{}
	for _, word := range words {
		holders[word] = nil
	}
	for _, path := range files {
		for word := range text.WordsIn(read(path)) {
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
