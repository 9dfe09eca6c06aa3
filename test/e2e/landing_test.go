package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const elided = beforeLoop + "\t// the loop and the result stay the way they were\n}"

func TestADoubtfulReplyIsAskedForOnceMore(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	route := u.Handle(model.Sequence(replacement(elided), replacement(newTotal)))
	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().End, "Changed shop.go")
	require.Equal(t, refactored, b.Text())
	second := route.Requests()[1]
	require.Contains(t, second.Prompt(), "would take the place of")
	require.Contains(t, second.Text(), "<target>", "it is the same session")

	b.Undo()
	route = u.Script(replacement(elided))
	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().End, "left part of the code out")
	require.Len(t, route.Requests(), 2)
	require.Equal(t, source, b.Text())
}

func TestTheAgentsEditsAreDoubtedAsRepliesAre(t *testing.T) {
	t.Parallel()
	notes := []byte(strings.Repeat("filler\n", 5))
	for i := range 3000 {
		notes = fmt.Appendf(notes, "line %d of the notes\n", i)
	}
	long := string(notes)
	u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "notes.txt", long, "quote.txt", "say “hello”  \nto all\n")
	route := u.Script(
		read("shop.go"), write("shop.go", swap(source, oldTotal, elided)), edit("shop.go", "i < len", "i &lt;= len"),
		model.Use("read", model.Args{"path": "notes.txt", "limit": 5}), write("notes.txt", "filler\n"),
		edit("quote.txt", "say \"hello\"\nto all", "say \"hello\"\nto both"),
		write("shop.go", "package shop\n"), write("new.py", "```python\npass\n```\n"), say("Done."))
	b.At("Half").Run("agent", "tidy up")
	require.Contains(t, u.AwaitEnd().End, "Changed quote.txt, +1 -1")
	said := results(route)
	require.Contains(t, said[1], "left part of the code out")
	require.Contains(t, said[2], "escaped as HTML")
	require.Contains(t, said[4], "that you have not seen")
	require.Contains(t, said[6], "left part of the file out")
	require.Contains(t, said[7], "is a fence")
	require.Equal(t, "say “hello”  \nto both\n", u.Open("quote.txt").Text())

	insists := write("shop.go", swap(source, oldTotal, elided))
	u.Script(read("shop.go"), insists, insists, say("Done."))
	b.At("Half").Run("agent", "once more")
	require.Contains(t, u.AwaitEnd().End, "Nothing was applied")
	require.Equal(t, source, b.Text())
}

func TestAChangeFollowsItsFunctionAboveATwin(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		twin := swap(oldTotal, "Total", "Sum") + "\n\n"
		u, b := openShop(t, o, "shop.go", swap(source, oldTotal, twin+oldTotal))
		task := refactorWhile(t, u, b, func() {
			b.Replace(oldTotal+"\n\n", "")
			b.TypeBefore(twin, oldTotal+"\n\n")
		})
		require.Equal(t, swap(source, oldTotal+"\n\n", newTotal+"\n\n"+twin), b.Text(), task.End)
	})
}

func TestAMergeThatWouldNotParseWaits(t *testing.T) {
	t.Parallel()
	const code = "def f(a):\n    if a:\n        one()\n        two()\n    return a\n"
	u, _ := openShop(t, editor.Options{Profile: editor.Neovim}, "f.py", code)
	b := u.Open("f.py")
	reply, release := held(replacement(strings.TrimSpace(swap(code, "        two()\n", ""))))
	route := u.Script(reply)
	b.At("def f").Run("refactor", "")
	u.AwaitRequest(route, 0)
	b.Replace("        one()\n", "")
	release()
	require.Contains(t, u.AwaitEnd().End, "together with your change")
	require.Equal(t, swap(code, "        one()\n", ""), b.Text())
}

func TestTwoTasksAddToOneTestFile(t *testing.T) {
	t.Parallel()
	const head = "package shop\n\nimport \"testing\"\n"
	test := func(name string) string {
		return "\nfunc Test" + name + "(t *testing.T) {\n\tt.Log(" + name + ")\n}\n"
	}
	for name, before := range map[string]string{"new": "", "existing": head + test("Old")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, start := shop(), head
			if before != "" {
				files["shop_test.go"], start = before, before
			}
			u := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Files: files})
			b := u.Open("shop.go")
			var releases []func()
			for _, function := range []string{"Total", "Half"} {
				done, release := held(say("Added."))
				route := u.Script(read("shop_test.go"), write("shop_test.go", start+test(function)), done)
				b.At(function+"(").Run("tests", "")
				u.AwaitRequest(route, 2)
				releases = append(releases, release)
			}
			for i, release := range releases {
				release()
				state := u.Await("the task's end", func(s editor.State) bool { return s.Tasks[i].End != "" })
				require.Contains(t, state.Tasks[i].End, "Changed shop_test.go")
			}
			require.Equal(t, start+test("Total")+test("Half"), u.Open("shop_test.go").Text())
		})
	}
}

func TestAFollowUpHasWhatWasAddedAtTheTargetsEdge(t *testing.T) {
	t.Parallel()
	const added = oldLoop + "\t\tsum++\n"
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	route := u.Handle(model.Sequence(replacement(strings.TrimSuffix(added, "\n")), replacement(newLoop+"\t\tsum++")))
	b.Select(oldLoop).Run("edit", "add one each time")
	u.AwaitEnd()
	awaitChat(u, func() { u.Run("chat") }).turn("use range")
	require.Contains(t, lastMessage(route.Requests()[1]), "sum++</target>")
	require.Equal(t, swap(source, oldLoop, newLoop+"\t\tsum++\n"), b.Text())
}

func TestABlockThatLeavesCodeOutIsNotApplied(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Neovim})
	u.Script(say("Like so:\n\n```go\n" + elided + "\n```"))
	c := awaitChat(u, func() { b.At("Half").Run("fileChat", "any ideas?") })
	c.await("Like so", "Ready ·")
	c.Lenses().Click("Apply to shop.go")
	u.AwaitTold("left part of the code out")
	require.Equal(t, source, b.Text())
}

func TestAResultWaitsOnAnotherBranch(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}})
	u.Git("init", "--quiet")
	u.Git("switch", "--quiet", "--create", "work")
	b := u.Launch().Open("shop.go")
	task := refactorWhile(t, u, b, func() { u.Git("switch", "--quiet", "--create", "hotfix") })
	require.Contains(t, task.End, "switched from work to hotfix")
	require.Equal(t, source, b.Text())
}
