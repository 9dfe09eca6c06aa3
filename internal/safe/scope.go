package safe

import (
	"context"
	"sync"
)

// A Scope runs background work that must have ended before its owner does.
type Scope struct {
	context.Context // ends at Close

	stop    context.CancelFunc
	onPanic func(error)
	mu      sync.RWMutex // keeps Go from adding to running once Close waits for it
	running sync.WaitGroup
}

// NewScope returns a scope that reports each panic to onPanic.
func NewScope(onPanic func(error)) *Scope {
	ctx, stop := context.WithCancel(context.Background())
	return &Scope{Context: ctx, stop: stop, onPanic: onPanic}
}

// Go runs f in a goroutine, unless the scope is closed.
func (s *Scope) Go(f func()) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.Err() == nil {
		s.running.Go(func() {
			if err := Do(f); err != nil {
				s.onPanic(err)
			}
		})
	}
}

// Close ends the scope's context, and waits for its work.
func (s *Scope) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}
