//go:build unix

package opencode

import "syscall"

// detached keeps a process from being killed with our process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
