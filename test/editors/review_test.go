//go:build editors

package editors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

const taxes = "package tax\n\n// Rate is in percent.\nconst Rate = 20\n\nfunc Of(cents int) int {\n\tprintln(\"debug\", cents)\n\treturn cents * Rate / 100\n}\n"

// A reviewWorld has a second package, which the agent changes too, and a third, which it adds.
type reviewWorld struct {
	*world
	tax, money    string // paths
	before, after string // of cart.go
}

func newReviewWorld(t *testing.T) reviewWorld {
	t.Helper()
	w := reviewWorld{world: newWorld(t)}
	w.tax, w.money, w.before = filepath.Join(w.Dir, "tax", "tax.go"), filepath.Join(w.Dir, "money", "money.go"), readFile(t, w.File)
	w.after = strings.NewReplacer("sum = sum + items[i].Cents*", "sum += items[i].Cents * ", "item.Title", "item.Name").Replace(w.before)
	writeFile(t, w.tax, taxes)
	w.commit(t, w.Dir)
	w.Model.Handle("tidy up", model.Script(
		model.Edit("cart.go", "sum = sum + items[i].Cents*", "sum += items[i].Cents * "), model.Edit("cart.go", "item.Title", "item.Name"), model.Edit("tax/tax.go", "\tprintln(\"debug\", cents)\n", ""),
		model.Write("money/money.go", "package money\n\ntype Cents int\n"), model.Reply{Text: "Tidied."},
	))
	return w
}

func (w reviewWorld) hasMoney() bool {
	_, err := os.Stat(w.money)
	return err == nil
}

// look logs the screen, for whoever runs the test with -v.
func (term *terminal) look() { term.t.Log("\n" + strings.TrimRight(term.Screen(), "\n")) }

func TestNeovimReview(t *testing.T) {
	t.Parallel()
	w := newReviewWorld(t)
	installPlugin(t, w.world, "")
	n := startNeovim(t, w.world)
	at := func(file string, line string) {
		t.Helper()
		n.await(`vim.fn.expand('%:t') == '` + file + `' and vim.fn.line('.') == ` + line)
	}
	n.Run("agent", 9, "tidy up")
	awaitText(t, n, "the change", w.after)
	n.term.Await("Tidied.")

	t.Log("after a save, the old lines still show above the new ones")
	n.keys(":only | wall<CR>")
	eventually(t, "the save", func() bool { return readFile(t, w.File) == w.after })
	n.term.Await("Keep <CR> | Revert <BS> | Keep all 3 files | Revert all 3 files | More…")
	n.term.Await("sum = sum + items")
	n.term.look()

	t.Log("away from a change, revert does nothing and says so")
	n.Run("revert", 3, "")
	n.term.Await("no change or proposal on this line")

	t.Log("]o goes from change to change, across files")
	for _, stop := range [][2]string{{"cart.go", "12"}, {"cart.go", "18"}, {"money.go", "1"}, {"tax.go", "7"}} {
		n.keys("]o")
		at(stop[0], stop[1])
	}
	n.term.Await(`println("debug", cents)`)
	n.expect(`vim.iter(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })):any(function(m) return m[4].hl_group == 'OpenCodeAdded' end)`, "false")
	n.keys(":OpenCode comment log it instead<CR>")
	n.term.Await("┃ log it instead")
	n.term.look()

	t.Log("one key reverts the new file, and redo brings it back")
	n.keys("[o")
	at("money.go", "1")
	n.await(`vim.fn.maparg('<BS>', 'n') ~= ''`)
	n.keys("<BS>")
	n.term.Await("Reverted money/money.go (deleted)")
	n.keys(":OpenCode redo<CR>")
	eventually(t, "the new file", w.hasMoney)

	t.Log("the list is a quickfix list, which follows what is decided in it")
	n.goTo(1)
	n.keys(":OpenCode changes<CR>")
	n.term.Await("Your comment: log it instead")
	n.term.look()
	n.keys("/money.go<CR>:OpenCode keep<CR>")
	n.term.awaitGone("package money")
	n.keys("/item.Name<CR><CR>")
	at("cart.go", "18")

	t.Log("a hunk is reverted from inside the diff, which then shows the rest")
	n.keys(":cclose | OpenCode! diff<CR>")
	n.await(`vim.wo.diff`)
	n.term.look()
	n.keys("18G<BS>")
	awaitText(t, n, "the revert", strings.Replace(w.after, "item.Name", "item.Title", 1))
	n.await(`vim.wo.diff and vim.fn.getline(18):find('item.Title')`)
	n.keys("q")
	n.await(`vim.fn.tabpagenr('$') == 1`)

	t.Log("a commit in a terminal ends the review")
	n.goTo(1)
	n.keys(":wall<CR>")
	eventually(t, "the save", func() bool { return strings.Contains(readFile(t, w.File), "item.Title") })
	n.term.Await("sum = sum + items")
	w.commit(t, w.Dir)
	n.term.awaitGone("sum = sum + items")
	n.expect(`vim.fn.maparg('<BS>', 'n')`, "")

	t.Log("the comment goes to the agent, whose proposal shows its text and is taken with one key")
	w.settings(t, `"languageServers": false, "edits": "review"`)
	route := w.Model.Handle("log it instead", model.Script(
		model.Edit("cart.go", "package shop\n", "// Package shop logs.\npackage shop\n"), model.Reply{Text: "Logged."},
	))
	n.keys(":OpenCode sendComments<CR>")
	awaitPrompt(t, route, 0, "tax/tax.go:7", "Tidied.")
	n.term.Await("Logged.")
	n.goTo(1)
	n.keys(":only<CR>")
	n.term.Await("Apply <CR> | Discard <BS>")
	n.term.Await("// Package shop logs.")
	n.term.look()
	n.expect(`vim.fn.getline(1)`, "package shop")
	n.keys("<CR>")
	n.await(`vim.fn.getline(1) == '// Package shop logs.'`)
	if messages := n.lua(`vim.fn.execute('messages')`); strings.Contains(messages, "stack traceback") {
		t.Errorf("the plugin failed:\n%s", messages)
	}
}

