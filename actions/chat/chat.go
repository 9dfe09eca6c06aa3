// Package chat owns conversations and what shows them. Every task is a turn of a
// conversation, which is one of OpenCode's sessions, and OpenCode keeps the history.
// One transcript of it becomes a Markdown document, or updates for a client that
// draws it. The package does not know how a turn is run.
package chat

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

const (
	// Suffix ends the name of a conversation's document.
	Suffix = ".opencode.md"
	// keptConversations bounds the idle conversations in memory. OpenCode has them all.
	keptConversations = 20
)

const errUnknown = phrase.Error("That conversation is not known any more; find it with the sessions command.")

// IsDocument reports whether a path is a conversation's document.
func IsDocument(path string) bool { return strings.HasSuffix(path, Suffix) }

// A Manager holds the conversations. It is safe for concurrent use.
type Manager struct {
	*task.Runner
	Dir    store.Dir     // for documents and records
	Choice config.Choice // wins over every other, where it is set

	inView    atomic.Pointer[conversation] // the one that a client which draws them was last sent whole
	dictation atomic.Pointer[dictation]
	listed    sync.Map // the listedSession of each id that the user has been offered, until it is opened
	lists     fileLists

	mu            sync.Mutex      // guards conversations
	conversations []*conversation // latest last; replaced, never changed
}

func (m *Manager) all() []*conversation {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conversations
}

