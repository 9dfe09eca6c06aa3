package chat

import (
	"cmp"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/config"
)

func offer(title string, c command.Command) editor.Offer {
	return editor.Offer{Title: title, Command: c}
}

// header returns what stays in sight of a conversation. It uses only memory.
func (m *Manager) header(c *conversation, s state, asking bool) editor.Header {
	choice := m.nextChoice(c.root, s, s.followUp().Name)
	pick := func(setting, value string) editor.Offer {
		return offer(value, command.Choose{Conversation: c.id, Setting: setting})
	}
	h := editor.Header{
		Title: cmp.Or(s.title, "New chat"), State: editor.StateIdle, Tools: s.toolsInWords(),
		Model: pick("model", cmp.Or(choice.Model, m.Backends.Known(c.root).Catalog.ModelOf(choice.Agent), s.model, "default model")),
		Agent: pick("agent", cmp.Or(choice.Agent, "default")), Mode: pick("mode", m.mode(c.root, s)),
		Cost: s.usage.Cost, Context: s.usage.Context, ContextLimit: s.usage.ContextLimit,
		Send: m.sendOffers(c.id, s), Offers: m.turnOffers(c.id, s), More: moreOffers(c.id, s), Dictation: m.Dictation(),
	}
	if s.running != nil {
		if h.State, h.Activity = editor.StateRunning, cmp.Or(s.running.State().Activity, "starting"); asking {
			h.State = editor.StateWaiting
		}
	}
	if at := s.target; at.Path != "" {
		h.Target = new(offer(at.String(), command.Open{Conversation: c.id}))
		if s.wholeFile {
			h.Target.Title = at.File()
		}
	}
	return h
}

// nextChoice returns the model and the agent of a conversation's next turn: its own, over those of the settings.
func (m *Manager) nextChoice(root string, s state, action string) config.Choice {
	choice := m.Settings.Get(root).For(action)
	if s.choice.Model != "" {
		choice.Model, choice.Variant = s.choice.Model, s.choice.Variant
	}
	if m.Choice.Model != "" && m.Choice.Model != choice.Model {
		choice.Model, choice.Variant = m.Choice.Model, ""
	}
	choice.Agent, choice.Variant = cmp.Or(m.Choice.Agent, s.choice.Agent, choice.Agent), cmp.Or(m.Choice.Variant, choice.Variant)
	return choice
}

// mode returns the mode of a conversation's next turn.
func (m *Manager) mode(root string, s state) string { return m.Settings.Get(root).ModeWith(s.mode) }

func (s state) toolsInWords() string {
	switch first, _ := prompt.Builtin(s.tools); {
	case s.tools == prompt.FullAgent:
		return "all tools"
	case first.Has("shell"):
		return "can read, edit and run"
	case first.Has("edit"):
		return "can read and edit"
	case s.tools != "", s.reads:
		return "can read and search"
	}
	return "no tools"
}

// sendOffers returns the ways to send a message now, the usual one first.
func (m *Manager) sendOffers(id string, s state) []editor.Offer {
	send, queue := command.Send{Conversation: id}, offer("Queue", command.Send{Conversation: id, Queue: true})
	switch {
	case s.running == nil && s.tools == prompt.FullAgent:
		return []editor.Offer{offer("Send", send)}
	case s.running == nil:
		return []editor.Offer{offer("Send", send), offer("Send to the agent", command.Send{Conversation: id, Agent: true})}
	case m.Questions.WantsText(id) != "":
		return []editor.Offer{offer("Send as the answer", send), queue}
	case s.running.CanSteer():
		return []editor.Offer{offer("Steer", send), queue}
	}
	return []editor.Offer{queue}
}

// turnOffers returns what can be done about the running turn, or the last one.
func (m *Manager) turnOffers(id string, s state) (offers []editor.Offer) {
	if s.running != nil {
		return []editor.Offer{offer("Stop", command.Cancel{Task: s.running.ID})}
	}
	if failed, remedy := m.Unmended(); failed != nil && failed.Conversation == id {
		offers = remedy
	}
	if s.left.Unfinished {
		offers = append(offers, offer("Continue", command.Continue{Conversation: id}))
	}
	if last := len(s.turns) - 1; last >= 0 && s.turns[last].Failed {
		offers = append(offers, offer("Retry", command.RetryTurn{Conversation: id}))
	}
	return offers
}

func moreOffers(id string, s state) []editor.Offer {
	if s.session == "" {
		return []editor.Offer{offer("Rename…", command.RenameSession{Conversation: id})}
	}
	return append([]editor.Offer{
		offer("Retry the last turn", command.RetryTurn{Conversation: id}), offer("Fork from an earlier turn…", command.Fork{Conversation: id}),
		offer("Export to Markdown", command.Export{Conversation: id}), offer("Hand over to the terminal", command.HandOver{Conversation: id}),
	}, sessionOffers(id)...)
}

func sessionOffers(id string) []editor.Offer {
	return []editor.Offer{offer("Rename…", command.RenameSession{Conversation: id}), offer("Delete…", command.DeleteSession{Conversation: id})}
}
