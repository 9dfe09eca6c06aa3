package actions

import (
	"slices"

	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/xslices"
)

// Lenses returns an open document's lenses. It uses only memory, and is called between edits.
func (e *Engine) Lenses(doc document.Snapshot) (lenses []editor.Lens) {
	var shown []editor.Offer
	for _, m := range e.recentMarks(doc) {
		if m.Kind == editor.MarkQuestion {
			// A lens has no room for the question, and one click must not allow what was never seen.
			m.Offers = []editor.Offer{offer("Answer: "+phrase.Line(m.Message, 100), command.Answer{Question: m.ID})}
		}
		// What is offered for a whole file or task shows on its first mark only.
		wider := xslices.Filter(m.Wider, func(o editor.Offer) bool { return !slices.Contains(shown, o) })
		shown, lenses = append(shown, wider...), append(lenses, editor.Lens{Span: m.Head, Offers: slices.Concat(m.Offers, wider)})
	}
	if chat.IsDocument(doc.Path) {
		return append(lenses, e.Chats.Lenses(doc)...)
	}
	if offers, ok := e.Pages.Offers(doc.Path); ok {
		return []editor.Lens{{Offers: offers}}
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
