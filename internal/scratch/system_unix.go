//go:build unix

package scratch

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return stamp{}
	}
	mode := fs.FileMode(st.Mode).Perm()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return stamp{size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), mode: mode}
}

func symlink(target, path string) error { return os.Symlink(target, path) }

// guarded runs its arguments beside a watcher, which kills the process group
// when descriptor 3 reaches its end. Only we hold the other end of that pipe,
// so this happens however we die.
const guarded = `( (trap '' TERM INT HUP; read _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`

func shellCommand(ctx context.Context, line string) (*exec.Cmd, error) {
	shell, err := findShell("bash", "/bin/sh")
	return exec.CommandContext(ctx, "/bin/sh", "-c", guarded, "sh", shell, "-c", line), err
}

func runGroup(cmd *exec.Cmd) error {
	watched, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = watched.Close(), held.Close() }()
	cmd.ExtraFiles = []*os.File{watched}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // and so away from the editor's terminal
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return err
	}
	err = cmd.Wait()
	// The watcher keeps the group's id from being reused. It would act too late for Collect.
	_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL)
	return err
}
