package actions

import (
	"context"
	"fmt"
	"slices"

	"opencode-lsp/agent"
)

type slashCommand struct {
	description string
	run         func(*Engine, context.Context, *conversation, string) error
}

// slashCommands are the ones that the server adds to OpenCode's.
func slashCommands() map[string]slashCommand {
	return map[string]slashCommand{
		"/new": {"Start a new conversation", func(e *Engine, ctx context.Context, c *conversation, message string) error {
			return e.openAndSay(ctx, newConversation(c.root), message)
		}},
		"/compact": {"Summarise the history to free the model's context", (*Engine).compact},
		"/model":   {"Change this conversation's model", (*Engine).switchModel},
		"/cost": {"Show what has been spent", func(e *Engine, _ context.Context, c *conversation, _ string) error {
			e.editor.Tell(Info, locked(e, func() string {
				return fmt.Sprintf("This conversation has cost %s, and all tasks since the editor started %s.", dollars(c.usage.Cost), dollars(e.spent))
			}))
			return nil
		}},
	}
}

// idleSession returns a conversation's session, if it has one and no turn is running.
func (e *Engine) idleSession(ctx context.Context, c *conversation) (a agent.Agent, session string, err error) {
	e.set(func() {
		if session = c.session; session == "" {
			err = refuse("Nothing has been said in this conversation yet.")
		} else if c.task != nil {
			err = refuse("A turn is running; wait for it, or cancel it.")
		}
	})
	if err == nil {
		a, err = e.connectAloud(ctx, c.root)
	}
	return a, session, err
}

func (e *Engine) compact(ctx context.Context, c *conversation, _ string) error {
	a, session, err := e.idleSession(ctx, c)
	if err != nil {
		return err
	}
	progress := e.editor.Begin(newID(), "Compact the conversation")
	if err := a.(agent.SessionStore).Compact(ctx, c.root, session); err != nil {
		progress.End("Failed.")
		return err
	}
	e.set(func() {
		c.usage.Context, c.turns = 0, append(c.turns, &turnRecord{outcome: "The history so far was summarised."})
	})
	progress.End("Done.")
	return nil
}

func (e *Engine) switchModel(ctx context.Context, c *conversation, name string) error {
	catalog, err := e.catalog(ctx, c.root)
	if err != nil {
		return err
	}
	ids := modelIDs(catalog, e.Settings.Get(c.root).Choice)
	i := slices.Index(ids, name)
	if name == "" {
		at, _ := e.chatPlace(c)
		if i = e.pick(ctx, at, "Pick the model for this conversation.", ids); i < 0 {
			return nil
		}
	} else if i < 0 {
		return refuse("OpenCode lists no model named %s; send /model alone to pick one.", clip(name, 60))
	}
	e.set(func() { c.choice.Model, c.choice.Variant = ids[i], "" })
	return nil
}
