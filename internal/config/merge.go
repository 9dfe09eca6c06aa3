package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// An origin says who wrote a layer, and so what it may set.
type origin int

const (
	fromUser origin = iota
	fromProject
	fromEditor
)

var errNotForProjects = errors.New("a project cannot set that, so move it to your own settings")

// A merger lays layers over the defaults, key by key.
type merger struct {
	builtIns []string
	own      *Settings // the user's alone; while they are nil, projects' layers are left out
	settings Settings
	problems []Problem

	source string // of the layer being added
	origin origin

	// Who set what can be checked only once all layers are in.
	lensSource    string
	actionSources map[string]string
	mayBePicked   map[string]bool

	mostSuggestions string // what projects and mistakes leave of them
}

func newMerger(builtIns []string, own *Settings) *merger {
	return &merger{builtIns: builtIns, own: own, settings: Defaults(), actionSources: map[string]string{}, mayBePicked: map[string]bool{}, mostSuggestions: Auto}
}

// definedElsewhere reports whether name is a built-in action or an OpenCode command.
func (m *merger) definedElsewhere(name string) bool {
	return slices.Contains(m.builtIns, name) || strings.HasPrefix(name, "/")
}

func (m *merger) skip(source, key string, err error) {
	m.problems = append(m.problems, Problem{Source: source, Key: key, Reason: err.Error()})
}

func (m *merger) add(l *layer, from origin) {
	if from == fromProject && m.own == nil {
		return
	}
	if l.err != nil {
		if m.skip(l.source, "", l.err); l.hidesRestriction() {
			m.holdTasks()
		}
		if turnsSuggestionsOff().MatchString(l.content) {
			m.mostSuggestions = Off
		}
	}
	if len(l.values) > 0 {
		m.source, m.origin = l.source, from
		_ = m.object("", m.keys())(l.values) // it is an object
	}
}

// keys returns the top-level settings.
func (m *merger) keys() map[string]setter {
	s := &m.settings
	ignore := func(any) error { return nil }
	budget := map[string]setter{"cost": limit(m, &s.Budget.Cost), "steps": limit(m, &s.Budget.Steps), suggestionsKey: limit(m, &s.Budget.Suggestions)}
	keys := map[string]setter{
		"$schema":      ignore,
		"trace":        ignore, // language clients keep their own tracing switch in the section
		"actions":      m.actions,
		"lenses":       m.lenses,
		"edits":        m.edits,
		"mode":         m.mode,
		"budget":       m.object("budget.", budget),
		suggestionsKey: m.suggestions,
		"maxTasks":     number(&s.MaxTasks, 1),
		"bridge":       m.notForProjects(orStrictest(&s.Bridge, false, typed(&s.Bridge, "true or false"))),
		"opencodePath": m.notForProjects(executable(&s.OpenCodePath)),
		"opencodeUrl":  m.notForProjects(typed(&s.OpenCodeURL, "a string")),
	}
	keys["languageServers"], keys["voice"] = m.languageServers, m.voice()
	if m.origin == fromEditor {
		keys[workspaceKey], keys[foldersKey] = ignore, ignore // layers of their own
	}
	maps.Copy(keys, m.choiceKeys(&s.Choice, ""))
	return keys
}

// object sets an object's keys in sorted order, which puts a model before its
// variant. Their letter case does not matter. A null is a key that is not set.
func (m *merger) object(prefix string, keys map[string]setter) setter {
	return func(value any) error {
		object, ok := asObject(value)
		if !ok {
			return mustBe("an object")
		}
		known := slices.Sorted(maps.Keys(keys))
		byLetters := func(a, b string) int {
			return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(a, b))
		}
		for _, key := range slices.SortedFunc(maps.Keys(object), byLetters) {
			if name := spelled(key, known); name == "" {
				m.unknownKey(prefix, key, object[key], known)
			} else if object[key] != nil {
				if err := keys[name](object[key]); err != nil {
					m.mistake(prefix+key, name, err)
				}
			}
		}
		return nil
	}
}

func (m *merger) notForProjects(set setter) setter {
	if m.origin == fromProject {
		return func(any) error { return errNotForProjects }
	}
	return set
}

func (m *merger) mode(value any) error {
	var mode string
	err := orStrictest(&mode, Plan, oneOf(&mode, Plan, Build, Auto))(value)
	if m.origin == fromProject && mode == Auto {
		return errNotForProjects
	}
	if m.origin == fromProject && mode == Build && m.settings.Mode == Plan {
		return errors.New(`a project cannot lift your "plan"`)
	}
	m.settings.Mode = mode
	return err
}

func (m *merger) edits(value any) error {
	var edits string
	err := orStrictest(&edits, Review, oneOf(&edits, Apply, Review))(value)
	if m.origin == fromProject && edits == Apply && m.settings.Edits == Review {
		return errors.New(`a project cannot lift your "review"`)
	}
	m.settings.Edits = edits
	return err
}

