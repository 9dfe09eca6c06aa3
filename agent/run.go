package agent

import (
	"context"
)

// Content is a prompt, or a tool's result.
type Content []Part

// A Part is a text or an image.
type Part struct {
	Text  string
	Image *Image
}

// An Image is a picture for the model.
type Image struct {
	Name, MediaType string
	Data            []byte
}

// Text returns content that is only text.
func Text(s string) Content { return Content{{Text: s}} }

// String returns the text parts, with nothing between them.
func (c Content) String() (text string) {
	for _, part := range c {
		text += part.Text
	}
	return text
}

// Reach says which tools a run has besides the Request's own.
type Reach int

const (
	// OnlyOurs denies everything else. With no Tools, it is the quick lane.
	OnlyOurs Reach = iota
	// Everything keeps the user's MCP servers, skills, subagents and questions.
	// OpenCode's own file and shell tools stay denied.
	Everything
)

// A Request is one message to a new or an existing session.
type Request struct {
	Dir     string
	Session string // "" starts one; an existing one takes this request's tools, model and agent
	Title   string
	Model   string // "provider/model"; "" is the user's default, as for Agent and Variant
	Agent   string
	Variant string
	Prompt  Content
	Command *Invocation // if set, that command runs, and Prompt travels as its attachment
	Reach   Reach
	Tools   []Tool

	// Observe is called in order, and must not block.
	Observe func(Event)
	// Permit decides what OpenCode asks about; an error's text is the refusal
	// that the model reads. Its context ends when the question is withdrawn.
	Permit func(context.Context, Permission) error
	// Answer returns the user's answer to one of the agent's questions.
	Answer func(context.Context, Question) ([]string, error)
}

// An Invocation names one of the user's OpenCode commands.
type Invocation struct{ Name, Arguments string }

// A Result is how a run ended.
type Result struct {
	Session string
	Model   string // the one that answered
	Text    string // the last message without its commentary, with which the Wrote events end
	Usage   Usage
}

// Usage is a run's total so far, subagents included.
type Usage struct {
	Cost         float64 // in dollars
	Steps        int
	Context      int  // tokens in the main session's latest step
	ContextLimit int  // 0 if unknown
	Compacted    bool // the session's history has been summarised meanwhile, or is about to be
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	Started     EventKind = iota // Text is the session's id
	Wrote                        // Text is more of the reply
	Restarted                    // the reply begins again: drop what this session wrote since its last Stepped
	Reasoned                     // Text is more of the reasoning, or of the commentary before the reply
	ToolStarted                  // Tool is its name, without our prefix, and Text what it works on
	ToolEnded                    // Text is its output, or its error if Failed
	Planned                      // Text is the to-do list, as Markdown
	Retrying                     // Text is why, such as "a rate limit"
	Stepped                      // a step ended: Usage is new, Text is the model, and More says whether another follows
)

// An Event is a run's progress.
type Event struct {
	Kind     EventKind
	Subagent string // its name, if the event is a subagent's
	Text     string
	Tool     string
	Call     string // the id of a tool's call, which no other unended one of its session has
	Parent   string // of a subagent's event: the Call that started it, once that is known
	Failed   bool
	Refused  bool // the call Failed with nothing done, as the user or their rules said no
	More     bool
	Usage    Usage
}

// A Question is one that the agent asks the user.
type Question struct {
	Text     string
	Options  []string
	Multiple bool // several options may be chosen
	FreeText bool // an answer need not be an option
}
