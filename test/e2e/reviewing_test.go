package e2e_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const (
	taxFile = "tax/tax.go"
	tax     = "package tax\n\n// Rate is in percent.\nconst Rate = 20\n\nfunc Of(n int) int {\n\tprintln(n)\n\treturn n * Rate / 100\n}\n"
	newFile = "money/money.go"
	money   = "package money\n\ntype Cents int\n"
)

// changeThreePackages has the agent replace two lines in shop.go, remove one from tax/tax.go and add a package.
func changeThreePackages(t *testing.T, o editor.Options) (*testenv.User, *editor.Buffer) {
	t.Helper()
	u := launch(t, testenv.Setup{Editor: o, Files: shop(taxFile, tax), Git: true})
	b := u.Open("shop.go")
	u.Script(edit("shop.go", "adds up", "sums"), edit("shop.go", "n / 2", "n >> 1"), edit(taxFile, "\tprintln(n)\n", ""), write(newFile, money), say("Tidied."))
	b.At("Total(").Run("agent", "tidy")
	u.AwaitEnd()
	return u, b
}

// awaitHunks waits until a plain editor shows changes on just those lines of a buffer, counted from 0.
func awaitHunks(u *testenv.User, b *editor.Buffer, lines ...int) {
	u.Await("the changes' marks", func(s editor.State) bool {
		var shown []int
		for _, d := range s.Diagnostics[b.Path()] {
			if strings.Contains(d.Message, "Hover") {
				shown = append(shown, d.Range.Start.Line)
			}
		}
		return slices.Equal(slices.Sorted(slices.Values(shown)), lines)
	})
}

func commitAll(u *testenv.User, paths ...string) {
	u.Git(append([]string{"add", "--"}, paths...)...)
	u.Git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Tidy")
}

// reload gives a buffer what is on disk, as an editor does after git has been there.
func reload(t *testing.T, b *editor.Buffer) {
	t.Helper()
	content, err := os.ReadFile(b.Path())
	require.NoError(t, err)
	b.Replace(b.Text(), string(content))
}

func TestMarksOutlastSavesStashesAndRestartsAndEndWithACommit(t *testing.T) {
	t.Parallel()
	u, b := changeThreePackages(t, editor.Options{Profile: editor.Helix})
	taxes := u.Open(taxFile)
	b.Save()
	taxes.Save()
	b.TypeBefore("", "// typed\n")
	b.Save()
	awaitHunks(u, b, 3, 13)

	t.Log("a stash hides them, also on a branch with other text there")
	u.Git("-c", "user.name=test", "-c", "user.email=test@example.com", "stash", "--quiet")
	u.Git("switch", "--quiet", "-c", "other")
	u.Write("shop.go", swap(source, "n / 2", "n / 3"))
	commitAll(u, "shop.go")
	reload(t, b)
	awaitHunks(u, b)
	u.Git("switch", "--quiet", "-")
	u.Git("stash", "pop", "--quiet")
	reload(t, b)
	awaitHunks(u, b, 3, 13)

	t.Log("an undone change stays gone, through typing there and a restart")
	b.Replace("sums", "adds up")
	awaitHunks(u, b, 13)
	b.TypeAfter("adds up", " all")
	b.Save()
	require.NoError(t, u.Close())
	b, taxes = u.Launch().Open("shop.go"), u.Open(taxFile)
	awaitHunks(u, b, 13)
	awaitHunks(u, taxes, 6)

	t.Log("a commit in a terminal ends those that it has, with no word from the editor")
	commitAll(u, "shop.go")
	awaitHunks(u, b)
	awaitHunks(u, taxes, 6)
	require.NoError(t, u.Close())
	commitAll(u, ".")
	u.Launch().Open(taxFile)
	eventually(t, "a commit made while the editor was closed to be noticed", func() bool {
		u.Run("changes")
		return slices.Contains(u.State().Told(), "Nothing waits for your review.")
	})
}

