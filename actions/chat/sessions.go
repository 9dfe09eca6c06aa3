package chat

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/agent"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

const (
	// listedSessions is how many sessions the user is offered in a menu.
	listedSessions = 50
	// fewSessions are quicker read than searched.
	fewSessions = 10
)

// A Session is one of a workspace's, for a list.
type Session struct {
	ID      string         `json:"id"` // of its conversation
	Title   string         `json:"title"`
	Updated time.Time      `json:"updated"`
	Cost    float64        `json:"cost"`
	Running bool           `json:"running"`
	Open    editor.Offer   `json:"open"`
	Offers  []editor.Offer `json:"offers"`
}

type listedSession struct {
	agent.Session
	root string
}

// recordFor returns a session's record, with what may have changed in the terminal.
func (m *Manager) recordFor(s listedSession) record {
	r, ok := store.ReadJSON[record](m.Dir, store.Key(s.ID)+".json")
	if !ok {
		if r = (record{Format: recordFormat, ID: store.Key(s.ID), Root: s.root, Session: s.ID}); !s.Quick {
			r.Tools = prompt.FullAgent
		}
	}
	if r.Title, r.Choice.Agent = s.Title, cmp.Or(s.Agent, r.Choice.Agent); s.Model != "" && s.Model != r.Choice.Model {
		r.Choice.Model, r.Choice.Variant = s.Model, ""
	}
	return r
}

// relist gives a session that the user has been offered the title of its record.
func (m *Manager) relist(r record) {
	if listed, ok := m.listed.Load(r.ID); ok {
		s := listed.(listedSession)
		s.Title = r.Title
		m.listed.Store(r.ID, s)
	}
}

// Sessions returns those of a workspace whose titles have all the words of a query, latest first.
func (m *Manager) Sessions(ctx context.Context, root, query string) ([]Session, error) {
	sessions, err := backend.As[agent.SessionEditor](ctx, m.Backends, root)
	if err != nil {
		return nil, err
	}
	found, err := sessions.Search(ctx, root, strings.Fields(query))
	return xslices.Map(found, func(s agent.Session) Session {
		var id string
		running := false
		if c := xslices.Last(m.all(), func(c *conversation) bool { return c.get().session == s.ID }); c != nil {
			id, running = c.id, c.get().busy
		} else {
			id = m.recordFor(listedSession{s, root}).ID
			m.listed.Store(id, listedSession{s, root})
		}
		return Session{id, s.Title, s.Updated, s.Cost, running, offer("Open", command.Chat{Conversation: id}), sessionOffers(id)}
	}), err
}

// pick returns the id of the session that the user picks among those that a query finds, or "".
func (m *Manager) pick(ctx context.Context, at document.Target, verb, query string) (string, error) {
	all, err := m.Sessions(ctx, at.Root, query)
	switch {
	case err != nil:
		return "", err
	case len(all) == 0 && query != "":
		return "", phrase.Errorf("No session of this workspace has “%s” in its title.", phrase.Line(query, 60))
	case len(all) == 0:
		return "", phrase.Error("This workspace has no sessions yet.")
	}
	var titles []string
	if len(all) > fewSessions && m.Editor.CanType() {
		titles = []string{"Search…"}
	}
	first := len(titles)
	for _, s := range all[:min(len(all), listedSessions)] {
		titles = append(titles, fmt.Sprintf("%s (%s, %s)", phrase.Line(s.Title, 60), s.Updated.Local().Format("Jan 2 15:04"), phrase.Dollars(s.Cost)))
	}
	if i := m.Questions.Pick(ctx, at, verb+" which session?", titles); i >= first {
		return all[i-first].ID, nil
	} else if i < 0 {
		return "", nil
	}
	if query = m.Questions.Text(ctx, at, "Words in the session's title"); query == "" {
		return "", nil
	}
	return m.pick(ctx, at, verb, query)
}

// PickSession lists the sessions of a workspace that a query finds, and opens the one that the user picks.
func (m *Manager) PickSession(ctx context.Context, at document.Target, query string) error {
	id, err := m.pick(ctx, at, "Resume", query)
	if id == "" {
		return err
	}
	return m.Open(ctx, at, command.Chat{Conversation: id})
}

// Export writes a conversation to a new Markdown file in the workspace.
func (m *Manager) Export(ctx context.Context, at document.Target, id string) error {
	c, err := m.existing(ctx, at, id)
	if err != nil {
		return err
	}
	name := phrase.Slug(c.get().title) + "-" + store.NewID()[:5] + ".md"
	path := workspace.ResolveIn(c.root, name)
	if err := store.Create(path, []byte(m.markdown(c)), 0); err != nil {
		return phrase.Errorf("The conversation was not exported (%v).", err)
	}
	m.Editor.Tell(editor.Info, "Exported the conversation to "+name+".")
	return m.Pages.Reveal(ctx, path, 0)
}

// HandOver readies a session for OpenCode's terminal UI, and says how to open it there.
func (m *Manager) HandOver(ctx context.Context, at document.Target, id string) error {
	c, err := m.existing(ctx, at, id)
	if err != nil {
		return err
	}
	sessions, session, err := m.idleSession(ctx, c)
	if err != nil {
		return err
	}
	arguments, err := sessions.HandOver(ctx, c.root, session)
	if err != nil {
		return err
	}
	line := phrase.Command(arguments...)
	m.change(c, func(s *state) {
		s.addNote("Handed over to the terminal.", agent.Event{Kind: agent.Wrote, Text: markdown.Fenced("sh", line)})
	})
	m.Editor.Tell(editor.Info, "Handed over. In "+c.root+", run: "+line)
	return nil
}
