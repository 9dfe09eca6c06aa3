package chat

import (
	"context"
	"path/filepath"
	"strings"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// offerBlock returns the offer to apply some code, and keeps the code for it.
func (c *conversation) offerBlock(target document.Target, code string) editor.Offer {
	key := store.Key(code)
	c.update(func(s *state) { s.blocks[key] = code })
	return applyOffer(c, target, key)
}

func applyOffer(c *conversation, target document.Target, key string) editor.Offer {
	return offer("Apply to "+filepath.Base(target.File()), command.ApplyBlock{Conversation: c.id, Block: key})
}

// block returns the code that has been offered under a key, or "".
func (c *conversation) block(key string) (code string) {
	c.update(func(s *state) { code = s.blocks[key] })
	return code
}

// blockLenses returns the offers of the transcript's blocks, where they stand in its document.
func (m *Manager) blockLenses(doc document.Snapshot) (lenses []editor.Lens) {
	c, offered := m.at(doc.Path), false
	if c == nil {
		return nil
	}
	s := c.update(func(s *state) { offered = len(s.blocks) > 0 })
	if !offered || m.mode(c.root, s) == config.Plan {
		return nil
	}
	top, _, _ := split(doc.Text.String())
	for _, b := range markdown.Blocks(top) {
		if key := store.Key(b.Unindented()); b.Closed && c.block(key) != "" {
			lenses = append(lenses, editor.Lens{Span: text.Span{Start: b.Start, End: b.End - 1}, Offers: []editor.Offer{applyOffer(c, s.target, key)}})
		}
	}
	return lenses
}

// ApplyBlock puts a code block of a conversation in its target's place.
func (m *Manager) ApplyBlock(ctx context.Context, at document.Target, cmd command.ApplyBlock) error {
	c, err := m.existing(ctx, at, cmd.Conversation)
	if err != nil {
		return err
	}
	code := c.block(cmd.Block)
	if cmd.Block == "" && IsDocument(at.Path) && at.Range != nil {
		if b := xslices.Last(markdown.Blocks(at.Text.String()), func(b markdown.Block) bool { return b.Touches(*at.Range) }); b.Closed {
			code = b.Unindented()
		}
	}
	if code == "" {
		return phrase.Error("Put the cursor in a code block of a conversation.")
	}
	target, err := m.blockTarget(c.get(), code)
	if err != nil {
		return err
	}
	result, hold := replacing(target, code), ""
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
	return m.Questions.Gate(target, m.mode(c.root, c.get()), nil).Edit(ctx, rules, target.Path)
}

// blockTarget returns what a block of code replaces. In a conversation about a
// whole file, that is the definition of the same name, or else the selection.
func (m *Manager) blockTarget(s state, code string) (document.Target, error) {
	target := s.target
	if target.Comment = (text.Span{}); target.Path == "" {
		return target, phrase.Error("This conversation is about no code in particular; start one from the code that you want to change.")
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
