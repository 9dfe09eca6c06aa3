//go:build unix

package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// watched runs its arguments beside a watcher, which kills the process group
// when descriptor 3 reaches its end. Only we hold the other end of that pipe,
// and the system closes it even on SIGKILL.
const watched = `( (trap '' TERM INT HUP; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`

func start(cmd *exec.Cmd) (kill func(), err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", watched, "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.ExtraFiles = append([]*os.File{theirs}, cmd.ExtraFiles...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	// The watcher keeps the group's id from being reused, but would itself act only after kill returns.
	return func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), ours.Close() }, nil
}
