//go:build !windows

package agent

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// tether runs its arguments beside a watcher that kills their process group when descriptor 3 ends.
const tether = `(read -r _ <&3; kill -s KILL 0) >/dev/null & exec "$@" 3<&-`

// startTethered starts cmd so that it and its children end with this process,
// or when kill is called. The system closes our end of a pipe even on SIGKILL.
func startTethered(cmd *exec.Cmd) (kill func(), err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", tether, "sh"}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{theirs}
	// In a session of its own, a stopped server is not sent the hangup that would end the watcher first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return func() { _, _ = ours.Close(), cmd.Process.Kill() }, nil
}
