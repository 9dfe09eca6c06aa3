package chat

import (
	"context"

	"opencode-lsp/actions/editor"
)

// showMissed puts a conversation's last turn on a page, where the editor will not let it into the open document.
// The page offers Follow up, and that command lets the document catch up.
func (m *Manager) showMissed(ctx context.Context, c *conversation) {
	s := c.get()
	if limited, _ := editor.EditWindow(m.Editor); !limited || !m.Documents.IsOpen(s.path) || len(s.turns) == 0 {
		return
	}
	page := editor.Page{Title: "Reply", Conversation: c.id}
	m.withTranscript(c, func(t transcript) {
		page.Text = t.turns[len(t.turns)-1].write() + "---\nTo go on, pick Follow up in the code actions."
	})
	editor.Warn(m.Editor, m.Pages.Show(ctx, page))
}
