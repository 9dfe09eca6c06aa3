package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

const (
	options = "package list\n\n// Options say what is listed.\ntype Options struct {\n\tShowHidden bool\n\tDepth int\n}\n\n" +
		"// Deep reports whether folders are entered.\nfunc (o Options) Deep() bool {\n\treturn o.Depth > 1 // a body\n}\n"
	walk = "package shop\n\nimport \"shop/list\"\n\nfunc Walk(opts list.Options) int {\n\tif opts.Hidden {\n\t\treturn Secret() + Asked() + Ignored()\n\t}\n\treturn Half(2)\n}\n"
)

func TestAQuickActionIsShownWhatItsTargetUsesUnderTheUsersRules(t *testing.T) {
	t.Parallel()
	function := func(name string) string {
		return "package shop\n\n// " + name + " is classified.\nfunc " + name + "() int { return Walk(list.Options{}) }\n"
	}
	u := launch(t, testenv.Setup{Git: true, Editor: editor.Options{Profile: editor.VSCode}, Files: shop(
		"list/options.go", options, "walk.go", walk, "secret.go", function("Secret"), "asked.go", function("Asked"), "ignored.go", function("Ignored"),
		"main.go", "package shop\n\nfunc Main() {\n\tprintln(Walk(defaults))\n}\n", ".gitignore", "ignored.go\n",
		"opencode.json", `{"permission": {"read": {"*": "allow", "secret.go": "deny", "asked.go": "ask"}}}`)})
	u.Open("ignored.go")
	u.Open("list/options.go").Replace("\tDepth int\n", "\tDepth int\n\tUnsaved bool\n")
	b := u.Open("walk.go")
	fix := func() string {
		route := u.Script(pairs("return Half(2)", "return Half(2) "))
		b.At("opts.Hidden").WithError("opts.Hidden undefined (type list.Options has no field or method Hidden)").Run("fix", "")
		require.Contains(t, u.AwaitEnd().End, "Changed")
		return route.Requests()[0].Prompt()
	}
	sent := fix()
	for _, want := range []string{"// Options say what is listed.", "\tShowHidden bool", "\tUnsaved bool", "func (o Options) Deep() bool\n", "func Half(n int) int", "func Main() {\n\tprintln(Walk(defaults))"} {
		require.Contains(t, sent, want)
	}
	require.NotContains(t, sent, "a body")
	require.NotContains(t, sent, "classified")
	require.NotContains(t, sent, "list.Options{}")
	u.Run("log")
	u.AwaitShown("## Sent", "declarations: list/options.go", "caller: main.go:4")

	u.Write("more.go", "package shop\n\nfunc Fresh() {}\n")
	b.Replace("\tif opts", "\tFresh()\n\tif opts")
	require.Contains(t, fix(), "func Fresh() {}")
	u.Write(".gitignore", "ignored.go\nmore.go\n")
	require.NotContains(t, fix(), "func Fresh() {}")
}

func TestAnEmptyFileIsShownItsPackage(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, editor.Options{Profile: editor.VSCode}, "new.go", "")
	route := u.Script(replacement("package shop"))
	u.Open("new.go").At("").Run("edit", "start it")
	u.AwaitEnd()
	require.Contains(t, route.Requests()[0].Prompt(), "package shop\nfunc Total(prices []int) int\nfunc Half(n int) int\n")
}

func TestAFollowUpSendsOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	long := []byte(source)
	for i := range 1000 {
		long = fmt.Appendf(long, "\nfunc F%d() int {\n\treturn %[1]d * 7\n}\n", i)
	}
	u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "shop.go", string(long))
	route := u.Handle(model.Sequence(say("It adds."), say("Yes."), read("go.mod"), pairs("sum := 0", "var sum int"), say("No.")))
	b.At("Total(").Run("explain", "")
	u.AwaitEnd()
	first := route.Requests()[0].Prompt()
	require.Less(t, len(first), 16<<10)
	require.Contains(t, first, "func F60() int\n", "an outline")
	require.NotContains(t, first, "60 * 7")

	c := awaitChat(u, func() { u.Run("chat") })
	c.turn("is it right?")
	require.Less(t, len(lastMessage(route.Requests()[1])), 1000)

	b.Replace("900 * 7", "900 * 8")
	c.turn("use var")
	require.Contains(t, lastMessage(route.Requests()[2]), "-\treturn 900 * 7\n+\treturn 900 * 8\n")
	require.Contains(t, route.Requests()[3].Result(), "module shop", "it can read")
	require.Len(t, route.Requests()[3].Tools, 3)
	require.Contains(t, b.Text(), "var sum int")

	c.turn("anything else?")
	last := lastMessage(route.Requests()[4])
	require.Contains(t, last, "\tvar sum int\n")
	require.NotContains(t, last, "F1()")
}

func TestAModelThatNeedsMoreIsRetriedWithTheAgent(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	route := u.Handle(model.Sequence(say("I need to see the price list."), edit("shop.go", oldLoop, newLoop), say("Done.")))
	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().End, "I need to see the price list.")
	b.AwaitMark("I need to see").Actions().Click("Retry with the agent")
	b.AwaitText(refactored)
	require.Contains(t, route.Requests()[1].Prompt(), "simpler and clearer")
}

func TestAnEditThatNamesWhatItNeedsIsSentThatOnce(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode},
		"tax/tax.go", "package tax\n\nfunc Rate() int {\n\treturn 19\n}\n", "tax/round.go", "package tax\n\nconst (\n\tUp = iota\n)\n\nfunc Round(cents int) int {\n\treturn cents\n}\n",
		"tax/hidden.go", "package tax\n\nconst Code = \"s3cret\"\n", ".gitignore", "hidden.go\n")
	need := say("I need to see `tax.Rate`, `Code`, `tax/round.go`, `tax/hidden.go` and `../other.go`.")
	route := u.Handle(model.Sequence(need, pairs(oldLoop, newLoop), need, need))
	b.At("Total(").Run("refactor", "")
	b.AwaitText(refactored)
	require.Contains(t, u.AwaitEnd().End, "Changed")
	sent := route.Requests()[1].Prompt()
	require.Contains(t, sent, "func Rate() int {\n\treturn 19\n}")
	require.Contains(t, sent, "func Round(cents int) int\n")
	require.NotContains(t, sent, "s3cret")

	b.At("Total(").Run("refactor", "")
	require.Contains(t, u.AwaitEnd().End, "I need to see")
	require.Len(t, route.Requests(), 4)
}

func TestTestsIsHandedTheTestFileAndTheCommand(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, code, tests, command string }{
		{"cart/cart.go", "package cart\n\nfunc Add() {}\n", "cart/cart_test.go", "go test ./cart"},
		{"src/cart.py", "def Add():\n    pass\n", "tests/test_cart.py", "python3 -m pytest -q ./tests/test_cart.py"},
		{"web/src/cart.ts", "export function Add() {}\n", "web/src/cart.test.ts", "cd web && npm test -- ./src/cart.test.ts"},
	} {
		u, _ := openShop(t, editor.Options{Profile: editor.VSCode}, c.file, c.code, c.tests, "the_existing_test\n",
			"pyproject.toml", "", "web/package.json", `{"scripts": {"test": "vitest run"}}`)
		route := u.Script(write(c.tests, "the_existing_test\nanother\n"), say("Added."))
		u.Open(c.file).At("Add").Run("tests", "")
		require.Contains(t, u.AwaitEnd().End, "Changed "+c.tests, "it need not read the file first")
		require.Contains(t, route.Requests()[0].Prompt(), fmt.Sprintf("<tests name=%q>\nthe_existing_test\n</tests>\n<test-command>\n%s\n", c.tests, c.command))
	}
}
