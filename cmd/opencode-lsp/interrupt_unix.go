//go:build unix

package main

import "syscall"

// interrupt does to this process what Ctrl-C would.
func interrupt() error { return syscall.Kill(syscall.Getpid(), syscall.SIGINT) }
