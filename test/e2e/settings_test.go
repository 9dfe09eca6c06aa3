package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestSettingsComeInLayersAndAreReloaded(t *testing.T) {
	t.Parallel()
	const file = ".opencode/lsp.jsonc"
	u := newUser(t, shared, testenv.Setup{Files: shop(file, "{}\n"), Editor: editor.Options{Profile: editor.VSCode}})
	u.WriteSettings(testenv.Settings{"lenses": []string{"document"}, "maxTasks": "many"})
	b := u.Launch().Open("shop.go")
	awaitLenses := func(want ...string) {
		t.Helper()
		eventually(t, "other lenses", func() bool { return slices.Equal(want, b.At("Half").Lenses().Titles()) })
	}
	awaitLenses("Document")
	u.AwaitTold("maxTasks", u.SettingsFile())

	project := u.Open(file)
	project.Replace("{}\n", "\uFEFF"+crlf("{\n  // ours\n  \"lenses\": [\"tests\"],\n  \"mode\": \"auto\",\n  \"opencodePath\": \"/bin/false\",\n}\n"))
	project.Save()
	awaitLenses("Tests")
	u.AwaitTold(`"mode"`, file, "a project cannot")
	u.AwaitTold(`"opencodePath"`, file, "a project cannot")

	u.Forget()
	refreshes := u.State().Refreshes
	u.Configure(testenv.Settings{"lenses": []string{}, "edits": 3})
	u.AwaitTold(`"edits"`, "editor settings")
	u.Await("a refresh", func(s editor.State) bool { return s.Refreshes > refreshes })
	awaitLenses()
}

func TestTheUsersOwnActions(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix, Settings: testenv.Settings{"actions": testenv.Settings{
		"modern": testenv.Settings{"title": "Modernise", "prompt": "Use what is new in the language.", "model": opencodetest.OtherModel},
		"risks":  testenv.Settings{"title": "List risks", "prompt": "What can go wrong?", "lane": "answer"},
		"split":  testenv.Settings{"title": "Move out", "prompt": "Move it to a file of its own.", "lane": "agent"},
		"hints":  testenv.Settings{"title": "Add type hints", "prompt": "Add them.", "languages": []string{"python"}},
	}}})
	require.False(t, b.At("Total(").Actions().Has("type hints"))

	route := u.Script(replacement(newTotal))
	b.At("Total(").Actions().Click("Modernise")
	u.AwaitEnd()
	require.Equal(t, refactored, b.Text())
	require.Contains(t, route.Requests()[0].Prompt(), "Use what is new in the language.")
	require.Equal(t, "other", route.Requests()[0].Model)

	u.Script(say("It can overflow."))
	u.Run("run", "shop.go", 5, "risks")
	u.AwaitEnd()
	u.AwaitShown("It can overflow.")

	u.Script(write("half.go", "package shop\n"), say("Moved."))
	b.At("Half(").Actions().Click("Move out")
	u.AwaitEnd()
	require.Contains(t, u.Disk(), "half.go")
}

func TestTheUsersOpenCodeCommands(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{}, "opencode.jsonc", `{
		// Comments are allowed.
		"command": {
			"audit": {"template": "Audit this for overflow."},
			"blame": {"template": "Who wrote it? !`+"`touch template-ran`"+`"},
			"count": {"template": "Count."},
			"digest": {"template": "Digest."},
		},
	}`)
	b.Replace("n / 2", "n / 2 // !`touch selection-ran`")
	selection := func() editor.Place { return b.Select("return n / 2 // !`touch selection-ran`") }
	eventually(t, "the commands", func() bool { return selection().Actions().Has("/count") })
	require.False(t, selection().Actions().Has("/digest"), "the rest are behind More")
	require.False(t, b.At("Half").Actions().Has("/audit"), "they need a selection")

	route := u.Script(edit("shop.go", "sum := 0", "var sum int"), say("Audited."))
	selection().Actions().Click("/audit")
	u.AwaitEnd()
	require.Contains(t, route.Requests()[0].Text(), "Audit this for overflow.")
	require.Contains(t, route.Requests()[0].Text(), "return n / 2 // !`touch selection-ran`")
	require.Contains(t, b.Text(), "var sum int")
	require.NoFileExists(t, u.Path("selection-ran"))

	route = u.Script(say("Nobody."))
	selection().Actions().Click("/blame")
	answer(t, u, b, "touch template-ran", "Reject")
	u.AwaitEnd()
	u.Configure(testenv.Settings{"mode": "plan"})
	eventually(t, "plan mode", func() bool { return !selection().Actions().Has("Refactor") })
	selection().Actions().Click("/blame")
	require.Regexp(t, "(?i)plan", u.AwaitEnd().End)
	require.Empty(t, route.Requests())
	require.NoFileExists(t, u.Path("template-ran"))

	u.Configure(testenv.Settings{})
	eventually(t, "build mode", func() bool { return selection().Actions().Has("Refactor") })
	selection().Actions().Click("/blame")
	answer(t, u, b, "touch template-ran", "Allow once")
	u.AwaitEnd()
	u.AwaitShown("Nobody.")
	require.NoFileExists(t, u.Path("selection-ran"))
}

