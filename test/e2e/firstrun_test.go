package e2e_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const pastedKey = "sk-pasted-4711"

// freshUser has no OpenCode and no key. It also returns their whole environment.
func freshUser(t *testing.T, o editor.Options, more ...string) (*testenv.User, []string) {
	t.Helper()
	env := ownEnv(t)
	machine, err := env.OpenCode.Uninstall(env.Model.URL)
	require.NoError(t, err)
	machine = append(machine, more...)
	return newUser(t, env, testenv.Setup{Editor: o, Env: machine}), append(env.OpenCode.Env(), machine...)
}

func pickProvider(t *testing.T, u *testenv.User, b *editor.Buffer) {
	t.Helper()
	answer(t, u, b, "which provider", "Another provider…")
	if !u.Profile().HasPrompts() {
		eventually(t, "the whole list", func() bool { return b.At("Total(").Actions().Has(opencodetest.FreshProvider) })
	}
	answer(t, u, b, "which provider", opencodetest.FreshProvider)
}

func pickFreshModel(t *testing.T, u *testenv.User, b *editor.Buffer) {
	t.Helper()
	if !shared.OpenCode.V1 {
		answer(t, u, b, "Pick the model", opencodetest.FreshModel)
	}
}

func TestCoreTheFirstRunLeadsToALandedEdit(t *testing.T) {
	t.Parallel()
	u, _ := freshUser(t, editor.Options{Profile: editor.VSCode, Extensions: []string{"ask"}}, "npm_config_prefix="+t.TempDir()) // which is on no PATH
	route := u.Handle(func(r model.Request) model.Reply {
		if r.Key != pastedKey {
			return model.Reply{Status: http.StatusUnauthorized, Text: "bad key"}
		}
		return replacement(newTotal)
	})
	b := u.Launch().Open("shop.go")
	b.At("Total(").Run("refactor", "")
	failure := u.AwaitPrompt("not installed")
	require.Equal(t, []string{"Install OpenCode…", "Retry"}, failure.Options)
	u.Answer(failure, "Install OpenCode…")
	answer(t, u, b, "npm install -g @opencode/cli", "Not now")

	b.AwaitMark("not installed").Lenses().Click("Install OpenCode…")
	answer(t, u, b, "npm install -g @opencode/cli", "Install")
	answer(t, u, b, "free tier works only in OpenCode's own apps", "Sign in…")
	report, _ := cli(t, u, 1, "doctor")
	require.Regexp(t, "FAIL +Model .*OpenCode's free tier works only in .*`opencode auth login`", report)
	require.Empty(t, route.Requests())
	for _, key := range []string{"mistyped", pastedKey} {
		if key == pastedKey {
			require.Equal(t, opencodetest.FreshProvider, u.AwaitPrompt("which provider").Options[0], "it has rejected the key")
		}
		pickProvider(t, u, b)
		box := u.AwaitPrompt("Paste your key")
		require.True(t, box.Secret)
		if u.Answer(box, key); key != pastedKey {
			pickFreshModel(t, u, b)
			answer(t, u, b, "rejected key", "Sign in…")
		}
	}
	b.AwaitText(refactored)

	require.NotContains(t, u.State().String(), pastedKey)
	ours := []string{filepath.Join(u.Home, "cache", "opencode-lsp"), filepath.Dir(u.SettingsFile())}
	require.NoError(t, u.Close())
	for _, dir := range ours {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(path) // a folder has none
			require.NotContains(t, string(content), pastedKey, path)
			return err
		}))
	}
}

func TestTheFirstRunInAnEditorWithOnlyMenus(t *testing.T) {
	t.Parallel()
	u, env := freshUser(t, editor.Options{Profile: editor.Helix})
	u.Script(replacement(newTotal))
	b := u.Launch().Open("shop.go")
	b.At("Total(").Actions().Click("Refactor")
	u.AwaitTold("not installed", `"Install OpenCode…" in the code actions`)
	b.AwaitMark("not installed").Actions().Click("Install OpenCode…")
	answer(t, u, b, "by running this command", "Install")
	b.AwaitMark("free tier").Actions().Click("Sign in…")
	pickProvider(t, u, b)
	b.AwaitMark("opencode auth login", "in a terminal")

	terminal := opencode.New(opencode.Options{Env: env})
	defer terminal.Close()
	require.NoError(t, terminal.SignIn(t.Context(), u.Dir, agent.Login{Provider: opencodetest.FreshProvider, Method: "key", Key: pastedKey}))
	answer(t, u, b, "in a terminal", "I have signed in")
	pickFreshModel(t, u, b)
	b.AwaitText(refactored)
}

func TestWithNoTerminalTheCommandLineNamesTheStepAndRunsNothing(t *testing.T) {
	t.Parallel()
	u, _ := freshUser(t, editor.Options{})
	for range 2 {
		_, said := cli(t, u, 1, "run", "refactor", "shop.go:5")
		require.Contains(t, said, "not installed, or not on PATH.\nRun `npm install -g @opencode/cli`")
	}
}

func TestAFailureOffersOnlyWhatCanMendIt(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	for words, c := range map[string]struct {
		replies []model.Reply
		offers  []string
	}{
		"rejected key": {[]model.Reply{{Status: http.StatusUnauthorized}}, []string{"Sign in…", "Retry", "Change model"}},
		"cut off":      {[]model.Reply{{Text: "half a re", Finish: "length"}}, []string{"Continue", "Retry", "Change model"}},
		"add credit":   {[]model.Reply{renameDefinition, noFunds}, []string{"Continue", "Diff", "Retry", "Change model"}},
	} {
		u.Handle(model.Sequence(c.replies...))
		b.At("Half").Run("agent", "rename")
		require.Equal(t, c.offers, u.AwaitPrompt(words).Options, words)
	}
	u.Configure(testenv.Settings{"agent": "absent", "lenses": []string{}})
	eventually(t, "the settings", func() bool { return !slices.Contains(b.Lenses().Titles(), "Refactor") })
	b.At("Total(").Run("refactor", "")
	require.Equal(t, []string{"Retry"}, u.AwaitPrompt("absent").Options)
}

func TestASettingOfOpenCodesThatSpendsIsNamedOnce(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{}, "opencode.json", `{"warming": {"interval": "10 minutes", "duration": "1 seconds"}}`)
	u.Script(say("An answer."))
	for range 2 {
		b.At("Total(").Run("explain", "")
		require.Contains(t, u.AwaitEnd().End, "Answered")
	}
	notices := slices.DeleteFunc(u.State().Told(), func(told string) bool { return !strings.Contains(told, "`warming`") })
	require.Len(t, notices, map[bool]int{false: 1}[shared.OpenCode.V1], "1.x has no warming")
	report, _ := cli(t, u, 0, "doctor")
	require.Equal(t, len(notices), strings.Count(report, "`warming`"))
}
