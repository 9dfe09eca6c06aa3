// Package agent is the contract between the editor's features and a coding
// agent: what can be asked of one, and what it reports. It does no I/O, and
// must not know any backend, the editor, or how rules are applied.
//
// Every error that a backend returns is one sentence for the user, with the next step.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Agent is what every backend can do; the interfaces below are optional. It is safe for
// concurrent use. It starts and contacts nothing before the first call, and
// connects again by itself after a fault. A dir is a workspace's root.
type Agent interface {
	// Connect finds or starts OpenCode. The other methods do so too; this one
	// calls starting first if that will take a while, and names no folder to OpenCode.
	Connect(ctx context.Context, starting func()) (Info, error)
	// Run sends one message and returns when its run has ended. Ending ctx
	// interrupts the run. With an error, Result still holds the session and the usage.
	Run(ctx context.Context, req Request) (Result, error)
	// Rules returns the user's rules for an agent; "" is the default agent.
	Rules(ctx context.Context, dir, agentName string) (Rules, error)
	// Catalog returns what the user can choose from.
	Catalog(ctx context.Context, dir string) (Catalog, error)
	// Close interrupts our runs and withdraws our tools, in a few seconds at most.
	Close()
}

// A Checker can tell whether a request would run.
type Checker interface {
	// Check returns the model that req would use, or why it cannot run. It makes and spends nothing.
	Check(ctx context.Context, req Request) (model string, err error)
}

// A Steerer can add a message to a session's current run, if Info.CanSteer. After an error it was not sent.
type Steerer interface {
	Steer(ctx context.Context, dir, session string, message Content) error
}

// A SessionStore keeps conversations.
type SessionStore interface {
	// Sessions returns the top-level sessions in dir, latest first, up to 200.
	Sessions(ctx context.Context, dir string) ([]Session, error)
	// History returns a session's messages, oldest first.
	History(ctx context.Context, dir, session string) ([]Message, error)
	// Compact summarises a session's history, and returns when that is done.
	Compact(ctx context.Context, dir, session string) error
	// HandOver gives a session the user's normal tools back, and returns the
	// command that opens it in OpenCode's terminal UI.
	HandOver(ctx context.Context, dir, session string) ([]string, error)
}

// A Bridger can share tools with the user's other sessions, if Info.CanBridge.
type Bridger interface {
	// Bridge offers tools to the sessions in dir that are not ours, until Close.
	// Calling it again replaces them, and none withdraws them.
	Bridge(ctx context.Context, dir string, tools []Tool) error
}

// Info describes the OpenCode in use.
type Info struct {
	Version    string
	Generation string // for people to read: "2.x"
	Path, URL  string
	CanSteer   bool
	CanBridge  bool
}

// The kinds of failure that have a step which mends them. Test for them with
// errors.Is: a failure may be of several, and one of none is worth a retry.
var (
	// ErrNotInstalled means that there is no OpenCode. An Installer mends it.
	ErrNotInstalled = errors.New("OpenCode is not installed")
	// ErrSignIn means no provider, a rejected key or the free tier. An Authenticator mends it.
	ErrSignIn = errors.New("no provider accepts the user")
	// ErrFreeTier means that the model is of OpenCode's free tier, which refuses
	// sessions like ours. Such a failure is also an ErrSignIn.
	ErrFreeTier = errors.New("the free tier refuses this session")
	// ErrModel means that another model may not fail.
	ErrModel = errors.New("the model failed")
	// ErrImage means that a message was not sent at all, because of an image in it.
	ErrImage = errors.New("an image cannot be sent")
	// ErrStepLimit means that the agent used all the steps that its own settings allow, so
	// its work may be half done. Result.Text is its account. A message to the session continues it.
	ErrStepLimit = errors.New("the agent reached its limit of steps")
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

// A Tool is a function of ours that the model can call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// Edits says that it changes files. A call to a tool that does not waits for those made before it in
	// its step, so that a model can edit and test in one.
	Edits bool
	// Call gets the user's rules for the calling session, a subagent's too. The
	// text of its error goes to the model. ctx ends when the run is interrupted.
	Call func(ctx context.Context, rules Rules, arguments json.RawMessage) (Content, error)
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

type sessionKey struct{}

// WithSession returns the context of a Tool's call from a session.
func WithSession(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, sessionKey{}, id)
}

// CallingSession returns the session that is calling a Tool, or "" if the backend cannot tell.
func CallingSession(ctx context.Context) string {
	id, _ := ctx.Value(sessionKey{}).(string)
	return id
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
	ActionRead  = "read"  // on a path relative to the dir with forward slashes, or an absolute one outside it
	ActionEdit  = "edit"  // on such a path; also for writing, renaming and deleting
	ActionGrep  = "grep"  // on the pattern
	ActionGlob  = "glob"  // on the pattern
	ActionShell = "shell" // on one simple command
	// ActionRemember is on "action:resource". If it is denied, no earlier yes counts there, and none may be saved.
	ActionRemember = "remember"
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

	// Readable are the folders whose files OpenCode points the model to: each skill's,
	// and that of saved tool output. They are absolute, and Rules still apply in them.
	Readable     []string
	Instructions Instructions
	// Notices are sentences about those of the user's OpenCode settings that may surprise them here.
	Notices []string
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
	Model             string // its own, if it has one
	Subagent          bool   // it cannot lead a session
}

// A Command is one of the user's OpenCode commands.
type Command struct{ Name, Description string }

// A Session is one of OpenCode's conversations.
type Session struct {
	ID, Title    string
	Model, Agent string
	Updated      time.Time
	Cost         float64
	Quick        bool // its last run had no tools
}

// A Message is what the user sent, or one step of the reply: its text, and then its calls.
type Message struct {
	User      bool
	Time      time.Time // when a user's message was sent
	Text      string
	Reasoning string
	Tools     []Event // a ToolStarted for each call, with Failed and Refused set
	Usage     Usage   // of this message alone
}
