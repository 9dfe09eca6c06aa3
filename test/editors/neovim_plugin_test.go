//go:build editors

package editors

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// pluginConfig clones the plugin as a user's manager would. Neovim 0.11 has none built in.
const pluginConfig = `
local url, dir = %q, vim.fn.stdpath('data') .. '/opencode-lsp'
if vim.pack then
  vim.pack.add({ url }, { confirm = false })
else
  vim.system({ 'git', 'clone', url, dir }):wait()
  vim.opt.runtimepath:prepend(dir)
end
vim.o.statusline = "%%f %%m%%=%%{v:lua.require'opencode-lsp'.statusline()}"
vim.keymap.set({ 'n', 'x' }, '<Space>e', '<Plug>(opencode-edit)')
`

func installPlugin(t *testing.T, w *world, more string) {
	t.Helper()
	repository := filepath.Join(t.TempDir(), "opencode-lsp")
	for _, dir := range []string{"plugin", "clients/neovim"} {
		must(t, os.CopyFS(filepath.Join(repository, dir), os.DirFS(filepath.Join(root, dir))))
	}
	w.commit(t, repository)
	configureNeovim(t, w, fmt.Sprintf(pluginConfig, "file://"+repository)+more)
}

func TestNeovimPlugin(t *testing.T) {
	w := newWorld(t)
	writeFile(t, filepath.Join(w.Dir, "opencode.json"), `{"permission": {"bash": "ask"}}`)
	installPlugin(t, w, fmt.Sprintf(`
		vim.lsp.config('gopls', { cmd = { %q }, filetypes = { 'go' }, root_markers = { 'go.mod' } })
		vim.lsp.enable('gopls')`, tool(t, "gopls")))
	n := startNeovim(t, w)
	n.term.Await("Explain | Refactor | Tests")
	n.await(fmt.Sprintf(`vim.inspect(vim.diagnostic.get(0)):find(%q, 1, true)`, goplsError))

	n.expect(`vim.iter(vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/documentSymbol' })):map(function(c) return c.name end):join(' ')`, "gopls")

	runScenarios(t, w, n)
	n.term.Await("OpenCode · ")
	eventually(t, "the lenses of undone changes to go", func() bool { return !n.Shows("Revert") })

	t.Log("the code action menu offers Fix for another server's diagnostic")
	n.goTo(lineOf(t, n.Text(), "item.Title"))
	n.keys("gra")
	n.term.Await("OpenCode: Fix")
	n.keys("<Esc>")
	askItsServers(t, w, n)
	runFix(t, w, n)

	t.Log("the change's lenses, and its diff")
	n.term.Await("Revert")
	n.keys(":OpenCode diff<CR>")
	n.await(`vim.wo.diff`)
	n.term.Await("return item.Title")
	n.term.Await("return item.Name")
	n.keys("q")
	n.await(`vim.fn.tabpagenr('$') == 1 and vim.fn.expand('%:t') == 'cart.go'`)

	editSelection(t, w, n)
	permissionWhileTyping(t, w, n)

	t.Log("completion, :help and :checkhealth")
	n.expect(`table.concat(vim.fn.getcompletion('OpenCode ref', 'cmdline'), ' ')`, "refactor")
	n.keys(`<C-\><C-n>:help :OpenCode<CR>`)
	n.term.Await(":[range]OpenCode")
	n.keys(":checkhealth opencode-lsp<CR>")
	n.term.Await("opencode-lsp doctor")
	if health := n.bufferText(`'%'`); strings.Contains(health, "ERROR") || !strings.Contains(health, "OK Model") {
		t.Errorf("the health check failed:\n%s", health)
	}
	if messages := n.lua(`vim.fn.execute('messages')`); strings.Contains(messages, "stack traceback") {
		t.Errorf("the plugin failed:\n%s", messages)
	}

	t.Log("once the code is saved, nothing blocks :qa")
	n.goTo(1)
	n.term.Type(":write | qa\r")
	n.term.AwaitExit()
}

func editSelection(t *testing.T, w *world, n *neovim) {
	t.Helper()
	t.Log("a mapping edits exactly the selection, after asking how")
	n.goTo(2)
	n.keys("A я😀 old😀 end<Esc>")
	n.await(`vim.fn.getline(2):find('end$')`)
	before := n.Text()
	route := w.Model.Handle("", model.Say("<replacement>new</replacement>"))
	n.keys("Fov3l<Space>e")
	n.await(`vim.fn.getcmdtype() == '@'`)
	n.keys("modernise it<CR>")
	awaitPrompt(t, route, 0, "modernise it")
	awaitText(t, n, "the edit", strings.Replace(before, "old😀", "new", 1))
}

func permissionWhileTyping(t *testing.T, w *world, n *neovim) {
	t.Helper()
	t.Log("a permission prompt does not swallow typing")
	hold := make(chan struct{})
	command := model.Shell("expr 6 '*' 7")
	command.Hold = hold
	route := w.Model.Handle("", model.Script(command, model.Reply{Text: "It is done."}))
	before := n.Text()
	n.Run("agent", 1, "work it out")
	awaitPrompt(t, route, 0, "work it out")
	n.keys("A // one")
	close(hold)
	n.term.Await("OpenCode asks")
	n.keys(" 2<CR>")
	n.await(`vim.fn.line('.') == 2`)
	if first, _, _ := strings.Cut(n.Text(), "\n"); first != "package shop // one 2" {
		t.Errorf("the first line is %q; it was:\n%s", first, before)
	}
	if len(route.Requests()) != 1 {
		t.Error("the typing answered the question")
	}
	n.keys("<Esc>:OpenCode answer<CR>")
	n.term.Await("2: Allow once")
	n.keys("2<CR>")
	if result := awaitPrompt(t, route, 1).Result(); !strings.Contains(result, "42") {
		t.Errorf("the command gave %q", result)
	}
	n.term.Await("It is done.")
}

