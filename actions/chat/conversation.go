package chat

import (
	"cmp"
	"context"
	"sync"
	"time"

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
	model          string // the one that last answered
	usage          agent.Usage
	left           task.Left // by its last turn
	active         time.Time // when that ended, or else began
	endings        []ending
	turns          []*task.Log
	busy           bool       // a turn has been claimed
	running        *task.Task // that turn, once it has begun
	queue          []string   // messages that wait for it
	view           view
}

func newConversation(root string) *conversation {
	return &conversation{id: store.NewID(), root: root, state: state{tools: prompt.FullAgent, target: document.Workspace(root)}}
}

func (c *conversation) update(change func(*state)) state {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
	return c.state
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
	spec.Choice = m.Settings.Get(c.root).For(spec.Action.Name)
	m.catchUp(c)
	s := c.update(func(s *state) {
		if s.choice.Model != "" {
			spec.Choice.Model, spec.Choice.Variant = s.choice.Model, s.choice.Variant
		}
		spec.Choice.Agent = cmp.Or(s.choice.Agent, spec.Choice.Agent)
		s.choice = spec.Choice
	})
	spec.Conversation, spec.Session, spec.SessionTitle, spec.Left = c.id, s.session, s.title, s.left
	spec.Sent = s.sent
	spec.Progressed, spec.Input = func() { m.redraw(c) }, func() (document.Target, bool) { return m.input(c) }
	spec.Started = func() {
		if spec.Action.Lane == prompt.ToolLane {
			m.Work.Go(func() { m.save(c) })
		}
	}
	next := ""
	release := func() {}
	if spec.Action.Lane == prompt.ToolLane {
		release = m.showRunning(c.id)
	}
	spec.Ended = func(ended task.State, err error) {
		defer release()
		next = m.endTurn(c, ended, err == nil)
	}
	t, err := m.New(spec)
	if err != nil {
		spec.Ended(task.State{Target: s.target, Left: s.left}, err)
		return err
	}
	c.update(func(s *state) {
		s.running, s.turns = t, append(s.turns, t.Log)
		s.beginTurn()
	})
	m.touch(c, nil)
	if err = t.Run(ctx); next != "" {
		m.Work.Go(func() { editor.Warn(m.Editor, m.say(m.Work, c, next)) })
	}
	return err
}

// endTurn frees a conversation, and returns the queued message that is next, if any.
func (m *Manager) endTurn(c *conversation, ended task.State, good bool) (next string) {
	c.update(func(s *state) {
		if s.absorb(ended); s.running != nil {
			s.endTurn(ended.Activity)
		}
		if s.running, s.busy = nil, false; len(s.queue) > 0 && good {
			next, s.queue = s.queue[0], s.queue[1:]
		} else {
			s.view.add, s.queue = append(s.view.add, s.queue...), nil
		}
	})
	m.Changed()
	m.redraw(c)
	m.save(c)
	return next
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
