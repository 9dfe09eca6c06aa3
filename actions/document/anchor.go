package document

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"opencode-lsp/internal/text"
)

// An Anchor follows one target for a mark that stays long, and so is asked at every key. Through
// typing it only moves the last answer along. The zero value is ready, and safe for concurrent use.
type Anchor struct {
	mu   sync.Mutex // guards the fields below
	from *text.Text // of the target that it follows
	last Target
}

// Follow is Target.Follow.
func (a *Anchor) Follow(t Target, now Snapshot) Target {
	a.mu.Lock()
	defer a.mu.Unlock()
	edits, known := now.EditsSince(a.last.Snapshot)
	last := a.last
	// The target may have been cut, pasted or rewritten along with other text.
	upsets := func(e text.Edit) bool {
		upset := e.End-e.Start > utf8.UTFMax && e.Touches(last.Span) || last.Span.Empty() && !t.Span.Empty() && strings.Contains(e.New, "\n")
		last.Span, last.Head = text.FollowTarget(last.Span, []text.Edit{e}), text.FollowTarget(last.Head, []text.Edit{e})
		return upset
	}
	if !known || a.from != t.Text || slices.ContainsFunc(edits, upsets) {
		last = t.Follow(now)
	}
	now.Root = t.Root
	last.Snapshot = now
	a.from, a.last = t.Text, last
	return last
}
