package lsp

import (
	"context"
	"fmt"
	"strings"
	"time"

	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/phrase"
)

// remindEvery is how soon a waiting question is back on a line that the user's keys have wiped.
const remindEvery = 2 * time.Second

// optionKeys is how many options have a key of their own in clients/helix.
const optionKeys = 3

// remind keeps a task's question on Helix's bottom line until ctx ends, and then takes it off.
func (c *client) remind(ctx context.Context, q editor.Question) error {
	message := reminder(q)
	for tick := time.Tick(remindEvery); ; {
		c.Tell(editor.Warning, message)
		select {
		case <-tick:
		case <-ctx.Done():
			return ctx.Err() // the task's progress comes next
		}
	}
}

// reminder leads with the keys and what they answer, and ends with the task, since the line is cut at the window's edge.
func reminder(q editor.Question) string {
	question := strings.ReplaceAll(strings.TrimPrefix(q.Message, q.Task+": "), "\n", " ↵ ") // every line end of a command must show
	switch {
	case q.Confirms:
		return "[Space o y/n] " + question + " " + q.Task
	case q.Multiple, len(q.Options) == 0, len(q.Options) > optionKeys:
		return "[Space a to answer] " + question + " " + q.Task
	}
	var parts []string
	for i, option := range q.Options {
		parts = append(parts, fmt.Sprintf("%d: %s", i+1, phrase.Line(option, 56/len(q.Options))))
	}
	return "[Space o] " + strings.Join(append(parts, question, q.Task), " · ")
}
