package suggest

import (
	"cmp"
	"slices"
	"strings"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
)

// Status is what a status bar says of suggestions. It is the zero value while they are off.
type Status struct {
	Mode   string `json:"mode"`   // "manual" or "auto"
	Paused bool   `json:"paused"` // by failures, or by the daily limit
	Sign   string `json:"sign"`   // a few words
	Detail string `json:"detail"` // a sentence or two, with the day's spend
}

// Status returns that of a workspace, from memory.
func (s *Suggester) Status(root string) Status {
	settings := s.Settings.Get(root)
	if settings.Suggestions == config.Off {
		return Status{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Mode: settings.Suggestions, Paused: true, Sign: "Suggestions paused"}
	switch {
	case s.atLimit(root):
		status.Detail = "Suggestions have reached the daily limit."
	case s.health.unable:
		status.Detail = "Suggestions need OpenCode 2."
	case settings.Held != "":
		status.Detail = "Suggestions wait until a mistake in the settings is mended."
	case s.health.failures > 0:
		status.Detail = "The latest request for a suggestion failed."
	default:
		status.Paused, status.Sign, status.Detail = false, "Suggestions on", describe(status.Mode)
	}
	spent, limit := s.spent(), ""
	if settings.Budget.Suggestions > 0 {
		limit = " of " + phrase.Dollars(settings.Budget.Suggestions)
	}
	if spent.Requests > 0 {
		status.Sign += " ~" + phrase.Dollars(spent.Dollars)
	}
	status.Detail += " Today: " + phrase.Count(spent.Requests, "request") + ", about " + phrase.Dollars(spent.Dollars) + limit + "."
	return status
}

// Report returns the status in sentences, with what other editors have spent meanwhile.
func (s *Suggester) Report(root string) string {
	s.refreshSpend()
	return cmp.Or(s.Status(root).Detail, describe(config.Off))
}

func describe(mode string) string {
	return map[string]string{config.Off: "Suggestions are off.", config.Manual: "Suggestions come when you ask for one.", config.Auto: "Suggestions come as you type."}[mode]
}

// On reports whether any workspace has suggestions.
func (s *Suggester) On() bool {
	return slices.ContainsFunc(append(s.Backends.Roots(), ""), func(root string) bool { return s.Settings.Get(root).Suggestions != config.Off })
}

// SettingsChanged gives a model that failed another chance, and drops whatever may no longer be sent or shown.
func (s *Suggester) SettingsChanged() {
	on := s.On()
	if on {
		s.refreshSpend()
		defer s.Display.Refresh()
	}
	s.mu.Lock()
	s.health, s.kept = health{limitTold: s.health.limitTold, unable: s.health.unable && on, told: s.health.told}, nil
	if !on {
		s.edits, s.pace, s.health = nil, pace{}, health{}
	}
	f := s.flight
	s.mu.Unlock()
	if f != nil && s.Mode(f.file) == config.Off {
		f.drop()
	}
	if offerer, ok := s.Display.(editor.Suggestions); ok {
		offerer.OfferSuggestions()
	}
}

func (s *Suggester) refreshSpend() {
	sum := s.readSpend()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.today = sum
}

// lastMode is the mode that the toggle turned off, and so turns on again.
type lastMode string

const lastModeFile = "mode.json"

// Current implements store.Versioned.
func (m lastMode) Current() bool { return m == config.Manual || m == config.Auto }

// Toggle turns suggestions on or off in the user's settings or, if mode is not "", sets them to that.
func (s *Suggester) Toggle(root, mode string) error {
	was := s.Settings.Get(root).Suggestions
	last, _ := store.ReadJSON[lastMode](s.Dir, lastModeFile)
	switch mode = strings.ToLower(mode); {
	case mode == "" && was != config.Off:
		mode = config.Off
	case mode == "" || mode == "on":
		mode = cmp.Or(string(last), config.Auto)
	case describe(mode) == "":
		return phrase.Error(`Suggestions can be "off", "manual" or "auto".`)
	}
	if mode == config.Off && was != config.Off {
		_ = s.Dir.WriteJSON(lastModeFile, lastMode(was)) // without it they come back as "auto", and the user is told so
	}
	unsaved := s.Settings.SetSuggestions(mode)
	now, inEditor := s.Settings.Get(root).Suggestions, s.Settings.EditorSuggestions()
	level, message := editor.Info, describe(now)
	if now == config.Auto {
		message += " The code around the cursor goes to your model."
	}
	switch {
	case now != mode:
		level, message = editor.Warning, message+` This project's settings hold them to that; elsewhere they are now "`+mode+`".`
	case unsaved != nil:
		level, message = editor.Warning, message+" That holds until the editor closes, as your settings could not be saved."
	case inEditor != "" && inEditor != mode:
		level, message = editor.Warning, message+` That holds until the editor closes, as its own settings say "`+inEditor+`".`
	}
	s.Settings.Reloaded()
	s.Display.Tell(level, message)
	return nil
}
