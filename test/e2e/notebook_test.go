package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

func TestTheAgentEditsACellAndNeverItsOpenNotebook(t *testing.T) {
	t.Parallel()
	files := testenv.Files{"sales.ipynb": `{"cells": ["RATE = 3", "total = RATE * 2"]}`}
	u := launch(t, testenv.Setup{Editor: editor.Options{Profile: editor.VSCode}, Files: files})
	cells := "vscode-notebook-cell:" + u.Path("sales.ipynb") // the fake editor takes a language from the end
	first, second := u.OpenUnsaved(cells+"#0.py", "RATE = 3\n"), u.OpenUnsaved(cells+"#1.py", "total = RATE * 2\n")

	route := u.Script(edit("sales.ipynb", "* 2", "* 4"), edit("sales.ipynb (cell)", "* 2", "* 4"), say("Done."))
	second.At("total").Run("agent", "double it")
	require.Contains(t, u.AwaitEnd().End, "sales.ipynb (cell)")
	require.Contains(t, route.Requests()[0].Text(), "<other-cell>\nRATE = 3\n")
	require.Contains(t, results(route)[0], "sales.ipynb (cell)")
	require.Equal(t, "total = RATE * 4\n", second.Text())
	require.Equal(t, "RATE = 3\n", first.Text())

	// From elsewhere, a change to the file waits until the notebook is closed.
	u.Script(edit("sales.ipynb", "= 3", "= 5"), say("Done."))
	u.OpenUnsaved("untitled:note", "a note\n").At("note").Run("agent", "raise the rate")
	u.AwaitTold("open as a notebook")
	require.Equal(t, files, u.Disk())
}
