package change

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/text"
)

// ConfirmWait is how long the didChange that proves an edit may take.
const ConfirmWait = 2 * time.Second

// SendState is what became of an edit.
type SendState int

// The states.
const (
	Landed      SendState = iota
	Overtaken             // the buffer has a newer version without it, so it is safe to send again
	Unconfirmed           // it may or may not have landed, so it must not be sent again
)

// A Sender sends edits, and believes the buffer rather than the editor's yes.
type Sender struct {
	Documents *document.Store
	Editor    editor.Applier

	unseen sync.Map // by path, the text on disk of each file that was edited while closed
}

// Opened says that the server can see a file's buffer again.
func (s *Sender) Opened(path string) { s.unseen.Delete(path) }

// hidesEdit reports whether an earlier edit may be in a buffer that the editor has not opened with us.
func (s *Sender) hidesEdit(file document.Snapshot) bool {
	was, ok := s.unseen.Load(file.Path)
	return ok && !file.Open && was == file.Text.String()
}

// An expectation is the text that a buffer will have if an edit lands. Seeing it
// proves the edit, even if the user types or undoes before the sender looks.
type expectation struct {
	file document.Snapshot // that the edit was sent for
	text string
	// begun is the text after the last edit alone. Neovim starts there, and
	// reports that at once but the other edits only after its debounce.
	begun string
	seen  atomic.Bool
}

// Send sends one version of a file the edits that make it want, and waits for the proof.
func (s *Sender) Send(ctx context.Context, file document.Snapshot, want string) (SendState, error) {
	edits := text.NarrowDiff(file.Text.String(), want)
	x := &expectation{file: file, text: want, begun: text.Apply(file.Text.String(), edits[len(edits)-1])}
	defer s.Documents.Watch(file.Path, func(now *text.Text) {
		if len(want) == now.Len() && want == now.String() {
			x.seen.Store(true)
		}
	})()

	receipt, err := s.Editor.Edit(ctx, file, edits)
	if err == nil && receipt == editor.Written {
		return Landed, nil
	}
	silent := errors.Is(err, context.DeadlineExceeded)
	refused := err != nil && !silent
	state := Unconfirmed
	ctx, cancel := context.WithTimeout(ctx, ConfirmWait)
	defer cancel()
	if file.Open || !refused {
		s.Documents.Await(ctx, func() bool {
			state = s.stateOf(x, refused, receipt == editor.Claimed && !silent)
			return state != Unconfirmed
		})
	}
	if state == Unconfirmed && err == nil && receipt == editor.Unknown {
		state = s.stateOf(x, false, true) // it has had all the time to show the edit
	}
	switch {
	case state == Unconfirmed && refused:
		return state, blocked("the editor refused to change %s (%v)", file.Path, err)
	case state == Unconfirmed && !file.Open && !s.Documents.IsOpen(file.Path):
		s.unseen.Store(file.Path, file.Text.String())
	}
	return state, nil
}

// stateOf says what the buffer shows of an edit.
func (s *Sender) stateOf(x *expectation, refused, maySkip bool) SendState {
	now, open := s.Documents.Buffer(x.file.Path)
	switch {
	case x.seen.Load():
		return Landed
	case !open || x.file.Open && now.Version == x.file.Version:
		return Unconfirmed
	case refused:
		return Overtaken
	}
	base, current := x.file.Text.String(), now.Text.String()
	merged, clean := text.Merge(base, current, x.text)
	if clean && merged == current {
		return Landed
	}
	switch partly, fits := text.Merge(base, current, x.begun); {
	case !x.file.Open, fits && partly == current:
		return Unconfirmed // the rest has yet to show
	case maySkip:
		return Overtaken
	case !clean:
		return Landed // and typed over since
	}
	return Unconfirmed
}
