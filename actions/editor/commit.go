package editor

import "context"

// A CommitBox is where the user's side takes the message for the next commit
// of the work tree at top, other than in a buffer. Not every Editor has one.
type CommitBox interface {
	// CommitText returns what is written there, and whether there is such a box.
	CommitText(ctx context.Context, top string) (string, bool)
	// SetCommitText replaces that if it is still was, and reports whether it did.
	SetCommitText(ctx context.Context, top, was, text string) bool
}
