package e2e_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

func TestCoreRefactorLandsWhileTheUserTypesAboveIt(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o)
		b.Replace("n / 2", "n >> 1")
		task := refactorWhile(t, u, b, func() {
			for _, line := range []string{"// one\n", "// two\n", "// three\n"} {
				b.TypeBefore("package", line)
			}
		})
		typed := func(text string) string { return "// one\n// two\n// three\n" + swap(text, "n / 2", "n >> 1") }
		require.Equal(t, typed(refactored), b.Text(), "the edit lands before the progress ends")
		require.Equal(t, shop(), u.Disk())
		require.Equal(t, "Refactor Total in shop.go", task.Title)
		require.True(t, task.Cancellable)
		require.Contains(t, task.Reports, "thinking")
		require.Regexp(t, `shop\.go.*unsaved.*\d s, \$0\.\d*[1-9]`, task.End)

		b.Undo()
		require.Equal(t, typed(source), b.Text(), "it is one undo step")
		b.AwaitNoMarks()
	})
}

func TestCoreExplainSendsTheBufferInOneRequestAndShowsTheAnswer(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		u, b := openShop(t, o, "AGENTS.md", "Prices are in cents.\n")
		route := u.Handle(model.Sequence(say("It **adds** them."), say("Now it starts at 100.")))
		click(t, u, b.At("Total("), "Explain")
		u.AwaitEnd()
		u.AwaitShown("It **adds** them.")
		require.Len(t, route.Requests(), 1)
		request := route.Requests()[0]
		require.Contains(t, request.Prompt(), "<target>"+oldTotal+"</target>")
		require.Contains(t, request.Text(), "Prices are in cents.")
		require.Empty(t, request.Tools)
		page := u.State().Shown[0]
		require.Equal(t, ".md", filepath.Ext(page))
		requirePrivate(t, u, page)

		b.Replace("sum := 0", "sum := 100")
		click(t, u, b.At("Total("), "Explain")
		u.AwaitEnd()
		u.AwaitShown("Now it starts at 100.")
		require.Contains(t, route.Requests()[1].Prompt(), "sum := 100")
		require.Empty(t, u.State().Edits)
	}, editor.Neovim, editor.Helix)
}

func TestASelectionIsExactInEachEncoding(t *testing.T) {
	t.Parallel()
	for _, encoding := range []editor.Encoding{editor.UTF8, editor.UTF16, editor.UTF32} {
		t.Run(string(encoding), func(t *testing.T) {
			t.Parallel()
			const line = `var greeting = join("я😀", first+"é", "😀я")` + "\n"
			u, b := openShop(t, editor.Options{Encoding: encoding})
			b.Append(swap(line, "first", ""))
			b.TypeAfter(`"я😀", `, "first")
			route := u.Script(say(`<replacement>last+"è"</replacement>`))
			b.Select(`first+"é"`).Actions().Click("Refactor")
			u.AwaitEnd()
			require.Contains(t, route.Requests()[0].Prompt(), `"я😀", <target>first+"é"</target>, "😀я")`)
			require.Equal(t, source+swap(line, `first+"é"`, `last+"è"`), b.Text())
		})
	}
}

func TestAFileKeepsItsBOMAndLineEnds(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		spelled := func(text string) string { return "\uFEFF" + crlf(text[:len(text)-1]) }
		u, b := openShop(t, o, "shop.go", spelled(source))
		refactorWhile(t, u, b, func() {})
		for _, e := range u.State().Edits[0].Changes[0].Edits {
			require.GreaterOrEqual(t, e.Range.Start.Line, 5, "only the loop is in the edit")
			require.LessOrEqual(t, e.Range.End.Line, 7)
		}
		b.Save()
		require.Equal(t, spelled(refactored), u.Disk()["shop.go"])
	})
}

func TestCodeAddedAtTheEndOfAFileBringsNoBlankLine(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		const more = "\n\nfunc Third(n int) int {\n\treturn n / 3\n}"
		u, b := openShop(t, o)
		u.Script(replacement(half + more))
		b.At("Half").Run("edit", "add Third")
		u.AwaitEnd()
		require.Equal(t, swap(source, half, half+more), b.Text())
		u.Run("revert")
		b.AwaitText(source)
	}, editor.Neovim, editor.VSCode)
}

