package chat

import (
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/workspace"
)

// MentionPath returns the mention of a file or a folder in a message to a conversation, or to a new one.
func (m *Manager) MentionPath(id, path string) string {
	name, _ := workspace.Rel(m.rootOf(id), path)
	if workspace.IsFolder(path) {
		name += "/"
	}
	return prompt.MentionFile(name)
}

// rootOf returns the workspace of a conversation, or of a new one.
func (m *Manager) rootOf(id string) string {
	if c := m.byID(id); c != nil {
		return c.root
	}
	return m.LatestRoot()
}
