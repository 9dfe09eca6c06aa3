package actions

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
)

const (
	chatsDir = "chats"
	// ChatSuffix ends the name of a conversation's document.
	ChatSuffix = ".opencode.md"
	// keptConversations bounds the idle conversations in memory. OpenCode has them all.
	keptConversations = 20
	linkFormat        = 1
)

// IsChat reports whether a path is a conversation's document.
func IsChat(path string) bool { return strings.HasSuffix(path, ChatSuffix) }

// A conversation is one of OpenCode's sessions, and every task is a turn of
// one. Its turns here are only a view; OpenCode keeps the history.
type conversation struct {
	id, root string

	// Guarded by Engine.mu.
	title, session string
	target         place
	wholeFile      bool   // the target is all of its file, however that grows
	tools          string // the built-in action whose tools it has; "" in the quick lane
	choice         config.Choice
	model          string // the one that last answered
	usage          agent.Usage
	turns          []*turnRecord
	task           *task    // the turn that is running
	queue          []string // messages that wait for it
	view           chatView
}

// A link ties a session to what OpenCode does not know of it.
type link struct {
	Format    int    `json:"format"`
	ID        string `json:"id"`
	Root      string `json:"root"`
	Title     string `json:"title"`
	Session   string `json:"session,omitempty"`
	Tools     string `json:"tools,omitempty"`
	Path      string `json:"path,omitempty"`
	Name      string `json:"name,omitempty"`   // of the definition that it is about
	Offset    int    `json:"offset,omitempty"` // near which that is, as names repeat
	Document  string `json:"document,omitempty"`
	WholeFile bool   `json:"wholeFile,omitempty"`
	// Choice keeps a resumed session under the same agent's rules, and its history with the same provider.
	Choice config.Choice `json:"choice"`
}

// join makes a task its conversation's running turn, and that conversation the latest. The caller holds e.mu.
func (e *Engine) join(t *task) {
	c := t.conversation
	c.task, c.turns = t, append(c.turns, t.turn)
	e.touch(c)
}

// touch makes c the latest conversation. The caller holds e.mu.
func (e *Engine) touch(c *conversation) {
	e.conversations = append(without(e.conversations, c), c)
	if len(e.conversations) > keptConversations {
		if i := slices.IndexFunc(e.conversations, func(old *conversation) bool {
			return old != c && old.task == nil && e.documents[old.view.path] == nil
		}); i >= 0 {
			e.conversations = slices.Delete(e.conversations, i, i+1)
		}
	}
}

// leave ends a task's turn. After a good one the next queued message is sent;
// otherwise the queue goes back to where the user writes.
func (e *Engine) leave(t *task, good bool) {
	c, next := t.conversation, ""
	e.update(func() {
		c.task = nil
		if t.path == c.target.path {
			c.target = t.place
		}
		if len(c.queue) > 0 && good {
			next, c.queue = c.queue[0], c.queue[1:]
		} else {
			c.view.add, c.queue = append(c.view.add, c.queue...), nil
		}
	})
	e.redraw(c)
	e.saveLink(c)
	if next != "" {
		e.spawn(func() { e.complain(e.say(e.ctx, c, next)) })
	}
}

func latestLink(root string) string { return "latest-" + store.Key(root) }

// saveLink lets a later server find the session, from its document and as the workspace's latest,
// and know again what it was about.
func (e *Engine) saveLink(c *conversation) {
	l := locked(e, func() link {
		return link{linkFormat, c.id, c.root, c.title, c.session, c.tools, c.target.path, c.target.name, c.target.head.Start, c.view.path, c.wholeFile, c.choice}
	})
	var names []string
	if l.Document != "" {
		names = append(names, c.id)
	}
	if l.Session != "" && !e.opts.Preview {
		names = append(names, latestLink(c.root), store.Key(l.Session))
	}
	data, _ := json.Marshal(l) // strings and flags always encode
	for _, name := range names {
		if err := e.opts.Cache.Sub(chatsDir).Write(name+".json", data); err != nil {
			slog.Warn("a conversation's link cannot be stored", "error", err)
		}
	}
}

// conversationAt returns the conversation whose document is at path, if it is in memory.
func (e *Engine) conversationAt(path string) *conversation {
	if !IsChat(path) {
		return nil
	}
	return e.findConversation(func(c *conversation) bool { return c.view.path == path })
}

