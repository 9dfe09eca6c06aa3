package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const (
	goTest = "package shop\n\nimport \"testing\"\n\nfunc TestTriple(t *testing.T) {\n" +
		"\tif got := Triple(2); got != 5 {\n\t\tt.Fatalf(\"got %d\", got)\n\t}\n}\n"
	jsTest = "import test from 'node:test';\nimport assert from 'node:assert';\nimport { triple } from './shop.mjs';\n\n" +
		"test('triple', () => assert.equal(triple(2), 5, 'got ' + triple(2)));\n"
)

func TestTestsAreProvedOnUnsavedCodeBeforeTheyLand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files                   testenv.Files
		file, unsaved           string
		testFile, test, command string
	}{
		"Go": {shop(), "shop.go", "\nfunc Triple(n int) int { return 3 * n }\n", "shop_test.go", goTest, "go test -vet=off ./..."},
		"JavaScript": {
			testenv.Files{"shop.mjs": "import three from 'three';\n", ".gitignore": "node_modules\n", "node_modules/three/index.js": "module.exports = 3;\n"},
			"shop.mjs", "\nexport function triple(n) { return three * n; }\n", "shop.test.mjs", jsTest, "node --test shop.test.mjs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := launch(t, testenv.Setup{Files: c.files, Git: true})
			b := u.Open(c.file)
			b.Append(c.unsaved)
			last, release := held(say("The test passes."))
			route := u.Script(write(c.testFile, c.test), shell(c.command), edit(c.testFile, " 5", " 6"), shell(c.command), last)
			b.At("riple(").Lenses().Click("Tests")
			answer(t, u, b, c.command, "Always allow")

			ran := u.AwaitRequest(route, 4).Results
			require.Contains(t, ran[1], "got 6")
			require.NotContains(t, ran[3], "got 6")
			require.Equal(t, c.files, u.Disk(), "nothing changes before delivery")
			release()
			task := u.AwaitEnd()
			require.Contains(t, task.End, "`"+c.command+"`, passed")
			require.Contains(t, task.Reports, "running "+c.command)
			c.files[c.testFile] = swap(c.test, " 5", " 6")
			require.Equal(t, c.files, u.Disk())

			u.Run("log")
			u.AwaitShown(c.command, "got 6", "The test passes.", "Cost: $")
		})
	}
}

func TestCoreTestsAddToAnUnopenedFileWithOurToolsAlone(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		const added = "func TestHalf(t *testing.T) {}\n\nfunc TestTriple(t *testing.T) {\n\tif got"
		u, b := openShop(t, o, "shop_test.go", crlf(goTest))
		b.Replace("n / 2", "n >> 1")
		route := u.Script(
			model.Use("glob", model.Args{"pattern": "*_test.go"}), model.Use("grep", model.Args{"pattern": ">> 1"}), read("shop.go"),
			edit("shop_test.go", "func TestTriple(t *testing.T) {\n\tif got", added), say("All of them pass."))
		click(t, u, b.At("Half("), "Tests")
		task := u.AwaitEnd()
		for i, found := range []string{"shop_test.go", "return n >> 1", "return n >> 1"} {
			require.Contains(t, results(route)[i], found)
		}
		first := route.Requests()[0]
		for _, tool := range first.Tools {
			require.True(t, strings.HasPrefix(tool, strings.TrimSuffix(first.Tool("read"), "read")) && tool != "read", "%s is not ours", tool)
		}
		require.Contains(t, task.Reports, "reading shop.go")
		require.Contains(t, task.End, "Left unsaved: shop_test.go")
		require.Contains(t, task.End, "No command was run")

		require.Equal(t, crlf(goTest), u.Disk()["shop_test.go"])
		u.Open("shop_test.go").Save()
		require.Equal(t, crlf(swap(goTest, "func TestTriple(t *testing.T) {\n\tif got", added)), u.Disk()["shop_test.go"])
	})
}

func TestTheVerdictComesFromTheExitCodeAndAFormattersWorkLands(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{}, ".gitignore", "*.out\n")
	b.Replace("n / 2", "n/2")
	u.Script(shell("gofmt -w shop.go; echo built > a.out; exit 3"), say("Everything passed."))
	b.At("Half").Run("agent", "format it")
	answer(t, u, b, "gofmt -w shop.go", "Allow once")
	require.Contains(t, u.AwaitEnd().End, "failed with exit code 3")
	require.Equal(t, source, b.Text())
	require.NoFileExists(t, u.Path("a.out"))
}

