package actions

import (
	"cmp"
	"context"
	"slices"

	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// maxLenses is how many offers one line shows, from all sources together.
const maxLenses = 5

// Lenses returns an open document's lenses. It uses only memory, and is called between edits.
func (e *Engine) Lenses(doc document.Snapshot) []editor.Lens {
	lenses := e.allLenses(doc)
	lines, counts := make([]int, len(lenses)), make([]int32, doc.Text.Line(doc.Text.Len())+1)
	for i, lens := range lenses {
		lines[i] = doc.Text.Line(lens.Span.Start)
		counts[lines[i]] += int32(len(lens.Offers))
	}
	// The offers of a line are gone through only if it has several lenses, or too many.
	crowded := map[int][]int{}
	for i, line := range lines {
		if counts[line] > maxLenses || int(counts[line]) > len(lenses[i].Offers) {
			crowded[line] = append(crowded[line], i)
		}
	}
	for line, row := range crowded {
		trim(lenses, row, int(counts[line]))
	}
	return lenses
}

// trim leaves the lenses of one line, which have count offers, their first ones and no title twice. "More…" has the rest.
func trim(lenses []editor.Lens, row []int, count int) {
	var titles []string
	for _, i := range row {
		lenses[i].Offers = xslices.Filter(lenses[i].Offers, func(o editor.Offer) bool {
			fits := !slices.Contains(titles, o.Title) && len(titles) < maxLenses
			if fits {
				titles = append(titles, o.Title)
			}
			return fits
		})
	}
	if len(titles) == count {
		return
	}
	room := maxLenses - 1
	for _, i := range row {
		own := xslices.Filter(lenses[i].Offers, func(o editor.Offer) bool { return o.Title != moreTitle })
		lenses[i].Offers = own[:min(room, len(own))]
		room -= len(lenses[i].Offers)
	}
	last := &lenses[row[len(row)-1]]
	last.Offers = append(last.Offers, offer(moreTitle, command.More{Lenses: true}))
}

const moreTitle = "More…"

// moreLenses offers everything that the lenses on a target's line stand for, and carries out what the user picks.
func (e *Engine) moreLenses(ctx context.Context, at document.Target) error {
	var offers []editor.Offer
	var titles []string
	var places []document.Location
	for _, lens := range e.allLenses(at.Snapshot) {
		if at.Range == nil || at.Text.Line(lens.Span.Start) != at.Text.Line(at.Range.Start) {
			continue
		}
		for _, o := range lens.Offers {
			if slices.Contains(offers, o) && lens.Definition == "" {
				continue
			} else if slices.Contains(titles, o.Title) {
				o.Title += " — " + phrase.Line(cmp.Or(lens.Definition, lens.About), 60)
			}
			offers, titles = append(offers, o), append(titles, o.Title)
			places = append(places, document.Location{Path: at.Path, Span: &text.Span{Start: lens.Span.Start, End: lens.Span.Start}, Definition: lens.Definition})
		}
	}
	if i := e.Questions.Pick(ctx, at, "OpenCode", titles); i >= 0 {
		if now, err := e.Documents.Snapshot(at.Path); err == nil {
			places[i].Span = new(document.Target{Snapshot: at.Snapshot, Span: *places[i].Span}.Follow(now).Span)
		}
		return e.Run(ctx, places[i], offers[i].Command)
	}
	return nil
}

// allLenses returns a document's lenses before any are left out, the most pressing first.
func (e *Engine) allLenses(doc document.Snapshot) (lenses []editor.Lens) {
	shown := map[editor.Offer]bool{}
	for _, m := range e.recentMarks(doc) {
		if m.Kind == editor.MarkQuestion {
			// A lens has no room for the question, and one click must not allow what was never seen.
			m.Offers = []editor.Offer{offer("Answer: "+phrase.Line(m.Message, 100), command.Answer{Question: m.ID})}
		}
		// What is offered for a whole file or task shows on its first mark only.
		wider := xslices.Filter(m.Wider, func(o editor.Offer) bool { return !shown[o] && !slices.Contains(m.Offers, o) })
		for _, o := range wider {
			shown[o] = true
		}
		offers := slices.Concat(m.Offers, wider)
		if m.Hunk != nil && len(m.Offers) > 2 && len(offers) > maxLenses { // deciding on more comes before looking at this hunk
			offers = slices.Concat(m.Offers[:2], xslices.Filter(wider, decides), m.Offers[2:], slices.DeleteFunc(wider, decides))
		}
		lenses = append(lenses, editor.Lens{Span: m.Head, About: m.Message, Offers: offers})
	}
	if chat.IsDocument(doc.Path) {
		return append(lenses, e.Chats.Lenses(doc)...)
	}
	if offers, ok := e.Pages.Offers(doc.Path); ok {
		return append(e.rowLenses(doc), editor.Lens{Offers: offers})
	}
	if project.IsCommitMessage(doc.Path) {
		return append(lenses, editor.Lens{Offers: e.commitOffers(doc.Root)})
	}
	settings := e.Settings.Get(doc.Root)
	_, definitions, directives := e.Documents.Outline(doc.Path)
	for _, d := range directives {
		lenses = append(lenses, editor.Lens{Span: doc.Text.FirstLine(d.Span), Offers: directiveOffers(settings, d)})
	}
	offers := map[bool][]editor.Offer{} // by whether the definition is a test
	for _, name := range settings.Lenses {
		if a, ok := prompt.Lookup(settings, name); ok && a.Fits(settings, doc.Language) {
			if offers[false] = append(offers[false], actionOffer(a)); name != "tests" {
				offers[true] = append(offers[true], actionOffer(a))
			}
		}
	}
	lenses = slices.Grow(lenses, len(definitions))
	for _, d := range definitions {
		lenses = append(lenses, editor.Lens{Span: d.NameSpan, Definition: d.Name, Offers: offers[d.Test]})
	}
	return lenses
}

func decides(o editor.Offer) bool {
	switch o.Command.(type) {
	case command.Keep, command.Revert, command.Continue, command.SendComments:
		return true
	}
	return false
}

// rowLenses returns the lenses of a diff's or a list's file.
func (e *Engine) rowLenses(doc document.Snapshot) (lenses []editor.Lens) {
	for _, row := range e.Pages.Rows(doc) {
		if row.Lenses > 0 {
			lenses = append(lenses, editor.Lens{Span: row.Span, Offers: row.Offers[:row.Lenses]})
		}
	}
	return lenses
}
