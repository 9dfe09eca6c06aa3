package agent

import (
	"context"
	"time"
)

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
