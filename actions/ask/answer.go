package ask

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/xslices"
)

// Marked returns the files in which a question has its mark.
func (b *Broker) Marked() []string {
	return xslices.Map(b.find(func(p *pending) bool { return p.marked }), func(p pending) string { return p.At.Path })
}

// Marks returns the marks of the questions in a file, newest first.
func (b *Broker) Marks(now document.Snapshot) (marks []editor.Mark) {
	for _, p := range slices.Backward(b.find(func(p *pending) bool { return p.marked && p.At.Path == now.Path })) {
		mark := editor.Mark{ID: p.id, Kind: editor.MarkQuestion, Level: editor.Warning, Message: p.Message, Offers: p.offers(b.editor.CanType())}
		marks = append(marks, mark.At(p.At, now))
	}
	return marks
}

func (p pending) offers(canType bool) (offers []editor.Offer) {
	add := func(title string, answer command.Answer) {
		answer.Question = p.id
		offers = append(offers, editor.Offer{Title: title, Command: answer})
	}
	for i, option := range p.Options {
		if p.Multiple {
			option = map[bool]string{false: "[ ] ", true: "[x] "}[slices.Contains(p.ticked, option)] + option
		}
		add(option, command.Answer{Option: i + 1})
	}
	if p.Multiple {
		add("Done choosing", command.Answer{Done: true})
	}
	if p.FreeText && canType {
		add("Type an answer…", command.Answer{})
	} else if p.FreeText {
		offers = append(offers, editor.Offer{Title: "Write an answer in the conversation", Command: command.Chat{Conversation: p.Conversation}})
	}
	if !p.Unprompted || p.FreeText || p.Multiple {
		add("Never mind", command.Answer{Decline: true})
	}
	for i := range offers {
		if p.subject != "" {
			offers[i].Title += " — " + p.subject
		}
	}
	return offers
}

// Answer answers the question that a names, or else the only one at the target, or the only one of
// all. Given no answer, it brings the oldest of those to the target and asks it again.
func (b *Broker) Answer(ctx context.Context, at document.Target, a command.Answer) error {
	b.mu.Lock()
	named := xslices.Filter(b.waiting, func(p *pending) bool { return p.id == a.Question || a.Question == "" })
	places := xslices.Map(named, func(p *pending) document.Target { return p.At })
	b.mu.Unlock()
	var here []*pending
	for i, p := range named {
		if at.Range != nil && places[i].Touches(at) {
			here = append(here, p)
		}
	}
	if here != nil {
		named = here
	} else if asked := xslices.Filter(named, func(p *pending) bool { return p.Unprompted }); len(asked) > 0 && a != (command.Answer{}) {
		named = asked // a menu that was left open is not what the keys are for
	}
	if len(named) == 0 {
		return phrase.Error("No question is waiting for an answer.")
	} else if len(named) > 1 && a != (command.Answer{}) {
		return phrase.Errorf("%d questions are waiting, and that answer names none; pick it in the code actions, or run answer alone.", len(named))
	}
	p := named[0]
	switch picked := a.Option >= 1 && a.Option <= len(p.Options); {
	case a.Instruction != "":
		return p.giveTyped(a.Instruction)
	case a.Accept && p.Confirms:
		p.give(p.Options[1:2])
	case a.Accept && len(p.Options) > 0 && !slices.ContainsFunc(p.Options, func(o string) bool { return strings.EqualFold(o, "yes") }):
		return phrase.Errorf("Answer with one of: %s.", phrase.List(p.Options))
	case a.Accept:
		return p.giveTyped("yes")
	case a.Decline:
		p.give(nil)
	case a.Done:
		b.update(func() { p.give(p.ticked) })
	case picked && p.Multiple:
		b.update(func() { p.tick(p.Options[a.Option-1]) })
	case picked:
		p.give([]string{p.Options[a.Option-1]})
	default:
		b.askAgain(ctx, p, at)
	}
	return nil
}

func (p *pending) tick(option string) {
	if slices.Contains(p.ticked, option) {
		p.ticked = xslices.Without(p.ticked, option)
	} else {
		p.ticked = append(p.ticked, option)
	}
}

// giveTyped takes an option's title or number, or free text.
func (p *pending) giveTyped(typed string) error {
	option := slices.IndexFunc(p.Options, func(o string) bool { return strings.EqualFold(o, typed) })
	if n, err := strconv.Atoi(typed); err == nil && option < 0 && n >= 1 && n <= len(p.Options) {
		option = n - 1
	}
	if option >= 0 {
		typed = p.Options[option]
	} else if !p.FreeText {
		return phrase.Errorf("Answer with one of: %s.", phrase.List(p.Options))
	}
	p.give([]string{typed})
	return nil
}

func (b *Broker) askAgain(ctx context.Context, p *pending, at document.Target) {
	if at.Range != nil {
		b.update(func() { p.At, p.marked = at, true })
	}
	again := p.Question.Question
	again.Unprompted = false
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	b.work.Go(func() { b.prompt(ctx, p, again) })
	select {
	case <-p.over:
	case <-ctx.Done():
	}
}
