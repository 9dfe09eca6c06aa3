package config

import (
	"path/filepath"

	"opencode-lsp/internal/workspace"
)

const editorSource = "editor settings"

// An editor puts the settings that came with the project, and not from
// the user, under these keys. They have the rights of a project's file.
const (
	workspaceKey = "workspace"
	foldersKey   = "folders" // by the path of each workspace folder
)

// addEditor adds the editor's settings, and among them those of its workspace and of the folder at root.
func (s *Store) addEditor(m *merger, root string) {
	layers := []*layer{&s.init, &s.editor}
	if s.editor.values[foldersKey] != nil {
		layers = layers[1:] // it sends all each time, so what is missing now has been unset
	}
	for _, editor := range layers {
		m.add(editor, fromEditor)
		shared, _ := editor.values[workspaceKey].(map[string]any)
		m.add(&layer{source: "the workspace's " + editorSource, values: shared}, fromProject)
		folders, _ := editor.values[foldersKey].(map[string]any)
		for path, values := range folders {
			if own, ok := values.(map[string]any); ok && workspace.Resolve(path) == root {
				m.add(&layer{source: "the folder " + filepath.Base(path) + "'s " + editorSource, values: own}, fromProject)
			}
		}
	}
}
