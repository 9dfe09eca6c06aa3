package servers

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/process"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

const lockSuffix = ".lock"

// launcher returns how a workspace's server is started, whether that is in a sandbox, and what to call once it has ended.
func (p *Pool) launcher(ctx context.Context, root string) (launch langserver.Launcher, confined bool, release func()) {
	p.sweep()
	dir := p.Dir.Path(store.NewID())
	box, lock := &sandbox.Box{Root: root, Layer: filepath.Join(dir, "layer"), Dir: dir}, flock.New(dir+lockSuffix)
	release = func() {
		box.Wait()
		remove(lock)
	}
	if p.Dir.Make() == nil && lock.Lock() == nil {
		if level, _ := box.Choose(ctx); level == sandbox.Bubblewrap {
			return inSandbox(box), true, release
		}
	}
	return plainly(root), false, release
}

// inSandbox shows a server the project as it is and goes on to be, read-only, with no network and none of the user's secrets.
func inSandbox(box *sandbox.Box) langserver.Launcher {
	return func(ctx context.Context, program langserver.Program, stdin *os.File, stdout io.Writer) error {
		path, err := exec.LookPath(program.Command[0])
		if err != nil {
			return err
		}
		// The sandbox joins a command's two streams, and a server's log must stay out of its replies.
		cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@" 2>/dev/null`, "sh", path}, program.Command[1:]...)...)
		cmd.Env, cmd.Stdin = append(sandbox.Environ(), program.Env...), stdin
		return box.Run(cmd, sandbox.Spec{Workdir: box.Root, ReadOnly: true, Mounts: cacheOf(program)}, stdout)
	}
}

// cacheOf lets a server fill its own cache, as it would outside the sandbox, unless a project can have a say in what it writes.
func cacheOf(program langserver.Program) []sandbox.Mount {
	if program.Cache == nil || program.RunsProject {
		return nil
	}
	dir := program.Cache()
	if !filepath.IsAbs(dir) || os.MkdirAll(dir, 0o700) != nil {
		return nil
	}
	dir = workspace.Resolve(dir)
	return []sandbox.Mount{{From: dir, To: dir, Writable: true}}
}

func plainly(root string) langserver.Launcher {
	return func(ctx context.Context, program langserver.Program, stdin *os.File, stdout io.Writer) error {
		cmd := exec.CommandContext(ctx, program.Command[0], program.Command[1:]...)
		if cmd.Err != nil {
			return cmd.Err
		}
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout = root, append(project.Environ(), program.Env...), stdin, stdout
		// Or on Windows, the script that npm installs for a server would run a project's own node.cmd.
		cmd.Env = append(cmd.Env, "NoDefaultCurrentDirectoryInExePath=1")
		cmd.WaitDelay = 100 * time.Millisecond // for its children, which hold its output until they are killed
		kill, err := process.Start(cmd)
		if err != nil {
			return err
		}
		defer kill()
		return cmd.Wait()
	}
}

// sweep removes the sandboxes' folders that a killed process has left.
func (p *Pool) sweep() {
	entries, _ := os.ReadDir(string(p.Dir)) // at first there is none
	for _, e := range entries {
		if info, err := e.Info(); err == nil && strings.HasSuffix(e.Name(), lockSuffix) && time.Since(info.ModTime()) > time.Minute { // a new one may be about to be locked
			lock := flock.New(p.Dir.Path(e.Name()))
			if free, _ := lock.TryLock(); free {
				remove(lock)
			}
		}
	}
}

// remove removes the folder of a lock that we hold, and then the lock.
func remove(lock *flock.Flock) {
	if !lock.Locked() {
		return
	}
	if err := errors.Join(os.RemoveAll(strings.TrimSuffix(lock.Path(), lockSuffix)), lock.Unlock(), os.Remove(lock.Path())); err != nil {
		slog.Warn("a language server's folder cannot be removed", "error", err)
	}
}