func TestOnlyTheCodeOfAReplyLands(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{})
	for name, reply := range map[string]model.Reply{
		"prose around a block": say("Here is a simpler loop:\n\n```go\n" + newTotal + "\n```\n\nIt does the same."),
		"pairs":                pairs("i := 0; i < len(prices); i++", "_, price := range prices", "+= prices[i]", "+= price"),
		"CRLF":                 say(crlf(replacement(newTotal).Text)),
		"after reasoning":      {Reasoning: "<replacement>no</replacement>", Text: replacement(newTotal).Text},
	} {
		u.Script(reply)
		b.At("Total(").Run("refactor", "")
		task := u.AwaitEnd()
		require.Equal(t, refactored, b.Text(), "%s: %s", name, task.End)
		b.Undo()
	}

	b.Replace("\t\tsum += prices[i]\n", "\t\tprintln(`a\n  b`)\n\t\tsum += prices[i]\n")
	before := b.Text()
	u.Script(replacement("if sum > 0 {\n    println(`a\n  b`)\n}"))
	b.Select("println(`a\n  b`)").Run("edit", "only when positive")
	u.AwaitEnd()
	require.Equal(t, swap(before, "\t\tprintln(`a\n  b`)\n", "\t\tif sum > 0 {\n\t\t\tprintln(`a\n  b`)\n\t\t}\n"), b.Text(),
		"the buffer's indentation, and the string as it was")
}

func TestAnIncompleteReplyChangesNothing(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	for _, c := range []struct {
		reply       model.Reply
		told, shown string
	}{
		{say(" \n"), "was empty", ""},
		{say("I would rather not touch that."), "held no change", "I would rather not"},
		{say("```go\nfunc Total(prices []int) int {\n\tsum :="), "cut off", "sum :="},
		{say("<replacement>\nfunc Total(prices []int) int {"), "cut off", ""},
		{pairs("no such text", "x"), "not in the file", ""},
		{replacement("func Total(prices []int) int {\n\t// ... existing code ...\n}"), "left part", ""},
		{model.Reply{Text: replacement(newTotal).Text, Finish: "length"}, "cut off", ""},
	} {
		u.Script(c.reply)
		b.At("Total(").Actions().Click("Refactor")
		require.Contains(t, u.AwaitEnd().End, c.told)
		if c.shown != "" {
			u.AwaitShown(c.shown)
		}
		require.Empty(t, u.State().Edits, c.told)
	}
}

// It starts before the parallel tests do, so that its wait overlaps with them.
func TestASlowModelOutlastsHelixsTimeout(t *testing.T) {
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	reply, release := held(replacement(newTotal))
	u.Script(reply)
	b.At("Total(").Actions().Click("Refactor")
	time.AfterFunc(30*time.Second, release)
	t.Parallel()
	u.AwaitEnd()
	require.Equal(t, refactored, b.Text())
}

func TestFixSendsTheDiagnosticsAndIsOfferedOnlyWithThem(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	b.Replace("return sum", "return total")
	plain := b.At("total\n").Actions()
	require.LessOrEqual(t, len(plain.Items), 5, "%q", plain.Titles())
	for _, item := range plain.Items {
		require.Regexp(t, "^OpenCode: ", item.Title)
		require.NotContains(t, item.Kind, "quickfix")
		require.False(t, item.IsPreferred)
	}

	route := u.Script(pairs("return total", "return sum"))
	menu := b.Select("total").WithError("undefined: total").Actions()
	require.Equal(t, "OpenCode: Fix", menu.Items[0].Title)
	require.Equal(t, "quickfix", menu.Items[0].Kind)
	require.False(t, menu.Items[0].IsPreferred)
	menu.Click("Fix")
	u.AwaitEnd()
	require.Contains(t, route.Requests()[0].Prompt(), "undefined: total")
	require.Equal(t, source, b.Text())
}

