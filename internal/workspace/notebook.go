package workspace

import (
	"path/filepath"
	"strings"
)

// cellScheme starts the name of a buffer that is a cell of a notebook. The notebook's path follows.
const cellScheme = "vscode-notebook-cell:"

// NotebookOf returns the notebook that a buffer is a cell of: its path, or its name if it has never been saved.
func NotebookOf(name string) (notebook string, isCell bool) {
	rest, isCell := strings.CutPrefix(name, cellScheme)
	if !isCell {
		return "", false
	}
	if path, ok := PathIn(name); ok {
		return Resolve(path), true
	}
	rest, _, _ = strings.Cut(rest, "#")
	return filepath.FromSlash(rest), true
}
