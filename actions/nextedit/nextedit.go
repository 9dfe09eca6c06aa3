// Package nextedit offers the edit that follows from the one that the user has just made: the same
// change at another place, or a call that must fit a new signature. It owns that prediction, and knows no task.
package nextedit

import (
	"cmp"
	"context"
	"sync"
	"time"

	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/suggest"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/repeat"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
)

// pause is how long the keys must rest before the next edit is looked for.
const pause = 400 * time.Millisecond

const errOutdated = phrase.Error("The text has changed since that edit was suggested, so nothing was done.")

// A Predictor serves one editor. It is safe for concurrent use.
type Predictor struct {
	Suggester *suggest.Suggester
	Sender    *change.Sender
	Changed   func() // marks have changed

	deciding sync.Mutex // held while an edit is taken, so that the next key finds the one after it

	mu         sync.Mutex // guards the fields below
	prediction prediction
	timer      *time.Timer
	typing     string     // the file of the latest edit
	taken      *text.Text // what the last edit that was taken has left, which is no reason to ask the model
}

// A prediction is the edits that are suggested for one version of a file. Only the first is shown.
type prediction struct {
	id    string
	in    document.Snapshot
	edits []text.Edit
}

// Edited takes each change of an open buffer. It does not block.
func (p *Predictor) Edited(now document.Snapshot) {
	mode := p.Suggester.Mode(now)
	p.mu.Lock()
	defer p.mu.Unlock()
	if in := p.prediction.in; in.Path == now.Path && in.Text != now.Text { // take may have seen this text first
		p.prediction = prediction{}
		defer p.Changed()
	}
	switch p.typing = now.Path; {
	case mode != config.Auto:
	case p.timer == nil:
		p.timer = safe.AfterFunc(pause, func() { p.Suggester.Work.Go(p.lookUnasked) })
	default:
		p.timer.Reset(pause)
	}
}

func (p *Predictor) lookUnasked() {
	p.mu.Lock()
	path := p.typing
	p.mu.Unlock()
	if now, open := p.Suggester.Documents.Buffer(path); open && len(p.predictionIn(now).edits) == 0 {
		_ = p.look(p.Suggester.Work, now, false) // the Suggester tells what the user needs to know of a failure
	}
}

// changes returns the latest changes to a file, if the last of them made its present text and can be followed up.
func (p *Predictor) changes(now document.Snapshot) (changes []repeat.Change) {
	current := false
	for _, e := range p.Suggester.Edits(now.Path) {
		c, ok := repeat.Learn(e.Before, e.After, e.New)
		if current = ok && e.After == now.Text; ok {
			changes = append(changes, c)
		}
	}
	if !current {
		return nil
	}
	return changes
}

// look offers what follows from the latest change. The model is asked only if the change cannot be repeated.
func (p *Predictor) look(ctx context.Context, now document.Snapshot, invoked bool) error {
	changes := p.changes(now)
	if changes == nil {
		return nil
	}
	if edits := repeat.Find(repeat.File{Text: now.Text.String(), Language: now.Language}, changes); len(edits) > 0 {
		_, err := p.Suggester.Admit(ctx, now)
		if err == nil {
			p.put(now, edits)
		}
		return err
	}
	p.mu.Lock()
	taken := p.taken == now.Text
	p.mu.Unlock()
	q, ok := newQuery(now, changes[len(changes)-1])
	if !ok || taken && !invoked {
		return nil
	}
	said, err := p.Suggester.Ask(ctx, suggest.Question{File: now, Invoked: invoked, Prompt: func(*suggest.Admission) string { return q.prompt() }})
	if err != nil {
		return editor.ShownError{Err: err}
	}
	p.put(now, q.edits(said))
	return nil
}

// put replaces the prediction, unless the file has changed since.
func (p *Predictor) put(in document.Snapshot, edits []text.Edit) {
	p.mu.Lock()
	if now, _ := p.Suggester.Documents.Buffer(in.Path); now.Text == in.Text {
		p.prediction = prediction{store.NewID(), in, edits}
	}
	p.mu.Unlock()
	p.Changed()
	if next := p.predictionIn(in); len(next.edits) > 0 { // where diagnostics are only signs, this is all that shows it
		p.Suggester.Display.Tell(editor.Done, next.title())
	}
}

// predictionIn returns the prediction if it is for that text, and suggestions are still on.
func (p *Predictor) predictionIn(now document.Snapshot) prediction {
	p.mu.Lock()
	next := p.prediction
	p.mu.Unlock()
	if len(next.edits) == 0 || next.in.Text != now.Text || p.Suggester.Mode(now) == config.Off {
		return prediction{}
	}
	return next
}

// Step does what one key does: it finds the next edit, goes there, or takes it if the cursor is there.
func (p *Predictor) Step(ctx context.Context, at document.Target, c command.NextEdit) error {
	p.deciding.Lock()
	defer p.deciding.Unlock()
	now, _ := p.Suggester.Documents.Buffer(at.Path)
	next := p.predictionIn(now)
	switch {
	case c.Drop:
		p.put(now, nil)
		return nil
	case c.Take != "" && c.Take != next.id:
		return errOutdated
	case c.Take != "" || len(next.edits) > 0 && at.Range != nil && at.Text == now.Text && next.lines().Touches(*at.Range):
		return p.take(ctx, next)
	case p.Suggester.Mode(now) == config.Off:
		return phrase.Error("Suggestions are off here, so there is no next edit.")
	case len(next.edits) == 0:
		if err := p.look(ctx, now, true); err != nil {
			return err
		} else if next = p.predictionIn(now); len(next.edits) == 0 {
			return phrase.Error("No edit follows from your latest one.")
		}
	}
	return p.Suggester.Display.Open(ctx, now.Path, now.Text.Line(next.edits[0].Start))
}

// take makes the first edit, and offers the rest.
func (p *Predictor) take(ctx context.Context, next prediction) error {
	want := next.in.Text.Apply(next.edits[0]).String()
	state, err := p.Sender.Send(ctx, next.in, want, "")
	if err != nil || state == change.Overtaken {
		return cmp.Or(err, error(errOutdated))
	}
	if now, open := p.Suggester.Documents.Buffer(next.in.Path); open && now.Text.String() == want {
		p.mu.Lock()
		p.taken = now.Text
		p.mu.Unlock()
		p.put(now, repeat.After(next.edits[1:], next.edits[0]))
	}
	return nil
}
