package ask

import (
	"context"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/xslices"
)

// In returns the questions that wait in a conversation, oldest first, to be shown there with their options.
func (b *Broker) In(conversation string) []editor.Item {
	return xslices.Map(b.find(func(p *pending) bool { return p.Unprompted && p.Conversation == conversation }), func(p pending) editor.Item {
		p.subject = "" // the options stand under their question
		return editor.Item{Addition: editor.Addition{ID: p.id, Text: strings.TrimPrefix(p.Message, p.lead)}, Kind: editor.ItemQuestion, Detail: p.Command, Offers: p.offers(true)}
	})
}

// Confirm reports whether the user says yes to something that cannot be undone.
func (b *Broker) Confirm(ctx context.Context, at document.Target, message, no, yes string) bool {
	return slices.Equal(b.Ask(ctx, Question{Question: editor.Question{Message: message, Options: []string{no, yes}, Declines: true}, At: at}), []string{yes})
}
