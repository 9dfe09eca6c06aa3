package policy

import (
	"context"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/workspace"
)

// InSandbox is the answer that allows each command which runs in the sandbox, with no network, as far as the rules allow it.
const InSandbox = "Always allow in the sandbox"

// A Command is a line that a task wants to run.
type Command struct {
	Line, Folder string
	Level        sandbox.Level
	Network      bool               // it asks for the network, which only a sandbox withholds
	Changes      []workspace.Change // the task's, so far
	Debugs       string             // for a debugger's line, the same run without it, which the rules hold for too
}

// MayRun says whether the mode lets a task run commands at all.
func (g *Gate) MayRun() error {
	if g.Mode == config.Plan {
		return errPlan
	}
	return nil
}

// Command says whether a command may run.
func (g *Gate) Command(ctx context.Context, rules agent.Rules, cmd Command) error {
	if err := g.MayRun(); err != nil {
		return err
	}
	c := lineCheck{rules: rules, written: WrittenIn(ctx)}
	if c.script(cmd.Line, 0); cmd.Debugs != "" {
		c.script(cmd.Debugs, 0)
	}
	sandboxed, reading := cmd.Level == sandbox.Bubblewrap, rules
	if sandboxed {
		reading = c.written.ownRules(rules)
	}
	outside := c.outside(g.Root, cmd.Folder, reading)
	if c.effect == agent.Deny {
		return denied("`" + c.culprit + "`")
	}
	why := c.whyAsk(cmd, sandboxed)
	granted, auto := g.Grants.load(), g.Mode == config.Auto
	if why == "" && (auto && granted.Auto || sandboxed && (g.Sandboxed || granted.Sandbox || slices.Contains(granted.SandboxCommands, cmd.Line))) {
		return nil
	}
	var recipes []workspace.Change
	if !sandboxed {
		recipes = g.changedRecipes(cmd, slices.Concat(c.programs, c.arguments))
	}
	if why == "" && (slices.Contains(granted.Commands, cmd.Line) || outside == nil && matchesPrefixes(cmd.Line, granted.Prefixes)) {
		if recipes == nil {
			return nil
		}
		why = "You allowed it, but this task has changed what it runs."
	}

	notes := []string{whereItRuns(cmd), why, g.recipeWarning(recipes), warning(c.arguments...)}
	if cmd.Debugs != "" {
		notes = append(notes, "That is a debugger, in which the agent can run any code.")
	}
	if err := sandbox.CheckVariable(); err != nil {
		notes = append(notes, "Warning: "+err.Error()+".")
	}
	if outside != nil {
		notes = append(notes, "Warning: it names paths outside the workspace: "+escapeHidden(phrase.List(outside))+".")
	}
	offer, prefix := Prompt{Always: why == ""}, prefixOf(cmd.Line)
	switch {
	case why != "":
	case sandboxed:
		offer.Wider = InSandbox
	case prefix != "" && !auto && outside == nil:
		offer.Wider = "Always allow " + prefix + " *"
	}
	if auto && why == "" {
		notes = append(notes, "Always allow confirms auto mode for this workspace: every command that your OpenCode rules allow then runs without asking.")
	} else if offer.Wider != "" {
		notes = append(notes, "Always allow is for this exact command alone.")
	}
	reply := g.prompt(ctx, offer, "run: "+escapeHidden(cmd.Line), notes...)
	if reply == Reject {
		return refused("this command")
	}
	g.acceptRecipes(cmd.Line, recipes)
	if reply == Once {
		return nil
	}
	// If it cannot be saved, the yes still holds for now, and we ask again next time.
	_ = g.Grants.update(func(f *grantsFile) {
		switch {
		case reply == Wider && sandboxed:
			f.Sandbox = true
		case reply == Wider:
			f.Prefixes = withOnce(f.Prefixes, prefix)
		case auto:
			f.Auto = true
		case sandboxed:
			f.SandboxCommands = withOnce(f.SandboxCommands, cmd.Line)
		default:
			f.Commands = withOnce(f.Commands, cmd.Line)
		}
	})
	return nil
}

// whyAsk returns the reason for which no earlier yes counts for a command, or "".
func (c *lineCheck) whyAsk(cmd Command, sandboxed bool) string {
	forgets := func(command string) bool {
		return c.rules(agent.ActionRemember, agent.ActionShell+":"+command) == agent.Deny
	}
	switch {
	case c.effect == agent.Ask:
		return rulesAsk
	case c.opaque && (!sandboxed || c.written.restricts("")):
		return "What it runs cannot be told from its text, so your rules could not be checked."
	case sandboxed && cmd.Network:
		return "It asks for the network, so it can send what it reads anywhere, and reach this machine's own services."
	case slices.ContainsFunc(c.commands, forgets):
		return "A policy in your OpenCode settings lets no answer to this be remembered."
	}
	return ""
}

// whereItRuns says where a command runs, and what it can do there.
func whereItRuns(cmd Command) string {
	folder := escapeHidden(cmd.Folder)
	switch {
	case cmd.Level == sandbox.Landlock:
		return "It runs in a scratch copy of " + folder + ". That is no sandbox: it cannot write to your files, but can read them and use the network."
	case cmd.Level == sandbox.None:
		return "It runs in a scratch copy of " + folder + ". That is no sandbox: it has your rights and your network."
	case cmd.Network:
		return "It runs in a sandbox at " + folder + ", where it can read your files, except credentials, and cannot write to them."
	}
	return "It runs in a sandbox at " + folder + ", with no network. It can read your files, except credentials, and cannot write to them."
}

func withOnce(list []string, item string) []string {
	return append(slices.DeleteFunc(list, func(old string) bool { return old == item }), item)
}

func (g *Gate) recipeWarning(recipes []workspace.Change) string {
	var names []string
	for _, c := range recipes {
		name, _ := workspace.Rel(g.Root, c.Path)
		names = append(names, name)
	}
	if names == nil {
		return ""
	}
	return "Warning: this task has changed " + escapeHidden(strings.Join(names, ", ")) + "."
}