// touch makes c the latest conversation, unless another is the same by that test. It returns the one that stands.
func (m *Manager) touch(c *conversation, same func(*conversation) bool) *conversation {
	var idle *conversation
	if all := m.all(); len(all) >= keptConversations && !slices.Contains(all, c) {
		if i := slices.IndexFunc(all, func(old *conversation) bool { return !old.get().busy && !m.inSight(old) }); i >= 0 {
			idle = all[i]
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if same != nil {
		c = cmp.Or(xslices.Last(m.conversations, same), c)
	}
	m.conversations = append(xslices.Filter(m.conversations, func(old *conversation) bool { return old != c && old != idle }), c)
	return c
}

func (m *Manager) forget(c *conversation) {
	m.inView.CompareAndSwap(c, nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conversations = xslices.Without(m.conversations, c)
}

func (m *Manager) byID(id string) *conversation {
	return xslices.Last(m.all(), func(c *conversation) bool { return c.id == id })
}

// at returns the conversation whose document is at path, if it is in memory.
func (m *Manager) at(path string) *conversation {
	if !IsDocument(path) {
		return nil
	}
	return xslices.Last(m.all(), func(c *conversation) bool { return c.get().path == path })
}

// At returns the id and the workspace of the conversation whose document is at path, if there is one.
func (m *Manager) At(path string) (id, root string) {
	if c := m.at(path); c != nil {
		return c.id, c.root
	}
	return "", ""
}

// LatestRoot returns the workspace that a command with no place means.
func (m *Manager) LatestRoot() string {
	if all := m.all(); len(all) > 0 {
		return all[len(all)-1].root
	}
	root := m.Documents.RootOf("")
	if known := slices.DeleteFunc(m.Backends.Roots(), m.Documents.Owns); m.Documents.Owns(root) && len(known) > 0 { // the editor has named no folder
		return known[0]
	}
	return root
}

// AnyOpen reports whether the user has some conversation before them.
func (m *Manager) AnyOpen() bool { return slices.ContainsFunc(m.all(), m.inSight) }

// idAt returns the id of the conversation that a command names or is given in, or "".
func (m *Manager) idAt(at document.Target, id string) string {
	if id = cmp.Or(id, m.Pages.Conversation(at.Path)); id == "" && IsDocument(at.Path) {
		return filepath.Base(filepath.Dir(at.Path))
	}
	return id
}

// find returns the conversation that a command means: the one that it names or is
// given in, the latest about its target, or the workspace's latest. With none, it is nil.
func (m *Manager) find(ctx context.Context, at document.Target, id string) (*conversation, error) {
	if id = m.idAt(at, id); id != "" {
		if c := m.byID(id); c != nil {
			return c, m.read(ctx, c)
		}
		c, err := m.load(ctx, id)
		if c == nil && err == nil {
			err = errUnknown
		}
		return c, err
	}
	all := m.all()
	about := xslices.Last(all, func(c *conversation) bool { return at.Range != nil && c.get().target.Touches(at) })
	if c := cmp.Or(about, xslices.Last(all, func(c *conversation) bool { return c.root == at.Root })); c != nil {
		return c, m.read(ctx, c)
	}
	return m.load(ctx, latestRecord(at.Root))
}

// existing is find for a command that needs a conversation. A client that names one gets its updates.
func (m *Manager) existing(ctx context.Context, at document.Target, id string) (*conversation, error) {
	c, err := m.find(ctx, at, id)
	if c == nil && err == nil {
		err = phrase.Error("There is no conversation yet; start one with the chat command.")
	} else if err == nil && id != "" && m.drawn() && !IsDocument(at.Path) && !c.get().view.fed {
		m.present(c, "")
	}
	return c, err
}

// Start runs a request as the first turn of a new conversation. What it replaces goes once there is a result.
func (m *Manager) Start(ctx context.Context, req prompt.Request, replaces string) error {
	c := newConversation(req.Target.Root)
	s := &c.state
	s.title, s.target, s.tools, s.reads, s.busy = req.Title, req.Target, req.Action.ToolsOf(), req.Action.Lane == prompt.AnswerLane, true
	if req.Action.Lane == prompt.CommitLane { // a follow-up must not send its buffer either
		s.target = document.Workspace(c.root)
	}
	return m.runTurn(ctx, c, task.Spec{Request: req, Replaces: replaces})
}

// Retry runs a task again on the current text, in place of its failure or its proposal.
func (m *Manager) Retry(ctx context.Context, q task.Query, withTools bool) error {
	t := m.Ended(q)
	switch {
	case t == nil:
	case t.Continues:
		return m.Continue(ctx, task.Query{ID: t.ID})
	case t.InChat:
		c, err := m.find(ctx, q.At, t.Conversation)
		if err != nil {
			return err
		}
		if withTools {
			c.update(func(s *state) { s.tools = prompt.FullAgent })
		}
		return m.say(ctx, c, t.Message())
	default:
		q.ID = t.ID
	}
	from, proposed := m.Changes.Proposal(q.At, q.ID)
	startOver := func(req prompt.Request, replaces, stopped string) error {
		err := m.Start(ctx, req, replaces)
		if err == nil {
			m.giveUp(req.Target.Root, stopped)
		}
		return err
	}
	if t != nil {
		a := t.Action
		if withTools {
			a = a.WithTools()
		}
		return startOver(prompt.NewRequest(a, t.State().Target, t.Instruction), cmp.Or(from.ID, t.Replaces), t.Conversation)
	} else if !proposed {
		return phrase.Errorf("There is no task to retry%s.", q.Here())
	}
	a, ok := prompt.Lookup(m.Settings.Get(from.Root), from.Action)
	if !ok {
		return phrase.Error("The action that made this proposal is not known any more; ask for it anew.")
	}
	return startOver(prompt.NewRequest(a, from.Asked, from.Instruction), from.ID, from.Unfinished)
}

// Open opens the conversation that a command means, and sends the instruction there.
func (m *Manager) Open(ctx context.Context, at document.Target, cmd command.Chat) error {
	c, err := m.find(ctx, at, cmd.Conversation)
	if err != nil {
		return err
	}
	return m.showAndPost(ctx, cmp.Or(c, newConversation(at.Root)), cmd.Instruction)
}

// OpenNew is Open for a new conversation.
func (m *Manager) OpenNew(ctx context.Context, root, message string) error {
	return m.showAndPost(ctx, newConversation(root), message)
}

// OpenForFile is Open for the one running conversation about a file.
func (m *Manager) OpenForFile(ctx context.Context, at document.Target, message string) error {
	if at.Path == "" || IsDocument(at.Path) {
		return phrase.Error("Run this in the file that you want to talk about.")
	}
	id := store.Key(at.Path)
	c, err := m.load(ctx, id)
	if c == nil || err != nil { // OpenCode may have lost the session; a new one will say what else is wrong
		m.forget(c)
		c, err = m.resume(ctx, record{ID: id, Root: at.Root, Title: "Chat about " + filepath.Base(at.Path), Path: at.Path, WholeFile: true})
	}
	if err != nil {
		return err
	}
	return m.showAndPost(ctx, c, message)
}

func (m *Manager) showAndPost(ctx context.Context, c *conversation, message string) error {
	m.Work.Go(func() {
		_, _ = m.Backends.Catalog(m.Work, c.root) // for completion and the model's name; a turn will say if OpenCode fails
		m.redraw(c)
	})
	if err := m.show(ctx, c); err != nil || message == "" {
		return err
	}
	return m.orGiveBack(c, message, m.post(ctx, c, message, false))
}

// writtenIn returns the workspace's conversation that the user is most likely writing in, or else a new one.
func (m *Manager) writtenIn(at document.Target, id string) *conversation {
	if c := cmp.Or(m.byID(id), m.inView.Load()); c != nil && c.root == at.Root {
		return c
	}
	return cmp.Or(xslices.Last(m.all(), func(c *conversation) bool { return c.root == at.Root && c.get().everShown() }), newConversation(at.Root))
}

// Add puts a mention of a target, and its diagnostics, where the user writes.
func (m *Manager) Add(ctx context.Context, at document.Target, id string) error {
	if at.Path == "" || IsDocument(at.Path) {
		return phrase.Error("Select some code first, or put the cursor on a diagnostic.")
	}
	c := m.writtenIn(at, id)
	mention := strings.TrimSuffix(prompt.MentionTarget(at)+"\n"+prompt.Diagnostics(at.Diagnostics), "\n")
	c.update(func(s *state) { s.view.add = append(s.view.add, mention, "") }) // the cursor goes on the blank line
	return m.show(ctx, c)
}
