package e2e_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
)

func rename(from, to string) model.Reply {
	return model.Use("rename", model.Args{"path": from, "newPath": to})
}

func TestAProjectOpenedThroughALinkKeepsItsNames(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "link")
	u := newUser(t, shared, testenv.Setup{Files: shop("notes.txt", "old\n"), Editor: editor.Options{Folders: []string{link}}})
	require.NoError(t, os.Symlink(u.Dir, link))
	b := u.Launch().Open("shop.go")
	b.Replace("n / 2", "n / 4")
	u.Script(edit("shop.go", "n / 4", "n >> 2"), edit(filepath.Join(link, "notes.txt"), "old", "new"), say("Done."))
	b.At("Half").Run("agent", "change both")
	u.AwaitEnd()
	buffers := maps.Clone(u.State().Buffers)
	maps.DeleteFunc(buffers, func(path, _ string) bool { return filepath.Ext(path) == ".md" }) // the summary
	require.Equal(t, map[string]string{
		filepath.Join(link, "shop.go"): swap(source, "n / 2", "n >> 2"), filepath.Join(link, "notes.txt"): "new\n",
	}, buffers)
	b.AwaitMark("changed")
}

func TestAFileThatIsClosedOrRewrittenDuringATask(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix})
	refactorWhile(t, u, b, func() {
		b.Close()
		u.Write("shop.go", "// from another branch\n"+source)
	})
	b = u.Open("shop.go")
	require.Equal(t, "// from another branch\n"+refactored, b.Text())

	b.Undo()
	task := refactorWhile(t, u, b, func() {
		b.Close()
		require.NoError(t, os.Remove(b.Path()))
	})
	require.Contains(t, task.End, "shop.go is gone")
	require.NoFileExists(t, b.Path())
}

func TestMixedLineEndsAreLeftAsTheyAre(t *testing.T) {
	t.Parallel()
	mixed := func(text string) string {
		return swap(crlf(text), "package shop\r\n", "package shop\n", "n / 2\r\n", "n / 2\n")
	}
	u, b := openShop(t, editor.Options{Profile: editor.Helix}, "shop.go", mixed(source))
	refactorWhile(t, u, b, func() {})
	require.Equal(t, mixed(refactored), b.Text())
}

func TestARenamedOrRestoredFileKeepsItsSpellingAndMode(t *testing.T) {
	t.Parallel()
	const script = "\uFEFFecho one\r\necho two"
	u, b := openShop(t, editor.Options{Profile: editor.Helix}, "run.bat", script, "old.bat", script)
	require.NoError(t, os.Chmod(u.Path("run.bat"), 0o700))
	before := u.Disk()
	u.Script(rename("run.bat", "bin/run.bat"), model.Use("delete", model.Args{"path": "old.bat"}), say("Done."))
	b.At("Half").Run("agent", "tidy up")
	answer(t, u, b, "old.bat", "Allow once")
	u.AwaitEnd()
	require.Equal(t, shop("bin/run.bat", script), u.Disk())

	u.Run("revert")
	u.AwaitTold("Reverted")
	require.Equal(t, before, u.Disk())
	info, err := os.Stat(u.Path("run.bat"))
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())
}

func TestRenamingAFileLosesNoTyping(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{Profile: editor.Helix}, "notes.txt", "saved\n")
	notes := u.Open("notes.txt")
	notes.Append("unsaved\n")
	last, release := held(say("Done."))
	route := u.Script(rename("notes.txt", "moved.txt"), last)
	b.At("Half").Run("agent", "move the notes")
	u.AwaitRequest(route, 1)
	notes.Append("typed meanwhile\n")
	release()
	u.AwaitEnd()
	require.Equal(t, shop("moved.txt", "saved\nunsaved\ntyped meanwhile\n"), u.Disk())
}

func TestTwoTasksInARowOnAnUnopenedFile(t *testing.T) {
	t.Parallel()
	u, b := openShop(t, editor.Options{}, "notes.txt", "one\n\ntwo\n")
	for _, word := range []string{"one", "two"} {
		u.Script(edit("notes.txt", word, word+"!"), say("Done."))
		b.At("Half").Run("agent", "stress "+word)
		u.AwaitEnd()
	}
	require.Equal(t, "one!\n\ntwo!\n", u.Open("notes.txt").Text())
}