func TestHelixReview(t *testing.T) {
	t.Parallel()
	w := newReviewWorld(t)
	h := startHelix(t, w.world)
	press := func(keys ...string) { h.Keys(append([]string{"Space", "o"}, keys...)...) }
	h.Run("agent", 9, "tidy up")
	h.Await("Tidied.")
	h.goTo(12)
	awaitText(t, h, "the change", w.after)

	t.Log("after a save, a hover shows the old line")
	h.terminal.Type(":write-all\r")
	eventually(t, "the save", func() bool { return !strings.Contains(readFile(t, w.tax), "debug") })
	h.goTo(12)
	h.Keys("Space", "k")
	h.Await("[1/2]")
	h.Keys("M-n")
	h.Await("sum = sum + items")
	h.look()
	h.Keys("Escape")
	h.awaitGone("sum = sum + items")

	t.Log("away from a change, the key does nothing and says so")
	h.goTo(3)
	press("u")
	h.Await("no change or proposal on this line")

	t.Log("next crosses files; the new file is reverted, and redone")
	h.goTo(18)
	press("g", "n")
	h.Await("type Cents int")
	press("u")
	h.Await("Reverted money/money.go (deleted)")
	press("g", "U")
	eventually(t, "the new file", w.hasMoney)

	t.Log("the list opens its entries, and one gets a comment")
	h.goTo(1)
	press("g", "l")
	h.Await("Waiting for your review")
	h.look()
	h.terminal.Type("/tax.go:7\r")
	press("g", "n")
	h.Await("removed 1 line here")
	press("g", "c")
	h.Await(`""`)
	h.terminal.Type("log it instead\r")
	h.Await("Your comment: log it instead")
	h.look()

	t.Log("a hunk is reverted from inside the diff")
	h.goTo(18)
	press("v")
	h.Await("@@")
	h.terminal.Type("/item.Name\r")
	press("u")
	h.Await("Reverted cart.go")
	h.look()
	h.goTo(1)
	awaitText(t, h, "the revert", strings.Replace(w.after, "item.Name", "item.Title", 1))

	route := w.Model.Handle("log it instead", model.Say("Logged."))
	press("g", "s")
	awaitPrompt(t, route, 0, "tax/tax.go:7", "Tidied.")
	h.Await("Logged.")
}

func TestEmacsReview(t *testing.T) {
	t.Parallel()
	w := newReviewWorld(t)
	e := startEmacs(t, w.world)
	e.Run("agent", 9, "tidy up")
	awaitText(t, e, "the change", w.after)
	e.Await("Tidied.")
	e.Keys("C-x", "C-s")
	e.Await("sum = sum + items")
	e.look()
	e.goTo(18)
	e.Keys("M-_")
	awaitText(t, e, "the revert", strings.Replace(w.after, "item.Name", "item.Title", 1))
	e.goTo(12)
	e.Keys("M-+")
	e.awaitGone("sum = sum + items")
	e.Run("previous", 1, "")
	e.Await(`println("debug", cents)`)
	e.Await("Rate is in percent")
	e.look()
}
