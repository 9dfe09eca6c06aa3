package actions

import (
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
)

// suggestionsOffer returns the toggle, in words for its present state.
func (e *Engine) suggestionsOffer(root string) editor.Offer {
	if e.Settings.Get(root).Suggestions == config.Off {
		return editor.Offer{Title: "Turn suggestions on", Command: command.Suggestions{}}
	}
	return editor.Offer{Title: "Turn suggestions off", Command: command.Suggestions{}}
}

// explainSuggest says why the command `suggest` will bring nothing, if that is so.
func (e *Engine) explainSuggest(root string) error {
	if e.Settings.Get(root).Suggestions == config.Off {
		return phrase.Error(`Suggestions are off; pick "Turn suggestions on" under More…, Settings, or set "suggestions".`)
	}
	return nil
}
