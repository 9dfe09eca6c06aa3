package scratch

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// A Command is a shell line to run.
type Command struct {
	Line    string
	Dir     string // a name in the workspace
	Timeout time.Duration
	Network bool // a copy always has it

	sockets string // a folder of the caller's, for Serve
}

// A Result is how a command ended.
type Result struct {
	Output   string // both streams; of a long one, the start and the end
	ExitCode int    // -1 if a signal ended it
	TimedOut bool
	Cut      bool     // by SIGPIPE, which is no failure: ExitCode is 0
	Steps    []Step   // the checks in it that ran, in order
	Notes    []string // sentences on what it lacked
	Escaped  []string // the names of the user's own files that changed while it ran unconfined
	Unsure   bool     // it may have read the user's files instead of the tree's
}

// pipefail lets a pipeline fail with any of its commands, in a shell that has the option.
const pipefail = "command set -o pipefail 2>/dev/null; "

// brokenPipe is a shell's exit code for a command that SIGPIPE ended.
const brokenPipe = 128 + 13

// Run runs a command with no input and no terminal. All that it starts ends with it, with ctx, and with this process.
func (t *Tree) Run(ctx context.Context, c Command) (Result, error) {
	shell, err := t.prepare()
	if err != nil {
		return Result{}, err
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	run, script := t.runInSandbox, record(c.Line, stepsInSandbox, nil)
	var python pythonPaths
	if !t.layered() {
		run, script = t.runInCopy, record(t.retarget(c.Line, t.path(t.prefix+c.Dir)), t.own("steps"), python.keepRedirect)
	}
	cmd, out := shellCommand(limited, shell, pipefail+script.text), &outputBuffer{}
	cmd.Cancel = func() error { return interrupt(cmd.Process) }
	cmd.WaitDelay = 500 * time.Millisecond // to stop when told, and for a background job to let go of the output
	t.dirty = true
	if err := run(cmd, c, out); ctx.Err() != nil || err != nil && limited.Err() == nil {
		return Result{}, errors.Join(ctx.Err(), err)
	}
	r := Result{Output: strings.ToValidUTF8(t.unmask(out.String()), "\uFFFD"), ExitCode: cmd.ProcessState.ExitCode(), Notes: t.notes}
	if limited.Err() != nil {
		r.ExitCode, r.TimedOut = -1, true
	} else if r.ExitCode == brokenPipe {
		r.ExitCode, r.Cut = 0, true
	}
	r.Steps = script.steps(t.own("steps"), workspace.ResolveIn(t.workspace, c.Dir), r)
	for i := range r.Steps {
		step := &r.Steps[i]
		step.Command = t.unmask(step.Command)
		step.Dir, _ = workspace.Rel(t.workspace, t.unmask(workspace.Abs(t.dir, step.Dir)))
	}
	if t.level == sandbox.None {
		r.Escaped, r.Unsure = t.escaped(c.Line), t.mayReadProject(c.Line, python)
	}
	return r, nil
}

// prepare empties the folder that a command has to itself, and returns the shell to run it with.
func (t *Tree) prepare() (shell string, err error) {
	if shell, err = findShell(); err != nil {
		return "", err
	}
	return shell, errors.Join(removeAll(t.own("steps")), store.Dir(t.own("steps")).Make())
}

// environ returns the environment of a command that starts in dir.
func environ(dir string) []string {
	return append(sandbox.Environ(), "PWD="+dir, "OLDPWD="+dir, "TERM=dumb", "NO_COLOR=1",
		"UV_NO_SYNC=1", // or `uv run` would install, which takes the network
		// Python would trust the bytecode of a file that is mended within the second.
		"PYTHONDONTWRITEBYTECODE=1")
}

// unmask returns s with a copy's path changed to the project's.
func (t *Tree) unmask(s string) string {
	theirs := workspace.Spellings(t.root)
	for i, ours := range workspace.Spellings(t.dir) {
		s = strings.ReplaceAll(s, ours, theirs[i])
	}
	return s
}

// findShell returns the first of the system's shells that is installed.
func findShell() (string, error) {
	for _, name := range shells() {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no POSIX shell is installed (on Windows, Git for Windows has one)")
}
