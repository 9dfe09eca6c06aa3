package actions

import (
	"slices"
	"strings"

	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// namedCommands is how many of the user's own actions, and of their OpenCode commands, the menu names.
const namedCommands = 3

func offer(title string, c command.Command) editor.Offer {
	return editor.Offer{Title: title, Command: c}
}

func directiveOffers(settings config.Settings, d codelens.Directive) []editor.Offer {
	a, _ := prompt.Builtin(map[codelens.DirectiveKind]string{codelens.Edit: "edit", codelens.Ask: "explain", codelens.Agent: "agent"}[d.Kind])
	if !a.Fits(settings, nil) {
		return nil
	}
	if d.Kind == codelens.Ask {
		a.Title = "Ask"
	}
	return []editor.Offer{offer(a.Title+` "`+phrase.Line(d.Instruction, 60)+`"`, command.Action{Name: a.Name, Comment: true, Instruction: strings.TrimSpace(d.Instruction)})}
}

// Menu returns what to offer at a location in an open document: what its marks offer,
// then what else applies here and now, and one entry for the rest. It uses only memory.
// Invoked says that the user has asked for it, rather than the editor by itself.
func (e *Engine) Menu(doc document.Snapshot, at document.Location, invoked bool) (ofMarks, offers []editor.Offer) {
	span, isChat := *at.Span, chat.IsDocument(doc.Path)
	if !isChat {
		e.Documents.Select(at)
		e.Terminals.Moved(doc, span)
	}
	ofMarks, urgent := e.markOffers(doc, span)
	switch page, isPage := e.Pages.Offers(doc.Path); {
	case urgent:
		return ofMarks, nil
	case isPage:
		return ofMarks, slices.Concat(e.rowOffers(doc, span), chat.LinkOffers(doc.Text, span), page, e.statusOffers(doc.Path))
	case isChat:
		return ofMarks, e.Chats.Offers(doc, span)
	}
	settings := e.Settings.Get(doc.Root)
	definition, directive := e.Documents.Around(doc.Path, span.Start)
	if project.IsCommitMessage(doc.Path) {
		offers = e.commitOffers(doc.Root)
	} else if directive != nil {
		offers = directiveOffers(settings, *directive)
	}
	offers = append(offers, e.nextEdit.Offers(doc, invoked)...)
	target := definition != nil || !span.Empty()
	applies := map[string]bool{
		"fix": len(at.Diagnostics) > 0, "explain": target, "refactor": target,
		"tests": target && (definition == nil || !definition.Test), "edit": target && e.Editor.CanType(),
	}
	for _, name := range []string{"fix", "explain", "refactor", "tests", "edit"} {
		if a, _ := prompt.Builtin(name); applies[name] {
			offers = append(offers, fitting(settings, doc.Language, a)...)
		}
	}
	if target {
		own := fitting(settings, doc.Language, prompt.Own(settings)...)
		offers = append(offers, own[:min(len(own), namedCommands)]...)
	}
	if !span.Empty() {
		commands := e.commandOffers(doc.Root)
		offers = append(offers, commands[:min(len(commands), namedCommands)]...)
	}
	// Adding to a conversation is worth a line once there is one.
	if (!span.Empty() || len(at.Diagnostics) > 0) && e.Chats.AnyOpen() {
		offers = append(offers, offer("Add to chat", command.AddToChat{}))
	}
	offers = append(offers, e.terminalOffers(doc.Root, span)...)
	// With nothing else on offer, an entry would only light the editor's bulb on every line.
	if len(ofMarks)+len(offers) > 0 || invoked {
		offers = append(offers, offer("More…", command.More{}))
	}
	return ofMarks, offers
}

// markOffers returns the offers of the marks at a span. They are urgent if one is a question.
func (e *Engine) markOffers(doc document.Snapshot, at text.Span) (offers []editor.Offer, urgent bool) {
	lines := text.Span{Start: doc.Text.LineStart(doc.Text.Line(at.Start)), End: doc.Text.LineSpan(doc.Text.Line(at.End)).End}
	kinds := map[string]bool{}
	limited, _ := editor.EditWindow(e.Editor)
	var elsewhere []editor.Offer // where every result waits, it can be applied from any line
	for _, m := range e.recentMarks(doc) {
		if !m.Span.Touches(lines) && !m.Head.Touches(lines) {
			if limited && m.Kind == editor.MarkProposal && elsewhere == nil {
				elsewhere = []editor.Offer{offer("Apply the proposal", command.Keep{Result: m.ID}), offer("Show the proposal", command.Diff{Result: m.ID})}
			}
			continue
		}
		if m.Kind == editor.MarkQuestion {
			offers, urgent = append(offers, m.Offers...), true // questions' marks come first, in the order that the editor shows them
		} else if !urgent && (!kinds[m.Kind] || m.Kind == editor.MarkFinding || m.Kind == editor.MarkTask) {
			// A failure and the proposal that it left have offers in common.
			offers = append(offers, xslices.Filter(slices.Concat(m.Offers, m.Wider), func(o editor.Offer) bool { return !slices.Contains(offers, o) })...)
		}
		kinds[m.Kind] = true
	}
	if !urgent && !kinds[editor.MarkProposal] {
		offers = append(offers, elsewhere...)
	}
	if !urgent && len(e.Questions.Marked()) > 0 {
		offers = slices.Insert(offers, 0, offer("Show the question that is waiting", command.Answer{}))
	}
	return offers, urgent
}

func actionOffer(a prompt.Action) editor.Offer {
	if _, ok := prompt.Builtin(a.Name); ok {
		return offer(a.Title, command.Action{Name: a.Name})
	}
	return offer(a.Title, command.Run{Action: a.Name})
}

// fitting returns the menu's entries for those actions that fit a file.
func fitting(settings config.Settings, language *codelens.Language, all ...prompt.Action) (offers []editor.Offer) {
	for _, a := range all {
		if a.Asks != "" {
			a.Title += "…"
		}
		if a.Fits(settings, language) {
			offers = append(offers, actionOffer(a))
		}
	}
	return offers
}

func (e *Engine) commandOffers(root string) []editor.Offer {
	return xslices.Map(e.Backends.Known(root).Commands, func(c agent.Command) editor.Offer { return offer("/"+c.Name, command.Run{Action: "/" + c.Name}) })
}
