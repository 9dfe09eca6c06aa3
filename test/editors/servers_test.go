//go:build editors

package editors

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// askItsServers needs the editor to have goplsError from its own gopls already. It leaves the text as it was.
func askItsServers(t *testing.T, w *world, ed editor) {
	t.Helper()
	file := filepath.Join(w.Home, ".config", "opencode", "lsp.jsonc")
	settings, before := readFile(t, file), ed.Text()
	defer writeFile(t, file, settings)
	writeFile(t, file, strings.Replace(settings, `"languageServers": false`, `"languageServers": {"go": "no-such-server"}`, 1))
	line := lineOf(t, before, "func Total")

	t.Log("with no server of ours, the editor's finds the new error, and the repair is part of the same change")
	route := w.Model.Handle("", model.Sequence(model.Reply{Text: replacement(strings.Replace(edited, "(items)", "(itmes)", 1))}, model.Reply{Text: replacement(edited)}))
	ed.Run("edit", line, "count the items")
	if repair := awaitPrompt(t, route, 1, "undefined: itmes").Prompt(); strings.Contains(repair, goplsError) {
		t.Errorf("an old error was sent as a new one:\n%s", repair)
	}
	awaitText(t, ed, "the repair", withFunc(t, before, edited))
	ed.Run("revert", line+1, "")
	awaitText(t, ed, "the revert", before)

	t.Log("the agent's tools reach it too")
	at := func(tool, name string) model.Reply {
		return model.Use(tool, model.Args{"path": "cart.go", "line": line + 1, "name": name, "newName": "Article"})
	}
	var replies []model.Reply
	steps := []struct {
		call model.Reply
		want string
	}{
		{model.Use("diagnostics", nil), `cart.go:\d+: error: ` + goplsError},
		{model.Edit("cart.go", "package shop\n", "// 🛒\npackage shop\n"), `^Edited cart.go.$`},
		{at("definition", "Item"), `(?s)type Item struct.*Cents int.*does not see your changes`},
		{at("references", "Item"), `(?s)func Total.*func Label`},
		{at("hover", "Total"), `func Total\(items \[\]Item\) int`},
		{model.Use("symbols", model.Args{"path": "cart.go"}), `(?s)struct Item.*field Item.Cents.*function Label`},
		{model.Use("symbols", model.Args{"query": "Label"}), `function .*Label`},
		{at("rename_symbol", "Item"), `^Renamed Item to Article at 3 places`},
	}
	for _, step := range steps {
		replies = append(replies, step.call)
	}
	route = w.Model.Handle("", model.Script(append(replies, model.Reply{Text: "Done."})...))
	ed.Run("agent", line, "look around")
	for i, result := range awaitPrompt(t, route, len(steps)).Results {
		if !regexp.MustCompile(steps[i].want).MatchString(result) {
			t.Errorf("step %d gave %q, want %s", i, result, steps[i].want)
		}
	}
	awaitText(t, ed, "the rename", "// 🛒\n"+strings.ReplaceAll(before, "Item", "Article"))
	ed.Run("revert-latest", line, "")
	awaitText(t, ed, "the revert", before)
}
