package actions

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/config"
)

// A lane is how an action talks to the model, and what comes of it.
type lane int

const (
	answerLane lane = iota // one request, shown as a page
	editLane               // one request, which changes the target
	chatLane               // one request, shown in a conversation, which may change the target
	toolLane               // OpenCode's loop with our tools
)

// An action is something to ask the model for.
type action struct {
	name   string
	title  string
	linker string // what joins the title to the target, if it is no verb
	lane   lane
	prompt string   // its instructions: prompts/NAME.md, unless set
	tools  []string // ours, for toolLane
	reach  agent.Reach
	asks   string // what to ask the user, if it needs an instruction
	// anywhere says that it works without a target: at the cursor, or on the project.
	anywhere  bool
	languages []string
	// orChanges says that with no target it works on the uncommitted changes.
	orChanges bool
	// withWords names the prompt that replaces its own when the user adds an instruction.
	withWords string
	command   string // one of the user's OpenCode commands
	followsUp bool   // it is a later turn, with no instructions but the user's
}

var (
	readTools = []string{"read", "grep", "glob"}
	testTools = []string{"read", "grep", "glob", "edit", "write", "shell"}
	allTools  = []string{"read", "grep", "glob", "edit", "write", "shell", "delete", "rename"}
)

// builtins are the actions that need no setting, in the menu's order. Each is a
// command, and has its instructions in prompts/NAME.md.
var builtins = []action{
	{name: "explain", title: "Explain", lane: answerLane, withWords: "question"},
	{name: "refactor", title: "Refactor", lane: editLane},
	{name: "tests", title: "Tests", linker: " for ", lane: toolLane, tools: testTools},
	{name: "fix", title: "Fix", lane: editLane},
	{name: "document", title: "Document", lane: editLane},
	{name: "edit", title: "Edit", lane: editLane, asks: "What should change?", anywhere: true},
	{name: "agent", title: "Agent", lane: toolLane, tools: allTools, reach: agent.Everything, asks: "What should the agent do?", anywhere: true},
	{name: "review", title: "Review", lane: toolLane, tools: append([]string{findingTool}, readTools...), anywhere: true, orChanges: true},
}

// edits reports whether changing files is the whole point of the action, so that plan mode has no use for it.
func (a action) edits() bool {
	return a.lane == editLane || !a.followsUp && a.reach == agent.OnlyOurs && slices.Contains(a.tools, "edit")
}

// fullAgent is the action that has every tool.
const fullAgent = "agent"

// toolsOf names the built-in action whose tools a has, or is "" if it has none.
func (a action) toolsOf() string {
	if _, ok := builtin(a.name); a.lane != toolLane {
		return ""
	} else if ok {
		return a.name
	}
	return fullAgent
}

// followUp returns the action of a later turn, which has no more tools than the first had.
func followUp(toolsOf string) action {
	a := action{name: "chat", title: "Chat", lane: chatLane, followsUp: true}
	if first, ok := builtin(toolsOf); ok {
		a.lane, a.tools, a.reach = toolLane, without(first.tools, findingTool), first.reach
	}
	return a
}

// fits reports whether to offer the action in a file.
func (a action) fits(s config.Settings, language *codelens.Language) bool {
	return (s.Mode != config.Plan || !a.edits()) && (a.languages == nil || slices.ContainsFunc(a.languages, language.Is))
}

func builtin(name string) (action, bool) {
	if i := slices.IndexFunc(builtins, func(a action) bool { return a.name == name }); i >= 0 {
		return builtins[i], true
	}
	return action{}, false
}

// lookup returns a built-in action, one of the user's own, or for "/name" an OpenCode command.
func lookup(s config.Settings, name string) (action, bool) {
	if a, ok := builtin(name); ok {
		return a, true
	}
	a, _ := builtin(fullAgent)
	a.name, a.title, a.asks = name, name, ""
	if command, ok := strings.CutPrefix(name, "/"); ok {
		a.command = command
		return a, command != ""
	}
	own := s.Actions[name]
	switch own.Lane {
	case config.Agent:
	case config.Answer:
		a = action{name: name, lane: answerLane}
	default:
		a = action{name: name, lane: editLane}
	}
	a.title, a.prompt = cmp.Or(own.Title, name), own.Prompt
	if len(own.Languages) > 0 {
		a.languages = own.Languages
	}
	return a, own.Prompt != ""
}

// ownActions returns the user's actions, by name.
func ownActions(s config.Settings) []action {
	var own []action
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		if a, ok := lookup(s, name); ok && a.prompt != "" {
			own = append(own, a)
		}
	}
	return own
}

// offer returns the offer that runs the action.
func (a action) offer() Offer {
	if _, ok := builtin(a.name); ok {
		return Offer{Title: a.title, Name: a.name}
	}
	return Offer{Title: a.title, Name: "run", ID: a.name}
}