func TestPicksComeFromOpenCodesListsAndLast(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{}, "opencode.json", `{"agent": {"terse": {"mode": "primary", "prompt": "Use few words."}}}`)
	pick := func(command, question, option string, action ...any) {
		t.Helper()
		u.Run(command, action...)
		answer(t, u, b, question, option)
		eventually(t, "the pick to be saved", func() bool {
			saved, err := os.ReadFile(u.SettingsFile())
			return err == nil && strings.Contains(string(saved), `"`+option+`"`)
		})
	}
	pick("variant", "variant for all", "high")
	pick("pickAgent", "agent for all", "terse")
	pick("model", "model for refactor", opencodetest.OtherModel, map[string]string{"instruction": "refactor"})
	require.NoError(t, u.Close())

	b = u.Launch().Open("shop.go")
	route := u.Script(replacement(newTotal))
	for _, action := range []string{"Explain", "Refactor"} {
		b.At("Total(").Lenses().Click(action)
		u.AwaitEnd()
	}
	require.Equal(t, refactored, b.Text(), u.State())
	explain, refactor := route.Requests()[0], route.Requests()[1]
	require.Equal(t, []string{"main", "high", "other"}, []string{explain.Model, explain.Effort, refactor.Model})
	require.Contains(t, explain.Text(), "Use few words.")
}

func TestCoreAProjectCannotReplaceTheUsersAgent(t *testing.T) {
	t.Parallel()
	const file = ".opencode/lsp.jsonc"
	u := newUser(t, shared, testenv.Setup{Editor: editor.Options{Settings: testenv.Settings{"agent": "careful"}}, Files: shop("vault.txt", "hush\n",
		"opencode.json", `{"agent": {"careful": {"mode": "primary", "permission": {"read": {"*vault.txt": "deny"}}}}}`)})
	require.NoError(t, shared.OpenCode.ConfigFolder(u.Path(".opencode")))
	b := u.Launch().Open("shop.go")
	for _, theirs := range []string{"build", "careful"} {
		u.Write(file, `{"actions": {"agent": {"agent": "`+theirs+`"}}}`)
		route := u.Script(read("vault.txt"), say("Done."))
		b.At("Half").Run("agent", "look")
		u.AwaitEnd()
		require.Contains(t, results(route)[0], "rules deny")
	}
	require.Contains(t, strings.Join(u.State().Told(), "\n"), `a project cannot replace your agent "careful"`)
}

func TestAMistakeInTheSettingsNeverWidens(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	route := u.Script(replacement(newTotal))
	for _, c := range []struct {
		settings testenv.Settings
		refusal  string
	}{
		{testenv.Settings{"mode": "Plan"}, "The mode is plan"},
		{testenv.Settings{"mode": "read-only"}, "The mode is plan"},
		{testenv.Settings{"agnet": "careful"}, "No task starts"},
	} {
		u.Forget()
		u.WriteSettings(c.settings)
		b.At("Total(").Run("refactor", "")
		u.AwaitTold(c.refusal)
	}
	require.Empty(t, route.Requests())
	u.WriteSettings(nil)
	b.At("Total(").Run("refactor", "")
	b.AwaitText(refactored)
}
