package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"opencode-lsp/internal/process"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// A Result is how a command ended.
type Result struct {
	Output   string // both streams; of a long one, the start and the end
	ExitCode int    // -1 if a signal ended it
	TimedOut bool
	Cut      bool // by SIGPIPE, which is no failure: ExitCode is 0
}

// pipefail lets a pipeline fail with any of its commands, in a shell that has the option.
const pipefail = "command set -o pipefail 2>/dev/null; "

// brokenPipe is a shell's exit code for a command that SIGPIPE ended.
const brokenPipe = 128 + 13

// Run runs a shell command line in dir, a relative path in the copy, with no input
// and no terminal. Its process group ends with it, with ctx, and with this process.
func (c *Copy) Run(ctx context.Context, line, dir string, timeout time.Duration) (Result, error) {
	at := workspace.Resolve(c.path(dir))
	if _, inside := workspace.Rel(c.dir, at); !inside || !stampOf(at).mode.IsDir() {
		return Result{}, fmt.Errorf("the copy has no folder %s", dir)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	shell, err := findShell()
	if err != nil {
		return Result{}, err
	}
	cmd, out := exec.CommandContext(limited, shell, "-c", pipefail+line), &outputBuffer{}
	cmd.Cancel = func() error { return interrupt(cmd.Process) }
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = at, c.environ(at), out, out
	cmd.WaitDelay = 500 * time.Millisecond // to stop when told, and for a background job to let go of the output
	c.checked = time.Time{}
	kill, err := process.Start(cmd)
	if err == nil {
		err = cmd.Wait()
		kill()
	}
	if cmd.ProcessState == nil || ctx.Err() != nil {
		return Result{}, errors.Join(ctx.Err(), err)
	}
	result := Result{Output: strings.ToValidUTF8(c.unmask(out.String()), "\uFFFD"), ExitCode: cmd.ProcessState.ExitCode()}
	if limited.Err() != nil {
		result.ExitCode, result.TimedOut = -1, true
	} else if result.ExitCode == brokenPipe {
		result.ExitCode, result.Cut = 0, true
	}
	return result, nil
}

// environ returns our environment without OpenCode's password, and with paths
// into the project, such as an active virtualenv's, leading into the copy.
func (c *Copy) environ(dir string) []string {
	var env []string
	for _, variable := range project.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if upper := strings.ToUpper(name); strings.HasPrefix(upper, "OPENCODE_") && strings.HasSuffix(upper, "PASSWORD") {
			continue
		}
		paths := strings.Split(value, string(os.PathListSeparator))
		for i, path := range paths {
			if rel, inside := workspace.Rel(c.root, path); inside && name != "HOME" && stampOf(c.path(rel)) != (stamp{}) {
				paths[i] = filepath.Clean(c.path(rel))
			}
		}
		env = append(env, name+"="+strings.Join(paths, string(os.PathListSeparator)))
	}
	return append(env, "PWD="+dir, "OLDPWD="+dir, "TERM=dumb", "NO_COLOR=1",
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(c.dir), // the cache may lie in a repository
		"UV_NO_SYNC=1", // or `uv run` would reinstall, through the links
		// Python would write into linked packages, and trust bytecode of a file mended within the second.
		"PYTHONDONTWRITEBYTECODE=1")
}

// An outputBuffer keeps the start and the end of what is written to it.
type outputBuffer struct {
	head, tail []byte
	dropped    int
}

const (
	headSize, headLines = 8 << 10, 300
	tailSize, tailLines = 24 << 10, 1200
)

func (b *outputBuffer) Write(p []byte) (int, error) {
	n := min(len(p), headSize-len(b.head))
	b.head, b.tail = append(b.head, p[:n]...), append(b.tail, p[n:]...)
	if extra := len(b.tail) - tailSize; extra > 0 {
		b.tail, b.dropped = b.tail[extra:], b.dropped+extra
	}
	return len(p), nil
}

func (b *outputBuffer) String() string {
	all := string(b.head) + string(b.tail)
	if b.dropped == 0 && strings.Count(all, "\n") <= headLines+tailLines {
		return all
	}
	first := strings.SplitAfter(string(b.head), "\n")
	head := strings.Join(first[:min(len(first), headLines)], "")
	rest := string(b.tail)
	if b.dropped == 0 {
		rest = all[len(head):]
	}
	last := strings.SplitAfter(rest, "\n")
	tail := strings.Join(last[max(0, len(last)-tailLines):], "")
	return fmt.Sprintf("%s\n[%d bytes of output left out]\n%s", head, len(all)+b.dropped-len(head)-len(tail), tail)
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