func TestCancelEndsACommandAndItsChildren(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	sleep := uniqueSleep()
	route := u.Script(edit("shop.go", "n / 2", "0"), shell(sleep+" & wait"), say("Done."))
	b.At("Half").Run("agent", "wait")
	answer(t, u, b, sleep, "Allow once")
	var pid int
	eventually(t, "the command", func() bool {
		pid = pidOf(sleep)
		return pid != 0
	})
	u.Run("cancel")
	require.Contains(t, u.AwaitEnd().End, "Cancelled")
	eventually(t, "the command's child to end", func() bool { return !isRunning(pid) })
	require.Len(t, results(route), 1, "the model is not asked again")
	require.Equal(t, source, b.Text())
}

func TestFiveTasksAtOnceOnOverlappingFiles(t *testing.T) {
	t.Parallel()
	const lines = "one\n\ntwo\n\nthree\n\nfour\n"
	u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "a.txt", lines, "b.txt", lines)
	open := u.Open("a.txt")
	last, release := held(say("Done."))
	var routes []*model.Route
	for i, word := range []string{"one", "two", "three", "four", "four"} {
		marker, changed := fmt.Sprintf("%s task %d.", u.Home, i), fmt.Sprint(word, i)
		routes = append(routes, shared.Model.Handle(marker, model.Script(
			edit("a.txt", word, changed), edit("b.txt", word, changed), read("a.txt"), last)))
		b.At("Half").Run("agent", marker)
	}
	for i, route := range routes {
		seen := u.AwaitRequest(route, 3).Result()
		for j, word := range []string{"one0", "two1", "three2", "four3", "four4"} {
			require.Equal(t, i == j, strings.Contains(seen, word), "task %d sees only its own draft:\n%s", i, seen)
		}
	}
	release()
	u.AwaitEnd()
	require.Regexp(t, "^one0\n\ntwo1\n\nthree2\n\nfour[34]\n$", open.Text())
	require.Equal(t, open.Text(), u.Open("b.txt").Text(), "each task landed whole or not at all")
	open.AwaitMark("proposal")
}

func TestManyFilesLandWholeAndOneRevertUndoesThem(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o, "notes.txt", "old notes\n", "junk.txt", "junk\n", "from.txt", "moved\n")
		b.Append("// unsaved\n")
		before := u.Disk()
		u.Script(
			edit("shop.go", "n / 2", "n >> 1"), edit("notes.txt", "old", "new"), write("docs/new.md", "# New\n"),
			rename("from.txt", "to.txt"), model.Use("delete", model.Args{"path": "junk.txt"}), say("Done."))
		b.At("Half").Run("agent", "reorganise")
		answer(t, u, b, "junk.txt", "Allow once")
		require.Regexp(t, `5 files: .*\+3 -3.*Left unsaved: notes.txt, shop.go`, u.AwaitEnd().End)
		require.Equal(t, shop("notes.txt", "old notes\n", "docs/new.md", "# New\n", "to.txt", "moved\n"), u.Disk())
		notes := u.Open("notes.txt")
		require.Equal(t, "new notes\n", notes.Text())

		click(t, u, b.At("n >> 1"), "Revert all")
		u.AwaitTold("Reverted")
		require.Equal(t, source+"// unsaved\n", b.Text())
		require.Equal(t, "old notes\n", notes.Text())
		require.Equal(t, before, u.Disk())
	}, editor.Neovim, editor.Helix, editor.Eglot)
}

