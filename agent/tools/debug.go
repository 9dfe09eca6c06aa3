package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/dap"
)

const (
	// stopWait is how long a program may run before it is paused, and pauseWait how long that may take.
	stopWait, pauseWait = 30 * time.Second, 5 * time.Second
	maxBreakpoints      = 50
)

// Debug is what debuggers add to a Set. Its tool works on the task's own program once that has been started, and else on the user's.
type Debug struct {
	*Set
	Debuggers dap.Debuggers
	// User returns the user's session, if they have one now. It is nil if they cannot.
	User func(context.Context) (dap.UserSession, bool)
}

// A debuggee is a program under a debugger.
type debuggee struct {
	dap.Session
	user        dap.UserSession // zero for the task's own
	own         *program        // nil for the user's
	breakpoints map[string][]dap.Breakpoint
	output      string // as the model has last had it
}

// Tools returns the debug tool, if it can work.
func (d Debug) Tools() []agent.Tool {
	const rest = "by action (continue, over, into, out, pause, end), or else get its stack or an expression. breakpoints: all, as file:line [if cond]."
	programs, whose := d.Debuggers.Programs(), "it"
	switch {
	case programs == "" && d.User == nil:
		return nil
	case programs == "":
		return []agent.Tool{textTool(d.Set, "debug", d.control, "Move the user's debug session "+rest)}
	case d.User != nil:
		whose = "it or the user's session"
	}
	return []agent.Tool{textTool(d.Set, "debug", d.debug, "Start a program ("+programs+"), move "+whose+" "+rest)}
}

type debugArguments struct {
	programArguments
	controlArguments
}

type controlArguments struct {
	Action string `json:"action,omitempty"`
	moveArguments
	inspectArguments
}

// debug starts a program, unless the call is about one that runs: a model may name it again with each step.
func (d Debug) debug(ctx context.Context, rules agent.Rules, a debugArguments) (string, error) {
	d.running.Lock()
	started := d.own != nil && d.own.own.stop != nil
	d.running.Unlock()
	if a.Program == "" || started && a.Action != "start" && (a.Action != "" || a.Expression != "" && a.Breakpoints == nil) {
		return d.control(ctx, rules, a.controlArguments)
	}
	stop, err := d.start(ctx, rules, a.programArguments, a.moveArguments)
	return d.withValue(ctx, rules, a.inspectArguments, stop, err)
}

func (d Debug) control(ctx context.Context, rules agent.Rules, a controlArguments) (string, error) {
	if a.Action == "" && len(a.Breakpoints) > 0 {
		return "", errors.New("breakpoints go with a program to start, or with an action.")
	} else if a.Action == "" {
		return d.inspect(ctx, rules, a.inspectArguments)
	}
	stop, err := d.step(ctx, rules, a)
	return d.withValue(ctx, rules, a.inspectArguments, stop, err)
}

// withValue adds to the description of a stop the value that an expression has there, if there is one.
func (d Debug) withValue(ctx context.Context, rules agent.Rules, a inspectArguments, stop string, err error) (string, error) {
	if err != nil || a.Expression == "" {
		return stop, err
	}
	value, err := d.inspect(ctx, rules, a)
	if err != nil {
		value = err.Error()
	}
	return stop + "\n" + value, nil
}

type moveArguments struct {
	Breakpoints []string `json:"breakpoints,omitempty"`
	Timeout     int64    `json:"timeout,omitempty"`
}

func (a moveArguments) wait() time.Duration {
	if a.Timeout > 0 {
		return time.Duration(min(a.Timeout, maxTimeout.Milliseconds())) * time.Millisecond
	}
	return stopWait
}

// moves are the protocol's command and the user's words for each action.
var moves = map[string][2]string{
	"continue": {"continue", "let your program continue"}, "pause": {"pause", "pause your program"},
	"over": {"next", "step over"}, "into": {"stepIn", "step into"}, "out": {"stepOut", "step out"},
}

// current returns the program that the tool works on. The caller holds running.
func (d Debug) current(ctx context.Context) (*debuggee, error) {
	if d.closed {
		return nil, errors.New("The task has ended.")
	} else if d.own != nil {
		return d.own, nil
	}
	if d.User != nil {
		if now, ok := d.User(ctx); ok {
			if d.users == nil || d.users.user.ID != now.ID {
				d.leaveUsers()
				d.users = &debuggee{Session: dap.Session{Peer: patient{now}}, user: now}
			}
			return d.users, nil
		}
	}
	return nil, errors.New("No program is being debugged.")
}

