package chat

import (
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/text"
)

// Lenses returns the lenses of a conversation's document.
func (m *Manager) Lenses(doc document.Snapshot) []editor.Lens {
	return append(m.blockLenses(doc), editor.Lens{Span: dividerSpan(doc.Text), Offers: m.sendOffers(doc.Path)})
}

// Offers returns the menu at a span of a conversation's document.
func (m *Manager) Offers(doc document.Snapshot, at text.Span) []editor.Offer {
	offers := LinkOffers(doc.Text, at)
	for _, lens := range m.blockLenses(doc) {
		if lens.Span.Touches(at) {
			offers = append(offers, lens.Offers...)
		}
	}
	return append(offers, m.sendOffers(doc.Path)...)
}

func (m *Manager) sendOffers(path string) (offers []editor.Offer) {
	add := func(title string, c command.Command) { offers = append(offers, editor.Offer{Title: title, Command: c}) }
	c, s := m.at(path), state{tools: prompt.FullAgent}
	if c != nil {
		s = c.get()
	}
	switch {
	case s.running == nil:
		if add("Send", command.Send{}); s.tools != prompt.FullAgent {
			add("Send to the agent", command.Send{Agent: true})
		}
		if failed, remedy := m.Unmended(); failed != nil && c != nil && failed.Conversation == c.id {
			offers = append(offers, remedy...)
		}
		if s.left.Unfinished {
			add("Continue", command.Continue{})
		}
	case m.Questions.WantsText(c.id) != "":
		add("Send as the answer", command.Send{})
	case m.Backends.Known(c.root).Info.CanSteer:
		add("Steer", command.Send{})
	}
	if s.running != nil {
		add("Queue", command.Send{Queue: true})
		add("Cancel", command.Cancel{Task: s.running.ID})
	}
	if len(s.queue) > 0 {
		add("Withdraw the queued message", command.Withdraw{})
	}
	add("More…", command.More{})
	return offers
}
