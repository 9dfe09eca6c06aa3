package task

import (
	"strings"

	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/workspace"
)

// maxCells is how many bytes of a notebook's other cells go with a target.
const maxCells = 24 << 10

// otherCells returns the code around a target that is a notebook's cell, where its imports and variables come from.
func (t *Task) otherCells(rules agent.Rules, asked prompt.Request) (all []prompt.Attachment) {
	at := asked.Target
	notebook, isCell := workspace.NotebookOf(at.Path)
	if !isCell || asked.Seen.Path == at.Path {
		return nil
	}
	room, admits := maxCells, t.query(rules, at).Admits
	for _, cell := range t.runner.Documents.Cells(notebook) {
		code := strings.TrimSpace(cell.Text.String())
		if cell.Path != at.Path && cell.Language.ID == at.Language.ID && code != "" && len(code) <= room && admits(cell.Path, code) {
			room, all = room-len(code), append(all, prompt.Attachment{Kind: "other-cell", Text: code})
		}
	}
	return all
}
