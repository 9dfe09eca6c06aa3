package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/servertest"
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
	disk["opencode.json"] = u.Disk()["opencode.json"] // 1.x adds its schema there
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

const (
	rateCall = "package shop\n\nfunc Price() int {\n\treturn Rate() * 2\n}\n"
	rates    = "package shop\n\nfunc Rate() int {\n\treturn 1\n}\n\n// Last.\n"
)

func inOther(name, old, now string) string {
	return "<other-file path=\"" + name + "\">\n<find>" + old + "</find><replace>" + now + "</replace>\n</other-file>"
}

func TestFixMergesWithTypingInTheOtherFileOrWaits(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, editor.Options{Profile: editor.VSCode}, "price.go", rateCall, "rate.go", rates)
	b, other := u.Open("price.go"), u.Open("rate.go")
	fixWhile := func(old, now string, typing func()) string {
		reply, release := held(say(inOther("rate.go", old, now)))
		route := u.Script(reply)
		b.At("Rate()").WithError("wrong rate").Run("fix", "")
		u.AwaitRequest(route, 0)
		typing()
		release()
		return u.AwaitEnd().End
	}
	require.Contains(t, fixWhile("Rate() int", "Rate() uint", func() { other.Replace("Last", "End") }), "Changed rate.go")
	merged := swap(swap(rates, "Last", "End"), "Rate() int", "Rate() uint")
	require.Equal(t, merged, other.Text())

	t.Log("what the model quotes is now in a function that it never saw")
	const tax = "\nfunc Tax() uint { return 5 }\n"
	end := fixWhile("() uint", "() int64", func() { other.Replace("Rate() uint", "Rate() byte"); other.Append(tax) })
	require.Equal(t, swap(merged, "Rate() uint", "Rate() byte")+tax, other.Text())
	require.Contains(t, end, "same lines")
}

func TestFixKeepsToARuleOnTheOtherFilesSymlink(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, editor.Options{Profile: editor.VSCode}, "price.go", rateCall, "rate.go", rates, "frozen/README", "",
		"opencode.json", `{"permission": {"edit": {"*": "allow", "*frozen/*": "deny"}}}`)
	b := u.Open("price.go")
	require.NoError(t, os.Symlink("../rate.go", filepath.Join(filepath.Dir(b.Path()), "frozen", "rate")))
	route := u.Script(say(inOther("rate.go", "Rate() int", "Rate() uint")))
	b.At("Rate()").WithError("wrong rate").Run("fix", "")
	require.Contains(t, u.AwaitEnd().End, "nothing was changed")
	require.Contains(t, route.Requests()[1].Prompt(), "rate.go is not another file")
}

func TestFixIsAskedAgainForAllOfItsFiles(t *testing.T) {
	t.Parallel()
	u, _ := openShop(t, editor.Options{Profile: editor.VSCode}, "price.go", rateCall, "rate.go", rates)
	route := u.Script(say(inOther("rate.go", "misquoted", "x")))
	u.Open("price.go").At("Rate()").WithError("wrong rate").Run("fix", "")
	u.AwaitEnd()
	require.Contains(t, route.Requests()[1].Prompt(), "<other-file")
}

func TestARenameIsCalledCheckedOnlyIfAllItsUsersWere(t *testing.T) {
	withEachServer(t, func(t *testing.T, s servertest.Server, _ servertest.Project) {
		files := []string{"few.py", "def alone() -> int:\n    return 1\n", "many.py", "def common() -> int:\n    return 1\n"}
		for i := range 61 {
			files = append(files, fmt.Sprintf("user%d.py", i), "import many\n")
		}
		u := withServer(t, s, files...).Launch()
		route := u.Script(renameSymbol("few.py", 1, "alone", "single"), renameSymbol("many.py", 1, "common", "usual"), say("Done."))
		u.Open("few.py").At("alone").Run("agent", "Rename both.")
		u.AwaitEnd()
		require.Contains(t, results(route)[0], "needs no build")
		require.Regexp(t, `files checked\.$`, results(route)[1])
	}, servertest.Ty)
}
