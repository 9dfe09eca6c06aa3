package opencode

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
)

// A protocol is the wire protocol of one generation of OpenCode. It keeps no
// state and decides nothing: that is done once, by the connection and its runs.
type protocol interface {
	mcpProtocol
	usageProtocol

	features() features
	// translate says what an event means, which is mostly nothing.
	translate(event []byte) []event

	catalog(ctx context.Context, dir string) (*catalog, error)
	// templates returns every definition of a command that could be the one in force.
	templates(ctx context.Context, dir, command string) ([]string, error)
	servers(ctx context.Context, dir string) ([]agent.Server, error)
	register(ctx context.Context, dir, name, url, token string) error
	withdraw(ctx context.Context, dir, name string) error

	providers(ctx context.Context, dir string) ([]provider, error)
	saveKey(ctx context.Context, dir, provider, key string, answers object) error
	authorize(ctx context.Context, dir, provider, method string, answers object) (authorization, error)

	// sessions returns those whose title holds search.
	sessions(ctx context.Context, dir, search string) ([]sessionInfo, error)
	session(ctx context.Context, ref sessionRef) (sessionInfo, error)
	// address returns the path at which a session is changed and deleted.
	address(ref sessionRef) string
	// fork copies a session up to a message or, with "", whole.
	fork(ctx context.Context, ref sessionRef, before string) (session string, err error)
	history(ctx context.Context, ref sessionRef) ([]storedMessage, error)
	busy(ctx context.Context, ref sessionRef) (bool, error)
	// record returns the events that a session's messages since a time stand for. The last is a
	// sessionIdle, for the case that the session is not at work. With no messages there are none.
	record(ctx context.Context, ref sessionRef, since time.Time) ([]event, error)
	// asked returns an inputRequested for each of a session's questions that is open.
	asked(ctx context.Context, ref sessionRef) ([]event, error)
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
	steer(ctx context.Context, ref sessionRef, id string, message agent.Content) error
	// unsteer takes a message back, unless the model has it already.
	unsteer(ctx context.Context, ref sessionRef, id string) error
}

// features are the differences between generations that the shared code must know.
type features struct {
	generation string
	events     string // the path of the event stream
	// namesCallers is set if a call to our tools carries its session's id.
	namesCallers bool
	// summaryIsStep is set if a compaction is reported, and counted, as a step of the session.
	summaryIsStep bool
	// hasTodos is set if every session has a tool for a to-do list.
	hasTodos bool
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
	parent         string // of a new session, if it is to have one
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
	id    string // of a user's message
}

// An eventKind says what an event is, and which of its fields are set.
type eventKind int

const (
	catalogChanged eventKind = iota // what the catalog holds may differ
	toolsChanged                    // an MCP server in dir came or went
	reloaded                        // both of those

	childStarted     // session is a new child of the session id, for the agent name; text is the call that started it, if known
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
	compactionBegan  // id
	compactionEnded  // usage; id, if it is known
	inputRequested   // the question id is request
	inputSettled     // the question id is settled, by anyone

	// These come from this package, not from OpenCode.
	promptSent       // the request that starts the run has returned; err
	runBroken        // err ends the run
	callReceived     // call
	callOverdue      // no event has announced call
	callDisowned     // nor does OpenCode's record hold it
	streamResumed    // events may have been missed before this one
	questionsUnknown // OpenCode would not list those of the session
	steerFailed      // the message id will not reach the model
)

// An event is one of OpenCode's, in terms that fit both generations.
type event struct {
	kind           eventKind
	dir, session   string
	id, name, text string
	dedupeKey      string // if set, a later one with the same is a repeat
	step           string // if set, the step that it is part of; once that is over, it is a repeat
	replayed       bool   // it comes from OpenCode's record
	commentary     bool   // the part is an aside, and not the reply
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

// modelRef is how both generations name a session's model.
type modelRef struct {
	ProviderID string `json:"providerID"`
	ID         string `json:"id"`
	Variant    string `json:"variant,omitempty"`
}

func (spec runSpec) modelRef() modelRef {
	provider, id, _ := strings.Cut(spec.model, "/")
	return modelRef{provider, id, spec.variant}
}

func (m modelRef) String() string {
	if m.ID == "" {
		return ""
	}
	return m.ProviderID + "/" + m.ID
}

// An attachment is a file that goes with a message.
type attachment struct{ name, mediaType, url string }

// attachments returns a prompt's images and, for a command, its text, which the template then cannot expand.
func (spec runSpec) attachments() (all []attachment) {
	add := func(name, mediaType string, data []byte) {
		all = append(all, attachment{name, mediaType, "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)})
	}
	if text := spec.prompt.String(); spec.command != nil && text != "" {
		add("editor.md", "text/plain", []byte(text))
	}
	for _, part := range spec.prompt {
		if image := part.Image; image != nil {
			add(cmp.Or(image.Name, "image"), image.MediaType, image.Data)
		}
	}
	return all
}

// sessionFields are those that both generations have.
type sessionFields struct {
	ID, ParentID, Title, Agent string
	Model                      modelRef
	Cost                       float64
	Time                       struct{ Updated int64 }
}

func (s sessionFields) info(rules []policy.Rule) sessionInfo {
	session := agent.Session{ID: s.ID, Title: s.Title, Model: s.Model.String(), Agent: s.Agent, Updated: time.UnixMilli(s.Time.Updated), Cost: s.Cost, Quick: isQuick(rules)}
	return sessionInfo{session, s.ParentID, s.Model.Variant, rules}
}

// billing is how both generations state what a step cost.
type billing struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning float64
		Cache                    struct{ Read, Write float64 }
	}
}

func (b billing) usage() agent.Usage {
	t := b.Tokens
	return agent.Usage{Cost: b.Cost, Steps: 1, Context: int(t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write)}
}

// mcpConfig registers our tool server, but for its time limit, which is toolTimeout.
func mcpConfig(url, token string) object {
	return object{"type": "remote", "url": url, "oauth": false, "headers": object{"Authorization": "Bearer " + token}}
}

// toolTimeout is in milliseconds. It is a day, since a call may wait for the user.
const toolTimeout = 24 * 60 * 60 * 1000

// maxPage is the most that OpenCode lists at once.
const maxPage = "200"

// decodeEvent reads what it can: other events use the same field names for other types.
func decodeEvent(data []byte, event any) bool {
	var mismatch *json.UnmarshalTypeError
	err := json.Unmarshal(data, event)
	return err == nil || errors.As(err, &mismatch)
}

// permissionRequest answers at path, with the decision under key.
func (a *api) permissionRequest(path, key string, p agent.Permission) *inputRequest {
	return &inputRequest{
		permission: p,
		// "always" would be saved for the user's other sessions too.
		accept: func(ctx context.Context, _ [][]string) error { return a.post(ctx, path, object{key: "once"}, nil) },
		refuse: func(ctx context.Context, message string) error {
			return a.post(ctx, path, object{key: "reject", "message": message}, nil)
		},
	}
}
