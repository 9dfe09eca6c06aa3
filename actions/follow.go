package actions

import (
	"context"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
)

const toTerminal = "terminal"

// addToChat adds to the conversation that the user is having: the editor's if one is open, or else the terminal's.
func (e *Engine) addToChat(ctx context.Context, at document.Target, c command.AddToChat) error {
	if c.Instruction == toTerminal || c.Conversation == "" && e.Terminals.Attached(at.Root) && !e.Chats.AnyOpen() {
		return e.Terminals.Mention(ctx, at)
	}
	return e.Chats.Add(ctx, at, c.Conversation)
}

func (e *Engine) terminalOffers(root string, selected text.Span) []editor.Offer {
	if selected.Empty() || !e.Terminals.Attached(root) {
		return nil
	}
	return []editor.Offer{offer("Add to chat in the terminal", command.AddToChat{Instruction: toTerminal})}
}
