package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/xslices"
)

// errWrongSession is for the model of a session that sees tools meant for a task.
var errWrongSession = errors.New("This tool belongs to a task in the user's editor, not to this session. Use your other tools.")

// route gives a call to the run that its session belongs to, or else to the bridge.
func (conn *connection) route(ctx context.Context, set *toolset, call tools.Call) (agent.Content, error) {
	if !conn.namesCallers {
		if r, ok := conn.userOf(set); ok {
			return r.call(ctx, call) // the only one, which checks that it made this call
		}
		return nil, errWrongSession
	}
	// A new subagent's call can overtake the event that announces it, so parents are asked for.
	var callers []caller
	for session := call.Session; session != "" || callers == nil; {
		if r := conn.owner(session); r != nil && r.toolset == set {
			return r.call(ctx, call)
		} else if r != nil || session == "" {
			return nil, errWrongSession
		}
		info, err := conn.protocol.session(ctx, sessionRef{set.dir, session})
		if err != nil {
			return nil, errWrongSession
		}
		callers, session = append(callers, caller{info.Agent, info.rules}), info.parent
	}
	if len(callers) > 1 {
		ctx = agent.WithSubagent(ctx, callers[0].agent)
	}
	return conn.callTool(agent.WithTurn(ctx, conn.turns.of(conn.ctx, call.Session)), set.dir, conn.client.bridged()[set.dir], callers, call)
}

// callTool runs one of a list of tools under its callers' rules.
func (conn *connection) callTool(ctx context.Context, dir string, list []agent.Tool, callers []caller, call tools.Call) (agent.Content, error) {
	tool, ok := findTool(list, call.Tool)
	if !ok {
		return nil, errWrongSession
	}
	cat, err := conn.catalog(ctx, dir)
	if err != nil {
		return nil, err
	}
	rules, written, err := cat.rules(callers)
	if err != nil {
		return nil, err
	}
	return tool.Call(agent.WithSession(policy.WithWritten(ctx, written), call.Session), rules, call.Arguments)
}

func findTool(list []agent.Tool, name string) (agent.Tool, bool) {
	return xslices.First(list, func(t agent.Tool) bool { return t.Name == name })
}

// A waitingCall is a call to one of our tools that waits for OpenCode's event about
// it. That event proves whose call it is, and follows all that decides its rules.
type waitingCall struct {
	tools.Call
	ctx      context.Context
	admitted chan []caller // closed if it is refused
	subagent string
	after    []chan struct{} // it runs once these are closed
}

// call runs one of the request's tools. It is called by the tool server's goroutines.
func (r *run) call(ctx context.Context, call tools.Call) (agent.Content, error) {
	defer func() {
		// An answer that came before the interrupt would start one more step, at the user's cost.
		if r.ctx.Err() != nil {
			<-r.stopped
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer safe.OnDone(r.ctx, cancel)()
	w := &waitingCall{Call: call, ctx: ctx, admitted: make(chan []caller, 1)}
	r.inbox.put(event{kind: callReceived, call: w})
	overdue := newAlarm(r.conn.client.limits.probe, func() { r.inbox.put(event{kind: callOverdue, call: w}) })
	defer overdue.Stop()
	select {
	case callers, ok := <-w.admitted:
		overdue.Stop()
		for _, ended := range w.after {
			select {
			case <-ended:
			case <-ctx.Done():
			}
		}
		r.calling.RLock()
		defer r.calling.RUnlock()
		if ok && r.ctx.Err() == nil {
			return r.conn.callTool(agent.WithSubagent(ctx, w.subagent), r.req.Dir, r.req.Tools, callers, call)
		}
	case <-ctx.Done():
	}
	return nil, errWrongSession
}

// admit lets a call go on if its event has come, and reports whether it waits no more.
// A call that names its session needs no event of its own, since nothing tells which that is.
func (r *run) admit(w *waitingCall) bool {
	if w.ctx.Err() != nil {
		return true
	}
	for _, sess := range r.sessions {
		found := false
		for _, call := range sess.tools {
			if call.running && call.name == r.toolPrefix+w.Tool &&
				(w.Session == sess.id || w.Session == "" && !found && !call.matched && sameJSON(w.Arguments, call.input)) {
				call.matched, found, w.after = true, true, append(w.after, call.after...)
			}
		}
		if found {
			w.subagent = sess.subagent
			w.admitted <- sess.callers(r.ownRules)
			return true
		}
	}
	return false
}

// callers returns every agent that a session or its ancestors have run as,
// each with the session's own rules and without, so that those can only narrow.
func (sess *sessionState) callers(own []policy.Rule) (all []caller) {
	for ; sess != nil; sess = sess.parent {
		for _, name := range sess.agents {
			all = append(all, caller{name, nil}, caller{name, own})
		}
	}
	return all
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// ask puts a permission or questions to the user, without holding up the run.
func (r *run) ask(sess *sessionState, id string, request *inputRequest) {
	ctx, withdraw := context.WithCancel(r.ctx)
	r.requests[id] = withdraw
	request.permission.Subagent = sess.subagent
	respond := func() error {
		answers, err := r.decide(ctx, request)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the question is withdrawn
		}
		if err != nil {
			// Without a message, OpenCode takes a refusal for a shutdown, and resumes the run later.
			return again(r.ctx, func() error { return request.refuse(r.ctx, cmp.Or(err.Error(), "The user declined.")) })
		} else if err = again(r.ctx, func() error { return request.accept(r.ctx, answers) }); errors.Is(err, errRefused) && !errors.Is(err, errNotFound) {
			return request.refuse(r.ctx, "The user's answer did not fit the question.")
		}
		return err
	}
	safe.Go(func() {
		if err := safe.Call(respond); err != nil && !errors.Is(err, errRefused) { // refused, it is settled already
			r.inbox.put(event{kind: runBroken, err: err})
		}
	})
}

func (r *run) decide(ctx context.Context, request *inputRequest) (answers [][]string, err error) {
	action := request.permission.Action
	switch {
	case r.isOurs(action):
		return nil, nil // they ask for themselves
	case shortName(action) != action:
		return nil, errWrongSession
	case action != "" && r.req.Permit != nil:
		return nil, r.req.Permit(ctx, request.permission)
	case len(request.questions) == 0 || r.req.Answer == nil:
		return nil, errCannotAsk
	}
	for _, question := range request.questions {
		answer, err := r.req.Answer(ctx, question)
		if err != nil {
			return nil, err
		}
		answers = append(answers, append([]string{}, answer...))
	}
	return answers, nil
}
