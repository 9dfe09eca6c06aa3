package chat

import (
	"path/filepath"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/text"
)

// Lenses returns the lenses of a conversation's document.
func (m *Manager) Lenses(doc document.Snapshot) []editor.Lens {
	return append(m.blockLenses(doc), editor.Lens{Span: dividerSpan(doc.Text), Offers: m.controls(doc.Path)})
}

// Offers returns the menu at a span of a conversation's document.
func (m *Manager) Offers(doc document.Snapshot, at text.Span) []editor.Offer {
	offers := LinkOffers(doc.Text, at)
	for _, lens := range m.blockLenses(doc) {
		if lens.Span.Touches(at) {
			offers = append(offers, lens.Offers...)
		}
	}
	return append(offers, m.controls(doc.Path)...)
}

// ofDocument returns the id and the state of a document's conversation, or those of a new one if it has not been read yet.
func (m *Manager) ofDocument(path string) (string, state) {
	if c := m.at(path); c != nil {
		return c.id, c.get()
	}
	return filepath.Base(filepath.Dir(path)), state{tools: prompt.FullAgent, session: "unread"}
}

// controls returns what is offered anywhere in a conversation's document.
func (m *Manager) controls(path string) []editor.Offer {
	id, s := m.ofDocument(path)
	offers := slices.Concat(m.DictationOffers(), m.sendOffers(id, s), m.turnOffers(id, s))
	if len(s.queue) > 0 {
		offers = append(offers, offer("Withdraw", command.Withdraw{}))
	}
	return append(offers, offer("More…", command.More{}))
}

// MoreOffers returns the rest of what can be done with the conversation whose document is at path.
func (m *Manager) MoreOffers(path string) []editor.Offer {
	id, s := m.ofDocument(path)
	return append(moreOffers(id, s), offer("Change its model, agent or mode…", command.Choose{Conversation: id}))
}
