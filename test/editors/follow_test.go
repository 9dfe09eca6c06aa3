//go:build editors

package editors

import (
	"slices"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// One terminal UI, the real one, follows each editor in turn.
func TestOpenCodesTerminalFollowsTheEditor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings(t, `"languageServers": false, "bridge": true`)
	route := w.Model.Handle("", model.Say("It adds them up."))

	t.Log("Neovim")
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	ui := w.terminal(t, w.OpenCode.Path)
	ui.Await("cart.go")
	n.Type(10, "// unsaved<CR>")
	n.keys("<Esc>10GVjj")
	ui.Await("cart.go#10-12")
	ui.Type("what is this")
	ui.Await("what is this")
	ui.Keys("Enter")
	ui.Await("It adds them up.")
	eventually(t, "the selection to reach the model", func() bool {
		return slices.ContainsFunc(route.Requests(), func(r model.Request) bool {
			return strings.Contains(r.Text(), "selected #10-12") && strings.Contains(r.Text(), "// unsaved")
		})
	})
	n.keys("<Esc>u3GVj:OpenCode addToChat<CR>")
	ui.Await("@cart.go#3-4")
	n.keys(":OpenCode status<CR>")
	n.term.Await("## MCP servers")
	n.term.Await("m manages MCP servers")
	n.keys("<C-w>wm")
	n.term.Await("Add a server…")
	n.keys("<Esc>")
	n.keys(":qa!<CR>")
	n.term.AwaitExit()

	t.Log("Helix")
	h := startHelix(t, w)
	h.goTo(9)
	h.Keys("x", "x", "Space", "a")
	ui.Await("cart.go#9-10")
	h.Await("OpenCode: Explain")
	h.Keys("Escape")
	eventually(t, "the menu to close", func() bool { return !h.Shows("OpenCode: Explain") })
	h.Keys(":", "q", "!", "Enter")
	h.AwaitExit()

	t.Log("Emacs")
	e := startEmacs(t, w)
	e.eval(`(progn (require 'opencode-lsp) (opencode-lsp--server) "")`)
	e.Keys("M-<", "C-n", "C-n", "C-Space", "C-n", "C-n", "C-n")
	ui.Await("cart.go#3-5")
	e.eval(`(progn (opencode-lsp "status") "")`)
	e.Await("m: MCP servers…")
	e.Keys("C-x", "o", "m")
	e.Await("\nMCP servers\n")
	e.Keys("Tab")
	e.Await("Add a server…")
	e.Keys("C-g")
	e.Keys("C-x", "C-c")
	e.AwaitExit()

	t.Log("VS Code")
	v := openVSCode(t, w, "cart.go")
	v.goTo(11)
	v.do("press", "Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown")
	ui.Await("cart.go#11-13")
	v.goTo(2) // a blank line, where VS Code asks for no code actions
	eventually(t, "the selection to go", func() bool { return !ui.Shows("cart.go#11-13") })

	t.Log("the status leads to the MCP servers")
	v.do("palette", "OpenCode: Show Status")
	v.await(inPage+"table", "test/main")
	v.do("click", ".tab[aria-label^=Status]")
	v.do("click", ".editor-actions [aria-label*='MCP Servers']")
	v.await(".quick-input-list .monaco-list-row", "Add a server")
	v.screenshots("status")
}
