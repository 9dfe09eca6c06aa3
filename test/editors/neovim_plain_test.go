//go:build editors

package editors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// plainConfig returns the first Lua block under a heading of the manual, so that what users copy is what is tested.
func plainConfig(t *testing.T) string {
	t.Helper()
	_, section, _ := strings.Cut(readFile(t, filepath.Join(root, "docs", "editors", "neovim.md")), "## Without the plugin")
	_, block, _ := strings.Cut(section, "```lua\n")
	config, _, found := strings.Cut(block, "```")
	if !found {
		t.Fatal("docs/editors/neovim.md has no config without the plugin")
	}
	return config
}

func TestNeovimWithPlainConfig(t *testing.T) {
	w := newWorld(t)
	configureNeovim(t, w, plainConfig(t))
	n := startHeadlessNeovim(t, w)
	saved := readFile(t, w.File)

	t.Log("an edit made for version 0 does not land on newer text")
	// The user's first key comes between the server's edit and Neovim's handling of it.
	n.lua(`(function()
		local apply = vim.lsp.handlers['workspace/applyEdit']
		vim.lsp.handlers['workspace/applyEdit'] = function(err, params, ctx)
			vim.lsp.handlers['workspace/applyEdit'] = apply
			vim.g.version = vim.lsp.util.buf_versions[vim.fn.bufnr()]
			vim.fn.append(0, '// unsaved')
			return apply(err, params, ctx)
		end
	end)()`)
	w.Model.Handle("", model.Say(replacement(fixed)))
	n.Run("refactor", lineOf(t, saved, "func Label"), "")
	awaitText(t, n, "the edit, on the moved function", "// unsaved\n"+withFunc(t, saved, fixed))
	n.expect(`vim.g.version`, "0")

	typed := refactorWhileTyping(t, w, n)
	explain(t, w, n)

	t.Log("an edit in two places, which Neovim reports in two parts, is reverted whole")
	before := n.Text()
	twice := strings.NewReplacer("sum := 0", "sum := 1", "return sum", "return sum - 1").Replace(refactored)
	w.Model.Handle("", model.Say(replacement(twice)))
	n.Run("refactor", lineOf(t, typed, "func Total"), "")
	awaitText(t, n, "the edit", withFunc(t, before, twice))
	n.await(`vim.iter(vim.diagnostic.get(0)):any(function(mark) return vim.fn.getline(mark.lnum + 1):find('sum := 1') end)`)
	n.lua(`vim.lsp.get_clients()[1]:exec_cmd({ command = 'opencode-lsp.revert' })`)
	awaitText(t, n, "the revert", before)

	t.Log("tests")
	const tests = "package shop\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif Total(nil) != 0 {\n\t\tt.Fail()\n\t}\n}\n"
	route := w.Model.Handle("", model.Script(
		model.Read("cart.go"),
		model.Write("cart_test.go", tests),
		model.Reply{Text: "Added TestTotal."},
	))
	n.Run("tests", lineOf(t, typed, "func Total"), "")
	if read := awaitPrompt(t, route, 1).Result(); !strings.Contains(read, "// unsaved") {
		t.Errorf("the agent did not read the buffer, but:\n%s", read)
	}
	eventually(t, "the test file", func() bool {
		content, err := os.ReadFile(filepath.Join(w.Dir, "cart_test.go"))
		return err == nil && string(content) == tests
	})
	n.expect(`#vim.lsp.get_clients()`, "1")
	if readFile(t, w.File) != saved {
		t.Error("cart.go changed on disk")
	}
}
