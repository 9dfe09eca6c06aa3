// Package dap starts Delve and debugpy, and talks to them or to an editor's debug session in the
// Debug Adapter Protocol. It knows neither where a debugger is confined nor what may be shown to whom.
package dap

import (
	"context"
	"slices"
	"strings"
	"time"

	godap "github.com/google/go-dap"
)

type (
	// A Stop says why a program has paused, and in which thread.
	Stop = godap.StoppedEventBody
	// A Frame is one call on a stack.
	Frame = godap.StackFrame
	// A Variable is a name and its value.
	Variable = godap.Variable
	// A Breakpoint is a line, and maybe a condition.
	Breakpoint = godap.SourceBreakpoint
)

// A Peer is a debug session: one that we have started, or the user's own.
type Peer interface {
	// Request sends a request, and decodes the body of its response into body unless that is nil.
	Request(ctx context.Context, command string, arguments, body any) error
	// State returns the session's state once its program does not run, or after wait.
	State(ctx context.Context, wait time.Duration) (State, error)
}

// A UserSession is the debug session that the user has in their editor.
type UserSession struct {
	Peer
	ID, Name string
}

// State is what a session's events have said.
type State struct {
	Stopped  *Stop  `json:"stopped"` // nil unless it is paused
	Ended    bool   `json:"ended"`
	ExitCode *int   `json:"exitCode"`
	Output   string `json:"output"` // the end of it
}

// Running reports whether the program is neither paused nor over.
func (s State) Running() bool { return s.Stopped == nil && !s.Ended }

// A Session has a method for each thing that we ask of a Peer.
type Session struct{ Peer }

type object = map[string]any

// SetBreakpoints replaces ours in a file, and returns what became of each.
func (s Session) SetBreakpoints(ctx context.Context, path string, at []Breakpoint) ([]godap.Breakpoint, error) {
	var body godap.SetBreakpointsResponseBody
	err := s.Request(ctx, "setBreakpoints", object{"source": object{"path": path}, "breakpoints": append([]Breakpoint{}, at...)}, &body)
	return body.Breakpoints, err
}

// Thread returns the thread that has stopped, or else the first.
func (s Session) Thread(ctx context.Context, state State) (int, error) {
	if state.Stopped != nil && state.Stopped.ThreadId != 0 {
		return state.Stopped.ThreadId, nil
	}
	threads, err := s.Threads(ctx)
	if len(threads) == 0 {
		return 0, err
	}
	return threads[0].Id, nil
}

// Threads returns the program's threads, which in Go are its goroutines.
func (s Session) Threads(ctx context.Context) ([]godap.Thread, error) {
	var body godap.ThreadsResponseBody
	err := s.Request(ctx, "threads", object{}, &body)
	return body.Threads, err
}

// Move sends continue, next, stepIn, stepOut or pause.
func (s Session) Move(ctx context.Context, command string, state State) error {
	thread, err := s.Thread(ctx, state)
	if err != nil {
		return err
	}
	return s.Request(ctx, command, godap.ContinueArguments{ThreadId: thread}, nil)
}

// Stack returns the innermost frames of a paused program.
func (s Session) Stack(ctx context.Context, state State, limit int) ([]Frame, error) {
	var body godap.StackTraceResponseBody
	thread, err := s.Thread(ctx, state)
	if err == nil {
		err = s.Request(ctx, "stackTrace", godap.StackTraceArguments{ThreadId: thread, Levels: limit}, &body)
	}
	return body.StackFrames[:min(limit, len(body.StackFrames))], err
}

// Locals returns the variables of a frame's function, and of the blocks in it that have been entered.
func (s Session) Locals(ctx context.Context, frame Frame) (all []Variable, err error) {
	var body godap.ScopesResponseBody
	if err := s.Request(ctx, "scopes", godap.ScopesArguments{FrameId: frame.Id}, &body); err != nil {
		return nil, err
	}
	for i, scope := range body.Scopes {
		local := slices.Contains([]string{"locals", "arguments"}, scope.PresentationHint) || strings.HasPrefix(scope.Name, "Local")
		if !scope.Expensive && (i == 0 || local) {
			found, err := s.Children(ctx, scope.VariablesReference)
			if all = append(all, found...); err != nil {
				return all, err
			}
		}
	}
	return all, nil
}

// Children returns what a scope or a value holds.
func (s Session) Children(ctx context.Context, reference int) ([]Variable, error) {
	var body godap.VariablesResponseBody
	if reference == 0 {
		return nil, nil
	}
	err := s.Request(ctx, "variables", godap.VariablesArguments{VariablesReference: reference}, &body)
	return body.Variables, err
}

// Evaluate returns the value of an expression in a frame.
func (s Session) Evaluate(ctx context.Context, frame Frame, expression string) (Variable, error) {
	var body godap.EvaluateResponseBody // go-dap's arguments would leave out a frame whose id is 0
	err := s.Request(ctx, "evaluate", object{"expression": expression, "frameId": frame.Id, "context": "watch"}, &body)
	return Variable{Name: expression, Value: body.Result, Type: body.Type, VariablesReference: body.VariablesReference}, err
}
