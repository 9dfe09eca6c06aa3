//go:build editors

package editors

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
)

const till = `const { secretly } = require("./vault.js");

function total(prices, percent) {
  const sum = prices.reduce((a, b) => a + b);
  const discount = (sum * percent) / 100;
  console.log("summed", prices.length);
  const due = sum - discount;
  return due;
}

secretly(() => total([120, 80], 100));
`

const note = "This takes all of the sum <b>off</b>"

func pointAt(file string, line, last int) model.Reply {
	return model.Use("show", model.Args{"path": file, "line": line, "endLine": last, "note": note})
}

var showCosts = model.Use("show", model.Args{"note": "Costs", "markdown": "| Name | Value |\n|---|---|\n| discount | 200 |\n\n![pixel](http://127.0.0.1:1/pixel)"})

func TestVSCodeSharesItsDebugSessionAndDrawsHighlights(t *testing.T) {
	w := newWorld(t)
	for name, content := range map[string]string{
		"till.js": till, "vault.js": "exports.secretly = function hush(f) {\n  const pin = 4711;\n  f(pin);\n};\n",
		"opencode.json":       `{"permission": {"read": {"*vault.js": "deny"}}}`,
		".vscode/launch.json": `{"version": "0.2.0", "configurations": [{"type": "node", "request": "launch", "name": "Till", "program": "${workspaceFolder}/till.js"}]}`,
	} {
		writeFile(t, filepath.Join(w.Dir, name), content)
	}
	v := openVSCode(t, w, "till.js")
	v.do("click", ".view-line", "const due")
	v.do("press", "F9")
	v.await(".codicon-debug-breakpoint", "")
	v.do("press", "F5")
	v.await(".debug-top-stack-frame-line", "")

	inspect := func(a model.Args) model.Reply { return model.Use("debug", a) }
	route := w.Model.Handle("", model.Script(inspect(nil), inspect(model.Args{"frame": 2}), inspect(model.Args{"frame": 3}), inspect(model.Args{"expression": "sum * percent"}),
		model.Use("debug", model.Args{"action": "continue", "breakpoints": []string{"till.js:8"}}),
		model.Use("debug", model.Args{"action": "out"}), pointAt("till.js", 4, 5), showCosts, model.Reply{Text: "The discount is 100%."}))
	v.do("palette", "OpenCode: Agent…")
	v.do("input", "why is nothing due? @debug")
	require.Regexp(t, `(?s)debug session "Till":\nPaused \(breakpoint\) at till.js:7.*> 7:   const due.*discount \(number\) = 200.*summed 2`, awaitPrompt(t, route, 0).Prompt())
	for _, step := range [][2]string{{"evaluate: sum * percent", "2"}, {"continue, with breakpoints at: till.js:8", "2"}, {"step out", "1"}} { // Allow once, and Reject
		v.await(toast, step[0])
		eventually(t, "the answer to count", func() bool { // which it does not just after the question has come
			if v.has(toast, step[0]) {
				v.do("press", "Control+k", step[1])
			}
			return !v.has(toast, step[0])
		})
	}
	last := awaitPrompt(t, route, 8)
	got := last.Results
	require.Regexp(t, `(?s)prices \(Array\).*1: till.js:11.*2: a file that you may not read`, got[0])
	require.Contains(t, got[1], "Frame 2 is at a file that you may not read")
	require.Contains(t, got[2], "secretly = (a function)")
	require.NotRegexp(t, `4711|hush|vault\.js:`, got[0]+got[1]+got[2])
	require.Contains(t, got[3], "= 20000")
	require.Regexp(t, `(?s)Paused \(breakpoint\) at till.js:8.*due \(number\) = 0`, got[4])
	require.Contains(t, got[5], "did not allow")
	require.NotContains(t, string(last.Body), "Start a program", "no debugger is installed for this project")

	t.Log("the user's breakpoint stays, and the agent's goes with its task")
	eventually(t, "one breakpoint", func() bool { return len(v.do("all", ".glyph-margin-widgets .codicon-debug-breakpoint")) == 1 })
	v.await(inPage+"table", "discount")
	require.Empty(t, v.do("all", inPage+"img"))
	v.await(".review-widget", note)
	v.screenshots("debug")
	v.do("lens", "Dismiss highlight", "const sum")
	v.awaitGone(".review-widget", note)
}

func TestNeovimDrawsHighlightsAndSharesItsDiagnostics(t *testing.T) {
	w := newWorld(t)
	w.settings(t, `"bridge": true, "languageServers": {"go": "no-such-server"}`)
	installPlugin(t, w, fmt.Sprintf(`
		vim.lsp.config('gopls', { cmd = { %q }, filetypes = { 'go' }, root_markers = { 'go.mod' } })
		vim.lsp.enable('gopls')`, tool(t, "gopls")))
	n := startNeovim(t, w)
	line := lineOf(t, n.Text(), "func Total")
	w.Model.Handle("", model.Script(pointAt("cart.go", line+1, line+3), model.Reply{Text: "See the note."}))
	n.Run("agent", line, "show me")
	n.term.Await("┃ " + note)
	row := `vim.iter(vim.api.nvim_buf_get_extmarks(vim.fn.bufnr('cart.go'), -1, 0, -1, { details = true })):find(function(m) return m[4].hl_group == 'OpenCodeHighlight' end)[2]`
	n.expect(row, strconv.Itoa(line))
	n.Type(1, "// typed\n")
	n.await(row + " == " + strconv.Itoa(line+1))
	n.expect(`#vim.tbl_filter(function(d) return d.message:find('off') ~= nil end, vim.diagnostic.get(0))`, "0")
	n.goTo(line + 3)
	n.keys(":OpenCode dismiss<CR>")
	eventually(t, "the note to go", func() bool { return !n.Shows(note) })

	t.Log("a terminal session gets the diagnostics of the editor's own server")
	n.await(fmt.Sprintf(`vim.inspect(vim.diagnostic.get(0)):find(%q, 1, true)`, goplsError))
	route := w.Model.Handle("", model.Script(model.Use("diagnostics", nil), model.Reply{Text: "Seen."}))
	cmd := w.OpenCode.Command(t.Context(), "run", "--title", "Terminal", "go")
	cmd.Dir, cmd.Env = w.Dir, append(cmd.Env, "PWD="+w.Dir)
	must(t, cmd.Run())
	require.Contains(t, awaitPrompt(t, route, 1).Result(), goplsError)
}
