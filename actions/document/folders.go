package document

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"opencode-lsp/internal/workspace"
)

// Folders say which workspace a path belongs to.
type Folders struct {
	cache   string
	folders atomic.Pointer[[]string]
}

// SetFolders names the editor's workspace folders.
func (f *Folders) SetFolders(folders []string) { f.folders.Store(&folders) }

// Owns reports whether a path is one of the server's own documents, such as an answer.
func (f *Folders) Owns(path string) bool {
	_, inside := workspace.Rel(f.cache, path)
	return inside
}

// RootOf returns the workspace of a path: the innermost folder that holds it,
// else its repository, else its own folder. What is no file belongs to the
// first folder or, with none, to one in the cache.
func (f *Folders) RootOf(path string) string {
	folders, root := *cmp.Or(f.folders.Load(), new([]string)), ""
	if notebook, isCell := workspace.NotebookOf(path); isCell {
		return f.RootOf(notebook)
	}
	if shown, ok := workspace.PathIn(path); ok && !filepath.IsAbs(path) { // a second view of a file
		shown = workspace.Resolve(shown)
		if root := f.RootOf(shown); strings.HasPrefix(path, "file:") || slices.Contains(folders, root) {
			return root
		}
	}
	if f.Owns(path) || !filepath.IsAbs(path) {
		if len(folders) > 0 {
			return folders[0]
		}
		return filepath.Join(f.cache, "no-folder")
	}
	for _, folder := range folders {
		if _, inside := workspace.Rel(folder, path); inside && len(folder) > len(root) {
			root = folder
		}
	}
	if root == "" {
		root, _ = workspace.Repository(path)
	}
	return cmp.Or(root, filepath.Dir(path))
}
