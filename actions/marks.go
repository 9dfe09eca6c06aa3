package actions

import (
	"slices"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// foundMarks are a snapshot's marks at one of the engine's revisions.
type foundMarks struct {
	marks    []editor.Mark
	in       document.Snapshot
	revision int64
}

func (e *Engine) hasMarks(path string) bool {
	return !e.Steady(path) || e.Changes.HasMarks(path) || e.nextEdit.HasMarks(path) || e.tasks.Highlights.In(path)
}

// Steady reports whether a file's marks depend on nothing but its text and the engine's Revision.
func (e *Engine) Steady(path string) bool {
	return !e.tasks.HasMarks(path) && !slices.Contains(e.Questions.Marked(), path)
}

// Marked returns the files that may have marks: open ones, and any with a finding or a highlight.
func (e *Engine) Marked() []string {
	noted := slices.Concat(e.tasks.WithFindings(), e.tasks.Highlights.Files())
	closed := xslices.Filter(xslices.SortedSet(noted), func(path string) bool { return !e.Documents.IsOpen(path) })
	return append(xslices.Filter(e.Documents.OpenPaths(), e.hasMarks), closed...)
}

// Marks finds a file's marks, which after more than typing takes a diff.
func (e *Engine) Marks(now document.Snapshot) []editor.Mark {
	found := foundMarks{in: now, revision: e.Revision()}
	results := e.Changes.Marks(now)
	if found.marks = slices.Concat(e.Questions.Marks(now), e.tasks.Marks(now), e.tasks.Highlights.Marks(now), results, e.tasks.SummaryMarks(now, results), e.nextEdit.Marks(now)); now.Open && len(found.marks) > 0 {
		e.marks.Store(now.Path, found)
	} else {
		e.marks.Delete(now.Path)
	}
	return found.marks
}

// recentMarks is Marks for a request that must be quick: it makes do with the last ones, moved along.
func (e *Engine) recentMarks(now document.Snapshot) []editor.Mark {
	stored, _ := e.marks.Load(now.Path)
	last, _ := stored.(foundMarks)
	edits, known := now.EditsSince(last.in)
	if !known || last.revision != e.Revision() {
		return e.Marks(now)
	}
	return xslices.Map(last.marks, func(m editor.Mark) editor.Mark {
		for i := range edits {
			m.Span, m.Head = text.Follow(m.Span, edits[i:i+1]), text.Follow(m.Head, edits[i:i+1])
		}
		return m
	})
}