func (e *Engine) findConversation(match func(*conversation) bool) *conversation {
	return locked(e, func() *conversation { return latest(e.conversations, match) })
}

func (e *Engine) readLink(name string) (l link, ok bool) {
	data, err := os.ReadFile(e.opts.Cache.Sub(chatsDir).Path(name + ".json"))
	return l, err == nil && json.Unmarshal(data, &l) == nil && l.Format == linkFormat
}

// linked returns the conversation that a stored link leads to, or nil if there is no such link.
func (e *Engine) linked(ctx context.Context, name string) (c *conversation, err error) {
	if l, ok := e.readLink(name); ok {
		c, err = e.resume(ctx, l)
	}
	return c, err
}

// resume returns a link's conversation, from memory or with OpenCode's history of it.
func (e *Engine) resume(ctx context.Context, l link) (*conversation, error) {
	same := func(c *conversation) bool { return c.id == l.ID || c.session != "" && c.session == l.Session }
	if c := e.findConversation(same); c != nil {
		return c, nil
	}
	c := &conversation{id: l.ID, root: l.Root, title: l.Title, session: l.Session, tools: l.Tools, wholeFile: l.WholeFile, choice: l.Choice, target: place{root: l.Root}}
	c.view.path = l.Document
	if l.Path != "" {
		cmd := Command{Path: l.Path}
		if l.Name != "" {
			cmd.Span, cmd.ID = &text.Span{Start: l.Offset, End: l.Offset}, idDefinition+l.Name
		}
		if p, err := e.locate(cmd); err == nil {
			c.target, c.wholeFile = p, l.Name == ""
		}
	}
	if l.Session != "" {
		if err := e.loadHistory(ctx, c); err != nil {
			return nil, err
		}
	}
	return locked(e, func() *conversation {
		if other := latest(e.conversations, same); other != nil {
			return other
		}
		e.touch(c)
		return c
	}), nil
}

// loadHistory fills a conversation that nobody else has yet.
func (e *Engine) loadHistory(ctx context.Context, c *conversation) error {
	a, err := e.connectAloud(ctx, c.root)
	if err != nil {
		return err
	}
	messages, err := a.(agent.SessionStore).History(ctx, c.root, c.session)
	for _, m := range messages {
		if m.User || len(c.turns) == 0 {
			c.turns = append(c.turns, &turnRecord{})
		}
		turn := c.turns[len(c.turns)-1]
		if m.User {
			turn.words = userWords(m.Text)
			continue
		}
		for _, event := range slices.Concat([]agent.Event{{Kind: agent.Reasoned, Text: m.Reasoning}, {Kind: agent.Wrote, Text: m.Text}}, m.Tools) {
			if event.Text != "" || event.Kind == agent.ToolStarted {
				turn.parts = append(turn.parts, part{Event: event})
			}
		}
		c.usage.Cost += m.Usage.Cost
		if m.Usage.Context > 0 {
			c.usage.Context, c.usage.ContextLimit = m.Usage.Context, m.Usage.ContextLimit
		}
	}
	return err
}

// conversationFor returns the conversation that a request means: the one that
// it names or is made in, the latest about its place, or the workspace's latest.
// With none, it is nil.
func (e *Engine) conversationFor(ctx context.Context, req request) (*conversation, error) {
	if c := e.findConversation(func(c *conversation) bool { return c.id == req.ID || c.task != nil && c.task.id == req.ID }); c != nil {
		return c, nil
	}
	if IsChat(req.path) {
		c, err := e.conversationAt(req.path), error(nil)
		if c == nil {
			c, err = e.linked(ctx, filepath.Base(filepath.Dir(req.path)))
		}
		if c == nil && err == nil {
			err = refuse("This document's conversation is not known any more; find it with the sessions command.")
		}
		return c, err
	}
	all := locked(e, func() []*conversation { return slices.Clone(e.conversations) })
	if c := latest(all, func(c *conversation) bool {
		target := locked(e, func() place { return c.target })
		return req.Span != nil && target.path == req.path && target.follow(req.text).span.Touches(req.span)
	}); c != nil {
		return c, nil
	}
	if c := latest(all, func(c *conversation) bool { return c.root == req.root }); c != nil {
		return c, nil
	}
	return e.linked(ctx, latestLink(req.root))
}

func newConversation(root string) *conversation {
	return &conversation{id: newID(), root: root, tools: fullAgent, target: place{root: root}}
}
