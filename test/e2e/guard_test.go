package e2e_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

func TestCacheFilesArePrivateAndPruned(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	refactorWhile(t, u, b, func() {})
	b.Save()
	u.Script(say("An answer."))
	b.At("Total(").Run("explain", "")
	u.AwaitEnd()
	awaitChat(u, func() { u.Run("chat") })
	require.NoError(t, u.Close())

	cache, weekAgo := filepath.Join(u.Home, "cache", "opencode-lsp"), time.Now().Add(-8*24*time.Hour)
	var files []string
	require.NoError(t, filepath.Walk(cache, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, path)
		if !info.IsDir() {
			files = append(files, path)
		}
		return os.Chtimes(path, weekAgo, weekAgo)
	}))
	require.GreaterOrEqual(t, len(files), 4)

	u.Launch().Open("shop.go").At("Half").Run("explain", "")
	u.AwaitEnd()
	require.NoError(t, u.Close())
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			require.True(t, info.ModTime().After(weekAgo.Add(time.Hour)), "%s is still there", path)
		}
	}
	documents, _ := filepath.Glob(filepath.Join(cache, "chats", "*", "*")) // the pattern is valid
	require.Empty(t, documents)
}

func TestOddPathsWork(t *testing.T) {
	t.Parallel()
	const name = "корзина/商店 [1]+#%41@.go"
	u := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Name: "my app é", Files: shop(name, source)})
	for _, b := range []*editor.Buffer{u.Open(name), u.OpenUnsaved("untitled:Без имени.go", source)} {
		u.Script(replacement(newTotal))
		b.At("Total(").Lenses().Click("Refactor")
		require.Contains(t, u.AwaitEnd().End, "Changed")
		require.Equal(t, refactored, b.Text())
	}
	u.Script(edit(name, "n / 2", "n >> 1"), say("Done."))
	u.Open(name).At("Half").Run("agent", "shift")
	u.AwaitEnd()
	require.Equal(t, swap(refactored, "n / 2", "n >> 1"), u.Open(name).Text())

	// An editor finds its buffer by its own spelling of the URI.
	for _, uri := range []string{"file:///C:/My%20App/shop.go", "file:///d%3A/My%20App/shop.go"} {
		document := map[string]any{"textDocument": map[string]any{"uri": uri, "languageId": "go", "version": 1, "text": source}}
		u.Notify("textDocument/didOpen", document)
		var lenses json.RawMessage
		require.NoError(t, u.Call("textDocument/codeLens", document, &lenses))
		require.Equal(t, 6, strings.Count(string(lenses), `"uri":"`+uri+`"`))
	}
}

func TestInputPastALimitIsRefusedBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("// a comment of some length\n", 10_000)
	u, b := openShop(t, editor.Options{Profile: editor.VSCode}, "big.txt", huge+huge, "latin1.go", "package shop // caf\xe9\n", "mac.go", "package shop\r\rvar A int\r")
	route := u.Script(say("An answer."))
	b.Append(huge)
	b.Select(huge).Run("refactor", "")
	u.AwaitTold("larger than 256 KB", "smaller part")
	b.At("Half").Run("edit", huge)
	u.AwaitTold("instruction is longer than 256 KB")
	b.At("Half").Run("explain", "see @big.txt")
	u.AwaitTold("more than 512 KB", "line ranges")
	u.Run("explain", "latin1.go", 1)
	u.AwaitTold("latin1.go", "not UTF-8")
	u.Run("explain", "mac.go", 3)
	u.AwaitTold("mac.go", "CR alone")
	require.Empty(t, route.Requests())

	b.At("Half").Run("explain", "")
	prompt := u.AwaitRequest(route, 0).Prompt()
	require.Less(t, len(prompt), 32<<10)
	require.Contains(t, prompt, "lines left out]", "the model is told what it does not see")
}

func TestAMenuThatIsOpenWhileTheTextMovesKeepsItsSelection(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.VSCode})
	route := u.Script(say("It halves."))
	menu := b.Select("n / 2").Actions()
	b.TypeBefore("", "// one\n// two\n")
	b.At("sum := 0").Actions()
	menu.Click("Explain")
	require.Contains(t, u.AwaitRequest(route, 0).Prompt(), "<target>n / 2</target>")
}
