package policy

import (
	"context"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
)

// A Control is something that a task wants to do in the user's own debug session.
type Control struct {
	Session string // its name
	Verb    string // such as "continue"; the shell rules know it as the command "debug continue"
	Request string // goes on from "OpenCode wants to"
	Code    string // what it would evaluate there, if anything
}

// Control says whether that may be done. No earlier yes counts for code, as for a command whose text does not tell what it runs.
func (g *Gate) Control(ctx context.Context, rules agent.Rules, c Control) error {
	if err := g.MayRun(); err != nil {
		return err
	}
	line := "debug " + c.Verb
	if c.Code != "" {
		line += " " + c.Code
	}
	check := lineCheck{rules: rules, effect: rules(agent.ActionShell, line), commands: []string{line}}
	if check.effect == agent.Deny {
		return denied("`" + line + "`")
	}
	why, granted := check.whyAsk(Command{}, false), g.Grants.load()
	lasts := why == "" && c.Code == ""
	if lasts && (g.Mode == config.Auto && granted.Auto || slices.Contains(granted.Commands, line)) {
		return nil
	}
	place := "That is in your debug session \"" + escapeHidden(c.Session) + "\", where code runs with your rights and no sandbox."
	reply := g.prompt(ctx, Prompt{Always: lasts}, escapeHidden(c.Request), place, why)
	if reply == Reject {
		return refused("this in their debug session")
	}
	if reply == Always { // if it cannot be saved, we ask again next time
		_ = g.Grants.update(func(f *grantsFile) { f.Commands = withOnce(f.Commands, line) })
	}
	return nil
}
