package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A mistake never widens. A restriction with a strictest value takes that. The
// agent and the budget have none, so a mistake about them holds tasks back.

// orStrictest gives a setting its strictest value if set finds a mistake.
func orStrictest[T any](to *T, strictest T, set setter) setter {
	return func(value any) error {
		if err := set(value); err != nil {
			*to = strictest
			return fmt.Errorf("%w; until then it is %#v", err, strictest)
		}
		return nil
	}
}

// unknownKey reports a key that is no setting, and heeds what it may have meant.
func (m *merger) unknownKey(prefix, key string, value any, known []string) {
	err, said := unknown("setting", key, known), fmt.Sprint(value)
	switch {
	case prefix == "" && strings.EqualFold(said, Plan):
		m.settings.Mode, err = Plan, fmt.Errorf("%w; until that is mended the mode is %q", err, Plan)
	case prefix == "" && strings.EqualFold(said, Review):
		m.settings.Edits, err = Review, fmt.Errorf("%w; until that is mended every result waits for your review", err)
	case prefix == "" && closest(key, known) == suggestionsKey:
		m.mostSuggestions, err = Off, fmt.Errorf("%w; until that is mended they are off", err)
	}
	m.mistake(prefix+key, closest(key, known), err)
}

// mistake reports a key of the layer being added, which is or resembles the setting meant.
func (m *merger) mistake(key, meant string, err error) {
	m.skip(m.source, key, err)
	if m.origin != fromProject && (meant == "agent" || meant == "budget" || strings.HasPrefix(key, "budget.")) {
		m.holdTasks()
	}
}

// holdTasks makes the latest problem one that must be mended first.
func (m *merger) holdTasks() {
	p := &m.problems[len(m.problems)-1]
	p.Holds = true
	m.settings.Held = cmp.Or(m.settings.Held, p.String())
}

var restriction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)://|//.*|/\*(?s:.*?)\*/|\b((?:mode|edits)\W+(?:plan|review)|(?:agent|cost|steps)["']?\s*[:=]\s*["']?[\w.-]+)`)
})

// restrictions returns the parts of a text that set one, comments aside, even if it is not valid JSON.
func restrictions(content string) (found []string) {
	for _, match := range restriction().FindAllStringSubmatch(content, -1) {
		if match[1] != "" {
			found = append(found, strings.Join(strings.Fields(match[1]), ""))
		}
	}
	return found
}

// hidesRestriction reports whether a layer that cannot be read has a restriction that its values lack.
func (l *layer) hidesRestriction() bool {
	inForce := restrictions(l.good)
	return slices.ContainsFunc(restrictions(l.content), func(r string) bool { return !slices.Contains(inForce, r) })
}
