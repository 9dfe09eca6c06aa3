package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
)

// A toolCall is a call to any tool, as OpenCode's events report it.
type toolCall struct {
	name    string
	input   json.RawMessage
	running bool
	matched bool            // its call has reached us
	edits   chan struct{}   // of a running tool that edits: closed when it has ended
	after   []chan struct{} // of any other: those that were open when it began
}

// hasNoTimeLimit is false for a subagent, whose own model is watched.
func (call *toolCall) hasNoTimeLimit() bool { return call.running && call.name != "subagent" }

func (s *runState) isOurs(tool string) bool {
	return s.toolPrefix != "" && strings.HasPrefix(tool, s.toolPrefix)
}

func (s *runState) trackTool(sess *sessionState, e event) error {
	call := sess.tools[e.id]
	observe := func(about agent.Event) {
		about.Call = e.id
		s.observe(sess, about)
	}
	switch {
	case call == nil && e.kind == toolNamed:
		sess.tools[e.id] = &toolCall{name: e.name}
		sess.calls++
		s.reply.closed = s.reply.closed || sess == s.main
	case call != nil && e.kind == toolBegan && !call.running:
		call.running, call.input = true, e.input
		s.order(sess, call)
		observe(toolStarted(call.name, e.input))
		if shortName(call.name) == todoTool {
			s.observe(sess, agent.Event{Kind: agent.Planned, Text: todoList(e.input)})
		}
	case call != nil && e.kind == toolEnded:
		if delete(sess.tools, e.id); call.edits != nil {
			close(call.edits)
		}
		// Of calls that are alike, the one that has reached us may have been matched to another.
		for _, twin := range sess.tools {
			if !call.matched && twin.matched && twin.name == call.name && !s.features.namesCallers && sameJSON(twin.input, call.input) {
				call.matched, twin.matched = true, false
			}
		}
		var input struct{ Background bool }
		if call.name == "subagent" && sess == s.main && e.err == nil && json.Unmarshal(call.input, &input) == nil && input.Background {
			s.reports++
		}
		if !call.running {
			observe(toolStarted(call.name, nil))
		}
		observe(agent.Event{Kind: agent.ToolEnded, Tool: shortName(call.name), Text: e.text, Failed: e.err != nil, Refused: e.err != nil && policy.IsRefusal(e.text)})
		if _, offered := findTool(s.req.Tools, shortName(call.name)); offered && s.isOurs(call.name) && !call.matched && errors.Is(e.err, errNoTools) {
			return errNoTools
		}
	}
	return nil
}

// order puts a call that has begun behind the edits that are under way, since OpenCode runs a step's calls all at once.
func (s *runState) order(sess *sessionState, call *toolCall) {
	if tool, _ := findTool(s.req.Tools, shortName(call.name)); tool.Edits {
		call.edits = make(chan struct{})
		return
	}
	for _, earlier := range sess.tools {
		if earlier.edits != nil {
			call.after = append(call.after, earlier.edits)
		}
	}
}

func toolStarted(name string, input json.RawMessage) agent.Event {
	var fields object
	_ = json.Unmarshal(input, &fields) // a model's input may be anything
	e := agent.Event{Kind: agent.ToolStarted, Tool: shortName(name)}
	for _, key := range []string{"command", "pattern", "path", "filePath", "from", "url", "query", "description", "name", "id", "action", "program", "expression", "note"} {
		subject, _ := fields[key].(string)
		e.Text = cmp.Or(e.Text, subject)
	}
	return e
}

func todoList(input json.RawMessage) string {
	var list todoArguments
	_ = json.Unmarshal(input, &list) // a model's input may be anything
	var text strings.Builder
	for _, todo := range list.Todos {
		box := "- [ ] "
		if todo.Status == "completed" || todo.Status == "cancelled" {
			box = "- [x] "
		}
		text.WriteString(box + strings.Join(strings.Fields(todo.Content), " ") + "\n")
	}
	return text.String()
}