func TestTheLatestIsStillTheKeptOneAfterARestartAndRedoStillWorks(t *testing.T) {
	t.Parallel()
	u, b := changeThreePackages(t, editor.Options{Profile: editor.Helix})
	u.Open(newFile).At("Cents").Run("revert", "")
	u.AwaitTold("Reverted", "money.go (deleted)", "Redo")
	refactorWhile(t, u, b, func() {})
	u.Run("keep")
	u.AwaitTold("Kept shop.go")
	b.Save()
	require.NoError(t, u.Close())

	b = u.Launch().Open("shop.go")
	u.Run("revert")
	u.AwaitTold("the latest change has been kept", "Refactor")
	require.Contains(t, b.Text(), "n >> 1")
	u.Run("redo")
	u.AwaitTold("Put back")
	require.Equal(t, money, u.Disk()[newFile])
}

func TestAPlainEditorReviewsByHoverListAndDiff(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := changeThreePackages(t, o)
		taxes := u.Open(taxFile)
		removal := u.Await("the removal", func(s editor.State) bool { return len(s.Diagnostics[taxes.Path()]) == 1 }).Diagnostics[taxes.Path()][0]
		require.Contains(t, removal.Message, "removed 1 line")
		require.Equal(t, removal.Range.Start, removal.Range.End, "it covers nothing of the next line")
		var hover struct{ Contents struct{ Value string } }
		require.NoError(t, u.Call("textDocument/hover", map[string]any{"textDocument": map[string]any{"uri": editor.URI(taxes.Path())}, "position": taxes.At("Rate / 100").Range.Start}, &hover))
		require.Contains(t, hover.Contents.Value, "```diff\n-println(n)\n```")

		t.Log("next and previous cross files, open or not, and go round")
		goes := func(from editor.Place, command, name, words string) {
			t.Helper()
			u.Forget()
			from.Run(command, "")
			u.AwaitTold(words)
			require.Equal(t, []string{u.Path(name)}, u.State().Shown)
		}
		goes(b.At("sums"), "next", "shop.go", "3 of 4")
		goes(b.At("n >> 1"), "next", taxFile, "4 of 4")
		goes(taxes.At("return"), "next", newFile, "1 of 4")
		goes(b.At("package"), "previous", newFile, "1 of 4")

		t.Log("the list's entries lead to their hunks, and decide on them")
		shown := func(words ...string) *editor.Buffer {
			u.AwaitShown(words...)
			return u.Open(u.State().Shown[len(u.State().Shown)-1])
		}
		u.Run("changes")
		list := shown("`tax/tax.go:7` +0 -1 `println(n)`", "`money/money.go` (new, +3 -0)", "shop.go:13")
		list.At("- `tax/").Actions().Click("Go there")
		u.Await("the file", func(s editor.State) bool { return s.Shown[len(s.Shown)-1] == taxes.Path() })
		list.At("- `tax/").Actions().Click("Revert")
		taxes.AwaitText(tax)

		t.Log("so do the lines of a diff, and the lines between them decide nothing")
		u.Run("diff")
		diff := shown("+\treturn n >> 1")
		require.NotContains(t, diff.Text(), "println")
		diff.At(" func Half").Run("revert", "")
		u.AwaitTold("no change or proposal on this line")
		diff.At("-\treturn n / 2").Actions().Click("Revert")
		b.AwaitText(swap(source, "adds up", "sums"))
		diff.At("+// Total sums").Run("keep", "")
		awaitHunks(u, b)
		require.Equal(t, money, u.Disk()[newFile])
	}, editor.Helix, editor.Eglot)
}

func TestCommentsGoTogetherToTheConversationOfTheirChange(t *testing.T) {
	t.Parallel()
	u, b := changeThreePackages(t, editor.Options{Profile: editor.Helix})
	u.Script(say("It halves."))
	b.At("Half").Run("explain", "") // so that the latest conversation is another
	u.AwaitEnd()
	u.Run("comment", "shop.go", 1, "nothing here")
	u.AwaitTold("no change or proposal on this line")
	for i, words := range []string{"keep the division", "never mind"} {
		u.Run("comment", "shop.go", 13, words)
		b.AwaitMark("Your comment: " + words)
		require.True(t, b.At("n >> 1").Actions().Has([]string{"Send 1 comment", "Send 2 comments"}[i]))
	}
	b.At("n >> 1").Actions().Click(`Remove comment "never mind"`)
	u.Run("comment", taxFile, 7, "log it instead")
	u.Open(taxFile).AwaitMark("Your comment: log it")
	b.At("n >> 1").Run("revert", "")
	b.AwaitText(swap(source, "adds up", "sums"))
	eventually(t, "the comment to outlast its hunk", func() bool {
		return b.At("n / 2").Actions().Has("Send 2 comments") && !b.At("n / 2").Actions().Has("Keep")
	})

	route := u.Handle(model.Sequence(edit(taxFile, "\treturn n", "\tlog(n)\n\treturn n"), say("Logged.")))
	b.At("n / 2").Actions().Click("Send 2 comments")
	request := u.AwaitRequest(route, 0)
	require.Regexp(t, "(?s)shop.go:13 \\(I have taken this change out\\).*keep the division.*\\+\treturn n >> 1.*tax/tax.go:7.*log it instead.*-\tprintln", request.Prompt())
	require.NotContains(t, request.Prompt(), "never mind")
	require.Contains(t, string(request.Body), "Tidied.")
	u.AwaitShown("Logged.")
	u.Run("sendComments")
	u.AwaitTold("no comments to send")
}

