package model

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Request is what OpenCode sent to the model.
type Request struct {
	Body     []byte // as it was sent
	Key      string // the bearer token
	Model    string // without the provider
	Effort   string // the reasoning effort, which the sandbox's variants set
	Messages []Message
	Tools    []string // the names offered

	Index   int      // how many requests its route had before
	Step    int      // how many replies follow the message with the marker
	Results []string // what the tools called in those replies returned

	// Dropped is closed if the client goes away before the reply is complete.
	Dropped <-chan struct{}
}

// A Message is one in a request's conversation.
type Message struct {
	Role string // "system", "user", "assistant" or "tool"
	Text string
}

// Prompt returns the latest user message.
func (r Request) Prompt() string {
	for _, message := range slices.Backward(r.Messages) {
		if message.Role == "user" {
			return message.Text
		}
	}
	return ""
}

// Text returns all the messages, the system's too.
func (r Request) Text() string {
	var all strings.Builder
	for _, message := range r.Messages {
		all.WriteString(message.Text + "\n")
	}
	return all.String()
}

// Result returns what the latest tool call returned, or "".
func (r Request) Result() string {
	if len(r.Results) == 0 {
		return ""
	}
	return r.Results[len(r.Results)-1]
}

// Tool returns the name under which a tool is offered, or "". An MCP server's
// tool, which has a prefix, comes before OpenCode's own of the same name.
func (r Request) Tool(name string) string {
	for _, offered := range r.Tools {
		if strings.HasSuffix(offered, "_"+name) {
			return offered
		}
	}
	if slices.Contains(r.Tools, name) {
		return name
	}
	return ""
}

// content is a message's text, which comes as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}
