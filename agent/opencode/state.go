package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
)

// errDone ends a run that succeeded.
var errDone = errors.New("done")

// A runState is what a run's events add up to. It decides when the run is over
// and whether its reply is whole. It does no I/O, and has no clock and no lock.
type runState struct {
	req        agent.Request
	catalog    *catalog
	toolPrefix string                 // of the names of the request's tools; "" if it has none
	noReply    bool                   // the run compacts or hands over the session, and answers nothing
	retryLimit time.Duration          // for the retries of one step
	keptFrom   func() (string, error) // see protocol.keptFrom

	result   agent.Result
	main     *sessionState
	sessions map[string]*sessionState // by id
	reply    reply
	sent     bool            // the request that starts the run has returned
	prompt   string          // the id of our message, once the model has it
	pending  map[string]bool // steering messages that the model has not seen
	reports  int             // those that subagents in the background have yet to make
	seen     map[string]bool // by dedupeKey
}

func newRunState(req agent.Request, cat *catalog, retryLimit time.Duration) *runState {
	return &runState{req: req, catalog: cat, retryLimit: retryLimit, sessions: map[string]*sessionState{}, pending: map[string]bool{}, seen: map[string]bool{}}
}

// A sessionState is one session in a run.
type sessionState struct {
	id         string
	parent     *sessionState
	subagent   string   // "" for the main one
	agents     []string // all that it has run as
	model      string
	busy       bool
	finished   bool      // it has ended, and nothing is due to start it again
	fault      error     // why its latest step failed
	failing    time.Time // since when that step is being retried
	compacting bool
	calls      int                  // in its current step
	tools      map[string]*toolCall // those not yet ended, by id
	parts      map[string]*part     // of its current step, by id
}

// A toolCall is a call to any tool, as OpenCode's events report it.
type toolCall struct {
	name    string
	input   json.RawMessage
	running bool
	matched bool // its call has reached us
}

// hasNoTimeLimit is false for a subagent, whose own model is watched.
func (call *toolCall) hasNoTimeLimit() bool { return call.running && call.name != "subagent" }

// A part is a stretch of a step's text or reasoning.
type part struct {
	kind agent.EventKind // Wrote or Reasoned
	text strings.Builder
}

// A reply is the main session's latest message.
type reply struct {
	step    string // the id of its latest step
	parts   []*part
	kept    int    // how many parts are of earlier steps, which the latest continues
	stepped int    // how many parts came before the latest Stepped event
	finish  string // why the latest step ended; "" until it has
	closed  bool   // a tool call or a message has come since, so the next step begins another
}

func textOf(parts []*part) string {
	return strings.Join(convert(parts, func(p *part) string { return p.text.String() }), "")
}

// handle returns errDone or a failure when the run is over, and otherwise nil.
func (s *runState) handle(e event, now time.Time) error {
	if e.dedupeKey != "" && s.seen[e.dedupeKey] {
		return nil
	}
	s.seen[e.dedupeKey] = true
	sess := s.sessions[e.session]
	if err := s.track(e); err != nil || sess == nil {
		return err
	}
	switch e.kind {
	case modelChosen:
		s.choose(sess, e)
	case stepBegan:
		return s.beginStep(sess, e.id)
	case stepEnded:
		return s.endStep(sess, e)
	case retrying:
		return s.retry(sess, e, now)
	case textBegan, reasoningBegan, partGrew, partEnded:
		s.write(sess, e)
	case toolNamed, toolBegan, toolEnded:
		return s.trackTool(sess, e)
	case compactionBegan, compactionEnded:
		return s.compact(sess, e.kind == compactionEnded)
	default:
	}
	return nil
}

// track is the part of handle that goes on while the run is being stopped:
// which sessions are at work, and what they have spent.
func (s *runState) track(e event) error {
	sess := s.sessions[e.session]
	switch {
	case e.kind == runBroken:
		return e.err
	case e.kind == promptSent:
		s.sent = true
		if errors.Is(e.err, errRefused) && !s.main.busy {
			s.main.finished = true
			return cmp.Or(s.main.fault, e.err)
		}
		return e.err
	case sess == nil && e.kind == childStarted && s.sessions[e.id] != nil:
		s.addSession(e.session, s.sessions[e.id], e.name)
		return nil
	case sess == nil:
		return nil
	}
	switch e.kind {
	case sessionBusy:
		sess.busy, sess.finished = true, false
	case messageDelivered:
		if sess == s.main {
			if s.prompt != "" && !s.pending[e.id] {
				s.reports = max(0, s.reports-1)
			}
			s.prompt, s.reply.closed = cmp.Or(s.prompt, e.id), true
			delete(s.pending, e.id)
		}
	case stepEnded, costAdded:
		s.result.Usage.Cost += e.usage.Cost
	case stepFailed:
		if sess.fault = e.err; sess == s.main && !sess.busy {
			sess.finished = true
			return e.err
		}
	case sessionIdle:
		return s.end(sess, e.err)
	default:
	}
	return nil
}

