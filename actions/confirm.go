package actions

import (
	"context"
	"errors"
	"time"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// confirmWait is how long the didChange that proves an edit may take.
const confirmWait = 2 * time.Second

// editState is what became of an edit.
type editState int

const (
	landed      editState = iota
	overtaken             // the buffer has a newer version without it, so it is safe to send again
	unconfirmed           // it may or may not have landed, so it must not be sent again
)

// An expectation is the text that a buffer will have if an edit lands. Seeing it
// proves the edit, even if the user types or undoes before the sender looks.
type expectation struct {
	text string
	// begun is the text after the last edit alone. Neovim starts there, and
	// reports that at once but the other edits only after its debounce.
	begun string
	seen  bool
}

func (e *Engine) witness(path string, now *text.Text) {
	e.set(func() {
		if x := e.expected[path]; x != nil && len(x.text) == now.Len() && x.text == now.String() {
			x.seen = true
		}
	})
}

// edit sends one version of a file the edits that make it want, and waits for the proof.
func (e *Engine) edit(file workspace.File, want string) (editState, error) {
	edits := text.NarrowDiff(file.Text, want)
	x := &expectation{text: want, begun: text.Apply(file.Text, edits[len(edits)-1])}
	e.set(func() { e.expected[file.Path] = x })
	defer e.set(func() { delete(e.expected, file.Path) })

	receipt, err := e.editor.Edit(e.ctx, file, edits)
	if err == nil && receipt == Written {
		return landed, nil
	}
	silent := errors.Is(err, context.DeadlineExceeded)
	refused := err != nil && !silent
	state := unconfirmed
	ctx, cancel := context.WithTimeout(e.ctx, confirmWait)
	defer cancel()
	if file.Open || !refused {
		e.ws.Await(ctx, func() bool {
			state = e.judge(file, x, refused, receipt == Claimed && !silent)
			return state != unconfirmed
		})
	}
	if state == unconfirmed && err == nil && receipt == Unknown {
		state = e.judge(file, x, false, true) // it has had all the time to show the edit
	}
	switch {
	case state == unconfirmed && refused:
		return state, blocked("the editor refused to change %s (%v)", file.Path, err)
	case state == unconfirmed:
		if _, open := e.ws.Buffer(file.Path); !open && !file.Open {
			e.set(func() { e.unseen[file.Path] = file.Text })
		}
	}
	return state, nil
}

// judge says what the buffer shows of an edit that was sent for file.
func (e *Engine) judge(file workspace.File, x *expectation, refused, maySkip bool) editState {
	now, open := e.ws.Buffer(file.Path)
	switch {
	case locked(e, func() bool { return x.seen }):
		return landed
	case !open || file.Open && now.Version == file.Version:
		return unconfirmed
	case refused:
		return overtaken
	}
	current := now.Text.String()
	merged, clean := text.Merge(file.Text, current, x.text)
	if clean && merged == current {
		return landed
	}
	switch partly, fits := text.Merge(file.Text, current, x.begun); {
	case !file.Open, fits && partly == current:
		return unconfirmed // the rest has yet to show
	case maySkip:
		return overtaken
	case !clean:
		return landed // and typed over since
	}
	return unconfirmed
}