func TestAClientThatDrawsGetsHunksTheListAndALiveDiff(t *testing.T) {
	t.Parallel()
	u, b := changeThreePackages(t, editor.Options{Profile: editor.VSCode, Extensions: []string{"marks", "changes", "diff", "ask"}})
	taxes := u.Open(taxFile)
	type entry struct {
		Label, Detail string
		Range         editor.Range
		Argument      map[string]any
		Files, Hunks  []entry
		Before, After json.RawMessage
	}
	var sent struct {
		Show           bool
		Results, Files []entry
	}
	await := func(method string, done func() bool) {
		t.Helper()
		u.Await(method, func(s editor.State) bool {
			sent.Results, sent.Files = nil, nil
			return json.Unmarshal(s.Latest[method], &sent) == nil && done()
		})
	}
	marks := u.Await("the removal", func(s editor.State) bool { return len(s.Marks[taxes.Path()]) == 1 }).Marks[taxes.Path()]
	require.Equal(t, []any{0, 6, "\tprintln(n)\n", (*string)(nil)}, []any{marks[0].Lines, marks[0].Range.Start.Line, marks[0].Removed, marks[0].Added})
	taxes.TypeBefore("", "// typed\n")
	await("changes", func() bool {
		return len(sent.Results) == 1 && slices.ContainsFunc(sent.Results[0].Files, func(f entry) bool { return f.Label == taxFile && f.Hunks[0].Range.Start.Line == 7 })
	})
	require.Equal(t, []any{false, "+5 -3", 3}, []any{sent.Show, sent.Results[0].Detail, len(sent.Results[0].Files)})
	u.Run("changes")
	await("changes", func() bool { return sent.Show })

	shop := sent.Results[0].Files[slices.IndexFunc(sent.Results[0].Files, func(f entry) bool { return f.Label == "shop.go" })]
	u.Run("diff", shop.Argument)
	await("diff", func() bool { return len(sent.Files) == 1 })
	require.JSONEq(t, `{"line": 12, "lines": 1}`, string(sent.Files[0].Hunks[1].After))
	u.Run("revert", sent.Files[0].Hunks[1].Argument)
	await("diff", func() bool { return !sent.Show && len(sent.Files) == 1 && len(sent.Files[0].Hunks) == 1 })
	require.Equal(t, swap(source, "adds up", "sums"), b.Text())
	u.Run("keep", sent.Files[0].Hunks[0].Argument)
	await("diff", func() bool { return len(sent.Files) == 0 })
}

func TestAFailedFixOfAFindingOffersEachDismissByItsOwnName(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	u.Script(model.Use("finding", model.Args{"path": "shop.go", "line": 12, "message": "Rounds down."}), say("One."))
	b.At("Half").Run("review", "")
	u.AwaitEnd()
	u.Run("changes")
	u.AwaitShown("## Findings", "`shop.go:12` Rounds down.")
	u.Handle(model.Say("I would rather not."))
	b.AwaitMark("Rounds down").Lenses().Click("Fix finding")
	titles := b.AwaitMark("failed").Lenses().Titles()
	require.Len(t, titles, 5)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(titles))), 5)
	require.Subset(t, b.At("Half").Actions().Titles(), []string{"OpenCode: Dismiss", "OpenCode: Dismiss finding"})
}
