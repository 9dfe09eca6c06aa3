// Package agent is the contract between the editor's features and a coding
// agent: what can be asked of one, and what it reports. It does no I/O, and
// must not know any backend, the editor, or how rules are applied.
//
// Every error that a backend returns is one sentence for the user, with the next step.
package agent

import (
	"context"
	"errors"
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
