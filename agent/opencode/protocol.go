package opencode

import (
	"context"
	"encoding/json"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
)

// A protocol is the wire protocol of one generation of OpenCode. It keeps no
// state and decides nothing: that is done once, by the connection and its runs.
type protocol interface {
	features() features
	// translate says what an event means, which is mostly nothing.
	translate(event []byte) []event

	catalog(ctx context.Context, dir string) (*catalog, error)
	// templates returns every definition of a command that could be the one in force.
	templates(ctx context.Context, dir, command string) ([]string, error)
	servers(ctx context.Context, dir string) ([]agent.Server, error)
	register(ctx context.Context, dir, name, url, token string) error
	withdraw(ctx context.Context, dir, name string) error

	sessions(ctx context.Context, dir string) ([]sessionInfo, error)
	session(ctx context.Context, ref sessionRef) (sessionInfo, error)
	history(ctx context.Context, ref sessionRef) ([]storedMessage, error)
	busy(ctx context.Context, ref sessionRef) (bool, error)
	// keptFrom returns the first message that the latest compaction left as it was, or "". Ids ascend.
	keptFrom(ctx context.Context, ref sessionRef) (message string, err error)
	// attach returns the arguments that open a session of the server at url in the terminal UI.
	attach(ref sessionRef, url string) []string

	create(ctx context.Context, spec runSpec) (session string, err error)
	// resume gives an existing session the spec's model and agent.
	resume(ctx context.Context, spec runSpec, was sessionInfo) error
	setRules(ctx context.Context, ref sessionRef, rules []policy.Rule) error
	// send and compact may return as soon as the work is accepted, or only when it is done.
	send(ctx context.Context, spec runSpec) error
	compact(ctx context.Context, spec runSpec) error
	// interrupt reports whether it stopped the session for good.
	interrupt(ctx context.Context, ref sessionRef) (bool, error)
}

// A steerer is a server that can add a message to a run.
type steerer interface {
	steer(ctx context.Context, ref sessionRef, message agent.Content) (id string, err error)
}

// features are the differences between generations that the shared code must know.
type features struct {
	generation string
	events     string // the path of the event stream
	// namesCallers is set if a call to our tools carries its session's id.
	namesCallers bool
	// toolDelay is how long registered tools take to reach the model, of which there is no sign.
	toolDelay time.Duration
	// native are the actions of OpenCode's own tools that reach past the editor.
	native []string
}

// A sessionRef is a session in its workspace.
type sessionRef struct{ dir, session string }

// A runSpec is a request with its defaults filled in.
type runSpec struct {
	sessionRef
	title, agent   string
	model, variant string // model is "" only if OpenCode has a default that it does not tell
	rules          []policy.Rule
	prompt         agent.Content
	command        *agent.Invocation
}

type sessionInfo struct {
	agent.Session
	parent, variant string
	rules           []policy.Rule
}

// A storedMessage is a user's message or one step of a reply.
type storedMessage struct {
	agent.Message
	model string
}

// An eventKind says what an event is, and which of its fields are set.
type eventKind int

const (
	catalogChanged eventKind = iota // what the catalog holds may differ
	toolsChanged                    // an MCP server in dir came or went
	reloaded                        // both of those

	childStarted     // session is a new child of the session id, for the agent name
	sessionBusy      // the session is at work
	sessionIdle      // it is idle; err if it did not succeed
	stepFailed       // err, which ends the run unless a later step succeeds
	modelActive      // the model is sending something else
	messageDelivered // the user's message id has reached the model
	modelChosen      // the next step is by the agent name and the model text
	stepBegan        // the reply id begins, or begins again
	stepEnded        // text is its finish reason; usage
	costAdded        // usage, outside a complete step
	retrying         // modelError; the next attempt is at
	textBegan        // the part id holds the reply's text
	reasoningBegan   // the part id holds reasoning
	partGrew         // by text
	partEnded        // text is all of it
	toolNamed        // the call id is to the tool name
	toolBegan        // with input
	toolEnded        // text is its output; err if it failed
	compactionBegan
	compactionEnded
	inputRequested // the question id is request
	inputSettled   // the question id is settled, by anyone

	// These come from this package, not from OpenCode.
	promptSent   // the request that starts the run has returned; err
	runBroken    // err ends the run
	callReceived // call
)

// An event is one of OpenCode's, in terms that fit both generations.
type event struct {
	kind           eventKind
	dir, session   string
	id, name, text string
	dedupeKey      string // if set, a later one of this kind with the same is a repeat
	input          json.RawMessage
	usage          agent.Usage
	modelError     modelError
	at             time.Time
	err            error
	request        *inputRequest
	call           *waitingCall
}

// An inputRequest is a permission or, if it has any, a list of questions.
type inputRequest struct {
	permission agent.Permission
	questions  []agent.Question
	accept     func(ctx context.Context, answers [][]string) error
	refuse     func(ctx context.Context, message string) error
}
