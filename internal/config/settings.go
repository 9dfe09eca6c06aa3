// Package config reads the server's settings: the user's file, then the
// project's, then the editor's.
package config

import (
	"slices"
)

// The values of Settings.Edits.
const (
	Apply  = "apply"
	Review = "review"
)

// The values of Settings.Mode.
const (
	Plan  = "plan"
	Build = "build"
	Auto  = "auto"
)

// The values of Action.Lane.
const (
	Quick  = "quick"
	Agent  = "agent"
	Answer = "answer" // the quick lane, with the reply shown rather than applied
)

// Settings are the values in force in one workspace. Callers must not change them.
type Settings struct {
	Choice
	Actions      map[string]Action `json:"actions"` // by name; a built-in's name takes only a Choice
	Lenses       []string          `json:"lenses"`  // names of actions
	Edits        string            `json:"edits"`
	Mode         string            `json:"mode"`
	Suggestions  string            `json:"suggestions"`
	Budget       Budget            `json:"budget"`
	MaxTasks     int               `json:"maxTasks"`
	Bridge       bool              `json:"bridge"`
	OpenCodePath string            `json:"opencodePath"`
	OpenCodeURL  string            `json:"opencodeUrl"`

	LanguageServers LanguageServers `json:"languageServers"`
	Voice           Voice           `json:"voice"`

	// Suggester is the choice for suggestions while they are on. Use it, not For: a project has no say in its model.
	Suggester Choice `json:"-"`

	// Held, if not "", tells the user of a mistake that may hide a restriction. No task may start.
	Held string `json:"-"`
}

// A Choice picks among OpenCode's own lists; "" leaves the pick to OpenCode.
type Choice struct {
	Model   string `json:"model"`
	Agent   string `json:"agent"`
	Variant string `json:"variant"`
}

// An Action is one of the user's own, or their Choice for a built-in one.
type Action struct {
	Choice
	Title     string   `json:"title"`
	Prompt    string   `json:"prompt"`
	Lane      string   `json:"lane"`
	Languages []string `json:"languages"` // none means all

	// Which of Choice's fields were set: a "" that was set means OpenCode's
	// default, not the overall choice.
	hasModel, hasAgent, hasVariant bool
}

func (a Action) chooses() bool { return a.hasModel || a.hasAgent || a.hasVariant }

// A Budget limits one task, and a day of suggestions; 0 turns a limit off.
type Budget struct {
	Cost        float64 `json:"cost"`
	Steps       int     `json:"steps"`
	Suggestions float64 `json:"suggestions"`
}

// Defaults returns the settings of a user who has set nothing.
func Defaults() Settings {
	return Settings{
		Lenses:      []string{"explain", "refactor", "tests"},
		Edits:       Apply,
		Mode:        Build,
		Budget:      Budget{Cost: 2, Steps: 50, Suggestions: 1},
		Suggestions: Off,
		MaxTasks:    5,
	}
}

// For returns the choice for an action: its own, over the overall one.
func (s Settings) For(action string) Choice {
	c, own := s.Choice, s.Actions[action]
	if own.Model != "" || own.hasModel {
		c.setModel(own.Model)
	}
	if own.Agent != "" || own.hasAgent {
		c.Agent = own.Agent
	}
	if own.Variant != "" || own.hasVariant {
		c.Variant = own.Variant
	}
	return c
}

// setModel drops the variant along with the model that it belongs to.
func (c *Choice) setModel(model string) {
	if model != c.Model {
		c.Model, c.Variant = model, ""
	}
}

// ModeWith returns the mode of a conversation that has chosen its own, which may be "". Plan in the settings holds for all.
func (s Settings) ModeWith(own string) string {
	if s.Mode == Plan || !slices.Contains([]string{Plan, Build, Auto}, own) {
		return s.Mode
	}
	return own
}
