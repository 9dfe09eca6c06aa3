package actions

import (
	"context"
	"path/filepath"
	"slices"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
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
		case c.task == nil && !c.tools:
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
		if e.Settings.Get(c.root).Mode == config.Plan {
			return errPlan
		}
		draft := e.ws.NewDraft()
		draft.Pin(p.path, p.text.String())
		if err := draft.Write(p.path, after); err != nil {
			return refuse("The result is too large: %v.", err)
		}
		from := origin{ID: newID(), Root: c.root, Title: "Apply to " + p.String(), Path: p.path}
		e.tellOutcome(from.Title, e.land(ctx, from, draft.Changes(), ""))
		return nil
	})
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
	index := codelens.NewIndex(p.language, p.path, text.New(code))
	defer index.Close()
	if definitions := index.Definitions(); len(definitions) > 0 {
		if named, err := e.locate(Command{Path: p.path, Span: &text.Span{}, ID: idDefinition + definitions[0].Name}); err == nil {
			return named, nil
		}
	}
	if selection.path != p.path || selection.span.Empty() {
		return p, refuse("Select what the block should replace in %s, open the code actions there once, and apply it again.", p.file())
	}
	return e.current(selection)
}
