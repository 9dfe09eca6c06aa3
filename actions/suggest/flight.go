package suggest

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
)

const (
	// patience is how long the model may take. Helix gives up on a request after 20 s.
	patience = 15 * time.Second
	// grace is how long a request outlives the editor's interest. VS Code withdraws one and makes it again when its menu opens.
	grace = 150 * time.Millisecond
	// lead is how long before the end of a pause the prompt is put together, so that it is ready by then.
	lead = 60 * time.Millisecond
)

// ErrNotAsked is Ask's error when the model was not asked, or its answer is outdated.
var ErrNotAsked = errors.New("no suggestion was asked for")

var errSlow = phrase.Error(`The model took too long over a suggestion; pick a faster one for "suggest", or try again later.`)

// A flight is one request to the model, from the pause before it. The next starts only once it has ended.
type flight struct {
	file    document.Snapshot
	offset  int // or -1 if it is not for a cursor
	invoked atomic.Bool
	hurry   chan struct{} // closed once it is invoked
	due     time.Time     // when the pause ends
	ctx     context.Context
	drop    context.CancelFunc
	waiters int // guarded by Suggester.mu

	done chan struct{} // closed once the fields below are set
	edit text.Edit
	err  error
}

func (s *Suggester) newFlight(r Request) *flight {
	f := &flight{file: r.File, offset: r.Offset, hurry: make(chan struct{}), done: make(chan struct{})}
	f.ctx, f.drop = context.WithCancel(s.Work)
	f.join(r)
	return f
}

// join adds a waiter, if the flight is under way for the same question.
func (f *flight) join(r Request) bool {
	if f.ctx.Err() != nil || f.file.Text != r.File.Text || f.offset != r.Offset {
		return false
	}
	if f.waiters++; r.Invoked && !f.invoked.Swap(true) {
		close(f.hurry)
	}
	return true
}

// pause returns at a time, or once the flight is invoked or dropped.
func (f *flight) pause(until time.Time) {
	select {
	case <-time.After(time.Until(until)):
	case <-f.hurry:
	case <-f.ctx.Done():
	}
}

// launch drops the flight before f, and runs f after a pause. The caller holds mu.
func (s *Suggester) launch(f *flight, pause time.Duration, run func(context.Context) error) {
	earlier := s.flight
	f.due = time.Now().Add(pause)
	if s.flight = f; earlier != nil {
		earlier.drop()
	}
	s.Work.Go(func() {
		defer close(f.done)
		defer f.drop()
		f.pause(f.due.Add(-lead))
		if f.err = ErrNotAsked; earlier != nil {
			<-earlier.done
		}
		if f.ctx.Err() != nil {
			return
		}
		err := safe.Call(func() error { return run(f.ctx) })
		if f.ctx.Err() == nil {
			f.err = err
			s.conclude(f)
		}
	})
}

// await returns the flight's error, or ErrNotAsked if ctx ends or the file changes first.
func (s *Suggester) await(ctx context.Context, f *flight) error {
	select {
	case <-f.done:
		if now, _ := s.Documents.Buffer(f.file.Path); now.Text == f.file.Text {
			return f.err
		}
	case <-ctx.Done():
		safe.AfterFunc(grace, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if f.waiters--; f.waiters == 0 {
				f.drop()
			}
		})
	case <-s.Work.Done():
	}
	return ErrNotAsked
}

// A Question is for the model, about a file's present text.
type Question struct {
	File    document.Snapshot
	Invoked bool // the user pressed a key for it
	// Prompt is called once the file may be sent. It must ask may before it uses any other. "" asks nothing.
	Prompt func(may *Admission) string
}

