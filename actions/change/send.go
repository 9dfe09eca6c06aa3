package change

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	OnDisk                // it has landed in the file, which the editor does not share
)

// A Sender sends edits, and believes the buffer rather than the editor's yes.
type Sender struct {
	Documents *document.Store
	Editor    editor.Applier
}

// An expectation is the text that a buffer will have if an edit lands. Seeing it
// proves the edit, even if the user types or undoes before the sender looks.
type expectation struct {
	file          document.Snapshot // that the edit was sent for
	text          string
	edits         []text.Edit
	checksVersion bool // the editor applies no edit to another version
	seen          atomic.Bool
}

// Send sends one version of a file the edits that make it want, and waits for the proof.
// If the file has mixed line ends, those of like are the ones to have.
func (s *Sender) Send(ctx context.Context, file document.Snapshot, want, like string) (SendState, error) {
	edits := text.NarrowDiff(file.Text.String(), want)
	if hasMixedLineEnds(file) {
		edits, file.EOL = lineEdits(file.Text.String(), want, cmp.Or(like, file.Raw.String())), "\n"
	}
	x := &expectation{file: file, text: want, edits: edits}
	defer s.Documents.Watch(file.Path, func(now *text.Text) {
		if now.Is(want) {
			x.seen.Store(true)
		}
	})()

	receipt, err := s.Editor.Edit(ctx, file, edits)
	if err == nil && receipt == editor.Written {
		return Landed, nil
	} else if err == nil && receipt == editor.Bypassed {
		return OnDisk, nil
	} else if errors.Is(err, editor.ErrOpened) {
		return Overtaken, nil
	}
	x.checksVersion = receipt != editor.Unknown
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
	if state == Unconfirmed && refused {
		return state, blocked("the editor refused to change %s (%v)", file.Path, err)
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
	typed := text.Compare(base, x.file.Revision, current, now.Revision)
	// An edit of the buffer's may be put a little way off among like lines, so a diff has its say too.
	shows := func(edited string) bool {
		merged, clean := typed.Merge(edited)
		diffed, fits := text.Merge(base, current, edited)
		return clean && merged == current || fits && diffed == current
	}
	last := x.edits[len(x.edits)-1]
	last.New = text.Plain(last.New)
	switch steps, _ := now.EditsSince(x.file); {
	case shows(x.text):
		return Landed
	case !x.file.Open, shows(text.Apply(base, last)):
		return Unconfirmed // Neovim reports the last edit at once, and the rest after its debounce
	case len(last.New) > 1 && slices.ContainsFunc(steps, func(e text.Edit) bool { return e.New == last.New }):
		if _, clean := typed.Merge(x.text); !clean && x.checksVersion {
			return Landed // and typed over since
		}
		return Unconfirmed // it has landed somewhere, so it must not land again
	case maySkip:
		return Overtaken
	}
	return Unconfirmed
}
