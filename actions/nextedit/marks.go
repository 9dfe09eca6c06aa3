package nextedit

import (
	"fmt"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// hunk returns the first edit as one of whole lines.
func (next prediction) hunk() text.Edit {
	e, t := next.edits[0], next.in.Text
	start, end := t.LineStart(t.Line(e.Start)), t.LineStart(t.Line(e.End)+1)
	lines := text.Diff(t.Slice(start, end), t.Slice(start, e.Start)+e.New+t.Slice(e.End, end))
	first, last := lines[0], lines[len(lines)-1]
	span := text.Span{Start: start + first.Start, End: start + last.End}
	return text.Edit{Span: span, New: t.Apply(e).Slice(span.Start, span.End+len(e.New)-(e.End-e.Start))}
}

// lines returns where the first edit is shown: its lines, or the one below those that it adds.
func (next prediction) lines() text.Span {
	h, t := next.hunk(), next.in.Text
	return text.Span{Start: h.Start, End: t.LineSpan(t.Line(max(h.Start, h.End-1))).End}
}

// says words the first edit.
func (next prediction) says() string {
	h := next.hunk()
	if h.New == "" {
		return "remove " + phrase.Line(strings.TrimSpace(next.in.Text.Slice(h.Start, h.End)), 80)
	}
	return phrase.Line(strings.Join(strings.Fields(h.New), " "), 80)
}

func (next prediction) title() string {
	return fmt.Sprintf("Next edit, on line %d: %s", next.in.Text.Line(next.lines().Start)+1, next.says())
}

// HasMarks reports whether a file may have a mark.
func (p *Predictor) HasMarks(path string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.prediction.edits) > 0 && p.prediction.in.Path == path
}

// Marks returns the next edit's, if there is one. It has no offers, as a row of lenses would move the text under the user's hands.
func (p *Predictor) Marks(now document.Snapshot) []editor.Mark {
	next := p.predictionIn(now)
	if len(next.edits) == 0 {
		return nil
	}
	h, span := next.hunk(), next.lines()
	removed := now.Text.Slice(h.Start, h.End)
	return []editor.Mark{{
		ID: next.id, Kind: editor.MarkSuggestion, Level: editor.Info, Message: "Next edit: " + next.says(), Span: span, Head: now.Text.FirstLine(span),
		Hunk: &editor.Hunk{Pending: true, Removed: withLineEnd(removed), Added: withLineEnd(h.New), Lines: text.CountLines(removed)},
	}}
}

func withLineEnd(lines string) string {
	if lines == "" {
		return ""
	}
	return strings.TrimSuffix(lines, "\n") + "\n"
}

// Offers returns the code actions for the next edit, which hold anywhere in its file. It uses only memory.
func (p *Predictor) Offers(now document.Snapshot, invoked bool) []editor.Offer {
	if next := p.predictionIn(now); len(next.edits) > 0 {
		return []editor.Offer{{Title: next.title(), Command: command.NextEdit{Take: next.id}}}
	} else if invoked && p.Suggester.Mode(now) == config.Manual && p.changes(now) != nil {
		return []editor.Offer{{Title: "Suggest the next edit", Command: command.NextEdit{}}}
	}
	return nil
}
