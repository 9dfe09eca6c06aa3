package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

// awaitNextEdit waits for the offer, which is a diagnostic in plain LSP.
func awaitNextEdit(b *editor.Buffer, line string) editor.Place {
	return b.AwaitMark("Next edit: " + line)
}

func TestARenameIsRepeatedWithNoModel(t *testing.T) {
	inEach(t, func(t *testing.T, options editor.Options) {
		options.Settings = testenv.Settings{"suggestions": "auto"}
		u, b := openShop(t, options, "shop.go", crlf(source), ".env", "sum=1\nother=sum\n")
		route := shared.Model.Handle("größe := 0", model.Say("<suggestion></suggestion>"))
		before := b.Text()
		b.Replace("sum :=", "größe :=")
		awaitNextEdit(b, "größe += prices[i]")
		stale := b.At("package").Actions()
		b.At("package").Actions().Click("Next edit, on line 7")
		at := awaitNextEdit(b, "return größe")

		t.Log("a menu that was left open takes nothing")
		stale.Click("Next edit")
		u.AwaitTold("has changed since")

		t.Log("one key goes there, and the same key takes it")
		b.At("package").Run("nextEdit", "")
		u.Await("the cursor to be moved", func(s editor.State) bool { return len(s.Shown) == 1 })
		require.Contains(t, b.Text(), "return sum")
		at.Run("nextEdit", "")
		b.AwaitText(swap(before, "sum", "größe"))
		b.AwaitNoMarks()

		t.Log("typing withdraws an offer")
		b.Replace("(n int", "(whole int")
		awaitNextEdit(b, "return whole / 2")
		b.TypeAfter("package shop", " ")
		b.AwaitNoMarks()

		secret := u.Open(".env")
		secret.Replace("sum=", "total=")
		secret.At("total").Run("nextEdit", "")
		u.AwaitTold("may hold a secret")
		for _, request := range route.Requests() {
			require.NotContains(t, request.Prompt(), "signature", "completions are all that may be asked for")
		}
	}, editor.Helix, editor.Eglot)
}

func TestCallsFollowANewParameter(t *testing.T) {
	if shared.OpenCode.V1 {
		t.Skip("1.x has no one-shot call, as TestCoreSuggestions shows")
	}
	t.Parallel()
	const callers = "\nfunc Quarter(n int, up bool) int {\n\t// Half it twice.\n\tn = Half(n)\n\treturn Half(\n\t\tn,\n\t)\n}\n\nvar one, two = Half(2), 2\n\nvar three = Half(6)\n"
	u, b := openShop(t, editor.Options{Profile: editor.Eglot, Settings: testenv.Settings{"suggestions": "manual"}}, "shop.go", source+callers)
	route := shared.Model.Handle("func Half(n int, up bool)", model.Say("<think><use1>\nno\n</use1></think>Here you are:\n<use1>\nn = Half(n, up)\n</use1>\n"+
		"<use2>\n\treturn Half(\n\t\tn,\n\t\tup,\n\t)\n</use2>\n<use3>\nThis one needs no change (I think)\n</use3>\n<use4>\nvar three = Half(6, fal"))
	before := b.Text()
	b.TypeAfter("func Half(n int", ", up bool")
	require.Empty(t, route.Requests())
	b.At("func Half").Run("nextEdit", "")
	awaitNextEdit(b, "n = Half(n, up)").Run("nextEdit", "")
	awaitNextEdit(b, "up,").Run("nextEdit", "")
	b.AwaitText(swap(before, "func Half(n int", "func Half(n int, up bool", "= Half(n)", "= Half(n, up)", "\t\tn,\n", "\t\tn,\n\t\tup,\n"))
	b.AwaitNoMarks()
	prompt := u.AwaitRequest(route, 0).Prompt()
	require.Contains(t, prompt, "func Quarter(n int, up bool)")
	require.NotContains(t, prompt, "prices")
	require.Equal(t, 4, strings.Count(prompt, "<context>"))
	require.Len(t, route.Requests(), 1)
}

func TestAnEditAtTheCursorArrivesAsGhostText(t *testing.T) {
	t.Parallel()
	const added = "\tif n < 0 {\n\t\treturn 0\n\t}"
	spaced := swap(source, "\treturn n / 2", "\n\treturn n / 2")
	want := swap(spaced, "\n\treturn n / 2", added+"\n\treturn n / 2")
	u, b := openShop(t, editor.Options{Profile: editor.VSCode, Extensions: []string{"marks", "status"}, Settings: testenv.Settings{"suggestions": "manual"}}, "shop.go", spaced)
	route := u.Script(replacement(swap(half, "\treturn n", added+"\n\treturn n")))
	at := b.At("\n\treturn n / 2")
	at.Run("edit", "guard it")
	require.Contains(t, u.AwaitEnd().End, "Tab takes it")
	items, err := b.Suggest(strings.Index(spaced, "\n\treturn n / 2"), true)
	require.NoError(t, err)
	require.Equal(t, want, b.With(items[0]))
	require.Equal(t, spaced, b.Text())
	require.Len(t, route.Requests(), 1)

	t.Log("one that was dropped can be had back")
	u.Run("revert")
	u.AwaitTold("Discarded")
	u.Run("redo")
	u.Await("the proposal", func(s editor.State) bool { return s.Status.Proposals == 1 })
	u.Run("keep")
	b.AwaitText(want)

	t.Log("an Edit that changes other text lands as ever")
	u.Script(replacement(newTotal))
	b.At("sum := 0").Run("edit", "use range")
	b.AwaitText(swap(want, oldTotal, newTotal))
}