func (d Debug) step(ctx context.Context, rules agent.Rules, a controlArguments) (string, error) {
	move, known := moves[a.Action]
	if !known && a.Action != "end" {
		return "", errors.New("action must be continue, over, into, out, pause or end.")
	}
	wanted, conditions, err := d.breakpoints(ctx, rules, a.Breakpoints)
	if err != nil {
		return "", err
	}
	d.running.Lock()
	defer d.running.Unlock()
	p, err := d.current(ctx)
	if err != nil {
		return "", err
	} else if a.Action == "end" {
		if d.endDebugging(); p.own == nil {
			return "Your breakpoints are gone. Only the user ends their session.", nil
		}
		return "Ended.", nil
	}
	if p.own == nil {
		c := policy.Control{Session: p.user.Name, Verb: a.Action, Request: move[1] + ".", Code: conditions}
		if len(wanted) > 0 {
			c.Request = move[1] + ", with breakpoints at: " + strings.Join(a.Breakpoints, ", ")
		}
		err = d.gate.Control(ctx, rules, c)
	}
	state, unknown := p.State(ctx, 0)
	if err = cmp.Or(err, d.gate.MayRun(), unknown); err != nil {
		return "", err
	} else if state.Ended || p.own != nil && p.own.stop == nil {
		return "", errors.New("The program has ended.")
	}
	var notes []string
	if a.Breakpoints != nil {
		notes = d.setBreakpoints(ctx, p, wanted)
	}
	if state.Running() == (a.Action == "pause") { // otherwise it does that already
		if err := p.Move(ctx, move[0], state); err != nil {
			return "", p.failure(err)
		}
	}
	return d.await(ctx, rules, p, a.wait(), notes)
}

// await describes where a program stops. The task's own is paused if it takes too long.
func (d Debug) await(ctx context.Context, rules agent.Rules, p *debuggee, wait time.Duration, notes []string) (string, error) {
	state, err := p.State(ctx, wait)
	if err == nil && state.Running() && p.own != nil && p.Move(ctx, "pause", state) == nil {
		notes = append(notes, fmt.Sprintf("It had not stopped after %s.", wait))
		if state, err = p.State(ctx, pauseWait); state.Running() {
			notes = append(notes, "Nor has it paused, so it may be blocked in a call such as sleep or read. Start again with a breakpoint before that.")
		}
	}
	if err == nil && p.own != nil && state.Stopped != nil && state.Stopped.Reason == "pause" {
		d.focus(ctx, p, *state.Stopped)
		state, err = p.State(ctx, 0)
	}
	if err != nil {
		return "", p.failure(err)
	}
	if state.Ended && p.own != nil {
		d.endProgram()
	}
	return d.describe(ctx, rules, p, state, detail{callers: fewFrames, notes: notes})
}

type inspectArguments struct {
	Expression string `json:"expression,omitempty"`
	Frame      int    `json:"frame,omitempty"`
}

func (d Debug) inspect(ctx context.Context, rules agent.Rules, a inspectArguments) (string, error) {
	d.running.Lock()
	defer d.running.Unlock()
	p, err := d.current(ctx)
	if err != nil {
		return "", err
	} else if len(a.Expression) > maxCommandSize {
		return "", fmt.Errorf("expression must hold at most %d bytes.", maxCommandSize)
	}
	if a.Expression != "" && p.own == nil {
		err = d.gate.Control(ctx, rules, policy.Control{Session: p.user.Name, Verb: "evaluate", Request: "evaluate: " + a.Expression, Code: a.Expression})
	} else if a.Expression != "" {
		err = d.gate.MayRun()
	}
	state, unknown := p.State(ctx, 0)
	if err = cmp.Or(err, unknown); err != nil {
		return "", err
	} else if a.Expression != "" {
		return d.evaluate(ctx, rules, p, state, a)
	}
	p.output = ""
	return d.describe(ctx, rules, p, state, detail{frame: a.Frame, callers: maxFrames})
}

// DescribeUsers returns the state of a user's session, and changes nothing in it.
func (d Debug) DescribeUsers(ctx context.Context, rules agent.Rules, s dap.UserSession) (string, error) {
	d.scanned.Do(func() { d.gate.FindSymlinks(ctx, true) })
	p := &debuggee{Session: dap.Session{Peer: patient{s}}, user: s}
	state, err := p.State(ctx, 0)
	if err != nil {
		return "", p.failure(err)
	}
	return d.describe(ctx, rules, p, state, detail{callers: maxFrames})
}

var breakpointPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^\s*(.+?):([1-9]\d{0,8})(?:\s+if\s+(.+))?\s*$`) })

// EndDebugging ends the task's program, and takes its breakpoints out of the user's session. Close does that too.
func (s *Set) EndDebugging() {
	s.running.Lock()
	defer s.running.Unlock()
	s.endDebugging()
}

func (s *Set) endDebugging() {
	s.endProgram()
	s.leaveUsers()
	s.own = nil
}

func (s *Set) leaveUsers() {
	if s.users != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		s.setBreakpoints(ctx, s.users, nil)
		s.users = nil
	}
}

// A patient is a Peer whose requests give up, as an expression may never end.
type patient struct{ dap.Peer }

func (p patient) Request(ctx context.Context, command string, arguments, body any) error {
	ctx, cancel := context.WithTimeout(ctx, queryWait)
	defer cancel()
	return p.Peer.Request(ctx, command, arguments, body)
}
