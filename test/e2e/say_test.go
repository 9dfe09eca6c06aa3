package e2e_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const foundBug = "I added two tests for Half and ran them; one fails, and I have left it so.\n\n" +
	"It shows a bug in the code: `Half(-3)` gives -1, where the callers round down and expect -2. Do not deploy this yet."

var thinClient = []string{"ask", "page", "status"}

func TestClosingWordsStayInEveryEditor(t *testing.T) {
	inEach(t, func(t *testing.T, options editor.Options) {
		u, b := openShop(t, options, "check", "exit 1\n")
		u.Script(write("shop_test.go", "package shop\n"), shell("sh check"), say(foundBug))
		b.At("Half").Run("tests", "")
		answer(t, u, b, "sh check", "Allow once")
		require.Regexp(t, "^Changed shop_test.go \\(new\\), \\+1 -0; `sh check` failed\\.(\n| )", u.AwaitTold("`sh check` failed.", "— Tests for Half"))
		u.Run("cancel")
		u.AwaitTold("No task is running")
		if u.Profile() == editor.Helix {
			require.Empty(t, u.State().Shown, "a page would take the keyboard")
			b.AwaitMark(foundBug).Actions().Click("Read the summary")
		}
		u.AwaitShown(foundBug)

		t.Log("a remark on a quick edit stays until its change is decided, and the summary has both")
		const remark = "An empty list now gives 0, not an error."
		u.Script(say(replacement(newTotal).Text + "\n" + remark))
		b.At("Total(").Run("refactor", "")
		b.AwaitMark(remark)
		u.Run("keep")
		u.Await("the remark to go", func(s editor.State) bool {
			return !slices.ContainsFunc(s.Diagnostics[b.Path()], func(d editor.Diagnostic) bool { return strings.Contains(d.Message, remark) })
		})
		u.Run("summary")
		u.AwaitShown(remark, foundBug)
	})
}

func TestTheModelShownIsTheOneThatIsUsed(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	u := newUser(t, env, testenv.Setup{Editor: editor.Options{Extensions: thinClient}, Files: shop(
		"opencode.json", fmt.Sprintf(`{"agent": {"thrifty": {"mode": "primary", "model": %q}}}`, opencodetest.OtherModel),
	)}).Launch()
	b, route, requests := u.Open("shop.go"), u.Script(say("It halves.")), 0
	use := func(want string) {
		t.Helper()
		u.Await("the status to name "+want, func(s editor.State) bool { return s.Status.Model == want })
		b.At("Half").Run("explain", "")
		require.Equal(t, want, "test/"+u.AwaitRequest(route, requests).Model)
		requests++
		u.AwaitEnd()
	}
	pick := func(command, current, next string) {
		t.Helper()
		b.At("Half").Run(command, "")
		prompt := u.AwaitPrompt("Pick the")
		require.Contains(t, prompt.Options, current+" (current)")
		u.Answer(prompt, next)
	}
	require.Empty(t, u.State().Status.Model, "only OpenCode knows, and opening a folder does not start it")
	pick("pickAgent", "OpenCode's default", "thrifty")
	use(opencodetest.OtherModel)
	pick("pickAgent", "thrifty", "OpenCode's default")
	use(opencodetest.Model)
	pick("model", "OpenCode's default, "+opencodetest.Model, opencodetest.OtherModel)
	use(opencodetest.OtherModel)

	b.At("Half").Run("model", "edit")
	u.Answer(u.AwaitPrompt("Pick the model for edit"), opencodetest.Model)
	status := u.Await("the action's own model", func(s editor.State) bool { return len(s.Status.OtherModels) > 0 }).Status
	require.Equal(t, []string{opencodetest.OtherModel, "edit: " + opencodetest.Model}, append([]string{status.Model}, status.OtherModels...))
	b.At("Half").Run("edit", "")
	u.AwaitPrompt("[Half in shop.go · main] What should change?")
}

func TestAPickInOpenCodesTerminalShowsBeforeItIsUsed(t *testing.T) {
	t.Parallel()
	env, err := testenv.NewEnv(shared.Binary, map[string]any{"model": nil})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, env.Close()) })
	u := newUser(t, env, testenv.Setup{Editor: editor.Options{Extensions: thinClient}}).Launch()
	b, route := u.Open("shop.go"), u.Script(say("It halves."))
	u.Run("status")
	u.AwaitShown("OpenCode status")
	for i, name := range []string{"other", "main"} {
		u.Write(filepath.Join(env.OpenCode.Home, ".local", "state", "opencode", "model.json"), `{"recent": [{"providerID": "test", "modelID": "`+name+`"}]}`)
		u.Await("the status to name "+name, func(s editor.State) bool { return s.Status.Model == "test/"+name })
		b.At("Half").Run("explain", "")
		require.Equal(t, name, u.AwaitRequest(route, i).Model)
		u.AwaitEnd()
	}
}

func TestADoubleClickRunsOnce(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	reply, release := held(replacement(newTotal))
	route, lenses := u.Script(reply), b.At("Total(").Lenses()
	lenses.Click("Refactor")
	lenses.Click("Refactor")
	u.AwaitTold("already running")
	release()
	require.Contains(t, u.AwaitEnd().End, "Changed")
	require.Len(t, route.Requests(), 1)
}

func TestReviewNeedsNoOpenFile(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true})
	u.Write("shop.go", source+"// new\n")
	u.Script(model.Use("finding", model.Args{"path": "shop.go", "line": 3, "message": "It may overflow."}), say("That is all."))
	for _, arguments := range [][]any{nil, {map[string]any{"uri": editor.URI(u.Dir)}}} {
		u.Run("review", arguments...)
		require.Contains(t, u.AwaitEnd().End, "1 finding in shop.go")
	}
}

func TestMoreIsShortAndEachGroupOpensWithNoPrompts(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	u.Script(replacement(newTotal))
	b.At("Total(").Run("refactor", "")
	u.AwaitEnd()
	open := func(title string) editor.Menu {
		b.At("Half").Run("more", "")
		eventually(t, "the menu", func() bool { return b.At("Half").Actions().Has(title + " ›") })
		return b.At("Half").Actions()
	}
	for group, entry := range map[string]string{
		"Actions on Half in shop.go": "Document", "Changes": "List the changes", "Chat": "New chat",
		"Summary, log and status": "Read the latest summary", "Settings": "Turn suggestions on", "Model and agent": "Pick the model (" + opencodetest.Model + ")",
	} {
		menu := open(group)
		require.LessOrEqual(t, len(menu.Items), 10, menu.Titles())
		menu.Click(group + " ›")
		eventually(t, entry, func() bool { return b.At("Half").Actions().Has(entry) })
		require.LessOrEqual(t, len(b.At("Half").Actions().Items), 10)
	}
}

func TestAFollowUpsWordsAreShownIfItsConversationHasBeenClosed(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Extensions: thinClient})
	reply, release := held(say(foundBug))
	route := u.Script(write("shop_test.go", "package shop\n"), reply)
	b.At("Half").Run("newChat", "test Half")
	u.AwaitRequest(route, 1)
	u.AwaitShown("test Half", "Wrote `shop_test.go`", "· context", "Working: thinking") // an edit on its way would open it again
	u.Open(u.State().Shown[0]).Close()
	b.Lenses() // so the server has seen that
	release()
	u.Await("a page with the words", func(s editor.State) bool { return len(s.Pages) > 0 && strings.Contains(s.Pages[0].Text, foundBug) })
}
