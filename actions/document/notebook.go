package document

import "opencode-lsp/internal/workspace"

// Cells returns the open cells of the notebook at a path.
func (s *Store) Cells(notebook string) (cells []Snapshot) {
	for _, path := range s.OpenPaths() {
		if of, isCell := workspace.NotebookOf(path); isCell && of == notebook {
			if cell, open := s.Buffer(path); open {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}
