// Package agent is the only package that knows OpenCode: how to find it, its
// sessions, events and permissions, and how it reaches our tools. Nothing
// above it learns which generation of OpenCode it talks to.
//
// Every error that it returns is one sentence for the user, with the next step.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"opencode-lsp/internal/store"
)

// Options say which OpenCode to use.
type Options struct {
	Path  string    // the executable; "" finds it on PATH
	URL   string    // a running server on loopback; "" uses or starts the user's own
	State store.Dir // where runs are noted, so that the next server can clear what a killed one left
	Env   []string  // the environment that OpenCode is looked for and started in; nil is this process's
}

// Agent is OpenCode as the rest of the program sees it. It is safe for
// concurrent use. It starts and contacts nothing before the first call, and
// connects again by itself after a fault. A dir is a workspace's root.
type Agent interface {
	// Connect finds or starts OpenCode. The other methods do so too; this one
	// calls starting first if that will take a while, and names no folder to OpenCode.
	Connect(ctx context.Context, starting func()) (Info, error)
	// Run sends one message and returns when its run has ended. Ending ctx
	// interrupts the run. With an error, Result still holds the session and the usage.
	Run(ctx context.Context, req Request) (Result, error)
	// Check returns the model that req would use, or why it cannot run. It makes and spends nothing.
	Check(ctx context.Context, req Request) (model string, err error)
	// Steer adds a message to a session's current run, or matches ErrNotRunning.
	Steer(ctx context.Context, dir, session, message string) error
	// Rules returns the user's rules for an agent; "" is the default agent.
	Rules(ctx context.Context, dir, agent string) (Rules, error)
	// Catalog returns what the user can choose from.
	Catalog(ctx context.Context, dir string) (Catalog, error)
	// Servers returns the user's MCP servers.
	Servers(ctx context.Context, dir string) ([]Server, error)
	// Sessions returns the top-level sessions in dir, latest first, up to 200.
	Sessions(ctx context.Context, dir string) ([]Session, error)
	// History returns a session's messages, oldest first.
	History(ctx context.Context, dir, session string) ([]Message, error)
	// Compact summarises a session's history, and returns when that is done.
	Compact(ctx context.Context, dir, session string) error
	// HandOver gives a session the user's normal tools back, and returns the
	// command that opens it in OpenCode's terminal UI.
	HandOver(ctx context.Context, dir, session string) ([]string, error)
	// Bridge offers tools to the sessions in dir that are not ours, until Close.
	// Calling it again replaces them, and none withdraws them.
	Bridge(ctx context.Context, dir string, tools []Tool) error
	// Close interrupts our runs and withdraws our tools, in a few seconds at most.
	Close()
}

// Info describes the OpenCode in use.
type Info struct {
	Version    string
	Generation string // for people to read: "2.x"
	Path, URL  string
	CanSteer   bool
	CanBridge  bool
}

// The errors that a caller treats apart. Others are only shown.
var (
	// ErrModel is matched by failures that another model may not have.
	ErrModel = errors.New("the model failed")
	// ErrIncomplete is matched when a reply was cut off, or made from a summary of the prompt.
	ErrIncomplete = errors.New("the reply is incomplete")
	// ErrNotRunning is matched when a message came too late to steer a run, and was not sent.
	ErrNotRunning = errors.New("the run has ended")
)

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
	Prompt  string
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
	Text    string // the last message
	Usage   Usage
}

// Usage is a run's total so far, subagents included.
type Usage struct {
	Cost         float64 // in dollars
	Steps        int
	Context      int // tokens in the main session's latest step
	ContextLimit int // 0 if unknown
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	Started     EventKind = iota // Text is the session's id
	Wrote                        // Text is more of the reply
	Restarted                    // the current step's reply begins again: drop what it wrote
	Reasoned                     // Text is more of the reasoning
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
	Failed   bool
	More     bool
	Usage    Usage
}

// A Tool is a function of ours that the model can call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// Call gets the user's rules for the calling session, a subagent's too. The
	// text of its error goes to the model. ctx ends when the run is interrupted.
	Call func(ctx context.Context, rules Rules, arguments json.RawMessage) (string, error)
}

type subagentKey struct{}

// WithSubagent returns the context of a Tool's call by the named subagent.
func WithSubagent(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, subagentKey{}, name)
}

// Subagent returns the subagent that is calling a Tool, or "" for the main session.
func Subagent(ctx context.Context) string {
	name, _ := ctx.Value(subagentKey{}).(string)
	return name
}

// Effect is what a rule says, from the most lenient to the strictest.
type Effect int

// The effects.
const (
	Allow Effect = iota
	Ask
	Deny
)

// The actions that Rules know, whatever OpenCode calls them.
const (
	ActionRead     = "read"     // on a path relative to the dir with forward slashes, or an absolute one outside it
	ActionEdit     = "edit"     // on such a path; also for writing, renaming and deleting
	ActionGrep     = "grep"     // on the pattern
	ActionGlob     = "glob"     // on the pattern
	ActionShell    = "shell"    // on one simple command
	ActionTemplate = "template" // only in a Permission: the shell commands in a command's template
)

// Rules returns what the user's OpenCode rules say of an action on a resource.
type Rules func(action, resource string) Effect

// A Permission is something that needs the user's yes.
type Permission struct {
	Action    string
	Resources []string
	Subagent  string
}

// A Question is one that the agent asks the user.
type Question struct {
	Text     string
	Options  []string
	Multiple bool // several options may be chosen
	FreeText bool // an answer need not be an option
}

// A Catalog lists what OpenCode offers in a workspace.
type Catalog struct {
	DefaultModel string // "" if there is none
	Models       []Model
	Agents       []Profile
	Commands     []Command
}

// A Model is one that the user can use.
type Model struct {
	ID, Name     string // ID is "provider/model"
	Variants     []string
	ContextLimit int
}

// A Profile is one of OpenCode's agents.
type Profile struct {
	Name, Description string
	Subagent          bool // it cannot lead a session
}

// A Command is one of the user's OpenCode commands.
type Command struct{ Name, Description string }

// A Server is one of the user's MCP servers.
type Server struct{ Name, State string }

// A Session is one of OpenCode's conversations.
type Session struct {
	ID, Title    string
	Model, Agent string
	Updated      time.Time
	Cost         float64
	Quick        bool // its last run had no tools
}

// A Message is one side of a turn.
type Message struct {
	User      bool
	Text      string
	Reasoning string
	Tools     []Event // a ToolStarted for each call, with Failed set
	Usage     Usage   // of this message alone
}
