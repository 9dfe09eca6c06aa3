package actions

import (
	"cmp"
	"context"
	"slices"

	"opencode-lsp/actions/chat"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/internal/xslices"
)

// A group is one entry of More…, which opens a menu of its own unless it has a single offer.
type group struct {
	title  string
	offers []editor.Offer
}

func ungrouped(offers ...editor.Offer) []group {
	return xslices.Map(offers, func(o editor.Offer) group { return group{offers: []editor.Offer{o}} })
}

// more offers everything that can be done at a target, and carries out what the user picks.
func (e *Engine) more(ctx context.Context, at document.Target) error {
	groups := xslices.Filter(e.groups(at), func(g group) bool { return len(g.offers) > 0 })
	i := e.Questions.Pick(ctx, at, "What should OpenCode do?", xslices.Map(groups, func(g group) string {
		if len(g.offers) == 1 {
			return g.offers[0].Title
		}
		return g.title + " ›"
	}))
	if i < 0 {
		return nil
	}
	g, j := groups[i], 0
	if len(g.offers) > 1 {
		if j = e.Questions.Pick(ctx, at, g.title, xslices.Map(g.offers, func(o editor.Offer) string { return o.Title })); j < 0 {
			return nil
		}
	}
	return e.dispatch(ctx, at, g.offers[j].Command)
}

// groups returns More…: first what is pressing, then what starts work, then the rest by subject.
func (e *Engine) groups(at document.Target) []group {
	_, remedy := e.tasks.Unmended()
	cancel := e.setup.Offers()
	for _, t := range e.tasks.Active() {
		cancel = append(cancel, offer("Cancel "+t.Title, command.Cancel{Task: t.ID}))
	}
	groups := append(ungrouped(slices.Concat(e.Chats.DictationOffers(), remedy, e.Chats.ContinueOffers(at.Root))...), group{"Cancel a task", cancel})
	conversations := []editor.Offer{offer("New chat", command.NewChat{}), offer("Earlier conversations…", command.Sessions{})}
	if e.Chats.Dictation() == nil {
		conversations = append(conversations, offer("Dictate a message", command.Dictate{}))
	}
	if chat.IsDocument(at.Path) {
		groups = append(groups, group{"This conversation", e.Chats.MoreOffers(at.Path)})
	} else {
		groups = slices.Concat(groups, e.actionGroups(at), ungrouped(offer("Review uncommitted changes", command.Action{Name: "review", Uncommitted: true})), ungrouped(e.commitOffers(at.Root)...))
		conversations = append(slices.Concat(chatOffers(at), e.terminalOffers(at.Root, at.Span), conversations), offer("Delete a conversation…", command.DeleteSession{}))
	}
	return append(groups,
		group{"Changes", e.changeOffers(at)}, group{"Chat", conversations},
		group{"Summary, log and status", e.reportOffers()}, group{"Model and agent", e.pickOffers(at.Root)},
		group{"Settings", []editor.Offer{
			e.suggestionsOffer(at.Root), offer("Sign in to a provider…", command.SignIn{}), serversOffer, offer("Permissions…", command.Permissions{}),
		}})
}

// actionGroups returns the actions that can run at a target. Those that take the user's words come first, as no lens has them.
func (e *Engine) actionGroups(at document.Target) []group {
	settings, canType, selected := e.Settings.Get(at.Root), e.Editor.CanType(), !at.Span.Empty()
	var typed, rest []editor.Offer
	for _, a := range slices.Concat(prompt.Builtins, prompt.Own(settings)) {
		switch {
		case a.Lane == prompt.CommitLane, a.Name == "fix" && len(at.Diagnostics) == 0:
		case !selected && (!a.Anywhere || a.OrChanges), at.Path == "" && a.Lane == prompt.EditLane:
		case a.Asks == "":
			rest = append(rest, fitting(settings, at.Language, a)...)
		case canType:
			typed = append(typed, fitting(settings, at.Language, a)...)
		}
	}
	if selected && canType {
		rest = append(rest, offer("Ask…", command.Action{Name: "explain", Question: true}))
	}
	e.Backends.ReadCommands(at.Root)
	return append(ungrouped(typed...), group{"Actions on " + cmp.Or(at.String(), "the project"), append(rest, e.commandOffers(at.Root)...)})
}

func chatOffers(at document.Target) []editor.Offer {
	offers := []editor.Offer{offer("Follow up", command.Chat{})}
	if !at.Span.Empty() {
		offers = append(offers, offer("Add to chat", command.AddToChat{}))
	}
	if at.Path != "" {
		offers = append(offers, offer("Chat about this file", command.FileChat{}))
	}
	return offers
}

func (e *Engine) changeOffers(at document.Target) []editor.Offer {
	offers := e.Changes.Offers(at.Root)
	if len(e.Marked()) > 0 || slices.ContainsFunc(offers, func(o editor.Offer) bool { return o.Command == command.Changes{} }) {
		offers = append(offers, offer("Go to the next change or finding", command.Next{}), offer("Go to the previous one", command.Previous{}))
	}
	return offers
}

func (e *Engine) reportOffers() (offers []editor.Offer) {
	recent := e.tasks.Recent()
	if ended := len(recent) - len(e.tasks.Active()); ended > 0 {
		offers = append(offers, offer("Read the latest summary", command.Summary{Task: recent[ended-1].ID}))
	}
	if len(recent) > 0 {
		offers = append(offers, offer("Show the latest log", command.Log{Task: recent[len(recent)-1].ID}))
	}
	return append(offers, offer("Status", command.Status{}))
}

func (e *Engine) pickOffers(root string) []editor.Offer {
	choice := e.Settings.Get(root).Choice
	now := func(value string) string { return " (" + cmp.Or(value, "default") + ")…" }
	return []editor.Offer{
		offer("Pick the model"+now(e.modelFor(root, choice)), command.Model{}),
		offer("Pick the agent"+now(choice.Agent), command.PickAgent{}),
		offer("Pick the variant"+now(choice.Variant), command.Variant{}),
		offer("Pick the model for one action…", command.Model{AskAction: true}),
		offer("Pick the agent for one action…", command.PickAgent{AskAction: true}),
		offer("Pick the variant for one action…", command.Variant{AskAction: true}),
	}
}