// end decides what it means that a session has gone idle.
func (s *runState) end(sess *sessionState, err error) error {
	if !sess.busy {
		return nil // it is the end of an earlier run
	}
	sess.busy, sess.finished = false, !errors.Is(err, errLost) // after a shutdown it resumes
	clear(sess.tools)
	switch err = cmp.Or(err, sess.fault); {
	case sess != s.main && !errors.Is(err, errLost):
		return nil // its parent hears of it
	case err != nil:
		return err
	case s.noReply:
		return errDone
	}
	// A late message starts it again, and so does a subagent that was sent to the background.
	for _, other := range s.sessions {
		sess.finished = sess.finished && other.finished
	}
	switch sess.finished = sess.finished && s.prompt != "" && len(s.pending) == 0 && s.reports == 0; {
	case !sess.finished, s.reply.finish == "": // 1.x says why only after this
		return nil
	case s.reply.finish == "stop" || s.reply.finish == "unknown":
		return errDone
	case s.reply.finish == "tool-calls":
		return errors.New("OpenCode ended the run before the model had finished; try again.")
	}
	return errCutOff
}

func (s *runState) choose(sess *sessionState, e event) {
	if sess.compacting {
		return
	}
	sess.runAs(e.name)
	if sess.model = e.text; sess == s.main {
		s.result.Model = e.text
	}
}

// singleStep reports whether the run is one request, whose text is all that it yields.
func (s *runState) singleStep() bool { return s.toolPrefix == "" && s.req.Reach == agent.OnlyOurs }

func (s *runState) beginStep(sess *sessionState, id string) error {
	wrote := len(sess.parts) > 0
	sess.calls = 0
	clear(sess.parts)
	if sess != s.main || sess.compacting {
		return nil
	}
	reply := &s.reply
	switch {
	case id == reply.step:
		if reply.parts = reply.parts[:reply.kept]; wrote {
			s.restart()
		}
	case reply.closed || len(reply.parts) == 0:
		reply.parts, reply.kept, reply.stepped = nil, 0, 0
	case s.singleStep():
		// It is told to go on from where it broke off, and nothing shows that it does so exactly.
		return errCutOff
	default:
		reply.kept = len(reply.parts)
	}
	reply.step, reply.finish, reply.closed = id, "", false
	return nil
}

func (s *runState) endStep(sess *sessionState, e event) error {
	sess.fault, sess.failing = nil, time.Time{}
	if sess.compacting {
		return nil
	}
	usage := &s.result.Usage
	usage.Steps++
	last := false
	if sess == s.main {
		model, _ := s.catalog.model(sess.model)
		usage.Context, usage.ContextLimit, s.reply.stepped = e.usage.Context, model.ContextLimit, len(s.reply.parts)
		if s.reply.finish = e.text; sess.calls > 0 {
			s.reply.finish = "tool-calls" // which not every provider says
		}
		last = len(s.pending) == 0 && (s.reply.finish == "stop" || s.singleStep() && s.reply.finish == "length")
	}
	s.observe(sess, agent.Event{Kind: agent.Stepped, Text: sess.model, More: !last, Usage: *usage})
	switch {
	case !last || !s.singleStep():
		return nil
	case s.reply.finish == "length":
		return errCutOff
	case s.req.Command == nil && (usage.ContextLimit == 0 || usage.Context < usage.ContextLimit/2):
		// Nothing can follow, not even a compaction, so the session's own end is not waited for.
		sess.busy, sess.finished = false, true
		return errDone
	}
	return nil
}

func (s *runState) retry(sess *sessionState, e event, now time.Time) error {
	if sess.failing.IsZero() {
		sess.failing = now
	}
	if e.at.Sub(sess.failing) > s.retryLimit {
		return e.modelError.err()
	}
	what, _ := e.modelError.explain()
	s.observe(sess, agent.Event{Kind: agent.Retrying, Text: what})
	return nil
}

func (s *runState) write(sess *sessionState, e event) {
	p := sess.parts[e.id]
	switch {
	case sess.compacting:
	case p == nil && e.kind == reasoningBegan:
		sess.parts[e.id] = &part{kind: agent.Reasoned}
	case p == nil && e.kind == textBegan:
		if sess.parts[e.id] = (&part{kind: agent.Wrote}); sess == s.main {
			s.reply.parts = append(s.reply.parts, sess.parts[e.id])
		}
	case p != nil:
		more, continues := e.text, true
		if e.kind == partEnded {
			more, continues = strings.CutPrefix(e.text, p.text.String())
		}
		if !continues {
			p.text.Reset() // a plugin has rewritten it
		}
		if p.text.WriteString(more); continues && more != "" {
			s.observe(sess, agent.Event{Kind: p.kind, Text: more})
		} else if !continues && sess == s.main && p.kind == agent.Wrote {
			s.restart()
		}
	}
}