func TestWhenTheEditorRefusesOneFileAllOfThemWait(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "z.txt", "old\n")
	before, z := u.Disk(), u.Open("z.txt")
	u.OnEdit(func(e editor.Edit) editor.Verdict {
		if filepath.Base(e.Changes[0].Path()) == "z.txt" {
			return editor.Refuse
		}
		return editor.Apply
	})
	u.Script(edit("shop.go", "n / 2", "n >> 1"), edit("z.txt", "old", "new"), write("new.txt", "new\n"), say("Done."))
	b.At("Half").Run("agent", "change three files")
	require.Contains(t, u.AwaitEnd().End, "refused to change z.txt")
	require.Equal(t, source, b.Text())
	require.Equal(t, before, u.Disk())

	u.OnEdit(nil)
	b.AwaitMark("proposal").Actions().Click("Apply all")
	u.AwaitTold("Changed 3 files")
	require.Equal(t, []string{swap(source, "n / 2", "n >> 1"), "new\n", "new\n"}, []string{b.Text(), z.Text(), u.Disk()["new.txt"]})

	u.Open("new.txt").Append("mine\n")
	u.Run("revert")
	u.AwaitTold("Kept new.txt")
	require.Equal(t, source, b.Text())
	require.FileExists(t, u.Path("new.txt"))
}

func TestANewFileNeverReplacesOneThatAppearedMeanwhile(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	last, release := held(say("Done."))
	route := u.Script(edit("shop.go", "n / 2", "0"), write("new.txt", "the model's\n"), last)
	b.At("Half").Run("agent", "add a file")
	u.AwaitRequest(route, 2)
	u.Write("new.txt", "the user's\n")
	release()
	require.Contains(t, u.AwaitEnd().End, "new.txt exists")
	require.Equal(t, "the user's\n", u.Disk()["new.txt"])
	require.Empty(t, u.State().Edits)
}

func TestReviewFindingsAreDiagnosticsWithFixAndDismiss(t *testing.T) {
	t.Parallel()
	u := launch(t, testenv.Setup{Git: true, Editor: editor.Options{Profile: editor.Helix}})
	b := u.Open("shop.go")
	b.Replace("sum := 0", "sum := 1")
	finding := func(line int, message string) model.Reply {
		return model.Use("finding", model.Args{"path": "shop.go", "line": line, "message": message})
	}
	route := u.Script(finding(5, "The sum starts at one."), finding(13, "It rounds down."), edit("shop.go", "n / 2", "0"), say("Two problems."))
	u.Run("review")
	require.Contains(t, u.AwaitEnd().End, "2 findings")
	require.Contains(t, route.Requests()[0].Prompt(), "+\tsum := 1", "unsaved changes are reviewed")
	require.Empty(t, u.State().Edits)
	require.Equal(t, 4, b.AwaitMark("starts at one").Range.Start.Line)

	b.AwaitMark("rounds down").Actions().Click("Dismiss")
	awaitMarks(u, b, 1)
	route = u.Script(pairs("sum := 1", "sum := 0"))
	b.AwaitMark("starts at one").Actions().Click("Fix finding")
	u.AwaitEnd()
	require.Contains(t, route.Requests()[0].Prompt(), "The sum starts at one.")
	require.Equal(t, source, b.Text())
}

func TestTheBudgetWarnsThenInterruptsAndCanBeExtendedOnce(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Settings: testenv.Settings{"budget": testenv.Settings{"steps": 5}}})
	route := u.Handle(func(r model.Request) model.Reply { return write(fmt.Sprintf("%d.txt", r.Index), "more\n") })
	b.At("Half").Run("agent", "go on for ever")
	u.AwaitTold("80% of the budget")
	answer(t, u, b, "reached its budget", "Continue once")
	require.Contains(t, u.AwaitEnd().End, "stopped at its budget")
	require.InDelta(t, 11, len(route.Requests()), 1, "an interrupt may meet the next request")
	require.Equal(t, shop(), u.Disk())
	b.AwaitMark("proposal")

	// $3 a million tokens makes each step cost $0.51, in a context of 200,000.
	u.Forget()
	u.Configure(testenv.Settings{"budget": testenv.Settings{"cost": 0.5, "steps": 0}, "lenses": []string{}})
	eventually(t, "the settings", func() bool { return len(b.At("Total(").Lenses().Items) == 0 })
	costly := read("shop.go")
	costly.Usage = model.Usage{Input: 167_000, Output: 600}
	// So full a context makes OpenCode ask for a summary, whose cost must not race the interrupt.
	u.Handle(model.Sequence(costly, model.Reply{Silent: true}))
	b.At("Half").Run("agent", "read a lot")
	u.AwaitTold("context is 84% full")
	answer(t, u, b, "$0.51", "Stop")
	require.Contains(t, u.AwaitEnd().End, "stopped at its budget")
}
