//go:build editors

package editors

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// neovim drives a running Neovim by its keys, and looks at it through its socket.
type neovim struct {
	t      *testing.T
	world  *world
	socket string
	term   *terminal // nil when headless
}

// startNeovim opens cart.go in a terminal, with the user's init.lua.
func startNeovim(t *testing.T, w *world) *neovim {
	t.Helper()
	n := &neovim{t: t, world: w, socket: w.socket(t)}
	n.term = w.terminal(t, "nvim", "--listen", n.socket, "cart.go")
	n.awaitServer()
	return n
}

// startHeadlessNeovim has no prompts: a menu takes the item that starts with g:pick.
func startHeadlessNeovim(t *testing.T, w *world) *neovim {
	t.Helper()
	n := &neovim{t: t, world: w, socket: w.socket(t)}
	cmd := w.command(t, "nvim", "--headless", "--listen", n.socket, "cart.go", "--cmd", `lua
		vim.ui.select = function(items, opts, choose)
			choose(vim.iter(items):find(function(item) return vim.startswith(opts.format_item(item), vim.g.pick) end))
		end`)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
	})
	n.awaitServer()
	return n
}

func configureNeovim(t *testing.T, w *world, init string) {
	t.Helper()
	writeFile(t, filepath.Join(w.Home, ".config", "nvim", "init.lua"), init)
}

func (n *neovim) awaitServer() {
	n.t.Helper()
	eventually(n.t, "Neovim's socket", func() bool { _, err := os.Stat(n.socket); return err == nil })
	n.await(`vim.lsp.get_clients({ name = 'opencode-lsp', bufnr = 0 })[1]`)
}

// keys types keys, in the notation of :help key-notation.
func (n *neovim) keys(keys string) {
	n.t.Helper()
	n.world.run(n.t, "nvim", "--clean", "--headless", "--server", n.socket, "--remote-send", keys)
}

// lua returns the value of an expression, as tostring gives it.
func (n *neovim) lua(expression string) string {
	n.t.Helper()
	quoted := strings.ReplaceAll("vim.json.encode(tostring(("+expression+")))", "'", "''")
	out := n.world.run(n.t, "nvim", "--clean", "--headless", "--server", n.socket, "--remote-expr", "luaeval('"+quoted+"')")
	var value string
	must(n.t, json.Unmarshal([]byte(out), &value))
	return value
}

func (n *neovim) await(condition string) {
	n.t.Helper()
	eventually(n.t, condition, func() bool { return n.lua("not not ("+condition+")") == "true" })
}

func (n *neovim) expect(expression, want string) {
	n.t.Helper()
	if got := n.lua(expression); got != want {
		n.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (n *neovim) bufferText(buffer string) string {
	n.t.Helper()
	return n.lua(`table.concat(vim.fn.getbufline(`+buffer+`, 1, '$'), '\n')`) + "\n"
}

// goTo puts the cursor on a line of cart.go, in Normal mode.
func (n *neovim) goTo(line int) {
	n.t.Helper()
	n.keys(fmt.Sprintf(`<C-\><C-n>:drop cart.go<CR>%dG`, line))
}

func (n *neovim) Text() string { return n.bufferText(strconv.Quote(n.world.File)) }

// Type stays in Insert mode.
func (n *neovim) Type(line int, text string) {
	n.goTo(line)
	n.keys("i" + text)
}

// Run uses the plugin or, when headless, the lens of that name.
func (n *neovim) Run(command string, line int, instruction string) {
	n.goTo(line)
	if n.term == nil {
		n.await(fmt.Sprintf(`vim.iter(vim.lsp.codelens.get()):any(function(it) return (it.lens or it).range.start.line == %d end)`, line-1))
		title := strings.ToUpper(command[:1]) + command[1:]
		n.keys(":let g:pick = '" + title + "' | lua vim.lsp.codelens.run()<CR>")
		return
	}
	if command, latest := strings.CutSuffix(command, "-latest"); latest {
		n.keys(":OpenCode! " + command + "<CR>")
		return
	}
	n.keys(":OpenCode " + command + " " + instruction + "<CR>")
}

func (n *neovim) Undo() { n.keys(`<C-\><C-n>u`) }

func (n *neovim) Shows(text string) bool {
	if n.term != nil {
		return n.term.Shows(text)
	}
	return strings.Contains(n.lua(`vim.iter(vim.fn.tabpagebuflist()):map(function(buf) return vim.fn.getbufline(buf, 1, '$') end):flatten():join('\n')`), text)
}
