package e2e_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// waitToRun starts an agent whose last step before its reply is a command, and returns when that waits for a permission.
func waitToRun(u *testenv.User, b *editor.Buffer, at, instruction string, replies ...model.Reply) *model.Route {
	route := u.Handle(model.Sequence(append(replies, say("Done."))...))
	b.At(at).Run("agent", instruction)
	b.AwaitMark(`Agent "` + instruction + `": OpenCode wants to run`)
	return route
}

func TestEachAnswerNamesWhatItAnswers(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	first := waitToRun(u, b, "Half", "one", shell("echo first"))
	second := waitToRun(u, b, "Half", "two", shell("echo second"))
	require.NotContains(t, u.AwaitTold("Space o y/n", "echo first ↵ It runs"), "\n")
	menu := b.At("Half").Actions()
	require.Equal(t, `OpenCode: Allow once — run: echo second · Agent "two"`, menu.Titles()[1])
	require.Contains(t, menu.Titles(), `OpenCode: Allow once — run: echo first · Agent "one"`)

	b.At("Half").Run("answer", "Allow once")
	u.AwaitTold("2 questions are waiting")
	menu.Click("Allow once")
	require.Contains(t, u.AwaitRequest(second, 1).Result(), "second")
	require.Len(t, first.Requests(), 1)

	u.AwaitTold("Changed nothing", `Agent "two"`)
	route := u.Script(model.Reply{Silent: true})
	b.At("Total(").Run("agent", "three")
	u.AwaitRequest(route, 0)
	require.True(t, b.At("Total(").Actions().Has(`Cancel Agent "three"`), "so does Cancel, among tasks of one kind")
}

func TestAnswerMeansTheQuestionAtTheCursor(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim, Extensions: []string{"ask"}})
	u.OnPrompt(func(p editor.Prompt) []string { return map[bool][]string{false: {"Allow once"}}[p.Unprompted] })
	first := waitToRun(u, b, "Total(", "one", shell("echo first"))
	second := waitToRun(u, b, "Half", "two", shell("echo second"))
	b.At("n / 2").Run("answer", "")
	require.Contains(t, u.AwaitRequest(second, 1).Result(), "second")
	require.Len(t, first.Requests(), 1)
	prompts := u.State().Prompts
	require.Regexp(t, `^Agent "two": .*echo second`, prompts[slices.IndexFunc(prompts, func(p editor.Prompt) bool { return !p.Unprompted })].Message)
}

func TestACommandSeesWhatAnotherTaskHasLandedMeanwhile(t *testing.T) {
	t.Parallel()
	const look = "grep -c Halve shop.go use.go"
	for name, c := range map[string]struct {
		before     model.Reply
		sees, ends string
	}{
		"in a file that it has read":    {read("shop.go"), `(?s)shop.go:1.*use.go:1.*had the new text.*: shop.go`, `Changed nothing`},
		"in a file that it has changed": {edit("shop.go", "sum := 0", "sum := 1"), `(?s)shop.go:1.*use.go:1.*had the new text.*: shop.go`, `Changed shop.go, \+1 -1`},
		"unless that conflicts": {edit("shop.go", "Half(n int)", "Half(n int8)"), `(?s)shop.go:0.*conflict with yours: shop.go`,
			`without the latest changes to shop.go.*as another task \(Agent "rename"\) changed the same lines of shop.go`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, b := openShop(t, editor.Options{Profile: editor.Helix}, "use.go", caller, "check.sh", look)
			u.Handle(model.Sequence(c.before, shell("sh check.sh")))
			b.At("Total(").Run("agent", "check")
			b.AwaitMark("check.sh")
			u.Handle(model.Sequence(renameDefinition, renameCall, say("Renamed.")))
			b.At("Half").Run("agent", "rename")
			u.AwaitTold("Changed 2 files")

			replies := []model.Reply{write("shop.go", source), say("Checked.")}
			if name == "unless that conflicts" {
				replies = replies[1:]
			}
			route := u.Handle(model.Sequence(replies...))
			answer(t, u, b, "check.sh", "Allow once")
			require.Regexp(t, c.ends, u.AwaitTold(`Agent "check" (`, " s, $"))
			require.Regexp(t, c.sees, route.Requests()[0].Result())
			require.Contains(t, b.Text(), "func Halve(", "a write from the model's memory does not undo it")
		})
	}
}
