//go:build editors

package editors

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const salesNotebook = `{"nbformat": 4, "nbformat_minor": 5, "metadata": {"language_info": {"name": "python"}}, "cells": [
	{"id": "a", "cell_type": "code", "metadata": {}, "execution_count": 1, "source": ["RATE = 3\n", "\n", "def net(n):\n", "    return n + n"],
	 "outputs": [{"output_type": "stream", "name": "stdout", "text": ["an old output\n"]}]},
	{"id": "b", "cell_type": "code", "metadata": {}, "execution_count": null, "outputs": [], "source": ["def gross(n):\n", "    return n + n"]}]}`

// addReports makes the project a workspace of two folders. The second has a notebook, and settings of its own.
func addReports(t *testing.T, w *world) {
	t.Helper()
	writeFile(t, filepath.Join(w.Dir, "shop.code-workspace"), `{"folders": [{"path": "."}, {"path": "../reports"}]}`)
	writeFile(t, filepath.Join(w.Dir, "../reports/sales.ipynb"), salesNotebook)
	writeFile(t, filepath.Join(w.Dir, "../reports/.vscode/settings.json"), `{"opencode-lsp.lenses": ["refactor", "document"],
		"opencode-lsp.model": "`+opencodetest.OtherModel+`", "opencode-lsp.mode": "auto"}`)
}

// notebook follows addReports.
func (v *vscode) notebook() {
	v.t.Log("a folder has its own lenses and model, and a project's limits")
	if v.has(lensLink, "Document") {
		v.t.Error("the first folder has the second's lenses")
	}
	v.open("../reports/sales.ipynb")
	v.await(".notebook-editor "+lensLink, "Document")
	v.do("palette", "Notifications: Show Notifications")
	v.await(".notifications-center", `"mode" in the folder reports's`)
	v.do("palette", "Notifications: Clear All Notifications")

	v.t.Log("an edit goes to its own cell, and can be reviewed there")
	route := v.world.Model.Handle("", model.Say(replacement("def gross(n):\n    return RATE * n")))
	v.do("lens", "Refactor", "def gross")
	if got := awaitPrompt(v.t, route, 0, "sales.ipynb (cell)", "RATE = 3").Model; got != "other" {
		v.t.Errorf("the model was %q", got)
	}
	v.awaitCells("    return n + n", "    return RATE * n")
	v.await(`.notebook-editor .view-overlays [class*="TextEditorDecorationType"]`, "")
	v.await(".notebook-editor "+lensLink, "Keep")
	v.screenshots("notebook")
	v.awaitGone(statusItem, "running")
	v.do("click", ".notebook-editor "+lensLink, "Revert")
	v.awaitCells("    return n + n", "    return n + n")

	v.t.Log("a cell has code actions")
	v.world.Model.Handle("", model.Say(replacement("def net(n):\n    m = n\n    return 2 * m")))
	v.do("click", ".notebook-editor .view-line", "def net")
	v.do("press", "Control+.")
	v.await(".action-widget", "Refactor")
	v.do("press", "ArrowDown")
	v.await(".action-widget .focused", "Refactor")
	v.do("press", "Enter")
	v.awaitCells("    m = n\n    return 2 * m", "    return n + n")
	v.awaitDrawn("return n + n")
	v.screenshots("notebook-removal")
}

// awaitCells waits until Auto Save has written the notebook whole, with these last lines in its cells.
func (v *vscode) awaitCells(first, second string) {
	v.t.Helper()
	eventually(v.t, "the cells to end in "+first+" and "+second, func() bool {
		var saved struct{ Cells []struct{ Source []string } }
		content := readFile(v.t, filepath.Join(v.world.Dir, "../reports/sales.ipynb"))
		return json.Unmarshal([]byte(content), &saved) == nil && len(saved.Cells) == 2 && strings.Contains(content, "an old output") &&
			strings.Join(saved.Cells[0].Source, "") == "RATE = 3\n\ndef net(n):\n"+first && strings.Join(saved.Cells[1].Source, "") == "def gross(n):\n"+second
	})
}
