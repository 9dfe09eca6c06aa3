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
func (o offer) hunk() text.Edit {
	e, t := o.edits[0], o.in.Text
	start, end := t.LineStart(t.Line(e.Start)), t.LineStart(t.Line(e.End)+1)
	lines := text.Diff(t.Slice(start, end), t.Slice(start, e.Start)+e.New+t.Slice(e.End, end))
	first, last := lines[0], lines[len(lines)-1]
	span := text.Span{Start: start + first.Start, End: start + last.End}
	return text.Edit{Span: span, New: t.Apply(e).Slice(span.Start, span.End+len(e.New)-(e.End-e.Start))}
}

// lines returns where the first edit is shown: its lines, or the one below those that it adds.
func (o offer) lines() text.Span {
	h, t := o.hunk(), o.in.Text
	return text.Span{Start: h.Start, End: t.LineSpan(t.Line(max(h.Start, h.End-1))).End}
}

// says words the first edit.
func (o offer) says() string {
	h := o.hunk()
	if h.New == "" {
		return "remove " + phrase.Line(strings.TrimSpace(o.in.Text.Slice(h.Start, h.End)), 80)
	}
	return phrase.Line(strings.Join(strings.Fields(h.New), " "), 80)
}

func (o offer) title() string {
	return fmt.Sprintf("Next edit, on line %d: %s", o.in.Text.Line(o.lines().Start)+1, o.says())
}

// HasMarks reports whether a file may have a mark.
func (p *Predictor) HasMarks(path string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.offer.edits) > 0 && p.offer.in.Path == path
}

// Marks returns the next edit's, if there is one. It has no offers, as a row of lenses would move the text under the user's hands.
func (p *Predictor) Marks(now document.Snapshot) []editor.Mark {
	o := p.offerIn(now)
	if len(o.edits) == 0 {
		return nil
	}
	h, span := o.hunk(), o.lines()
	removed := now.Text.Slice(h.Start, h.End)
	return []editor.Mark{{
		ID: o.id, Kind: editor.MarkSuggestion, Level: editor.Info, Message: "Next edit: " + o.says(), Span: span, Head: now.Text.FirstLine(span),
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
	if o := p.offerIn(now); len(o.edits) > 0 {
		return []editor.Offer{{Title: o.title(), Command: command.NextEdit{Take: o.id}}}
	} else if invoked && p.Suggester.Mode(now) == config.Manual && p.changes(now) != nil {
		return []editor.Offer{{Title: "Suggest the next edit", Command: command.NextEdit{}}}
	}
	return nil
}
