package chat

import (
	"cmp"
	"context"
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

var (
	choosable = []string{"model", "agent", "mode"}
	modeNotes = map[string]string{config.Plan: ": changes nothing", config.Build: ": edits, and asks before a command", config.Auto: ": edits, and runs commands"}
)

// Choose sets a conversation's own model, agent or mode.
func (m *Manager) Choose(ctx context.Context, at document.Target, cmd command.Choose) error {
	c, err := m.existing(ctx, at, cmd.Conversation)
	if err != nil {
		return err
	}
	if cmd.Setting == "" {
		i := m.Questions.Pick(ctx, at, "Change what, for this conversation?", choosable)
		if i < 0 {
			return nil
		}
		cmd.Setting = choosable[i]
	}
	values, current, err := m.values(ctx, c, cmd.Setting)
	if err != nil {
		return err
	}
	i := slices.Index(values, cmd.Instruction)
	if cmd.Instruction == "" {
		titles := xslices.Map(values, func(value string) string {
			title := value
			if cmd.Setting == "mode" {
				title += modeNotes[value]
			}
			if value == current {
				title += " (current)"
			}
			return title
		})
		if i = m.Questions.Pick(ctx, at, "Pick the "+cmd.Setting+" for this conversation.", titles); i < 0 {
			return nil
		}
	} else if i < 0 {
		return phrase.Errorf("There is no %s named %s; send /%[1]s alone to pick one.", cmd.Setting, phrase.Line(cmd.Instruction, 60))
	}
	m.change(c, func(s *state) {
		switch cmd.Setting {
		case "model":
			s.choice.Model, s.choice.Variant = values[i], ""
		case "agent":
			s.choice.Agent = values[i]
		default:
			s.mode = values[i]
		}
	})
	if c.get().busy {
		m.Editor.Tell(editor.Info, "The running turn keeps its "+cmd.Setting+"; the next one has "+values[i]+".")
	}
	return nil
}

// values returns what a setting can be in a conversation, and what it is.
func (m *Manager) values(ctx context.Context, c *conversation, setting string) (values []string, current string, err error) {
	switch {
	case !slices.Contains(choosable, setting):
		return nil, "", phrase.Errorf("A conversation has its own %s, and nothing else.", phrase.List(choosable))
	case setting == "mode" && m.Settings.Get(c.root).Mode == config.Plan:
		return nil, "", phrase.Error("Your settings have the mode plan, which holds for every conversation; change it there.")
	case setting == "mode":
		return []string{config.Plan, config.Build, config.Auto}, m.mode(c.root, c.get()), nil
	}
	catalog, err := m.Backends.Catalog(ctx, c.root)
	h := m.header(c, c.get(), false)
	values, current = catalog.ModelIDs(), h.Model.Title
	if setting == "agent" {
		values, current = catalog.PrimaryAgents(), h.Agent.Title
	}
	if len(values) == 0 {
		err = cmp.Or(err, phrase.Errorf("OpenCode lists no %s to pick from.", setting))
	}
	return values, current, err
}

// ForgetModel makes a conversation's next turn take its model from the settings.
func (m *Manager) ForgetModel(id string) {
	if c := m.byID(id); c != nil {
		c.update(func(s *state) { s.choice.Model = "" })
	}
}
