package agent

import (
	"context"
	"time"
)

// A SessionStore keeps conversations.
type SessionStore interface {
	// Sessions returns the top-level sessions in dir, latest first, up to 200.
	Sessions(ctx context.Context, dir string) ([]Session, error)
	// History returns a session's messages, oldest first.
	History(ctx context.Context, dir, session string) ([]Message, error)
	// Compact summarises a session's history, and returns when that is done.
	Compact(ctx context.Context, dir, session string) error
	// HandOver gives a session the user's normal tools back, and returns the
	// command that opens it in OpenCode's terminal UI.
	HandOver(ctx context.Context, dir, session string) ([]string, error)
}

// A SessionEditor can find and rearrange the sessions of a SessionStore.
type SessionEditor interface {
	// Search is Sessions for those whose title has every one of the words, however old they are.
	Search(ctx context.Context, dir string, words []string) ([]Session, error)
	Rename(ctx context.Context, dir, session, title string) error
	// Delete removes an idle session for good. It is no error if there is none.
	Delete(ctx context.Context, dir, session string) error
	// Fork returns a new session with a copy of what was said before the user's first message since a time.
	Fork(ctx context.Context, dir, session, title string, before time.Time) (string, error)
}

// A Session is one of OpenCode's conversations.
type Session struct {
	ID, Title    string
	Model, Agent string
	Updated      time.Time
	Cost         float64
	Quick        bool // its last run had no tools
}

// A Message is what the user sent, or one step of the reply: its text, and then its calls.
type Message struct {
	User      bool
	Time      time.Time // when a user's message was sent
	Text      string
	Reasoning string
	Tools     []Event // a ToolStarted for each call, with Failed and Refused set
	Usage     Usage   // of this message alone
}