// Ask makes one request under the same rules as a suggestion, and returns the
// reply as it came. Unless invoked it needs config.Auto, lets a request in flight end first, and waits
// for a pause. An edit of the file, or a suggestion, drops it. The user is told what they need to know of an error.
func (s *Suggester) Ask(ctx context.Context, q Question) (said string, err error) {
	mode := s.Mode(q.File)
	if mode == config.Off || mode == config.Manual && !q.Invoked {
		return "", ErrNotAsked
	}
	s.mu.Lock()
	for !q.Invoked && s.flight != nil && s.flight.ctx.Err() == nil {
		busy := s.flight.ctx
		s.mu.Unlock()
		select {
		case <-busy.Done():
		case <-ctx.Done():
			return "", ErrNotAsked
		}
		s.mu.Lock()
	}
	if now, _ := s.Documents.Buffer(q.File.Path); now.Text != q.File.Text || !q.Invoked && s.resting(q.File.Root) {
		s.mu.Unlock()
		return "", ErrNotAsked
	}
	f, reply := s.newFlight(Request{File: q.File, Offset: -1, Invoked: q.Invoked}), ""
	s.launch(f, s.pace.until(longPause), func(ctx context.Context) (err error) {
		reply, err = s.call(ctx, f, q.Prompt)
		return err
	})
	s.mu.Unlock()
	if err := s.await(ctx, f); err != nil {
		return "", err
	}
	return reply, nil
}

// call is the only way by which typing reaches a model.
func (s *Suggester) call(ctx context.Context, f *flight, prompt func(*Admission) string) (string, error) {
	s.Settings.Reload() // another editor may have turned them off
	if mode := s.Mode(f.file); mode == config.Off || mode == config.Manual && !f.invoked.Load() {
		return "", ErrNotAsked
	}
	may, err := s.Admit(ctx, f.file)
	if err != nil {
		return "", err
	}
	generator, able := may.agent.(agent.Generator)
	if !able {
		return "", phrase.Error("This agent cannot give suggestions.")
	}
	settings := s.Settings.Get(f.file.Root)
	g := agent.Generation{Dir: f.file.Root, Model: settings.Suggester.Model, Variant: settings.Suggester.Variant, Prompt: prompt(may)}
	if g.Prompt == "" {
		return "", ErrNotAsked
	}
	if f.pause(f.due); ctx.Err() != nil {
		return "", ErrNotAsked
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var price agent.Price
	var timer *time.Timer
	g.Sending = func(listed agent.Price) error {
		price = priceOf(listed)
		err := s.charge(spend{Dollars: estimate(g.Prompt, price.Input), Requests: 1}, settings.Budget.Suggestions)
		if err == nil {
			s.sent(f)
			timer = safe.AfterFunc(patience, func() { giveUp(errSlow) })
		}
		return err
	}
	said, err := generator.Generate(ctx, g)
	if timer == nil {
		return "", err
	}
	timer.Stop()
	rest := estimate(said, price.Output)
	if ctx.Err() != nil { // the provider may bill the prompt of a request that is dropped
		err = context.Cause(ctx)
	} else if err != nil {
		rest = -estimate(g.Prompt, price.Input)
	}
	s.Work.Go(func() { s.settle(rest) })
	return said, err
}

func (s *Suggester) sent(f *flight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !f.invoked.Load() {
		s.pace.spend()
	}
}

// conclude notes how a flight ended, and tells the user what they have not been told, or have asked about.
func (s *Suggester) conclude(f *flight) {
	s.mu.Lock()
	news := s.health.note(f.err, time.Now())
	s.mu.Unlock()
	s.Display.Refresh()
	switch invoked := f.invoked.Load(); {
	case f.err == nil && invoked && f.offset >= 0 && f.edit.New == "":
		s.Display.Tell(editor.Info, "The model has no suggestion here.")
	case f.err == nil || errors.Is(f.err, ErrNotAsked):
	case invoked || news && (errors.Is(f.err, agent.ErrNoGenerator) || errors.As(f.err, new(limitError))):
		editor.Warn(s.Display, f.err, backend.Remedy(f.err, "")...)
	case news:
		s.Display.Tell(editor.Warning, "Suggestions are paused for a while. "+f.err.Error(), backend.Remedy(f.err, "")...)
	}
}
