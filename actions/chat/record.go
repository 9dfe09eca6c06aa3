package chat

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

const recordFormat = 1

// A record is the stored link between a session and what OpenCode does not know of it.
type record struct {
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
	Left   task.Left     `json:"left,omitzero"`
	Reads  bool          `json:"reads,omitempty"`
	// Active is when its latest turn ended, or else began.
	Active  time.Time `json:"active,omitzero"`
	Endings []ending  `json:"endings,omitempty"`
	Mode    string    `json:"mode,omitempty"`
	Queue   []string  `json:"queue,omitempty"`
}

func (r record) Current() bool { return r.Format == recordFormat && r.ID != "" }

func latestRecord(root string) string { return "latest-" + store.Key(root) }

// record returns what a later server is to know, should this one stop now.
func (c *conversation) record() record {
	s := c.get()
	if s.running != nil && s.running.Action.Lane == prompt.ToolLane {
		s.left.Unfinished, s.left.Lost, s.left.Printed = true, true, false
	}
	return record{
		recordFormat, c.id, c.root, s.title, s.session, s.tools, s.target.Path, s.target.Name, s.target.Head.Start, s.path, s.wholeFile,
		s.choice, s.left, s.reads, s.active, s.endings, s.mode, s.queue,
	}
}

// save lets a later server find the session, by its id and as the
// workspace's latest, and know again what it was about.
func (m *Manager) save(c *conversation) {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.get().deleted {
		return
	}
	m.catchUp(c)
	r := c.record()
	var names []string
	switch {
	case r.Session != "" && !m.Changes.Preview:
		names = []string{c.id, store.Key(r.Session), latestRecord(c.root)}
	case r.Session != "" && r.Tools != "": // a preview is not what a follow-up in the editor means
		names = []string{c.id, store.Key(r.Session)}
	case r.Document != "", c.get().everShown() && r.Title != "": // an empty chat leaves nothing behind
		names = []string{c.id}
	}
	m.saveCopy(c)
	m.write(r, names...)
	m.listIfStopped(r)
}

func (m *Manager) write(r record, names ...string) {
	for _, name := range names {
		if err := m.Dir.WriteJSON(name+".json", r); err != nil {
			slog.Warn("a conversation's record cannot be stored", "error", err)
		}
	}
}

// namesOf returns those under which a record is stored.
func (m *Manager) namesOf(r record) []string {
	return xslices.Filter([]string{r.ID, store.Key(r.Session), latestRecord(r.Root)}, func(name string) bool {
		stored, _ := store.ReadJSON[record](m.Dir, name+".json")
		return stored.ID == r.ID
	})
}

// recordOf returns a stored record, or that of a session which the user has been offered.
func (m *Manager) recordOf(name string) (record, bool) {
	if listed, ok := m.listed.Load(name); ok {
		return m.recordFor(listed.(listedSession)), true
	}
	return store.ReadJSON[record](m.Dir, filepath.Base(name)+".json")
}

// load returns the conversation of a record, or nil if there is no such record.
func (m *Manager) load(ctx context.Context, name string) (c *conversation, err error) {
	if r, ok := m.recordOf(name); ok {
		c, err = m.resume(ctx, r)
	}
	return c, err
}

// resume returns a record's conversation, from memory or with OpenCode's history of it.
func (m *Manager) resume(ctx context.Context, r record) (*conversation, error) {
	if c := xslices.Last(m.all(), func(c *conversation) bool { return c.id == r.ID || r.Session != "" && c.get().session == r.Session }); c != nil {
		return c, m.read(ctx, c)
	}
	c := m.fromRecord(r)
	if err := m.read(ctx, c); err != nil {
		return nil, err
	}
	m.listed.Delete(r.ID)
	return m.touch(c, func(c *conversation) bool { return c.id == r.ID }), nil
}

// fromRecord returns a conversation with no turns yet.
func (m *Manager) fromRecord(r record) *conversation {
	c := newConversation(r.Root)
	s := &c.state
	c.id, s.title, s.session, s.unread, s.path, s.wholeFile = r.ID, r.Title, r.Session, r.Session != "", r.Document, r.WholeFile
	s.tools, s.choice, s.mode, s.left, s.reads, s.queue = r.Tools, r.Choice, r.Mode, r.Left, r.Reads, r.Queue
	if s.active, s.endings = r.Active, r.Endings; r.Path != "" {
		at := document.Location{Path: r.Path, Definition: r.Name}
		if r.Name != "" {
			at.Span = &text.Span{Start: r.Offset, End: r.Offset}
		}
		if target, err := m.Documents.Locate(at); err == nil {
			s.target, s.wholeFile = target, r.Name == ""
		}
	}
	return c
}

// read gives a conversation OpenCode's history of it, unless it has that.
func (m *Manager) read(ctx context.Context, c *conversation) error {
	if !c.get().unread {
		return nil
	}
	sessions, err := backend.As[agent.SessionStore](ctx, m.Backends, c.root)
	if err != nil {
		return err
	}
	messages, err := sessions.History(ctx, c.root, c.get().session)
	if err != nil {
		return err
	}
	c.update(func(s *state) {
		if s.unread {
			s.setHistory(messages)
		}
	})
	m.redraw(c)
	return nil
}
