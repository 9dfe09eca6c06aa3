package suggest

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/symbols"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

//go:embed prompt.md
var instructions string

const cursorMark = "<|cursor|>"

// The bytes that declarations and the latest edits may take, and how many edits are looked at.
const declarationsBudget, editsBudget, editsShown = 1400, 600, 4

// A part is something that the model is shown beside the text around the cursor.
type part struct{ tag, path, text string }

// A background is the parts for one position.
type background struct {
	own   string // the path of the position's file
	parts []part
}

func (s *Suggester) gather(ctx context.Context, may *Admission, at position) background {
	shown := text.Span{Start: at.line().Start - len(at.above()), End: at.line().End + len(at.below())}
	return background{at.file.Path, slices.Concat(s.declarations(ctx, may, at, shown), s.latestEdits(ctx, may, at))}
}

// declarations returns those that the code before the cursor uses.
func (s *Suggester) declarations(ctx context.Context, may *Admission, at position, shown text.Span) (parts []part) {
	file := at.file
	if !filepath.IsAbs(file.Path) || !file.Language.HasDefinitions() {
		return nil
	}
	q := symbols.Query{
		Source: symbols.Source{Path: file.Path, Text: file.Text.String(), Language: file.Language},
		Target: text.Span{Start: at.offset - len(strings.TrimLeft(at.head, " \t")), End: at.offset}, Shown: []text.Span{shown}, Budget: declarationsBudget,
		Admits: func(path, content string) bool { return may.admitsListed(ctx, path, content) },
	}
	for _, e := range s.Symbols.Of(file.Root, q.Source).Context(ctx, q).Declarations {
		parts = append(parts, part{"declarations", workspace.ResolveIn(file.Root, e.Name), e.Text})
	}
	return parts
}

// latestEdits returns the lines that the user has changed lately, oldest first, but for those being typed.
func (s *Suggester) latestEdits(ctx context.Context, may *Admission, at position) (parts []part) {
	s.mu.Lock()
	edits := slices.Clone(s.edits[max(0, len(s.edits)-editsShown):])
	s.mu.Unlock()
	room, admitted := editsBudget, map[string]bool{at.file.Path: true}
	for _, e := range slices.Backward(edits) {
		if _, known := admitted[e.Path]; !known {
			now, open := s.Documents.Buffer(e.Path)
			admitted[e.Path] = open && now.Root == at.file.Root && may.Admits(ctx, e.Path, now.Text.String())
		}
		if !admitted[e.Path] || e.After == at.file.Text && e.Old.Empty() && e.New.Touches(at.line()) {
			continue
		}
		diff := signed("-", e.Before, e.Old) + signed("+", e.After, e.New)
		// The edit may be the one that took a secret out of the file.
		if len(diff) <= room && !project.HoldsCredential(diff) && !e.nearKey() && !project.LooksSecret("", diff) {
			parts, room = slices.Insert(parts, 0, part{"recent-edit", e.Path, strings.TrimSuffix(diff, "\n")}), room-len(diff)
		}
	}
	return parts
}

// signed returns the lines that a span is on, each after a sign. If they are many, it stops once they are too many to send.
func signed(sign string, t *text.Text, span text.Span) (diff string) {
	start, end := t.LineStart(t.Line(span.Start)), t.LineSpan(t.Line(span.End)).End
	for line := range strings.SplitSeq(t.Slice(start, min(end, start+editsBudget+1)), "\n") {
		diff += sign + line + "\n"
	}
	return diff
}

// nearKey reports whether the edit may be of a private key's lines, which by themselves look like nothing.
func (e *Edit) nearKey() bool {
	const longestKey = 16 << 10
	holds := func(t *text.Text, s text.Span) bool {
		around := t.Slice(s.Start-longestKey, s.End+longestKey)
		return project.HoldsKey(around) || strings.Contains(around, "PRIVATE KEY")
	}
	return holds(e.Before, e.Old) || holds(e.After, e.New)
}

// sources returns the other files that the parts are of.
func (b background) sources() (paths []string) {
	for _, p := range b.parts {
		if p.path != b.own {
			paths = append(paths, p.path)
		}
	}
	return paths
}

func (b background) prompt(at position) string {
	var out strings.Builder
	out.WriteString(instructions)
	for _, p := range append(b.parts, part{"file", b.own, strings.TrimSuffix(at.above()+at.head+cursorMark+at.tail+at.below(), "\n")}) {
		path := p.path
		if shown, ok := workspace.PathIn(path); ok && !filepath.IsAbs(path) { // a notebook's cell
			path = shown
		}
		name, _ := workspace.Rel(at.file.Root, path)
		fmt.Fprintf(&out, "\n<%s path=%q>\n%s\n</%[1]s>\n", p.tag, phrase.Line(name, 200), p.text)
	}
	return out.String()
}
