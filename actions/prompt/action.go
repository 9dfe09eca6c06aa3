// Package prompt has the table of actions, and turns a request into what the
// model is told. It is pure: it reads no file, and decides nothing about what may be sent.
package prompt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/console"
	"opencode-lsp/internal/xslices"
)

// A Lane is how an action talks to the model, and what comes of it.
type Lane int

// The lanes.
const (
	AnswerLane Lane = iota // one request, shown as a page
	EditLane               // one request, which changes the target
	ChatLane               // one request, shown in a conversation, which may change the target
	ToolLane               // OpenCode's loop with our tools
	CommitLane             // one request, whose reply is a commit's message
)

// An Action is something to ask the model for.
type Action struct {
	Name, Title   string
	Lane          Lane
	Tools         []string // ours, for ToolLane
	Reach         agent.Reach
	Asks          string          // what to ask the user, if it needs an instruction
	Anywhere      bool            // it works without a target: at the cursor, or on the project
	OrChanges     bool            // with no target it works on the uncommitted changes
	OnlyComments  bool            // it changes no code
	Improves      bool            // it does not delete its target
	ChangesOthers bool            // as a quick edit, it may also change the files whose declarations it is shown
	WritesTests   bool            // it is handed the existing ones
	Amends        bool            // its commit replaces the last one
	Command       string          // one of the user's OpenCode commands
	Output        *console.Output // whose errors it fixes

	linker          string // what joins the title to the target, if it is no verb
	prompt          string // its instructions: templates/NAME.md, unless set
	withInstruction string // the template that replaces its own when the user adds an instruction
	languages       []string
	followsUp       bool // it is a later turn, with no instructions but the user's
}

const (
	// FullAgent is the action that has every tool.
	FullAgent = "agent"
	// Commit is the action that writes a commit's message.
	Commit = "commit"
	// FindingTool is the tool with which a review reports.
	FindingTool = "finding"
	// DebugTools stands for the debugger's tools.
	DebugTools = "debug"
	// PointTools stands for the tools that highlight lines and show a page.
	PointTools = "highlight"
)

// ReadTools are the tools that change nothing.
var ReadTools = []string{"read", "grep", "glob"}

// CodeTools ask a language server, and change nothing. They are left out where there is none.
var CodeTools = []string{"diagnostics", "definition", "references", "hover", "symbols"}

// Builtins are the actions that need no setting, in the menu's order. Each is a
// command, and has its instructions in templates/NAME.md.
var Builtins = []Action{
	{Name: "explain", Title: "Explain", Lane: AnswerLane, withInstruction: "question"},
	{Name: "refactor", Title: "Refactor", Lane: EditLane, Improves: true},
	{Name: "tests", Title: "Tests", linker: " for ", WritesTests: true, Lane: ToolLane, Tools: []string{"read", "grep", "glob", "edit", "write", "shell"}},
	{Name: "fix", Title: "Fix", Lane: EditLane, ChangesOthers: true},
	{Name: "document", Title: "Document", Lane: EditLane, OnlyComments: true},
	{Name: "edit", Title: "Edit", Lane: EditLane, Asks: "What should change?", Anywhere: true},
	{Name: FullAgent, Title: "Agent", Lane: ToolLane, Tools: append([]string{"read", "grep", "glob", "edit", "write", "shell", "delete", "rename", "rename_symbol", DebugTools, PointTools}, CodeTools...),
		Reach: agent.Everything, Asks: "What should the agent do?", Anywhere: true},
	{Name: "review", Title: "Review", Lane: ToolLane, Tools: append([]string{FindingTool, "read", "grep", "glob"}, CodeTools...), Anywhere: true, OrChanges: true},
	{Name: Commit, Title: "Write the commit message", Lane: CommitLane, Anywhere: true},
}

// Names returns the names of the built-in actions.
func Names() []string { return xslices.Map(Builtins, func(a Action) string { return a.Name }) }

// Configurable returns the names that settings may choose a model for.
func Configurable() []string { return append(Names(), FollowUp("").Name, config.Suggest) }

// Has reports whether the action has one of our tools.
func (a Action) Has(tool string) bool { return slices.Contains(a.Tools, tool) }

// Edits reports whether changing files is the whole point of the action, so that plan mode has no use for it.
func (a Action) Edits() bool {
	return a.Lane == EditLane || !a.followsUp && a.Reach == agent.OnlyOurs && a.Has("edit")
}

// ToolsOf names the built-in action whose tools a has, or is "" if it has none.
func (a Action) ToolsOf() string {
	if own, _ := Builtin(a.Name); a.Lane != ToolLane {
		return ""
	} else if own.Lane == ToolLane {
		return a.Name
	}
	return FullAgent
}

// WithTools returns a quick action that can look for what it needs: an answer can read and search, and an edit has all that the agent has.
func (a Action) WithTools() Action {
	if full, _ := Builtin(FullAgent); a.Lane == EditLane {
		a.Lane, a.Tools, a.Reach = ToolLane, full.Tools, full.Reach
	} else if a.Lane != ToolLane {
		a.Tools = ReadTools
	}
	return a
}

// FixOutput returns Fix for what a compiler or a test has printed. It has tools, as the cause may lie in any file.
func FixOutput(output console.Output) Action {
	a, _ := Builtin("fix")
	a.Lane, a.Anywhere, a.Output, a.prompt = ToolLane, true, &output, template("fix-output")
	a.Tools = slices.Concat(ReadTools, []string{"edit", "write", "shell", "diagnostics"})
	return a
}

// FollowUp returns the action of a later turn, which has the tools that the first had.
func FollowUp(toolsOf string) Action {
	a := Action{Name: "chat", Title: "Chat", Lane: ChatLane, followsUp: true}
	if first, ok := Builtin(toolsOf); ok {
		a.Lane, a.Tools, a.Reach = ToolLane, xslices.Without(first.Tools, FindingTool), first.Reach
	}
	return a
}

// Fits reports whether to offer the action in a file.
func (a Action) Fits(s config.Settings, language *codelens.Language) bool {
	return (s.Mode != config.Plan || !a.Edits()) && (a.languages == nil || slices.ContainsFunc(a.languages, language.Is))
}

// Builtin returns the built-in action of a name.
func Builtin(name string) (Action, bool) {
	a := xslices.Last(Builtins, func(a Action) bool { return a.Name == name })
	return a, a.Name != ""
}

// Lookup returns one of the user's own actions, a built-in one, or for "/name" an OpenCode command.
func Lookup(s config.Settings, name string) (Action, bool) {
	if a, ok := Builtin(name); ok && s.Actions[name].Prompt == "" {
		return a, true
	}
	a, _ := Builtin(FullAgent)
	a.Name, a.Title, a.Asks = name, name, ""
	if command, ok := strings.CutPrefix(name, "/"); ok {
		a.Command = command
		return a, command != ""
	}
	own := s.Actions[name]
	switch own.Lane {
	case config.Agent:
	case config.Answer:
		a = Action{Name: name, Lane: AnswerLane}
	default:
		a = Action{Name: name, Lane: EditLane}
	}
	a.Title, a.prompt = cmp.Or(own.Title, name), own.Prompt
	if len(own.Languages) > 0 {
		a.languages = own.Languages
	}
	return a, own.Prompt != ""
}

// Own returns the user's own actions, by name.
func Own(s config.Settings) (own []Action) {
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		if a, ok := Lookup(s, name); ok && a.prompt != "" {
			own = append(own, a)
		}
	}
	return own
}
