package scratch

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"opencode-lsp/internal/process"
	"opencode-lsp/internal/sandbox"
)

// socketsInSandbox is where a served command finds the folder of its socket.
const socketsInSandbox = sandbox.Spare + "/sockets"

// Serve is Run for a program that the caller talks to, through its streams or a socket in a folder, until ctx
// ends. It has no network, and is no check. Serve returns what Result.Escaped holds. Until then the tree
// takes no other command, and the next Sync drops what the program has changed.
func (t *Tree) Serve(ctx context.Context, line, sockets string, in *os.File, out io.Writer) (escaped []string, err error) {
	shell, err := t.prepare()
	if err != nil {
		return nil, err
	}
	cmd, run := shellCommand(ctx, shell, line), t.runInCopy
	if t.layered() {
		run = t.runInSandbox
	}
	cmd.Stdin, cmd.WaitDelay, t.dirty = in, 100*time.Millisecond, true
	err = run(cmd, Command{Line: line, Dir: ".", sockets: sockets}, out)
	if t.level == sandbox.None {
		escaped = t.escaped(line)
	}
	return escaped, err
}

// Socket returns the path at which a served program finds a socket of the caller's.
func (t *Tree) Socket(path string) string {
	if t.layered() {
		return socketsInSandbox + "/" + filepath.Base(path)
	}
	return path
}

// Spare returns a path outside the project for a file that a served program makes.
func (t *Tree) Spare(name string) string {
	if t.layered() {
		return stepsInSandbox + "/" + name
	}
	return filepath.Join(t.own("steps"), name)
}

// Inward returns s with the user's paths as a served program knows them.
func (t *Tree) Inward(s string) string {
	if t.layered() {
		return s
	}
	return t.mask(s)
}

// Outward undoes Inward.
func (t *Tree) Outward(s string) string { return t.unmask(s) }

// Adopt ties a process that a served program has set apart to the caller, who calls kill.
// In a sandbox nothing can get away, and its process ids are not ours.
func (t *Tree) Adopt(pid int) (kill func()) {
	if !t.layered() {
		if kill, err := process.Adopt(pid); err == nil { // or it has ended, or is in the program's group
			return kill
		}
	}
	return func() {}
}
