package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

func TestFixMendsACauseInAnotherFileInOneRequestUnderTheUsersRules(t *testing.T) {
	t.Parallel()
	const call = "package shop\n\nimport \"shop/list\"\n\nfunc Walk() int {\n\treturn list.depth() + Asked() + Kept()\n}\n"
	function := func(pack, name string) string {
		return "package " + pack + "\n\nfunc " + name + "() int { return 1 }\n"
	}
	u, _ := openShop(t, editor.Options{Profile: editor.VSCode}, "go.mod", "module shop\n", "walk.go", call, "list/list.go", function("list", "depth"),
		"asked.go", function("shop", "Asked"), "kept.go", function("shop", "Kept"), "unseen.go", function("shop", "Unseen"),
		"opencode.json", `{"permission": {"edit": {"*": "allow", "*asked.go": "ask", "*kept.go": "deny"}}}`)
	b, disk := u.Open("walk.go"), u.Disk()
	fix := func(name, old, now string) *model.Route {
		route := u.Script(say("<find>depth()</find><replace>Depth()</replace>\n<other-file path=\"" + name + "\">\n<find>" + old + "</find><replace>" + now + "</replace>\n</other-file>"))
		b.At("list.depth").WithError("name depth not exported by package list").Run("fix", "")
		return route
	}
	for _, name := range []string{"kept.go", "unseen.go", "../outside.go"} {
		route := fix(name, "return 1", "return 2")
		require.Contains(t, u.AwaitEnd().End, "nothing was changed")
		require.Contains(t, route.Requests()[1].Prompt(), name+" is not another file")
	}
	fix("asked.go", "return 1", "return 2")
	answer(t, u, b, "edit asked.go", "Reject")
	u.AwaitEnd()
	require.Equal(t, call, b.Text())
	require.Equal(t, disk, u.Disk())

	route := fix("list/list.go", "func depth", "func Depth")
	require.Contains(t, u.AwaitEnd().End, "Changed 2 files")
	require.Len(t, route.Requests(), 1)
	require.Equal(t, swap(call, "depth", "Depth"), b.Text())
	other := u.Open("list/list.go")
	require.Equal(t, function("list", "Depth"), other.Text())
	u.Run("revert")
	b.AwaitText(call)
	other.AwaitText(function("list", "depth"))
}
