//go:build unix

package process

import (
	"errors"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// Adopt does what Start does for a process that has left its parent's group to lead one, as a debugger's program does.
func Adopt(pid int) (kill func(), err error) {
	if group, err := syscall.Getpgid(pid); err != nil || pid <= 1 || group != pid {
		return nil, errors.New("the process leads no group")
	}
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$1"`, "sh", strconv.Itoa(pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ours, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { _, _ = ours.Close(), watcher.Wait() }), nil // the group may have ended by itself
}
