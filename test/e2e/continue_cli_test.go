package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const howToFinish = "run `opencode-lsp run continue --write`.\n"

func renamedShop() testenv.Files {
	return shop("shop.go", swap(source, "Half", "Halve"), "use.go", swap(caller, "Half", "Halve"))
}

func found(line int, message string) model.Reply {
	return model.Use("finding", model.Args{"path": "shop.go", "line": line, "message": message})
}

func TestTheCommandLineKeepsStoppedWorkWithOrWithoutWrite(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Files: shop("use.go", caller)})
	for _, task := range []struct {
		args []string
		edit model.Reply
	}{
		{[]string{"run", "agent", "an older task", "--write"}, edit("shop.go", "sum := 0", "sum := 1")},
		{[]string{"run", "agent", "rename"}, renameDefinition},
	} {
		u.Handle(model.Sequence(task.edit, noFunds))
		out, said := cli(t, u, 1, task.args...)
		require.Empty(t, out)
		require.Contains(t, said, "+++ b/shop.go")
		require.True(t, strings.HasSuffix(said, howToFinish), said)
		require.NotContains(t, said, "review")
	}
	u.Script(say("It adds them."))
	cli(t, u, 0, "run", "explain", "shop.go:5", "--write")

	route := u.Handle(model.Sequence(renameCall, say("Renamed.")))
	diff, said := cli(t, u, 0, "run", "continue")
	require.Regexp(t, `^Continuing Agent "rename"`, said)
	require.Contains(t, said, howToFinish)
	require.Regexp(t, `(?s)\+func Halve\(.*\+var Price = Halve`, diff)
	require.Equal(t, shop("use.go", caller), u.Disk())

	_, said = cli(t, u, 0, "run", "continue", "--write")
	require.Equal(t, renamedShop(), u.Disk())
	require.Len(t, route.Requests(), 2, "what was printed lands as it was, at no cost")
	require.NotContains(t, said, howToFinish)

	u.Handle(model.Sequence(say("It was all done.")))
	_, said = cli(t, u, 0, "run", "continue", "--write")
	require.Regexp(t, `^Continuing Agent "an older task"`, said)
	require.Contains(t, u.Disk()["shop.go"], "sum := 1")
	_, said = cli(t, u, 2, "run", "continue", "--write")
	require.Contains(t, said, "no stopped task")
}

func TestAnEditorGoesOnFromWhatTheCommandLineAdded(t *testing.T) {
	t.Parallel()
	u, b := failHalfway(t, editor.Options{Profile: editor.Helix})
	u.Handle(model.Sequence(renameCall, noFunds))
	cli(t, u, 1, "run", "continue")
	u.Handle(model.Sequence(say("It was all done.")))
	click(t, u, b.AwaitMark("proposal"), "Continue")
	requireRenamed(t, u, b, "")
}

func TestAContinuedReviewPrintsAllItsFindingsAndNoOthers(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{})
	for _, message := range []string{"Of an older review.", "It may overflow."} {
		u.Handle(model.Sequence(found(5, message), noFunds))
		_, said := cli(t, u, 1, "run", "review", "shop.go:3-14")
		require.Contains(t, said, "run `opencode-lsp run continue`.")
	}
	u.Handle(model.Sequence(found(13, "It rounds down."), say("That is all.")))
	out, said := cli(t, u, 0, "run", "continue")
	require.Equal(t, "shop.go:5: It may overflow.\nshop.go:13: It rounds down.\n", out)
	require.Contains(t, said, "2 findings")
}

func TestATaskThatRunsInAnEditorIsNotAStoppedOne(t *testing.T) {
	t.Parallel()
	u, b := failHalfway(t, editor.Options{Profile: editor.Helix})
	route := u.Handle(model.Sequence(read("shop.go"), model.Reply{Silent: true}))
	b.At("Total(").Run("agent", "take your time")
	u.AwaitRequest(route, 1)
	u.Handle(model.Sequence(renameCall, say("Renamed.")))
	_, said := cli(t, u, 0, "run", "continue", "--write")
	require.Regexp(t, `^Continuing Agent "rename`, said)
	require.Equal(t, renamedShop(), u.Disk())
	_, said = cli(t, u, 2, "run", "continue", "--write")
	require.Contains(t, said, "no stopped task")
}
