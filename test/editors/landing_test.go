//go:build editors

package editors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// Helix starts servers by language, so it shares no requirements.txt with ours.
func TestHelixGetsNoPositionsInABufferThatItDoesNotShare(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	file := filepath.Join(w.Dir, "requirements.txt")
	writeFile(t, file, "flask==2.0\nrequests==2.31\n")
	h := startHelix(t, w)
	h.terminal.Type(":open requirements.txt\rggOclick==8.1")
	h.leaveInsertMode()
	w.Model.Handle("", model.Script(
		model.Edit("requirements.txt", "2.31", "2.32"),
		model.Reply{Text: "Upgraded."},
	))
	h.Run("agent", 5, "upgrade requests")
	eventually(t, "the change", func() bool { return readFile(t, file) == "flask==2.0\nrequests==2.32\n" })
	h.Await("Reload requirements.txt")
	h.terminal.Type(" wo:open requirements.txt\r")
	awaitText(t, h, "the unsaved buffer, as it was", "click==8.1\nflask==2.0\nrequests==2.31\n")
}

func TestEmacsRevertsARenameOfAnOpenFile(t *testing.T) {
	w := newWorld(t)
	const doc = "// Package shop sells.\npackage shop\n"
	old, renamed := filepath.Join(w.Dir, "doc.go"), filepath.Join(w.Dir, "about.go")
	writeFile(t, old, doc)
	e := startEmacs(t, w)
	e.eval(`(buffer-name (find-file-noselect "doc.go"))`)
	w.Model.Handle("", model.Script(model.Use("rename", model.Args{"path": "doc.go", "newPath": "about.go"}), model.Reply{Text: "Renamed."}))
	holds := func(there, gone string) func() bool {
		return func() bool {
			content, _ := os.ReadFile(there)
			_, err := os.Stat(gone)
			return string(content) == doc && err != nil
		}
	}
	e.Run("agent", 1, "rename doc.go")
	eventually(t, "the rename", holds(renamed, old))
	eventually(t, "the outcome", func() bool {
		return strings.Contains(e.eval(`(with-current-buffer "*Messages*" (buffer-string))`), "(was doc.go)")
	})
	e.Run("revert-latest", 1, "")
	eventually(t, "the old name", holds(old, renamed))
}

func TestNeovimKeepsMixedLineEnds(t *testing.T) {
	w := newWorld(t)
	const (
		head   = "package shop\n\r\n"
		before = head + "func Total() int {\r\n\tsum := 0\r\n\tsum++\r\n\tsum--\n\treturn sum\r\n}\r\n"
		after  = head + "func Total() int {\r\n\tsum := 1\r\n\tsum--\n\treturn sum\r\n}\r\n\r\nvar _ = 0\r\n"
	)
	writeFile(t, w.File, before)
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	w.Model.Handle("", model.Say(replacement("func Total() int {\n\tsum := 1\n\tsum--\n\treturn sum\n}\n\nvar _ = 0")))
	n.Run("refactor", 3, "")
	awaitText(t, n, "the edit", after)
	n.await(`require('opencode-lsp').statusline():find('Refactor') == nil`)
	n.Run("revert-latest", 1, "")
	awaitText(t, n, "the revert", before)
}

func TestNeovimEditsFilesOfNoTypeInTheirBuffers(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"OPEN", "CLOSED"} {
		writeFile(t, filepath.Join(w.Dir, name), "one\ntwo\n")
	}
	installPlugin(t, w, "")
	n := startNeovim(t, w)
	n.keys(":edit OPEN<CR>Ozero<Esc>")
	change := func(name string) model.Reply {
		return model.Edit(name, "two", "three")
	}
	w.Model.Handle("", model.Script(change("OPEN"), change("CLOSED"), model.Reply{Text: "Counted."}))
	n.Run("agent", 1, "count on")
	eventually(t, "both edits", func() bool {
		return n.bufferText(`'OPEN'`) == "zero\none\nthree\n" && n.bufferText(`'CLOSED'`) == "one\nthree\n"
	})
}
