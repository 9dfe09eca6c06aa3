package actions

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// chatLenses returns the lenses of a conversation's locked document.
func (e *Engine) chatLenses(d *document) []Lens {
	return append(e.blockLenses(d), Lens{dividerSpan(d.text), append(e.sendOffers(d.path), Offer{Title: "More…", Name: "more"})})
}

// chatOffers returns the menu of a conversation's locked document.
func (e *Engine) chatOffers(d *document, at text.Span) []Offer {
	offers := linkOffers(d.text, at)
	for _, lens := range e.blockLenses(d) {
		if lens.Span.Touches(at) {
			offers = append(offers, lens.Offers...)
		}
	}
	return append(append(offers, e.sendOffers(d.path)...), Offer{Title: "More…", Name: "more"})
}

func (e *Engine) sendOffers(path string) []Offer {
	offers := []Offer{{Title: "Send", Name: "send"}}
	c := e.conversationAt(path)
	e.set(func() {
		switch {
		case c == nil:
			return
		case c.task == nil && c.tools != fullAgent:
			offers = append(offers, Offer{Title: "Send to the agent lane", Name: "send", ID: idRaise})
		case c.task != nil:
			queue := Offer{Title: "Queue", Name: "send", ID: idQueue}
			if offers[0].Title = "Steer"; !e.state(c.root).canSteer {
				offers = nil
			}
			if slices.ContainsFunc(e.questions, func(q *question) bool { return q.FreeText && q.task == c.task.id }) {
				offers = []Offer{{Title: "Send as the answer", Name: "send"}}
			}
			offers = append(offers, queue, Offer{Title: "Cancel", Name: "cancel", ID: c.task.id})
		}
		if len(c.queue) > 0 {
			offers = append(offers, Offer{Title: "Withdraw the queued message", Name: "withdraw"})
		}
	})
	return offers
}

func chatExtras() []Offer {
	return []Offer{
		{Title: "Retry the last turn", Name: "retryTurn"}, {Title: "Export to Markdown", Name: "export"},
		{Title: "Hand over to the terminal", Name: "handOver"},
	}
}

// blockLenses offers to apply each code block that is in the language of the conversation's target.
func (e *Engine) blockLenses(d *document) (lenses []Lens) {
	c := e.conversationAt(d.path)
	if c == nil || e.Settings.Get(c.root).Mode == config.Plan {
		return nil
	}
	target := locked(e, func() place { return c.target })
	if target.path == "" {
		return nil
	}
	top, _, _ := splitChat(d.text.String())
	for _, b := range markdown.Blocks(top) {
		if b.Closed && (b.Language == "" || target.language.Is(b.Language)) {
			offer := Offer{Title: "Apply to " + filepath.Base(target.path), Name: "applyBlock", ID: store.Key(b.Code)}
			lenses = append(lenses, Lens{text.Span{Start: b.Start, End: b.End - 1}, []Offer{offer}})
		}
	}
	return lenses
}

// applyBlock puts a code block of a conversation in its target's place.
func (e *Engine) applyBlock(ctx context.Context, req request) error {
	return e.inConversation(ctx, req, func(c *conversation) error {
		var block markdown.Block
		if IsChat(req.path) {
			block = latest(markdown.Blocks(req.text.String()), func(b markdown.Block) bool {
				return req.ID == store.Key(b.Code) || req.ID == "" && req.Span != nil && b.Touches(*req.Span)
			})
		}
		if !block.Closed {
			return refuse("Put the cursor in a code block of a conversation.")
		}
		p, err := e.blockTarget(c, block.Code)
		if err != nil {
			return err
		}
		after, err := p.shown().Replace(block.Code)
		if err != nil {
			return refuse("The block %v, so it was not applied.", err)
		}
		if err := e.mayEdit(ctx, c, p); err != nil {
			return err
		}
		draft := workspace.NewDraft(&e.ws)
		draft.Pin(p.path, p.text.String())
		if err := draft.Write(p.path, after); err != nil {
			return refuse("The result is too large: %v.", err)
		}
		from := origin{ID: newID(), Root: c.root, Title: "Apply to " + p.String(), Path: p.path}
		e.tellOutcome(from.Title, e.land(ctx, from, draft.Changes(), ""))
		return nil
	})
}

// mayEdit applies the mode and the user's rules to an edit that no task makes.
func (e *Engine) mayEdit(ctx context.Context, c *conversation, p place) error {
	_, rules, err := e.rulesOf(ctx, c)
	if err != nil {
		return err
	}
	return e.newGate(c.root, e.Settings.Get(c.root), e.askAt(p)).Edit(ctx, rules, p.path)
}

// blockTarget returns what a block of code replaces. In a conversation about a
// whole file, that is the definition of the same name, or else the selection.
func (e *Engine) blockTarget(c *conversation, code string) (place, error) {
	var p, selection place
	wholeFile := false
	e.set(func() { p, wholeFile, selection = c.target, c.wholeFile, e.selection.place })
	if p.comment = (text.Span{}); p.path == "" {
		return p, refuse("This conversation has no target; start one from the code that you want to change.")
	}
	if !wholeFile {
		return e.current(p)
	}
	if named, ok := e.namesake(p, code); ok {
		return named, nil
	}
	if selection.path != p.path || selection.span.Empty() {
		return p, refuse("Select what the block should replace in %s, open the code actions there once, and apply it again.", p.file())
	}
	return e.current(selection)
}

// namesake returns the only definition in a file that has the name of the one definition that code is.
func (e *Engine) namesake(file place, code string) (found place, ok bool) {
	index := codelens.NewIndex(file.language, file.path, text.New(code))
	defer index.Close()
	own := index.Definitions()
	if len(own) == 0 || strings.TrimSpace(code[:own[0].Span.Start]+code[own[0].Span.End:]) != "" {
		return found, false
	}
	_ = e.view(file.path, func(d *document) { // one that cannot be read has none
		same := slices.DeleteFunc(slices.Clone(d.index.Definitions()), func(d codelens.Definition) bool { return d.Name != own[0].Name })
		if ok = len(same) == 1; ok {
			found = d.place()
			found.span, found.head, found.name = same[0].Span, same[0].NameSpan, same[0].Name
		}
	})
	return found, ok
}