// restart takes back what the reply has written since its last step, and writes again what still stands.
func (s *runState) restart() {
	s.observe(s.main, agent.Event{Kind: agent.Restarted})
	s.reply.stepped = min(s.reply.stepped, len(s.reply.parts))
	if text := textOf(s.reply.parts[s.reply.stepped:]); text != "" {
		s.observe(s.main, agent.Event{Kind: agent.Wrote, Text: text})
	}
}

// compact lets OpenCode summarise old history, but never the message that the run answers.
func (s *runState) compact(sess *sessionState, done bool) error {
	sess.compacting = !done
	switch {
	case sess != s.main || s.noReply:
		return nil
	case s.reply.finish == "stop" && len(s.pending) == 0 && !s.reply.closed && s.reports == 0:
		// The reply is whole. 1.x must finish the summary, or it would take in the
		// next turn's message; what it then goes on to ask the model is not wanted.
		if done {
			return errDone
		}
		return nil
	case s.req.Session == "":
		return errTooLarge // there is nothing older
	case !done:
		return nil
	}
	// A prompt that the model has not had yet is the latest message, which any kept stretch includes.
	kept, err := s.keptFrom()
	if err == nil && (kept == "" || s.prompt != "" && kept > s.prompt) {
		return errTooLarge
	}
	return err
}

// outcome returns the result so far.
func (s *runState) outcome() agent.Result {
	s.result.Text = textOf(s.reply.parts)
	return s.result
}

func (s *runState) begin(spec runSpec) {
	s.main = s.addSession(spec.session, nil, spec.agent)
	s.result.Session, s.result.Model = spec.session, spec.model
}

func (s *runState) addSession(session string, parent *sessionState, agentName string) *sessionState {
	sess := &sessionState{id: session, parent: parent, tools: map[string]*toolCall{}, parts: map[string]*part{}}
	sess.runAs(agentName)
	s.sessions[session] = sess
	return sess
}

func (sess *sessionState) runAs(agentName string) {
	if agentName != "" && !slices.Contains(sess.agents, agentName) {
		sess.agents = append(sess.agents, agentName)
	}
	if sess.parent != nil {
		sess.subagent = cmp.Or(agentName, "subagent")
	}
}

func (s *runState) observe(sess *sessionState, e agent.Event) {
	if s.req.Observe != nil {
		e.Subagent = sess.subagent
		s.req.Observe(e)
	}
}

func (s *runState) isOurs(tool string) bool {
	return s.toolPrefix != "" && strings.HasPrefix(tool, s.toolPrefix)
}

func (s *runState) trackTool(sess *sessionState, e event) error {
	call := sess.tools[e.id]
	switch {
	case call == nil && e.kind == toolNamed:
		sess.tools[e.id] = &toolCall{name: e.name}
		sess.calls++
		s.reply.closed = s.reply.closed || sess == s.main
	case call != nil && e.kind == toolBegan && !call.running:
		call.running, call.input = true, e.input
		s.observe(sess, toolStarted(call.name, e.input))
		if call.name == "todowrite" {
			s.observe(sess, agent.Event{Kind: agent.Planned, Text: todoList(e.input)})
		}
	case call != nil && e.kind == toolEnded:
		delete(sess.tools, e.id)
		var input struct{ Background bool }
		if call.name == "subagent" && sess == s.main && e.err == nil && json.Unmarshal(call.input, &input) == nil && input.Background {
			s.reports++
		}
		if !call.running {
			s.observe(sess, toolStarted(call.name, nil))
		}
		s.observe(sess, agent.Event{Kind: agent.ToolEnded, Tool: shortName(call.name), Text: e.text, Failed: e.err != nil})
		if _, offered := findTool(s.req.Tools, shortName(call.name)); offered && s.isOurs(call.name) && !call.matched && errors.Is(e.err, errNoTools) {
			return errNoTools
		}
	}
	return nil
}

func toolStarted(name string, input json.RawMessage) agent.Event {
	var fields object
	_ = json.Unmarshal(input, &fields) // a model's input may be anything
	e := agent.Event{Kind: agent.ToolStarted, Tool: shortName(name)}
	for _, key := range []string{"command", "pattern", "path", "filePath", "from", "url", "query", "description", "name", "id"} {
		subject, _ := fields[key].(string)
		e.Text = cmp.Or(e.Text, subject)
	}
	return e
}

func todoList(input json.RawMessage) string {
	var list struct {
		Todos []struct{ Content, Status string }
	}
	_ = json.Unmarshal(input, &list) // a model's input may be anything
	var text strings.Builder
	for _, todo := range list.Todos {
		box := "- [ ] "
		if todo.Status == "completed" || todo.Status == "cancelled" {
			box = "- [x] "
		}
		text.WriteString(box + strings.Join(strings.Fields(todo.Content), " ") + "\n")
	}
	return text.String()
}
