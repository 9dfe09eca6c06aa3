package chat

import (
	"context"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/reply"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// blockLenses offers to apply each code block that is in the language of the conversation's target.
func (m *Manager) blockLenses(doc document.Snapshot) (lenses []editor.Lens) {
	c := m.at(doc.Path)
	if c == nil || m.Settings.Get(c.root).Mode == config.Plan {
		return nil
	}
	target := c.get().target
	top, _, _ := split(doc.Text.String())
	for _, b := range markdown.Blocks(top) {
		if target.Path != "" && b.Closed && (b.Language == "" || target.Language.Is(b.Language)) {
			offer := editor.Offer{Title: "Apply to " + filepath.Base(target.Path), Command: command.ApplyBlock{Block: store.Key(b.Code)}}
			lenses = append(lenses, editor.Lens{Span: text.Span{Start: b.Start, End: b.End - 1}, Offers: []editor.Offer{offer}})
		}
	}
	return lenses
}

// ApplyBlock puts a code block of a conversation in its target's place.
func (m *Manager) ApplyBlock(ctx context.Context, at document.Target, cmd command.ApplyBlock) error {
	c, err := m.existing(ctx, at)
	if err != nil {
		return err
	}
	var block markdown.Block
	if IsDocument(at.Path) {
		block = xslices.Last(markdown.Blocks(at.Text.String()), func(b markdown.Block) bool {
			return cmd.Block == store.Key(b.Code) || cmd.Block == "" && at.Range != nil && b.Touches(*at.Range)
		})
	}
	if !block.Closed {
		return phrase.Error("Put the cursor in a code block of a conversation.")
	}
	target, err := m.blockTarget(c.get(), block.Code)
	if err != nil {
		return err
	}
	shown := reply.Target{Language: target.Language, Name: target.Name}
	shown.Text, shown.Span = target.Shown()
	result, hold := shown.Replace(block.Code), ""
	if !result.Usable {
		return phrase.Errorf("The block %v, so it was not applied.", result.Doubt)
	} else if result.Doubt != nil {
		hold = "the block " + result.Doubt.What
	}
	if err := m.mayEdit(ctx, c, target); err != nil {
		return err
	}
	from := change.Origin{ID: store.NewID(), Root: c.root, Title: "Apply to " + target.String(), Path: target.Path}
	out := m.Changes.Land(ctx, from, []workspace.Change{{Path: target.Path, Base: target.Text.String(), Revision: target.Revision, Text: result.Text}}, hold)
	if now, err := m.Documents.Current(target.After(result.Text, result.Span)); out.Err == nil && err == nil {
		c.update(func(s *state) { s.target = now })
	}
	out.Tell(m.Editor, from.Title)
	return nil
}

// mayEdit applies the mode and the user's rules to an edit that no task makes.
func (m *Manager) mayEdit(ctx context.Context, c *conversation, target document.Target) error {
	a, err := m.Backends.Connect(ctx, c.root, nil)
	if err != nil {
		return err
	}
	rules, err := a.Rules(ctx, c.root, c.get().choice.Agent)
	if err != nil {
		return err
	}
	return m.Questions.Gate(target, m.Settings.Get(c.root).Mode, nil).Edit(ctx, rules, target.Path)
}

// blockTarget returns what a block of code replaces. In a conversation about a
// whole file, that is the definition of the same name, or else the selection.
func (m *Manager) blockTarget(s state, code string) (document.Target, error) {
	target := s.target
	if target.Comment = (text.Span{}); target.Path == "" {
		return target, phrase.Error("This conversation has no target; start one from the code that you want to change.")
	}
	if s.wholeFile {
		if named, ok := m.namesake(target, code); ok {
			return named, nil
		}
		if target = m.Documents.Selection(); target.Path != s.target.Path || target.Span.Empty() {
			return target, phrase.Errorf("Select what the block should replace in %s, open the code actions there once, and apply it again.", s.target.File())
		}
	}
	return m.Documents.Current(target)
}

// namesake returns the only definition in a file that has the name of the one definition that code is.
func (m *Manager) namesake(file document.Target, code string) (document.Target, bool) {
	index := codelens.NewIndex(file.Language, file.Path, text.New(code))
	defer index.Close()
	own := index.Definitions()
	if len(own) == 0 || strings.TrimSpace(code[:own[0].Span.Start]+code[own[0].Span.End:]) != "" {
		return file, false
	}
	now, definitions, _ := m.Documents.Outline(file.Path)
	same := xslices.Filter(definitions, func(d codelens.Definition) bool { return d.Name == own[0].Name })
	if len(same) != 1 {
		return file, false
	}
	return document.Target{Snapshot: now, Span: same[0].Span, Head: same[0].NameSpan, Name: same[0].Name}, true
}
