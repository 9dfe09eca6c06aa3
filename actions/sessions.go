package actions

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// listedSessions is how many sessions the user is offered.
const listedSessions = 50

// sessions lists the workspace's sessions, and opens the one that the user picks.
func (e *Engine) sessions(ctx context.Context, req request) error {
	a, err := e.connectAloud(ctx, req.root)
	if err != nil {
		return err
	}
	all, err := a.(agent.SessionStore).Sessions(ctx, req.root)
	if err != nil {
		return err
	}
	if all = all[:min(len(all), listedSessions)]; len(all) == 0 {
		return refuse("This workspace has no sessions yet.")
	}
	titles := make([]string, len(all))
	for i, s := range all {
		titles[i] = fmt.Sprintf("%d. %s (%s, %s)", i+1, clip(s.Title, 60), s.Updated.Local().Format("Jan 2 15:04"), dollars(s.Cost))
	}
	i := e.pick(ctx, req.place, "Resume which session?", titles)
	if i < 0 {
		return nil
	}
	s := all[i]
	l, ok := e.readLink(store.Key(s.ID))
	if !ok {
		l = link{ID: store.Key(s.ID), Root: req.root, Title: s.Title, Session: s.ID}
		if !s.Quick {
			l.Tools = fullAgent
		}
	}
	if l.Choice.Agent = cmp.Or(s.Agent, l.Choice.Agent); s.Model != "" && s.Model != l.Choice.Model {
		l.Choice.Model, l.Choice.Variant = s.Model, "" // it may have gone on in the terminal
	}
	c, err := e.resume(ctx, l)
	if err != nil {
		return err
	}
	return e.openChat(ctx, c)
}

// export writes a conversation to a new Markdown file in the workspace.
func (e *Engine) export(ctx context.Context, req request) error {
	return e.inConversation(ctx, req, func(c *conversation) error {
		var name, content string
		e.set(func() { name, content = slug(c.title)+"-"+newID()[:5]+".md", c.transcript() })
		path := resolveIn(c.root, name)
		if err := create(workspace.Change{Path: path, Text: content}); err != nil {
			return refuse("The conversation was not exported, as %v.", err)
		}
		e.editor.Tell(Info, "Exported the conversation to "+name+".")
		return e.reveal(ctx, path, 0)
	})
}

// handOver readies a session for OpenCode's terminal UI, and says how to open it there.
func (e *Engine) handOver(ctx context.Context, req request) error {
	return e.inConversation(ctx, req, func(c *conversation) error {
		a, session, err := e.idleSession(ctx, c)
		if err != nil {
			return err
		}
		command, err := a.(agent.SessionStore).HandOver(ctx, c.root, session)
		if err != nil {
			return err
		}
		message := "Handed over. In " + c.root + ", run: " + shellWords(command)
		howTo := part{Event: agent.Event{Kind: agent.Wrote, Text: markdown.Fenced("sh", shellWords(command))}}
		e.set(func() {
			c.turns = append(c.turns, &turnRecord{parts: []part{howTo}, outcome: "Handed over to the terminal."})
		})
		e.redraw(c)
		e.editor.Tell(Info, message)
		return nil
	})
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if q, err := syntax.Quote(word, syntax.LangPOSIX); err == nil {
			quoted[i] = q
		}
	}
	return strings.Join(quoted, " ")
}
