package chat

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/store"
)

type conversation struct {
	id, root string
	saving   sync.Mutex // orders the writes of its record

	hurry chan struct{} // cuts the wait for the next frame short

	showing sync.Mutex // guards the two fields below; taken before mu
	shown   []*shownTurn
	feed    feed

	mu    sync.Mutex // guards state
	state state
}

// A state's slices are only appended to or replaced, so a copy can be read without the lock.
type state struct {
	title, session string
	path           string // of its document, once it has one
	target         document.Target
	wholeFile      bool   // the target is all of its file, however that grows
	tools          string // the built-in action whose tools it has; "" in the quick lane
	reads          bool   // it began with an answer, so it can read and search in the quick lane too
	sent           task.Sent
	choice         config.Choice
	mode           string // its own, if it has one
	model          string // the one that last answered
	usage          agent.Usage
	left           task.Left // by its last turn
	active         time.Time // when that ended, or else began
	endings        []ending
	turns          []turn
	unread         bool // its turns are not yet those of OpenCode's history
	deleted        bool
	blocks         map[string]string // the code that can be applied, by its key; used only under the lock
	busy           bool              // a turn has been claimed
	running        *task.Task        // that turn, once it has begun
	queue          []string          // messages that wait for it
	view           view
}

func newConversation(root string) *conversation {
	s := state{tools: prompt.FullAgent, target: document.Workspace(root), blocks: map[string]string{}}
	return &conversation{id: store.NewID(), root: root, hurry: make(chan struct{}, 1), state: s}
}

func (c *conversation) update(change func(*state)) state {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
	return c.state
}

// change updates a conversation's state, and then what is shown and stored of it.
func (m *Manager) change(c *conversation, change func(*state)) {
	c.update(change)
	m.Changed()
	m.redraw(c)
	m.save(c)
}

// get returns the state, with what the running turn has added so far.
func (c *conversation) get() state {
	s := c.update(func(*state) {})
	if s.running != nil {
		s.absorb(s.running.State())
	}
	return s
}

func (s *state) absorb(turn task.State) {
	s.left, s.sent = turn.Left, turn.Sent
	s.session, s.model = cmp.Or(turn.Session, s.session), cmp.Or(turn.Model, s.model)
	if s.addUsage(turn.Usage); turn.Target.Path == s.target.Path {
		s.target = turn.Target
	}
}

func (s *state) addUsage(u agent.Usage) {
	if s.usage.Cost += u.Cost; u.Context > 0 {
		s.usage.Context, s.usage.ContextLimit = u.Context, u.ContextLimit
	}
}

// runTurn runs the turn that the caller has claimed. After a good one the next
// queued message is sent; otherwise the queue goes back to where the user writes.
func (m *Manager) runTurn(ctx context.Context, c *conversation, spec task.Spec) error {
	m.catchUp(c)
	s := c.get()
	spec.Choice, spec.Mode = m.nextChoice(c.root, s, spec.Action.Name), s.mode
	c.update(func(s *state) { s.choice = spec.Choice })
	spec.Conversation, spec.Session, spec.SessionTitle, spec.Left = c.id, s.session, s.title, s.left
	spec.Sent = s.sent
	spec.Progressed, spec.Input = func() { m.redrawSoon(c) }, func() (document.Target, bool) { return m.input(c) }
	spec.Started = func() {
		if spec.Action.Lane == prompt.ToolLane || c.get().everShown() {
			m.Work.Go(func() { m.save(c) })
		}
	}
	if m.drawn() {
		spec.Show = sync.OnceFunc(func() { m.present(c, editor.ShowBeside) })
	}
	next := ""
	release := func() {}
	if spec.Action.Lane == prompt.ToolLane {
		release = m.showRunning(c.id)
	}
	spec.Ended = func(ended task.State, err error) {
		defer release()
		if spec.InChat && errors.Is(err, agent.ErrImage) { // it takes a change to the message, or to the model
			c.update(func(s *state) { s.view.add = append(s.view.add, spec.Message()) })
		}
		next = m.endTurn(c, ended, err)
	}
	t, err := m.New(spec)
	if err != nil {
		spec.Ended(task.State{Target: s.target, Left: s.left}, err)
		return err
	}
	if m.touch(c, nil); c.update(func(s *state) { s.beginTurn(t) }).everShown() {
		m.save(c) // the message has left the input, or the queue
	}
	if spec.Show != nil && spec.Action.Lane == prompt.AnswerLane {
		spec.Show()
	}
	if err = t.Run(ctx); spec.InChat && ctx.Err() == nil {
		m.showMissed(ctx, c)
	}
	if next != "" {
		m.Work.Go(func() { editor.Warn(m.Editor, m.orGiveBack(c, next, m.say(m.Work, c, next))) })
	}
	return err
}

// endTurn frees a conversation, and returns the queued message that is next, if any.
func (m *Manager) endTurn(c *conversation, ended task.State, err error) (next string) {
	end := endingOf(ended, err)
	m.change(c, func(s *state) {
		if s.absorb(ended); s.running != nil {
			if len(s.queue) > 0 && err != nil && m.Work.Err() == nil {
				end.Outcome += " " + notSent(err)
			}
			s.endTurn(end, ended.Offers)
		}
		switch s.running, s.busy = nil, false; {
		case m.Work.Err() != nil: // the server stops, so the queue waits for the next one
		case len(s.queue) > 0 && err == nil:
			next, s.queue = s.queue[0], s.queue[1:]
		default:
			s.view.add, s.queue = append(s.view.add, s.queue...), nil
		}
	})
	if path := c.get().path; path != "" && !m.Documents.IsOpen(path) && !m.drawn() {
		_, _ = m.writeDocument(c) // or its file would say that the turn runs; opening it mends that too
	}
	return next
}

// notSent says why the queue has gone back after a turn that ended with an error.
func notSent(err error) string {
	why := "this turn did not finish"
	if errors.Is(err, change.ErrHeld) {
		why = "this turn's work needs a look from you first"
	}
	return "What you queued was not sent, as " + why + "; it is back where you write."
}

// followUp returns the action of the next turn. A review that was stopped can still report.
func (s state) followUp() prompt.Action {
	a := prompt.FollowUp(s.tools)
	if first, ok := prompt.Builtin(s.tools); ok && s.left.Unfinished {
		a.Tools = first.Tools
	} else if s.reads {
		a = a.WithTools()
	}
	return a
}
