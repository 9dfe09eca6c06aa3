//go:build editors

package editors

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// suggestedLines are what the model makes of a line that is typed after "sum := 0", whatever part of it is there.
var suggestedLines = []string{
	"\tif len(items) == 0 {\n\t\treturn -1\n\t}", "\tprintln(\"я😀\", len(items), \"items\")", "\tsum += Total(items[:0]) * 2", "\tsum -= items[0].Cents * 3",
}

// suggesting turns suggestions on with nothing else set, and scripts a model that knows those lines.
func suggesting(t *testing.T, w *world, mode string) *model.Route {
	w.settings(t, `"suggestions": "`+mode+`"`)
	return w.Model.Handle("", func(r model.Request) model.Reply {
		before := r.Prompt()[:strings.LastIndex(r.Prompt(), "<|cursor|>")]
		head := before[strings.LastIndex(before, "\n")+1:]
		for _, lines := range suggestedLines {
			if len(head) > 2 && strings.HasPrefix(lines, head) {
				return model.Reply{Text: "<suggestion>\n" + lines + "\n</suggestion>", Rate: 100}
			}
		}
		return model.Reply{Text: "<suggestion></suggestion>"}
	})
}

// noMoreRequests returns a check that the model has had none since this call.
func noMoreRequests(t *testing.T, route *model.Route, why string) func() {
	before := len(route.Requests())
	return func() {
		t.Helper()
		if more := len(route.Requests()) - before; more > 0 {
			t.Errorf("%s cost %d requests", why, more)
		}
	}
}

func awaitLines(t *testing.T, text func() string, lines string) {
	t.Helper()
	eventually(t, lines+" in the buffer", func() bool { return strings.Contains(text(), "\n"+lines+"\n") })
}

func TestSuggestionsInNeovim(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	route := suggesting(t, w, "auto")
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	n.term.Await("Suggestions on")
	n.keys("10Goif ")
	n.term.Await("return -1")
	t.Log(n.term.Screen())
	check := noMoreRequests(t, route, "typing what was suggested")
	n.keys("len")
	n.await(`vim.fn.getline('.') == '\tif len' and vim.fn.maparg('<Tab>', 'i', false, true).buffer == 1`)
	n.keys("<Tab>")
	awaitLines(t, n.Text, suggestedLines[0])
	check()

	t.Log("one for older text is not taken")
	n.keys("<CR>sum += ")
	n.term.Await("* 2")
	n.keys("9<Tab>")
	awaitLines(t, n.Text, "\tsum += 9\t")

	t.Log("on a key, before a closing bracket")
	n.keys("<Esc>:OpenCode suggestions manual<CR>")
	n.term.Await("when you ask")
	check = noMoreRequests(t, route, "typing with no key")
	n.keys(`oprintln("я😀")<Left>`)
	awaitLines(t, n.Text, "\tprintln(\"я😀\")")
	check()
	n.keys(`<M-\>`)
	n.term.Await(`len(items), "items")`)
	n.keys("<Tab>")
	awaitLines(t, n.Text, suggestedLines[1])

	t.Log("the corner keeps clear of the cursor")
	n.keys("<Esc>Go<Esc>100O<Esc>Go" + strings.Repeat("-", 75) + "in sight<Esc>")
	n.keys(":lua require('opencode-lsp.status').show(('a long message '):rep(9))<CR>")
	expectOnScreen(t, n.term, "a long message", "in sight")

	n.keys("<Esc>:OpenCode suggestions<CR>")
	n.await(`not require('opencode-lsp').statusline():find('Suggestions')`)
	n.expect(`#vim.api.nvim_get_autocmds({ group = 'opencode-lsp.suggest' }) .. vim.fn.maparg('<M-\\>', 'i')`, "0")
}

func TestSuggestionsInNeovimWithoutThePlugin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	suggesting(t, w, "auto")
	writeFile(t, filepath.Join(w.Home, ".config", "nvim", "lsp", "opencode-lsp.lua"), readFile(t, filepath.Join(root, "clients", "neovim", "lsp", "opencode-lsp.lua")))
	configureNeovim(t, w, `
		vim.lsp.enable('opencode-lsp')
		if vim.lsp.inline_completion then
			vim.lsp.inline_completion.enable()
			vim.keymap.set('i', '<Tab>', function() return not vim.lsp.inline_completion.get() and '<Tab>' or '' end, { expr = true })
		end`)
	n := startNeovim(t, w)
	if n.lua("vim.lsp.inline_completion") == "nil" {
		t.Skip("this Neovim is older than 0.12, and needs the plugin")
	}
	n.keys("10Goif ")
	n.term.Await("return -1")
	n.keys("<Tab>")
	awaitLines(t, n.Text, suggestedLines[0])
}

