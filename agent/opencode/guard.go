package opencode

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"opencode-lsp/internal/safe"
)

// guardVariable makes a process of our own executable a guard.
const guardVariable = "OPENCODE_LSP_GUARD"

// Any program that has a Client starts its own executable as the guard, so none may miss this.
func init() { //nolint:gochecknoinits // see above
	if os.Getenv(guardVariable) != "" {
		keepGuard(os.Stdin)
		os.Exit(0)
	}
}

// A guard is a process that interrupts our runs and withdraws our tools if we are killed, since
// OpenCode would go on spending. It reads Options and then each new list of journal entries, until
// its input ends: the system closes that however we die.
type guard struct {
	cmd   *exec.Cmd
	input *os.File
}

// startGuard returns nil if none can be started. The next server then clears what is left.
func (c *Client) startGuard() *guard {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer func() { _ = theirs.Close() }()
	g := &guard{exec.Command(self), ours}
	c.inHome(g.cmd)
	g.cmd.Env, g.cmd.Stdin, g.cmd.SysProcAttr = append(g.cmd.Env, guardVariable+"=1"), theirs, detached()
	if g.cmd.Start() != nil {
		_ = ours.Close()
		return nil
	}
	_ = g.tell(Options{URL: c.opts.URL}) // a failure shows again at the first list
	return g
}

func (g *guard) tell(value any) error {
	_ = g.input.SetWriteDeadline(time.Now().Add(time.Second)) // where pipes have deadlines
	return json.NewEncoder(g.input).Encode(value)
}

// dismiss ends the guard, if there is one, without its doing anything.
func (g *guard) dismiss() {
	if g != nil {
		_, _, _ = g.cmd.Process.Kill(), g.cmd.Wait(), g.input.Close()
	}
}

// keepGuard is the guard's whole life.
func keepGuard(input io.Reader) {
	var opts Options
	var entries []journalEntry
	lists := json.NewDecoder(input)
	for err := lists.Decode(&opts); err == nil; {
		var next []journalEntry
		if err = lists.Decode(&next); err == nil {
			entries = next
		}
	}
	if len(entries) == 0 {
		return
	}
	c := New(opts)
	ctx, cancel := context.WithTimeout(context.Background(), c.limits.request)
	defer cancel()
	inst, err := c.running(ctx)
	if err != nil {
		return
	}
	// It does not try for long, since the next server may soon continue one of these sessions.
	var group safe.Group
	for _, e := range slices.DeleteFunc(slices.Clone(entries), func(e journalEntry) bool { return e.Session == "" }) {
		group.Go(func() error {
			for deadline := time.Now().Add(c.limits.stop); time.Now().Before(deadline); {
				if stopped, err := inst.protocol.interrupt(ctx, sessionRef{e.Dir, e.Session}); stopped || err != nil {
					return err
				}
				_ = sleep(ctx, retryPause) // an interrupt before the run has begun does nothing
			}
			return nil
		})
	}
	_ = group.Wait() // the journal's file is still there for the next server
	for _, e := range entries {
		if e.Instance == inst.id {
			_ = inst.protocol.withdraw(ctx, e.Dir, e.Toolset)
		}
	}
}
