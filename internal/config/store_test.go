package config

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
)

var builtIns = []string{"explain", "refactor", "fix", "document", "edit", "tests", "agent", "review", "chat"}

// A fixture is a Store, with a user and a project of its own.
type fixture struct {
	*Store
	t        *testing.T
	root     string
	problems []string
}

func setUp(t *testing.T, user, project string) *fixture {
	t.Helper()
	t.Setenv("OPENCODE_CONFIG_DIR", "")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	f := &fixture{t: t, root: t.TempDir()}
	short := strings.NewReplacer(UserFile(), "USER", ProjectFile(f.root), "PROJECT")
	f.Store = NewStore(builtIns, func(p Problem) { f.problems = append(f.problems, short.Replace(p.String())) })
	for path, content := range map[string]string{UserFile(): user, ProjectFile(f.root): project} {
		if content != "" {
			f.write(path, content)
		}
	}
	return f
}

func (f *fixture) write(path, content string) {
	f.t.Helper()
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
}

// want checks the settings against changed defaults, and the problems since the last call.
func (f *fixture) want(change func(*Settings), problems ...string) {
	f.t.Helper()
	want := Defaults()
	if change != nil {
		change(&want)
	}
	equal(f.t, want, f.Get(f.root))
	equal(f.t, problems, f.problems)
	f.problems = nil
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Action{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestLayers(t *testing.T) {
	f := setUp(t,
		`{"model": "a/user", "agent": "mine", "maxTasks": 2, "budget": {"cost": 9}, "actions": {"todo": {"prompt": "Do it.", "title": "Do"}}}`,
		`{"model": "a/project", "edits": "review", "maxTasks": 3, "actions": {"todo": {"lane": "agent", "languages": ["go"]}}}`)
	f.SetInit([]byte(`{"maxTasks": 4, "bridge": true, "lenses": ["todo", "explain", "todo"], "budget": []}`))
	f.SetEditor([]byte(`{"opencode-lsp": {"maxTasks": 6.0, "model": null, "trace": {"server": "off"}, "workspace": {"budget": {"steps": 7}}}}`))
	f.want(func(s *Settings) {
		s.Choice, s.Edits, s.MaxTasks, s.Bridge = Choice{Model: "a/project", Agent: "mine"}, Review, 6, true
		s.Budget, s.Lenses = Budget{Cost: 9, Steps: 7, Suggestions: 1}, []string{"todo", "explain"}
		s.Actions = map[string]Action{"todo": {Title: "Do", Prompt: "Do it.", Lane: Agent, Languages: []string{"go"}}}
	})
	equal(t, "a/user", f.Get("").Model)
}

func TestNothingSet(t *testing.T) {
	for _, empty := range []string{"", "null", "[]", "{}", " \n", "// later", "/* later */\n"} {
		f := setUp(t, empty, empty)
		f.SetInit([]byte(empty))
		f.SetEditor([]byte(empty))
		f.want(nil)
	}
}

func TestAProjectOnlyNarrows(t *testing.T) {
	const refused = "a project cannot set that, so move it to your own settings."
	for _, c := range []struct{ user, project, key, reason string }{
		{`{}`, `{"opencodePath": "opencode2"}`, "opencodePath", refused},
		{`{}`, `{"opencodeUrl": "http://127.0.0.1:1"}`, "opencodeUrl", refused},
		{`{}`, `{"bridge": true}`, "bridge", refused},
		{`{}`, `{"mode": "auto"}`, "mode", refused},
		{`{}`, `{"opencode-lsp": {"mode": "auto"}}`, "mode", refused},
		{`{}`, `{"workspace": {"mode": "auto"}}`, "workspace", "there is no such setting."},
		{`{}`, `{"Mode": "AUTO"}`, "Mode", refused},
		{`{"edits": "review"}`, `{"edits": "Apply"}`, "edits", `a project cannot lift your "review".`},
		{`{"mode": "plan"}`, `{"mode": "build"}`, "mode", `a project cannot lift your "plan".`},
		{`{"edits": "review"}`, `{"edits": "apply"}`, "edits", `a project cannot lift your "review".`},
		{`{"agent": "safe"}`, `{"agent": ""}`, "agent", `a project cannot replace your agent "safe".`},
		{`{"agent": "safe"}`, `{"actions": {"fix": {"agent": "build"}}}`, "actions.fix.agent", `a project cannot replace your agent "safe".`},
		{`{}`, `{"budget": {"cost": 2.5}}`, "budget.cost", "a project can only lower your limit of 2."},
		{`{}`, `{"budget": {"cost": 0}}`, "budget.cost", "a project can only lower your limit of 2."},
		{`{"budget": {"steps": 5}}`, `{"budget": {"steps": 6}}`, "budget.steps", "a project can only lower your limit of 5."},
	} {
		f := setUp(t, c.user, c.project)
		own := f.Get("")
		f.want(func(s *Settings) { *s = own }, `Skipped "`+c.key+`" in PROJECT: `+c.reason)
		if !strings.Contains(c.project, section) {
			f = setUp(t, c.user, "")
			f.SetEditor([]byte(`{"workspace": ` + c.project + `}`))
			f.want(func(s *Settings) { *s = own }, `Skipped "`+c.key+`" in the workspace's editor settings: `+c.reason)
		}
	}
	f := setUp(t, `{"mode": "auto", "budget": {"cost": 0}}`, `{"mode": "build", "budget": {"cost": 30, "steps": 10}}`)
	f.want(func(s *Settings) { s.Budget = Budget{Cost: 30, Steps: 10, Suggestions: 1} })
}

func TestAMistakeSkipsOnlyItsKey(t *testing.T) {
	for _, c := range []struct{ mistake, key, reason string }{
		{`"maxTasks": "3"`, "maxTasks", "it must be a whole number, 1 or more"},
		{`"maxTasks": 0`, "maxTasks", "it must be a whole number, 1 or more"},
		{`"model": "sonnet"`, "model", `it must be "provider/model", as "opencode models" lists them`},
		{`"variants": "high"`, "variants", `there is no such setting, but there is "variant"`},
		{`"max_tasks": 3`, "max_tasks", `there is no such setting, but there is "maxTasks"`},
		{`"bridge": "true"`, "bridge", "it must be true or false; until then it is false"},
		{`"lenses": false`, "lenses", "it must be a list of names, or [] for none"},
		{`"lenses": ["explain", 2]`, "lenses", "it must be a list of names, or [] for none"},
		{`"lenses": ["explain", "refactor", "test", "tests"]`, "lenses.test", `there is no such action, but there is "tests"`},
		{`"opencodePath": "bin/opencode"`, "opencodePath", "it must be an absolute path, or the name of a program on PATH"},
		{`"actions": [{"title": "Do"}]`, "actions", "it must be an object"},
		{`"actions": {"todo": "Do it."}`, "actions.todo", "it must be an object"},
		{`"actions": {"todo": {"title": "Do"}}`, "actions.todo", `an action of your own needs a "prompt"`},
		{`"actions": {"explian": {"model": "a/b"}}`, "actions.explian", `there is no such action, but there is "explain"`},
		{`"actions": {"do it": {"prompt": "Do it."}}`, "actions.do it", `an action's name must be one word, and its "title" can be longer`},
		{`"actions": {"fix": {"prompt": "Mend it."}}`, "actions.fix.prompt", `"fix" takes only a model, agent and variant, so give your own action another name`},
	} {
		t.Run(c.key, func(t *testing.T) {
			f := setUp(t, `{`+c.mistake+`, "edits": "review"}`, "")
			f.want(func(s *Settings) { s.Edits = Review }, `Skipped "`+c.key+`" in USER: `+c.reason+".")
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "// Mine\n{\n  \"agent\": \"révision\", // why\n}\n// the end\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{
		clean, "\uFEFF" + clean, strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
	} {
		setUp(t, content, "").want(func(s *Settings) { s.Agent = "révision" })
	}
	for content, reason := range map[string]string{
		strings.ReplaceAll(clean, "é", "\xE9"): "it is not UTF-8 text",
		string(wide):                           "it is not UTF-8 text",
		strings.Repeat(" ", maxFileSize+1):     "it is larger than 1 MB",
		`["explain"]`:                          "it must be one JSON object",
		"{\n  \"a\": 1\n  \"b\": 2\n}":         `line 3, column 3: invalid character '"' after object value (expecting ',' or '}')`,
	} {
		if f := setUp(t, content, ""); strings.Contains(reason, "UTF-8") { // it names an agent
			f.wantHeld("Skipped USER: " + reason + ".")
		} else {
			f.want(nil, "Skipped USER: "+reason+".")
		}
	}
}

func TestReload(t *testing.T) {
	f := setUp(t, `{"mode": "plan", "x": 1}`, "")
	plan := func(s *Settings) { s.Mode = Plan }
	const x = `Skipped "x" in USER: there is no such setting.`
	f.want(plan, x)
	equal(t, false, f.Reload())
	f.Get(t.TempDir())
	f.want(plan)

	f.write(UserFile(), `{"mode": "plan", "x": 2}`)
	equal(t, false, f.Reload())
	f.want(plan, x)

	f.write(UserFile(), `{"mode": "plan"}`)
	f.Reload()
	f.write(UserFile(), `{"mode": "plan"`)
	equal(t, false, f.Reload())
	f.want(plan, "Skipped USER: line 2, column 1: parsing object after value: unexpected EOF.")

	require.NoError(t, os.Remove(UserFile()))
	f.write(ProjectFile(f.root), `{"lenses": []}`)
	equal(t, true, f.Reload())
	f.want(func(s *Settings) { s.Lenses = []string{} })
}

func TestEditorsProblemIsToldOnce(t *testing.T) {
	f := setUp(t, "", "")
	f.SetInit([]byte(`{"edits": 1}`))
	review := func(s *Settings) { s.Edits = Review }
	f.want(review, `Skipped "edits" in editor settings: it must be "apply" or "review"; until then it is "review".`)
	f.SetEditor([]byte(`{"edits": 1}`))
	f.SetEditor([]byte(`{"edits": 1}`))
	f.want(review)
}

func TestAVariantStaysWithItsModel(t *testing.T) {
	f := setUp(t, `{"model": "a/big", "agent": "mine", "variant": "high", "actions": {
		"explain": {"model": "a/small"}, "fix": {"model": "a/big"}, "edit": {"variant": "low"},
		"tests": {"model": "a/small", "variant": "low"}, "chat": {"model": "", "agent": ""}}}`, `{"model": "b/other"}`)
	for action, want := range map[string]Choice{
		"refactor": {"a/big", "mine", "high"},
		"explain":  {"a/small", "mine", ""},
		"fix":      {"a/big", "mine", "high"},
		"edit":     {"a/big", "mine", "low"},
		"tests":    {"a/small", "mine", "low"},
		"chat":     {},
	} {
		equal(t, want, f.Get("").For(action))
	}
	equal(t, Choice{"b/other", "mine", ""}, f.Get(f.root).For("refactor"))
}

func TestConcurrentUse(t *testing.T) {
	f := setUp(t, `{"maxTasks": 2}`, "")
	var group sync.WaitGroup
	for _, action := range builtIns {
		group.Go(func() {
			f.Get(f.root).For(action)
			f.Reload()
			if err := f.Pick(action, "model", "a/"+action); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, action := range builtIns {
		equal(t, "a/"+action, f.restarted().For(action).Model)
	}
}

func BenchmarkGet(b *testing.B) {
	b.Setenv("OPENCODE_CONFIG_DIR", b.TempDir())
	s, root := NewStore(builtIns, func(Problem) {}), b.TempDir()
	for b.Loop() {
		s.Get(root)
	}
}