func TestSuggestionsInHelix(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	tool(t, "gopls")
	route := suggesting(t, w, "auto")
	w.run(t, "opencode-lsp", "setup", "helix", "--write")
	h := helix{w.terminal(t, "hx", "cart.go")}
	h.Await("● 1") // gopls's error
	h.terminal.Type("10Goif ")
	h.Await("Suggestion: len(items) == 0 {")
	check := noMoreRequests(t, route, "showing what was ready")
	h.Keys(`M-\`)
	eventually(t, "the menu", func() bool { return !h.Shows("Suggestion:") && h.Shows("len(items) == 0 {") })
	t.Log(h.Screen())
	h.Keys("Tab", "Enter")
	awaitLines(t, h.Text, suggestedLines[0])
	check()

	t.Log("gopls's items come while the model is silent")
	silent := w.Model.Handle("items[0].", model.Script(model.Reply{Silent: true}))
	h.terminal.Type("\r_ = items[0].")
	awaitPrompt(t, silent, 0)
	eventually(t, "gopls's items", func() bool { return strings.Count(h.Screen(), "field") == 3 })
	h.Keys("C-c")
	h.leaveInsertMode()

	t.Log("on a key, in a word for which gopls has items too")
	h.terminal.Type("xd:lsp-workspace-command opencode-lsp.suggestions \"manual\"\r")
	h.Await("when you ask")
	h.terminal.Type("Osum += To")
	h.Await("function")
	h.Keys(`M-\`)
	h.Await("Total(items[:0]) * 2")
	t.Log(h.Screen())
	h.Keys("Tab", "Enter")
	awaitLines(t, h.Text, suggestedLines[2])
}

func TestSuggestionsInEmacs(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	suggesting(t, w, "off")
	e := startEmacs(t, w)
	e.eval(`(progn (opencode-lsp "suggestions") "")`)
	e.Await("as you type")
	e.eval(fmt.Sprintf(`(with-current-buffer "cart.go" (goto-char (point-min)) (end-of-line 10) (insert %q) "")`, "\n\tif"))
	e.terminal.Type(" ")
	e.Await("return -1")
	e.Await("Suggestions on")
	t.Log(e.Screen())
	e.Keys("Tab")
	awaitLines(t, e.Text, suggestedLines[0])
}

func TestSuggestionsInVSCode(t *testing.T) {
	const ghost, sign, menu = ".ghost-text-decoration, .ghost-text, .ghost-text-decoration-preview", `[id="opencode-lsp.opencode-lsp.suggestions"]`, ".suggest-widget.visible"
	w := newWorld(t)
	route := suggesting(t, w, "off")
	v := openVSCode(t, w, "cart.go", `"opencode-lsp.suggestions": "auto"`)
	awaitGhost := func(text string) {
		t.Helper()
		eventually(t, text+" as ghost text", func() bool { return strings.Contains(strings.Join(v.do("texts", ghost), ""), text) })
	}
	// A slow reply from gopls opens its menu after the word has ended, and that hides a suggestion.
	closingMenu := func(text string) {
		t.Helper()
		eventually(t, text+" as ghost text", func() bool {
			if v.has(menu, "") {
				v.do("press", "Escape")
			}
			return strings.Contains(strings.Join(v.do("texts", ghost), ""), text)
		})
	}
	v.await(sign, "Suggestions on")
	v.goTo(10)
	v.do("press", "End", "Enter")
	v.do("type", "if ")
	closingMenu("return -1")
	v.await(sign, "~$0.00")
	v.screenshots("suggestion")
	check := noMoreRequests(t, route, "typing what was suggested")
	v.do("type", "len(") // VS Code closes the bracket
	awaitLines(t, v.Text, "\tif len()")
	awaitGhost("== 0")
	v.do("press", "Tab")
	awaitLines(t, v.Text, suggestedLines[0])
	check()

	t.Log("beside the open menu")
	v.do("press", "Enter")
	v.do("type", "sum -= ")
	closingMenu("* 3")
	check = noMoreRequests(t, route, "the menu")
	v.do("type", "i")
	v.await(menu, "items")
	v.do("type", "tem")
	awaitLines(t, v.Text, "\tsum -= item")
	v.await(menu+" .focused", "items")
	awaitGhost("* 3")
	v.do("screenshot", filepath.Join(root, "dist", "screenshots", "suggestion-menu.png"))
	v.do("press", "Escape")
	v.awaitGone(menu, "")
	awaitGhost("* 3")
	v.do("press", "Tab")
	awaitLines(t, v.Text, suggestedLines[3])
	check()

	t.Log("on a key")
	writeFile(t, filepath.Join(w.Dir, ".opencode", "lsp.jsonc"), `{"suggestions": "manual"}`)
	v.do("press", "Enter")
	v.do("type", `println("я😀", `) // the first request finds that the project has turned them down
	awaitLines(t, v.Text, "\tprintln(\"я😀\", )")
	v.do("press", `Alt+\`)
	awaitGhost(`"items"`)
	v.do("press", "Tab")
	awaitLines(t, v.Text, suggestedLines[1])

	t.Log("the sign turns them off")
	v.do("click", sign, "")
	v.awaitGone(sign, "")
	v.await(toast, "Suggestions are off.")
}
