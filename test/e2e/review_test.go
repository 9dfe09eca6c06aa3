package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

// threeHunks are the old and new texts of a change to three lines that lie apart.
func threeHunks() []string {
	return []string{"adds up", "sums", "return sum", "return +sum", "n / 2", "n >> 1"}
}

func changeThreeHunks(t *testing.T, u *testenv.User, b *editor.Buffer) editor.Task {
	t.Helper()
	u.Script(pairs(threeHunks()...))
	b.Select(oldTotal+"\n\n"+half).Run("edit", "tidy")
	return u.AwaitEnd()
}

func awaitMarks(u *testenv.User, b *editor.Buffer, n int) {
	u.Await("the marks to settle", func(s editor.State) bool { return len(s.Diagnostics[b.Path()]) == n })
}

func TestAChangeIsKeptOrRevertedByHunkAndByFile(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		changeThreeHunks(t, u, b)
		b.TypeBefore("", "// typed\n")
		u.Await("the marks to follow", func(s editor.State) bool {
			marks := s.Diagnostics[b.Path()]
			return len(marks) == 3 && marks[0].Range.Start.Line == 3
		})

		click(t, u, b.At("n >> 1"), "Diff")
		require.NotContains(t, u.AwaitShown("-\treturn n / 2\n+\treturn n >> 1\n"), "+// Total sums")
		click(t, u, b.At("n >> 1"), "Revert")
		b.AwaitText("// typed\n" + swap(source, threeHunks()[:4]...))
		awaitMarks(u, b, 2)
		click(t, u, b.At("return +sum"), "Keep")
		awaitMarks(u, b, 1)
		u.Run("revert")
		b.AwaitText("// typed\n" + swap(source, "return sum", "return +sum"))
		b.AwaitNoMarks()

		b.Replace(b.Text(), source)
		changeThreeHunks(t, u, b)
		click(t, u, b.At("sums"), "Revert file")
		b.AwaitText(source)
	}, editor.Neovim, editor.Helix)
}

func TestRevertKeepsLaterTypingAfterASaveAndARestart(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	refactorWhile(t, u, b, func() {})
	b.AwaitMark("changed")
	b.Append("// later\n")
	b.Save()
	require.NoError(t, u.Close())

	stored, err := filepath.Glob(filepath.Join(u.Home, "cache", "opencode-lsp", "results", "*", "*"))
	require.NoError(t, err)
	require.Len(t, stored, 1)
	requirePrivate(t, u, stored[0])

	b = u.Launch().Open("shop.go")
	b.AwaitMark("changed").Actions().Click("Revert")
	b.AwaitText(source + "// later\n")
}

func TestRevertDoesNotOverwriteTypingOnTheChangedLines(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	refactorWhile(t, u, b, func() {})
	b.TypeAfter("sum += price", " * 2")
	u.Run("revert")
	u.AwaitTold("same lines")
	require.Equal(t, swap(refactored, "sum += price", "sum += price * 2"), b.Text())
}

func TestAProposalSurvivesARestartAndIsDecidedByHunk(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		o.Settings = testenv.Settings{"edits": "review"}
		u, b := openShop(t, o)
		require.Contains(t, changeThreeHunks(t, u, b).End, "Nothing was applied")
		require.Empty(t, u.State().Edits)
		require.NoError(t, u.Close())

		b = u.Launch().Open("shop.go")
		b.TypeBefore("", "// typed\n")
		awaitMarks(u, b, 3)
		click(t, u, b.At("n / 2"), "Apply")
		b.AwaitText("// typed\n" + swap(source, "n / 2", "n >> 1"))
		awaitMarks(u, b, 2)
		click(t, u, b.At("return sum"), "Discard")
		awaitMarks(u, b, 1)
		u.Run("keep")
		b.AwaitText("// typed\n" + swap(source, "adds up", "sums", "n / 2", "n >> 1"))
		b.AwaitNoMarks()
	}, editor.VSCode, editor.Helix)
}

func TestApplyingAProposalOverwritesOnlyWhatTheUserHasSeen(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode, Extensions: []string{"diff", "marks", "status"}})
	refactorWhile(t, u, b, func() { b.TypeAfter("prices[i]", " * 2") })
	u.Await("the status and marks", func(s editor.State) bool {
		marks := s.Marks[b.Path()]
		return s.Status.Proposals == 1 && s.Status.Running == 0 && s.Status.Cost > 0 && len(marks) == 1 && marks[0].Kind == "proposal"
	})
	b.TypeAfter("* 2", " * 3")
	u.Run("keep")
	u.AwaitTold("still waits")
	typed := swap(source, "prices[i]", "prices[i] * 2 * 3")
	require.Equal(t, typed, b.Text())

	u.Run("diff")
	diff := u.Await("the diff", func(s editor.State) bool { return len(s.Diffs) == 1 }).Diffs[0].Files[0]
	require.Equal(t, typed, diff.Before)
	require.Equal(t, refactored, diff.After)
	u.Run("keep")
	b.AwaitText(refactored)
}

func TestAResultThatBreaksTheSyntaxWaits(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	u.Script(pairs("return sum", "return (sum"))
	b.At("Total(").Actions().Click("Refactor")
	require.Contains(t, u.AwaitEnd().End, "syntax")
	b.AwaitMark("proposal").Actions().Click("Discard")
	b.AwaitNoMarks()
	require.Empty(t, u.State().Edits)
}

func TestPlanModeNeitherEditsNorRuns(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Settings: testenv.Settings{"mode": "plan"}})
	require.Equal(t, []string{"Explain"}, b.At("Total(").Lenses().Titles())
	route := u.Script(write("new.go", "package shop\n"), edit("shop.go", "n / 2", "0"), shell("touch ran"), read("shop.go"), say("Here is the plan."))
	b.At("Total(").Run("refactor", "")
	u.AwaitTold("mode is plan")
	require.Empty(t, route.Requests())

	b.At("Total(").Run("agent", "change it")
	u.AwaitEnd()
	u.AwaitShown("Here is the plan.")
	require.Contains(t, results(route)[3], "n / 2")
	require.Empty(t, u.State().Edits)
	require.Equal(t, shop(), u.Disk())
}