// choiceKeys keeps a project from replacing the user's agent, which carries their rules.
func (m *merger) choiceKeys(c *Choice, action string) map[string]setter {
	keys := choiceKeys(c)
	if m.origin != fromProject {
		return keys
	}
	if own := cmp.Or(m.own.Actions[action].Agent, m.own.Agent); own != "" {
		keys["agent"] = func(value any) error {
			if value != own {
				return fmt.Errorf("a project cannot replace your agent %q", own)
			}
			c.Agent = own
			return nil
		}
	}
	return keys
}

// limit sets a part of the budget, which a project can only lower.
func limit[T int | float64](m *merger, to *T) setter {
	return func(value any) error {
		var n T
		if err := number(&n, 0)(value); err != nil {
			return err
		}
		if m.origin == fromProject && *to != 0 && (n == 0 || n > *to) {
			return fmt.Errorf("a project can only lower your limit of %v", *to)
		}
		*to = n
		return nil
	}
}

func (m *merger) lenses(value any) error {
	err := names(&m.settings.Lenses)(value)
	if err == nil {
		m.lensSource = m.source
	}
	return err
}

func (m *merger) actions(value any) error {
	object, _ := asObject(value)
	keys := map[string]setter{}
	for name := range object {
		keys[name] = func(value any) error { return m.action(name, value) }
	}
	return m.object("actions.", keys)(value)
}

func (m *merger) action(name string, value any) error {
	if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return errors.New(`an action's name must be one word, and its "title" can be longer`)
	}
	a := m.settings.Actions[name]
	keys := m.choiceKeys(&a.Choice, name)
	if object, _ := asObject(value); name == Suggest && object["prompt"] == nil {
		keys["model"], keys["variant"] = m.notForProjects(keys["model"]), m.notForProjects(keys["variant"])
	}
	for key, has := range map[string]*bool{"model": &a.hasModel, "agent": &a.hasAgent, "variant": &a.hasVariant} {
		set := keys[key]
		keys[key] = func(value any) error {
			err := set(value)
			*has = *has || err == nil
			return err
		}
	}
	for key, set := range map[string]setter{
		"title":     typed(&a.Title, "a string"),
		"prompt":    typed(&a.Prompt, "a string"),
		"lane":      orStrictest(&a.Lane, Answer, oneOf(&a.Lane, Quick, Agent, Answer)),
		"languages": names(&a.Languages),
	} {
		if m.definedElsewhere(name) && name != "commit" && name != Suggest { // which users had as their own before they were built in
			set = func(any) error {
				return fmt.Errorf("%q takes only a model, agent and variant, so give your own action another name", name)
			}
		}
		keys[key] = set
	}
	if err := m.object("actions."+name+".", keys)(value); err != nil {
		return err
	}
	if m.settings.Actions == nil {
		m.settings.Actions = map[string]Action{}
	}
	m.settings.Actions[name], m.actionSources[name] = a, m.source
	m.mayBePicked[name] = m.origin == fromUser && a.chooses()
	return nil
}

// finish drops the actions and lenses that no layer defined, and fills in the rest.
func (m *merger) finish() (Settings, []Problem) {
	m.finishSuggestions()
	s := &m.settings
	known := slices.Clone(m.builtIns)
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		switch a := s.Actions[name]; {
		case strings.TrimSpace(a.Prompt) != "":
			a.Title, a.Lane = cmp.Or(a.Title, name), cmp.Or(a.Lane, Quick)
			s.Actions[name], known = a, append(known, name)
		case m.definedElsewhere(name) && !a.chooses():
			delete(s.Actions, name)
		case m.definedElsewhere(name):
		default:
			delete(s.Actions, name)
			m.undefined(name, a)
		}
	}
	listed := map[string]bool{}
	s.Lenses = slices.DeleteFunc(s.Lenses, func(name string) bool {
		if !slices.Contains(known, name) {
			m.skip(m.lensSource, "lenses."+name, unknown("action", name, known))
			return true
		}
		again := listed[name]
		listed[name] = true
		return again
	})
	return *s, m.problems
}

// undefined reports an action that has no prompt, unless it looks like the
// user's pick for an action of another project.
func (m *merger) undefined(name string, a Action) {
	switch source, key := m.actionSources[name], "actions."+name; {
	case a.Title == "" && a.Lane == "" && closest(name, m.builtIns) != "":
		if m.skip(source, key, unknown("action", name, m.builtIns)); m.own.Actions[name].Agent != "" {
			m.holdTasks()
		}
	case a.Title != "" || a.Lane != "" || !m.mayBePicked[name]:
		m.skip(source, key, errors.New(`an action of your own needs a "prompt"`))
	}
}
