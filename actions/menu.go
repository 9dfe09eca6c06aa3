package actions

import (
	"context"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/text"
)

// namedCommands is how many of the user's own actions, and of their OpenCode commands, the menu names.
const namedCommands = 3

// Lenses returns an open document's lenses, and the text that they are in. It uses only memory.
func (e *Engine) Lenses(path string) (lenses []Lens, in *text.Text) {
	d := e.open(path)
	if d == nil {
		return nil, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var shown []Offer
	for _, m := range e.marksOf(d) {
		if m.Kind == MarkQuestion {
			// A lens has no room for the question, and one click must not allow what was never seen.
			m.Offers = []Offer{{Title: "Answer: " + clip(m.Message, 60), Name: "answer", ID: m.id}}
		}
		// What is offered for a whole file or task shows on its first mark only.
		wider := slices.DeleteFunc(slices.Clone(m.Wider), func(o Offer) bool { return slices.Contains(shown, o) })
		shown = append(shown, wider...)
		lenses = append(lenses, Lens{m.Head, slices.Concat(m.Offers, wider)})
	}
	if IsChat(path) {
		return append(lenses, e.chatLenses(d)...), d.text
	}
	if offers, ok := e.pageOffers(path); ok {
		return []Lens{{Offers: offers}}, d.text
	}
	if d.index.Generated() {
		return lenses, d.text
	}
	settings := e.Settings.Get(d.root)
	for _, directive := range d.index.Directives() {
		lenses = append(lenses, Lens{firstLine(d.text, directive.Span), directiveOffers(settings, directive)})
	}
	return append(lenses, definitionLenses(settings, d)...), d.text
}

func definitionLenses(settings config.Settings, d *document) []Lens {
	var offers []Offer
	for _, name := range settings.Lenses {
		if a, ok := lookup(settings, name); ok && a.fits(settings, d.language) {
			offers = append(offers, a.offer())
		}
	}
	if len(offers) == 0 {
		return nil
	}
	definitions := d.index.Definitions()
	lenses := make([]Lens, len(definitions))
	all := make([]Offer, 0, len(definitions)*len(offers))
	for i, def := range definitions {
		id, first := idDefinition+def.Name, len(all)
		for _, o := range offers {
			if o.ID == "" {
				o.ID = id
			}
			if !def.Test || o.Name != "tests" {
				all = append(all, o)
			}
		}
		lenses[i] = Lens{def.NameSpan, all[first:]}
	}
	return lenses
}

func directiveOffers(settings config.Settings, d codelens.Directive) []Offer {
	a, _ := builtin(map[codelens.DirectiveKind]string{codelens.Edit: "edit", codelens.Ask: "explain", codelens.Agent: "agent"}[d.Kind])
	if !a.fits(settings, nil) {
		return nil
	}
	if d.Kind == codelens.Ask {
		a.title = "Ask"
	}
	return []Offer{{Title: a.title + ` "` + clip(d.Instruction, 60) + `"`, Name: a.name, ID: idDirective, Instruction: strings.TrimSpace(d.Instruction)}}
}

func (e *Engine) pageOffers(path string) (offers []Offer, ok bool) {
	e.set(func() { offers, ok = e.pages[path] })
	return offers, ok
}

// Menu returns what to offer at a place in an open document: what applies here
// and now, and one entry for the rest. It uses only memory.
func (e *Engine) Menu(at Command) (offers []Offer) {
	d := e.open(at.Path)
	if d == nil {
		return nil
	}
	e.noteSelection(at)
	d.mu.Lock()
	defer d.mu.Unlock()
	offers, urgent := e.markOffers(d, *at.Span)
	if urgent {
		return offers
	}
	if page, ok := e.pageOffers(at.Path); ok {
		return slices.Concat(offers, linkOffers(d.text, *at.Span), page)
	}
	if IsChat(at.Path) {
		return append(offers, e.chatOffers(d, *at.Span)...)
	}
	settings := e.Settings.Get(d.root)
	if directive, ok := d.index.DirectiveAt(at.Span.Start); ok {
		offers = append(offers, directiveOffers(settings, directive)...)
	}
	names := []string{"explain", "refactor", "tests"}
	if def, ok := d.index.Around(at.Span.Start); ok && def.Test {
		names = names[:2]
	} else if !ok && at.Span.Empty() {
		names = nil
	}
	target := names != nil
	if len(at.Diagnostics) > 0 {
		names = append([]string{"fix"}, names...)
	}
	if target && e.editor.CanType() {
		names = append(names, "edit")
	}
	for _, name := range names {
		if a, _ := builtin(name); a.fits(settings, d.language) {
			offers = append(offers, a.menuOffer())
		}
	}
	if target {
		own := fitting(ownActions(settings), settings, d.language)
		offers = append(offers, own[:min(len(own), namedCommands)]...)
	}
	if !at.Span.Empty() {
		commands := e.commandOffers(d.root)
		offers = append(offers, commands[:min(len(commands), namedCommands)]...)
	}
	// Adding to a conversation is worth a line once there is one.
	if (!at.Span.Empty() || len(at.Diagnostics) > 0) && e.findConversation(func(c *conversation) bool { return e.documents[c.view.path] != nil }) != nil {
		offers = append(offers, addToChat)
	}
	// With nothing else on offer, an entry would only light the editor's bulb on every line.
	if len(offers) > 0 || at.ID == Invoked {
		offers = append(offers, Offer{Title: "More…", Name: "more"})
	}
	return offers
}

var addToChat = Offer{Title: "Add to chat", Name: "addToChat"}

// Invoked is the ID of a place whose menu the user has asked for, rather than the editor by itself.
const Invoked = "invoked"

// markOffers returns the offers of the marks at a place. They are urgent if one is a question.
func (e *Engine) markOffers(d *document, at text.Span) (offers []Offer, urgent bool) {
	lines := text.Span{Start: d.text.LineStart(d.text.Line(at.Start)), End: d.text.LineSpan(d.text.Line(at.End)).End}
	kinds := map[string]bool{}
	for _, m := range e.marksOf(d) {
		if !m.Span.Touches(lines) && !m.Head.Touches(lines) {
			continue
		}
		if m.Kind == MarkQuestion {
			offers, urgent = slices.Clone(m.Offers), true // marks come newest first, so the oldest wins
		} else if !urgent && (!kinds[m.Kind] || m.Kind == MarkFinding || m.Kind == MarkTask) {
			offers = append(append(offers, m.Offers...), m.Wider...)
		}
		kinds[m.Kind] = true
	}
	if !urgent && locked(e, func() bool { return slices.ContainsFunc(e.questions, func(q *question) bool { return q.mark != nil }) }) {
		offers = append([]Offer{{Title: "Show the question that is waiting", Name: "answer"}}, offers...)
	}
	return offers, urgent
}

func (a action) menuOffer() Offer {
	o := a.offer()
	if a.asks != "" {
		o.Title += "…"
	}
	return o
}

func fitting(all []action, settings config.Settings, language *codelens.Language) (offers []Offer) {
	for _, a := range all {
		if a.fits(settings, language) {
			offers = append(offers, a.menuOffer())
		}
	}
	return offers
}

func (e *Engine) commandOffers(root string) (offers []Offer) {
	e.set(func() {
		for _, c := range e.state(root).commands {
			offers = append(offers, Offer{Title: "/" + c.Name, Name: "run", ID: "/" + c.Name})
		}
	})
	return offers
}

// more offers everything that can be done at a place.
func (e *Engine) more(ctx context.Context, req request) error {
	if IsChat(req.path) {
		return e.choose(ctx, req, "OpenCode", append(chatExtras(), e.workspaceOffers(req)...))
	}
	settings, canType := e.Settings.Get(req.root), e.editor.CanType()
	e.readCommands(req.root)
	all := slices.DeleteFunc(slices.Concat(builtins, ownActions(settings)), func(a action) bool {
		return a.asks != "" && !canType || req.span.Empty() && (!a.anywhere || a.orChanges) || a.name == "fix" && len(req.Diagnostics) == 0
	})
	var offers []Offer
	if req.path != "" {
		offers = fitting(all, settings, req.language)
		if !req.span.Empty() && canType {
			offers = append(offers, Offer{Title: "Ask…", Name: "explain", ID: idQuestion})
		}
		if !req.span.Empty() {
			offers = append(offers, addToChat)
		}
		offers = append(append(offers, e.commandOffers(req.root)...), Offer{Title: "Chat about this file", Name: "fileChat"})
	}
	offers = append(offers, Offer{Title: "Review uncommitted changes", Name: "review", ID: idUncommitted}, Offer{Title: "Follow up", Name: "chat"})
	return e.choose(ctx, req, "OpenCode", append(offers, e.workspaceOffers(req)...))
}

// idUncommitted is the id of the offer to review uncommitted changes, wherever it is made.
const idUncommitted = "uncommitted"

// workspaceOffers returns the offers that need no place.
func (e *Engine) workspaceOffers(req request) (offers []Offer) {
	e.restore(req.root)
	var results []*result
	e.set(func() {
		results = e.results
		for _, t := range e.tasks {
			offers = append(offers, Offer{Title: "Cancel " + t.title, Name: "cancel", ID: t.id})
		}
		if t := latest(slices.Concat(e.ended, e.tasks), func(*task) bool { return true }); t != nil {
			offers = append(offers, Offer{Title: "Show the latest log", Name: "log", ID: t.id})
		}
	})
	for _, proposed := range []bool{true, false} {
		r := latest(results, func(r *result) bool { return r.Root == req.root && r.proposed() == proposed && e.matters(r) })
		if r != nil && proposed {
			offers = append(offers, Offer{Title: "Show the proposal: " + r.Title, Name: "diff", ID: r.ID}, Offer{Title: "Apply the proposal: " + r.Title, Name: "keep", ID: r.ID})
		} else if r != nil {
			offers = append(offers, Offer{Title: "Revert: " + r.Title, Name: "revert", ID: r.ID})
		}
	}
	return append(offers,
		Offer{Title: "New chat", Name: "newChat"}, Offer{Title: "Resume a session…", Name: "sessions"},
		Offer{Title: "Pick the model…", Name: "model"}, Offer{Title: "Pick the model for one action…", Name: "model", ID: idOneAction},
		Offer{Title: "Pick the agent…", Name: "pickAgent"}, Offer{Title: "Pick the agent for one action…", Name: "pickAgent", ID: idOneAction},
		Offer{Title: "Pick the variant…", Name: "variant"}, Offer{Title: "Pick the variant for one action…", Name: "variant", ID: idOneAction},
		Offer{Title: "Permissions…", Name: "permissions"}, Offer{Title: "Status", Name: "status"},
	)
}

// noteSelection remembers the latest selection or diagnostics, for mentions and the bridge.
func (e *Engine) noteSelection(at Command) {
	if at.Span == nil || at.Span.Empty() && len(at.Diagnostics) == 0 || IsChat(at.Path) {
		return
	}
	if d := e.open(at.Path); d != nil {
		b, _ := e.ws.Buffer(at.Path)
		e.set(func() {
			e.selection = request{Command: at, place: place{root: d.root, path: d.path, language: d.language, text: b.Text, span: *at.Span}}
		})
	}
}
