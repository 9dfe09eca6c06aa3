package agent

import (
	"context"
	"encoding/json"
	"time"
)

// A server is the wire protocol of one generation of OpenCode. It keeps no
// state and decides nothing: that is done once, by the link and its runs.
type server interface {
	traits() traits
	// translate says what an event means, which is mostly nothing.
	translate(event []byte) []happening

	catalog(ctx context.Context, dir string) (*catalog, error)
	// templates returns every definition of a command that could be the one in force.
	templates(ctx context.Context, dir, command string) ([]string, error)
	servers(ctx context.Context, dir string) ([]Server, error)
	register(ctx context.Context, dir, name, url, token string) error
	withdraw(ctx context.Context, dir, name string) error

	sessions(ctx context.Context, dir string) ([]sessionInfo, error)
	session(ctx context.Context, at place) (sessionInfo, error)
	history(ctx context.Context, at place) ([]stored, error)
	busy(ctx context.Context, at place) (bool, error)
	// keptFrom returns the first message that the latest compaction left as it was, or "". Ids ascend.
	keptFrom(ctx context.Context, at place) (message string, err error)
	// terminal returns the arguments that open a session in the terminal UI. The url may be "".
	terminal(at place, url string) []string

	create(ctx context.Context, t turn) (session string, err error)
	// resume gives an existing session the turn's model and agent.
	resume(ctx context.Context, t turn, was sessionInfo) error
	setRules(ctx context.Context, at place, rules []rule) error
	// send and compact may return as soon as the work is accepted, or only when it is done.
	send(ctx context.Context, t turn) error
	compact(ctx context.Context, t turn) error
	// interrupt reports whether it stopped the session for good.
	interrupt(ctx context.Context, at place) (bool, error)
}

// A steerer is a server that can add a message to a run.
type steerer interface {
	steer(ctx context.Context, at place, text string) (message string, err error)
}

// traits are the differences between generations that the shared code must know.
type traits struct {
	generation string
	events     string // the path of the event stream
	// namesCallers is set if a call to our tools carries its session's id.
	namesCallers bool
	// settle is how long registered tools take to reach the model, of which there is no sign.
	settle time.Duration
	// native are the actions of OpenCode's own tools that reach past the editor.
	native []string
}

// A place is a session in its workspace.
type place struct{ dir, session string }

// A turn is a Request with its defaults filled in.
type turn struct {
	place
	title, agent   string
	model, variant string // model is "" only if OpenCode has a default that it does not tell
	rules          []rule
	prompt         string
	command        *Invocation
}

type sessionInfo struct {
	Session
	parent, variant string
	rules           []rule
}

// stored is a user's message or one step of a reply.
type stored struct {
	Message
	model string
}

// A kind says what a happening is, and which of its fields are set.
type kind int

const (
	catalogChanged kind = iota // what the catalog holds may differ
	toolsChanged               // an MCP server in dir came or went
	reloaded                   // both of those

	spawned      // session is a new child of the session id, for the agent name
	began        // the session is at work
	ended        // it is at rest; err if it did not succeed
	faulted      // err, which ends the run unless a later step succeeds
	alive        // the model is sending something else
	taken        // the user's message id has reached the model
	chosen       // the next step is by the agent name and the model text
	stepBegan    // the reply id begins, or begins again
	stepEnded    // text is its finish reason; usage
	spent        // usage, outside a complete step
	retrying     // problem; the next attempt is at
	textBegan    // the part id holds the reply's text
	thoughtBegan // the part id holds reasoning
	partGrew     // by text
	partEnded    // text is all of it
	toolNamed    // the call id is to the tool name
	toolBegan    // with input
	toolEnded    // text is its output; err if it failed
	compacting
	compacted
	asked    // the question id is ask
	answered // the question id is settled, by anyone

	// These come from this package, not from OpenCode.
	sent    // the request that starts the run has returned; err
	broken  // err ends the run
	claimed // claim
)

// A happening is an event, in terms that fit both generations.
type happening struct {
	kind           kind
	dir, session   string
	id, name, text string
	once           string // if set, a later one of this kind with the same is a repeat
	input          json.RawMessage
	usage          Usage
	problem        problem
	at             time.Time
	err            error
	ask            *ask
	claim          *claim
}

// An ask is a permission or, if it has any, a list of questions.
type ask struct {
	permission Permission
	questions  []Question
	accept     func(ctx context.Context, answers [][]string) error
	refuse     func(ctx context.Context, message string) error
}