func TestDocumentEditAndAskTakeTheUsersWords(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode, Extensions: []string{"ask", "page"}})
	u.Script(replacement("// Half rounds toward zero.\n" + half))
	b.At("Half").Actions().Click("More")
	answer(t, u, b, "OpenCode", "Actions on Half in shop.go ›")
	answer(t, u, b, "Actions on", "Document")
	u.AwaitEnd()
	require.Contains(t, b.Text(), "\n\n// Half rounds toward zero.\nfunc Half")

	route := u.Script(pairs("n / 2", "(n + 1) / 2"))
	b.At("Half(").Actions().Click("Edit")
	u.Answer(u.AwaitPrompt("What should change"), "round up, for $HOME and !`date`")
	u.AwaitEnd()
	require.Contains(t, route.Requests()[0].Prompt(), "round up, for $HOME and !`date`")
	require.Contains(t, b.Text(), "return (n + 1) / 2")

	reply, release := held(say("Because of the rounding, and nothing else at all."))
	route = u.Script(reply)
	b.At("Half(").Run("explain", "why the one?")
	u.AwaitShown("Because of the")
	release()
	u.AwaitEnd()
	require.Regexp(t, `why the one\?\s+Because of the rounding, and nothing else at all\.\n$`, u.AwaitShown("nothing else"))
	require.Contains(t, route.Requests()[0].Prompt(), "why the one?")
	require.Empty(t, u.State().Shown, "an editor that takes pages gets no file")
}

func TestHelixUsersTypeTheArguments(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	u.Run("edit", "with no place")
	u.AwaitTold(`"FILE" LINE`)

	route := u.Script(say("Fine."))
	u.Run("explain", "shop.go", 5, "is it right?")
	u.AwaitEnd()
	u.Run("explain", b.Path(), 6, 7)
	u.AwaitEnd()
	b.At("Half").Actions()
	u.Run("explain", "and this?")
	u.AwaitEnd()
	for i, target := range []string{oldTotal, oldLoop[:len(oldLoop)-1], half} {
		require.Contains(t, route.Requests()[i].Prompt(), "<target>"+target+"</target>")
	}
}

func TestAnAIComment(t *testing.T) {
	inEach(t, func(t *testing.T, o editor.Options) {
		const script = "def half(n):\n    # ai: round up\n    return n // 2\n"
		u, b := openShop(t, o, "half.py", script)
		route := u.Script(pairs("n // 2", "(n + 1) // 2"))
		python := u.Open("half.py")
		click(t, u, python.At("# ai:"), `"round up"`)
		u.AwaitEnd()
		require.Equal(t, "def half(n):\n    return (n + 1) // 2\n", python.Text(), "it goes with the edit")
		require.Len(t, route.Requests(), 1, "the text alone started nothing")

		route = u.Script(say("It truncates."))
		b.TypeBefore("func Half", "// ai? what of odd numbers\n")
		click(t, u, b.At("// ai?"), `"what of odd numbers"`)
		u.AwaitEnd()
		u.AwaitShown("It truncates.")
		require.Contains(t, route.Requests()[0].Prompt(), "<target>"+half+"</target>")

		u.Script(edit("shop.go", "n / 2", "n >> 1"), say("Done."))
		b.Replace("ai? what of odd numbers", "ai! use a shift")
		click(t, u, b.At("// ai!"), `"use a shift"`)
		u.AwaitEnd()
		require.Equal(t, swap(source, "n / 2", "n >> 1"), b.Text())
	}, editor.VSCode, editor.Helix)
}

func TestLensesSitOnDefinitionsEvenInBrokenCode(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{}, "shop_test.go", "package shop\n\nfunc TestHalf(t *testing.T) {}\n")
	all := []string{"Explain", "Refactor", "Tests"}
	b.Replace("sum := 0", "sum := (")
	b.Append("\ntype Cart struct{}\n\nfunc (Cart) Empty() {}\n")
	for _, name := range []string{"Total(", "Half(", "Cart struct", "Empty("} {
		require.Equal(t, all, b.At(name).Lenses().Titles(), name)
	}
	require.Len(t, b.Lenses().Items, 12)
	require.Equal(t, all[:2], u.Open("shop_test.go").Lenses().Titles())
}
