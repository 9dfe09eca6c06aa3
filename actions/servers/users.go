package servers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// changedNames returns the names by which other files may use what a change alters.
func changedNames(c workspace.Change) (names []string) {
	language, edits := codelens.Detect(c.Path, ""), text.Diff(c.Base, c.Text)
	// Where types are inferred, a function's body is a part of its type.
	declaresTypes := slices.Contains([]string{"go", "c", "rust"}, langserver.FamilyOf(c.Path).Name)
	add := func(content string, spans []text.Span, removed bool) {
		index := codelens.NewIndex(language, c.Path, text.New(content))
		defer index.Close()
		definitions := index.Definitions()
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
	var before, after []text.Span
	moved := 0
	for _, e := range edits {
		before, after = append(before, e.Span), append(after, text.Span{Start: e.Start + moved, End: e.Start + moved + len(e.New)})
		moved += len(e.New) - (e.End - e.Start)
	}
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
