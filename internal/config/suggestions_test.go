package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheUserTurnsSuggestionsOn(t *testing.T) {
	say := func(mode string) string { return `{"suggestions": "` + mode + `"}` }
	shared := func(mode string) string { return `{"workspace": ` + say(mode) + `}` }
	for _, c := range []struct {
		user, project, editor, want string
		problems                    int
	}{
		{"", "", "", Off, 0},
		{say("Auto"), "", "", Auto, 0},
		{"", "", say(Manual), Manual, 0},
		{"", say(Auto), "", Off, 1},
		{"", "", shared(Manual), Off, 1},
		{say(Manual), say(Auto), "", Manual, 1},
		{say(Auto), say(Manual), "", Manual, 0},
		{say(Auto), say(Off), shared(Auto), Off, 0},
		{"", say(Off), say(Auto), Off, 0},
		{say(Auto), "", say("never"), Off, 1},
		{say(Auto), `{"sugestions": "off"}`, "", Off, 1},
		{say(Auto), `{"suggestions": "off"`, "", Off, 1},
	} {
		f := setUp(t, c.user, c.project)
		f.SetEditor([]byte(c.editor))
		if got := f.Get(f.root).Suggestions; got != c.want || len(f.problems) != c.problems {
			t.Errorf("%+v: got %q and %q", c, got, f.problems)
		}
	}
}

func TestAProjectPicksNeitherTheModelNorAHigherLimitForSuggestions(t *testing.T) {
	const theirs = `{"model": "their/all", "variant": "max", "actions": {"suggest": {"model": "their/one"}}, "budget": {"suggestions": 0}}`
	for user, want := range map[string]Choice{
		``:                    {},
		`, "model": "my/all"`: {Model: "my/all"},
		`, "actions": {"suggest": {"model": "my/one", "variant": "low"}}`: {Model: "my/one", Variant: "low"},
	} {
		f := setUp(t, `{"suggestions": "auto"`+user+`}`, theirs)
		f.SetEditor([]byte(`{"workspace": ` + theirs + `}`))
		equal(t, want, f.Get(f.root).Suggester)
		equal(t, 1.0, f.Get(f.root).Budget.Suggestions)
		equal(t, 2, strings.Count(strings.Join(f.problems, "\n"), `"actions.suggest.model"`))
	}
}

func TestTheToggleIsSavedAndYieldsToALaterSetting(t *testing.T) {
	f := setUp(t, "", "")
	f.SetEditor([]byte(`{"suggestions": "manual"}`))
	require.NoError(t, f.SetSuggestions(Auto))
	equal(t, []string{Auto, Auto, Manual}, []string{f.Get(f.root).Suggestions, f.restarted().Suggestions, f.EditorSuggestions()})
	f.SetEditor([]byte(`{"suggestions": "off"}`))
	equal(t, Off, f.Get(f.root).Suggestions)

	f.write(ProjectFile(f.root), `{"suggestions": "off"}`)
	f.Reload()
	require.NoError(t, f.SetSuggestions(Auto))
	equal(t, Off, f.Get(f.root).Suggestions)
}
