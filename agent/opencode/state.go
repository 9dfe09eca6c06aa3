package opencode

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
)

// errDone ends a run that succeeded.
var errDone = errors.New("done")

// A runState is what a run's events add up to. It decides when the run is over
// and whether its reply is whole. It does no I/O, and has no clock and no lock.
type runState struct {
	req        agent.Request
	catalog    *catalog
	toolPrefix string // of the names of the request's tools; "" if it has none
	noReply    bool   // the run compacts or hands over the session, and answers nothing
	features   features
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
	over     map[string]bool // the steps that have ended or been given up
	steps    int             // those that count towards the agent's own limit
}

func newRunState(req agent.Request, cat *catalog, f features, retryLimit time.Duration) *runState {
	return &runState{
		req: req, catalog: cat, features: f, retryLimit: retryLimit,
		sessions: map[string]*sessionState{}, pending: map[string]bool{}, seen: map[string]bool{}, over: map[string]bool{},
	}
}

// A sessionState is one session in a run.
type sessionState struct {
	id           string
	parent       *sessionState
	subagent     string   // "" for the main one
	startedBy    string   // the call of its parent's
	agents       []string // all that it has run as
	agent, model string   // of its latest step
	busy         bool
	finished     bool                 // it has ended, and nothing is due to start it again
	fault        error                // why its latest step failed
	step         string               // the id of its latest step
	delayed      time.Duration        // by the retries of that step
	compaction   string               // the id of the one under way
	summarising  bool                 // its steps are that compaction's
	calls        int                  // in its current step
	tools        map[string]*toolCall // those not yet ended, by id
	parts        map[string]*part     // of its current step, by id
}

// handle returns errDone or a failure when the run is over, and otherwise nil.
func (s *runState) handle(e event, now time.Time) error {
	if s.isRepeat(e) {
		return nil
	}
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
		return s.compact(sess, e)
	default:
	}
	return nil
}

// isRepeat notes an event, and reports whether it has been taken in before. OpenCode's
// record overlaps both the stream that broke and the one that follows it.
func (s *runState) isRepeat(e event) bool {
	sess := s.sessions[e.session]
	switch {
	case sess == nil:
		return false
	case s.seen[e.dedupeKey], s.over[e.step]:
		return true
	case e.kind == stepBegan && e.replayed && e.step != "" && e.step == sess.step:
		return true
	case e.kind == compactionEnded && (sess.compaction == "" || e.id != "" && e.id != sess.compaction):
		return true
	}
	if e.dedupeKey != "" {
		s.seen[e.dedupeKey] = true
	}
	if e.step != "" && e.kind == stepEnded {
		s.over[e.step] = true
	} else if e.kind == stepBegan && sess.step != "" && sess.step != e.id {
		s.over[sess.step] = true
	}
	return false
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
		} else if errors.Is(e.err, errLost) && s.prompt != "" {
			return nil // only the answer to it was lost
		}
		return e.err
	case e.kind == steerFailed:
		if delete(s.pending, e.id); s.main.busy {
			return nil
		}
		return s.conclude()
	case e.kind == childStarted && s.sessions[e.id] != nil:
		if sess == nil {
			sess = s.addSession(e.session, s.sessions[e.id], e.name)
		}
		sess.startedBy = cmp.Or(e.text, sess.startedBy)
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
			if delete(s.pending, e.id); !s.features.summaryIsStep {
				s.steps = 0 // 2.x counts from the latest message
			}
		}
	case stepEnded, costAdded, compactionEnded:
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
	return s.conclude()
}

// conclude decides whether the run is over, now that the main session is idle.
func (s *runState) conclude() error {
	sess := s.main
	sess.finished = true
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
	if sess.summarising {
		return
	}
	sess.agent = cmp.Or(e.name, sess.agent)
	sess.runAs(e.name)
	if sess.model = e.text; sess == s.main {
		s.result.Model = e.text
	}
}

// singleStep reports whether the run is one request, whose text is all that it yields.
func (s *runState) singleStep() bool { return s.toolPrefix == "" && s.req.Reach == agent.OnlyOurs }

func (s *runState) beginStep(sess *sessionState, id string) error {
	wrote := len(sess.parts) > 0
	if sess.step != id {
		sess.step, sess.calls = id, 0
	}
	clear(sess.parts)
	if sess != s.main || sess.summarising {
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
		return errBrokeOff
	default:
		reply.kept = len(reply.parts)
	}
	reply.step, reply.finish, reply.closed = id, "", false
	return nil
}

func (s *runState) endStep(sess *sessionState, e event) error {
	sess.fault, sess.delayed = nil, 0
	if sess.summarising {
		return nil
	}
	usage := &s.result.Usage
	usage.Steps++
	last := false
	if sess == s.main {
		s.steps++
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
	// The waits are added up, since the clock would also count a time that the machine slept.
	if sess.delayed += max(0, e.at.Sub(now)); sess.delayed > s.retryLimit {
		return e.modelError.err()
	}
	what, _ := e.modelError.explain()
	s.observe(sess, agent.Event{Kind: agent.Retrying, Text: what})
	return nil
}

// compact lets OpenCode summarise anything but a message that the model has yet to work from.
func (s *runState) compact(sess *sessionState, e event) error {
	done := e.kind == compactionEnded
	s.result.Usage.Compacted = s.result.Usage.Compacted || sess == s.main
	if sess.compaction = e.id; done {
		sess.compaction = ""
	}
	if sess.summarising = !done && s.features.summaryIsStep; sess.summarising && sess == s.main {
		s.steps = max(s.steps, 1) + 1 // one that opens a run takes two
	}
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
	case !s.singleStep() && s.result.Usage.Steps > 0:
		return nil // the model has read the message, and its tools can read the code again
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

// outOfSteps reports whether the last step was one in which OpenCode tells the model to stop and sum up.
func (s *runState) outOfSteps() error {
	p, _ := s.catalog.profile(s.main.agent) // an unknown one has no limit
	if s.singleStep() || p.steps == 0 || s.steps < p.steps {
		return nil
	}
	return fail(agent.ErrStepLimit, "The agent %s stopped at its limit of %s; continue, or raise `steps` in its OpenCode settings.", p.Name, phrase.Count(p.steps, "step"))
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
		e.Subagent, e.Parent = sess.subagent, sess.startedBy
		s.req.Observe(e)
	}
}
