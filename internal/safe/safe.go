// Package safe runs code so that a panic ends that code, and not the server.
// Every goroutine of the product starts here, which a test checks.
package safe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrPanic is what a panic becomes.
var ErrPanic = errors.New("The server met an internal error; its log has the details.")

// Call returns f's error, or ErrPanic. The log gets a panic's stack but not its value, which may hold the user's text.
func Call(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			slog.Error("internal error", "type", fmt.Sprintf("%T", r), "stack", string(debug.Stack()))
			err = ErrPanic
		}
	}()
	return f()
}

// Do is Call for a function with no error of its own.
func Do(f func()) error { return Call(func() error { f(); return nil }) }

// Go runs f in a goroutine.
func Go(f func()) { go func() { _ = Do(f) }() }

// AfterFunc is time.AfterFunc.
func AfterFunc(d time.Duration, f func()) *time.Timer { return time.AfterFunc(d, func() { _ = Do(f) }) }

// OnDone is context.AfterFunc.
func OnDone(ctx context.Context, f func()) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = Do(f) })
}

// A Group is an errgroup.Group in which a panic is an error.
type Group struct{ errgroup.Group }

// Go runs f in a goroutine, once the group's limit allows.
func (g *Group) Go(f func() error) { g.Group.Go(func() error { return Call(f) }) }

// TryGo is Go, unless the group is at its limit.
func (g *Group) TryGo(f func() error) bool { return g.Group.TryGo(func() error { return Call(f) }) }
