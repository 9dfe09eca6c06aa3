//go:build editors

package editors

import (
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

const (
	guard       = "\tif len(items) == 0 {\n\t\treturn 0\n\t}"
	guardPrompt = "guard against none"
)

// nextEdits turns suggestions on, with a model that has no completions and writes guard at an empty first line of Total.
// It returns cart.go after sum has become total, and after the guard too.
func nextEdits(t *testing.T, w *world) (renamed, guarded string) {
	w.settings(t, `"suggestions": "auto", "languageServers": false`)
	renamed = strings.ReplaceAll(readFile(t, w.File), "sum", "total")
	guarded = strings.Replace(renamed, "\ttotal := 0", guard+"\n\ttotal := 0", 1)
	w.Model.Handle("", model.Say("<suggestion></suggestion>"))
	w.Model.Handle(guardPrompt, model.Say(replacement(guarded[strings.Index(guarded, "func Total"):strings.Index(guarded, "\n\nfunc Label")])))
	return renamed, guarded
}

func TestNextEditInNeovim(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	renamed, guarded := nextEdits(t, w)
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	n.term.Await("Suggestions on")
	n.keys("10G^cwtotal")
	n.term.Await("Tab: next edit, on line 12")
	n.term.Await("total = sum + items[i]")
	n.keys("<Tab>")
	n.term.Await("Tab takes this edit")
	n.keys("<Tab>")
	n.term.Await("total = total + items[i]")
	n.keys("<Esc><Tab>")
	n.term.Await("Tab: next edit, on line 14")
	n.keys("<Tab>")
	n.term.Await("Tab takes this edit")
	n.keys("<Tab>")
	awaitText(t, n, "the rename", renamed)
	n.await(`vim.fn.maparg('<Tab>', 'n') .. vim.fn.maparg('<Tab>', 'i', false, true).buffer == '0'`)

	t.Log("an Edit at the cursor: Esc drops it, and Tab takes it")
	n.keys("9Go<Esc>")
	for _, key := range []string{"<Esc>", "<Tab>"} {
		n.keys(":OpenCode edit " + guardPrompt + "<CR>")
		n.term.Await("return 0")
		if strings.Contains(n.Text(), "return 0") {
			t.Fatal("the Edit is in the buffer already")
		}
		n.keys(key)
		n.await(`vim.fn.maparg('<Esc>', 'n') == ''`)
	}
	awaitText(t, n, "the Edit", guarded)
}

func TestNextEditInHelix(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	tool(t, "gopls")
	renamed, _ := nextEdits(t, w)
	w.run(t, "opencode-lsp", "setup", "helix", "--write")
	h := helix{w.terminal(t, "hx", "cart.go")}
	h.Await("● 1") // gopls's error
	h.terminal.Type("10Ggsectotal")
	h.leaveInsertMode()
	h.Await("Next edit, on line 12: total = sum + items")
	for _, then := range []string{"sel  12:", "line 12: total = total + items", "line 14: return total"} {
		h.Keys("Space", "o", "Tab")
		h.Await(then)
	}
	h.terminal.Type("gg a")
	h.Await("Browse documentation")
	h.Keys("Up")
	h.Await("OpenCode: Next edit, on line 14")
	h.Keys("Up", "Enter") // only More… is below it
	awaitText(t, h, "the rename", renamed)
}

// nextEdit is part of a sitting, as a window takes long to load.
func (v *vscode) nextEdit() {
	const ghost = ".ghost-text-decoration, .ghost-text"
	t := v.t
	t.Log("Tab goes to the next edit, and takes it")
	renamed, guarded := nextEdits(t, v.world)
	v.do("palette", "OpenCode: Show Status") // a command reads the settings again
	v.await(".statusbar-item", "Suggestions on")
	v.goTo(10)
	v.do("press", "Home", "Control+Shift+ArrowRight")
	v.do("type", "total")
	v.await(".suggest-widget", "Total")
	v.do("press", "Escape") // the menu of words
	v.awaitDrawn("Tab: next edit, on line 12")
	v.screenshots("next-edit")
	for _, then := range [][2]string{{"sum = sum", "Tab takes this edit"}, {"total = sum", "Tab takes this edit"}, {"total = total", "next edit, on line 14"}, {"return sum", "Tab takes this edit"}} {
		v.do("press", "Tab")
		eventually(t, then[0], func() bool { return strings.Contains(v.Text(), then[0]) })
		v.awaitDrawn(then[1])
	}
	v.do("press", "Tab")
	awaitText(t, v, "the rename", renamed)

	t.Log("an Edit at the cursor: Esc drops it, and Tab takes it")
	v.goTo(9)
	v.do("press", "End", "Enter")
	for _, key := range []string{"Escape", "Tab"} {
		v.do("press", "Control+k", "i")
		v.do("input", guardPrompt)
		eventually(t, "ghost text", func() bool { return strings.Contains(strings.Join(v.do("texts", ghost), ""), "return 0") })
		v.screenshots("ghost-edit")
		if strings.Contains(v.Text(), "return 0") {
			t.Fatal("the Edit is in the buffer already")
		}
		v.do("press", key)
		v.awaitGone(ghost, "")
		v.awaitGone(lensLink, "Discard")
		v.awaitGone(verdictItem, "Tab takes it")
	}
	awaitText(t, v, "the Edit", guarded)
}
