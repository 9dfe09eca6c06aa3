package change

import (
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// asGhost returns a draft as text to show at the cursor. That is for an Edit that only adds text
// there, while suggestions are on, in an editor that can draw it, if nothing was typed meanwhile.
func (m *Manager) asGhost(from Origin, changes []workspace.Change) (ghost text.Edit, ok bool) {
	at := from.Asked
	if drawer, draws := m.Editor.(editor.Drawer); !draws || !drawer.Draws() || m.Settings.Get(from.Root).Suggestions == config.Off ||
		from.Action != "edit" || at.Range == nil || !at.Range.Empty() || !at.Comment.Empty() || len(changes) != 1 {
		return ghost, false
	}
	c, cursor := changes[0], at.Range.Start
	if now, _ := m.Documents.Buffer(c.Path); now.Text != at.Text || at.Text.String() != c.Base || cursor > len(c.Base) {
		return ghost, false
	}
	rest, starts := strings.CutPrefix(c.Text, c.Base[:cursor])
	added, ends := strings.CutSuffix(rest, c.Base[cursor:])
	return text.Edit{Span: *at.Range, New: added}, starts && ends && added != ""
}

// suggest holds a draft as a proposal that shows as ghost text.
func (m *Manager) suggest(from Origin, changes []workspace.Change, ghost text.Edit) editor.Outcome {
	from.ghost = &ghost
	m.history.put(newResult(from, changes, "it was suggested at the cursor", false))
	return editor.Outcome{Summary: "Suggested at the cursor; Tab takes it, Esc drops it", Level: editor.Done, Err: ErrHeld}
}

// ghostIn returns r's ghost text while a file is as it was then, or else nil.
func (r *result) ghostIn(now document.Snapshot) *text.Edit {
	if r.ghost == nil || r.Asked.Text != now.Text || !r.proposed() || !r.open() {
		return nil
	}
	return r.ghost
}

// Ghost returns the text that an Edit suggests at a cursor, whose New is "" if there is none.
func (m *Manager) Ghost(now document.Snapshot, cursor int) text.Edit {
	for _, r := range m.history.all() {
		if ghost := r.ghostIn(now); ghost != nil && ghost.Start == cursor {
			return *ghost
		}
	}
	return text.Edit{}
}