func TestNeovimGoesOnAfterItsServerIsKilled(t *testing.T) {
	w := newWorld(t)
	w.settings(t, `"languageServers": false`)
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	change := model.Edit("cart.go", "package shop", "package store")

	t.Log("a long outcome asks for no key")
	w.Model.Handle("", model.Sequence(change, model.Reply{Status: http.StatusPaymentRequired, Text: strings.Repeat("no credit ", 12)}))
	n.Run("agent", 1, "rename the package")
	n.await(`vim.fn.execute('messages'):find('wait%sfor%syour%sreview')`)
	n.term.Await("review.")
	if n.term.Shows("Press ENTER") {
		t.Error("the outcome ended in a hit-enter prompt")
	}

	route := w.Model.Handle("", model.Sequence(model.Reply{Silent: true}))
	n.keys(":OpenCode continue<CR>")
	request := awaitPrompt(t, route, 0)
	n.term.Await("thinking")
	n.expect(`vim.iter(vim.api.nvim_get_proc_children(vim.fn.getpid())):filter(function(pid) return vim.api.nvim_get_proc(pid).name == 'opencode-lsp' end)`+
		`:map(function(pid) return vim.uv.kill(pid, 'sigkill') end):join(' ')`, "0")
	n.term.Await("The server stopped")
	if n.term.Shows("thinking") {
		t.Error("the corner still shows the task")
	}
	<-request.Dropped

	route = w.Model.Handle("", model.Say("It was all done."))
	n.keys("<Esc>:OpenCode continue<CR>")
	awaitPrompt(t, route, 0, "rename the package", "cart.go")
	n.await(`vim.fn.getline(1) == 'package store'`)
	n.expect(`vim.lsp.get_clients({ name = 'opencode-lsp', bufnr = 0 })[1].root_dir`, w.Dir)
}

func TestNeovimConversation(t *testing.T) {
	w := newWorld(t)
	installPlugin(t, w, `vim.lsp.config('opencode-lsp', { settings = { ['opencode-lsp'] = { bridge = true } } })`)
	n := startNeovim(t, w)
	const inConversation = `vim.fn.bufname():find('%.opencode%.md$') and vim.fn.line('.') == vim.fn.line('$')`

	t.Log("a question, and a follow-up that is typed while the answer streams")
	hold := make(chan struct{})
	w.Model.Handle("first question", model.Script(model.Reply{Text: "First answer,", Hold: hold, Rest: strings.Repeat(" and on", 20) + " to its end.", Rate: 40}))
	second := w.Model.Handle("second question", model.Say("Second answer."))
	n.keys(":OpenCode newChat<CR>")
	n.await(inConversation)
	n.expect(`vim.fn.bufwinnr('cart.go') > 0`, "true")
	n.keys("ifirst question<C-s>")
	n.term.Await("First answer,")
	close(hold)
	for _, key := range "second question" {
		n.keys(string(key))
	}
	n.term.Await("its end.")
	n.term.Await("Ready")
	n.expect(`vim.fn.getline('$')`, "second question")
	n.keys("<Esc><CR>")
	awaitPrompt(t, second, 0, "First answer,")
	n.term.Await("Second answer.")
	n.term.Await("Ready")

	t.Log("a third turn, steered")
	hold = make(chan struct{})
	w.Model.Handle("third question", model.Script(model.Reply{Text: "Third answer.", Hold: hold}))
	steered := w.Model.Handle("be brief", model.Say("Steered answer."))
	n.keys("ithird question<C-s>")
	n.term.Await("Third answer.")
	n.keys("be brief<C-s>")
	n.term.Await("> be brief")
	close(hold)
	awaitPrompt(t, steered, 0, "third question")
	n.term.Await("Steered answer.")
	n.await(`vim.fn.getline(vim.fn.line('$') - 2):find('^Ready')`)
	n.expect(`vim.bo.modified`, "false")
	n.expect(`vim.fn.getline(vim.fn.line('$') - 1):find('^<!%-%-') and vim.fn.getline('$')`, "")
	n.keys("@")
	n.term.Await("@cart.go")
	n.keys("<Esc>ccfourth question<Esc>")
	n.await(`vim.fn.mode() == 'n' and vim.fn.getline('$') == 'fourth question'`)
	n.term.Type(":qa\r")
	n.term.AwaitExit()

	t.Log("resumed after a restart, with the message that was not sent")
	n = startNeovim(t, w)
	resumed := w.Model.Handle("fourth question", model.Say("Fourth answer."))
	n.keys(":OpenCode sessions<CR>")
	n.term.Await("Resume which session?")
	n.keys("1<CR>")
	n.await(inConversation)
	n.term.Await("Steered answer.")
	n.keys("<CR>")
	awaitPrompt(t, resumed, 0, "first question", "Second answer.", "be brief")
	n.term.Await("Fourth answer.")

	terminalSession(t, w, n)
}
