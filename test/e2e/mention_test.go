package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

func TestAnyInstructionCanMentionSymbolsBuffersAndWhatIsStaged(t *testing.T) {
	t.Parallel()
	hidden := func(name string) string { return "package shop\n\nfunc " + name + "() { println(\"classified\") }\n" }
	u := launch(t, testenv.Setup{Git: true, Editor: editor.Options{Profile: editor.VSCode}, Files: shop(
		"opencode.json", readRules, ".gitignore", "ignored.go\n", "list/options.go", options, "list/notes.txt", "beside it\n",
		"denied.go", hidden("Denied"), "asked.go", hidden("Asked"), "ignored.go", hidden("Ignored"), "key.txt", privateKey, "big.txt", strings.Repeat("large\n", 50_000))})
	b, list := u.Open("shop.go"), u.Open("list/options.go")
	list.Replace("a body", "an unsaved body")
	ask := func(at editor.Place, action, instruction string) string {
		route := u.Script(pairs("sum := 0", "sum := 0 "))
		at.Run(action, instruction)
		u.AwaitEnd()
		require.NotContains(t, route.Requests()[0].Text(), "classified")
		return route.Requests()[0].Prompt()
	}

	for _, action := range []string{"explain", "edit", "agent"} {
		sent := ask(b.At("Total("), action, "like @Options.Deep(), not @Denied, @Asked, @Ignored or @nobody")
		require.Contains(t, sent, "<symbol name=\"Options.Deep in list/options.go\">\n// Deep reports", action)
		require.Contains(t, sent, "an unsaved body", action)
	}
	require.Contains(t, ask(list.At("Deep()"), "explain", "see @notes.txt"), "beside it")
	require.Contains(t, ask(b.At("Total("), "explain", "is it in @staged?"), "Not sent, as nothing is staged.")
	stage(u, "go.mod", "module store\n", "denied.go", hidden("Other"))
	require.Contains(t, ask(b.At("Total("), "explain", "is it in @staged?"), "+module store")

	u.Write(u.Home+"/outside.txt", "classified\n")
	for _, name := range []string{"denied.go", "asked.go", "key.txt", "big.txt", u.Home + "/outside.txt"} {
		u.Open(name)
	}
	sent := ask(b.At("Total("), "explain", "compare @buffers")
	require.Contains(t, sent, "an unsaved body")
	require.NotContains(t, sent, "large\n")
	u.AwaitTold("Not all of the open files", "asked.go", "denied.go", "key.txt", "big.txt", "outside.txt")
	require.Empty(t, u.State().Prompts)

	b.TypeBefore("func Half", "// ai? is it like @Deep\n")
	route := u.Script(say("No."))
	b.At("// ai?").Lenses().Click("is it like")
	require.Contains(t, u.AwaitRequest(route, 0).Prompt(), "an unsaved body")
	u.AwaitEnd()
}
