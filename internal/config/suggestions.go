package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"sync"
)

// The values of Settings.Suggestions, with Auto.
const (
	Off    = "off"
	Manual = "manual"
)

// Suggest is the name under Settings.Actions that picks the model for suggestions.
const Suggest = "suggest"

const suggestionsKey = "suggestions"

// suggestionModes are in the order of how much they send.
var suggestionModes = []string{Off, Manual, Auto}

func quieter(a, b string) string {
	return suggestionModes[min(slices.Index(suggestionModes, a), slices.Index(suggestionModes, b))]
}

// suggestions lets a project send less than the user chose, whichever source comes later, and never more.
func (m *merger) suggestions(value any) error {
	var mode string
	err := orStrictest(&mode, Off, oneOf(&mode, suggestionModes...))(value)
	if m.origin != fromProject {
		m.settings.Suggestions = mode
		return err
	}
	if m.mostSuggestions = quieter(m.mostSuggestions, mode); quieter(mode, m.own.Suggestions) != mode {
		return errors.New("a project can only turn suggestions down or off, so move it to your own settings")
	}
	return err
}

var turnsSuggestionsOff = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)suggestions\W+(off|false)`) })

// finishSuggestions applies the project's limit, and takes the model from the user's own settings alone.
func (m *merger) finishSuggestions() {
	s := &m.settings
	if s.Suggestions = quieter(s.Suggestions, m.mostSuggestions); s.Suggestions != Off {
		s.Suggester = m.own.For(Suggest)
		s.Suggester.Agent = cmp.Or(s.Suggester.Agent, s.For(Suggest).Agent)
	}
}

// SetSuggestions sets "suggestions" as Pick sets a model. A project can still turn them down.
func (s *Store) SetSuggestions(mode string) error {
	if err := oneOf(&mode, suggestionModes...)(mode); err != nil {
		return err
	}
	return s.pick(pick{path: []string{suggestionsKey}, value: mode})
}

// EditorSuggestions returns what the editor's own settings say of "suggestions", or "".
// It outlasts SetSuggestions, as it wins over the user's file at the next start.
func (s *Store) EditorSuggestions() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	later, _ := s.editor.values[suggestionsKey].(string)
	first, _ := s.init.values[suggestionsKey].(string)
	return spelled(cmp.Or(later, first), suggestionModes)
}
