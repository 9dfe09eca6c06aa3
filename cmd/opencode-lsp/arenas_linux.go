package main

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// glibc reserves 64 MB of address space for each thread. Under `ulimit -v` that leaves too little to read a large
// document, even to refuse it. It reads the variable that stops this only as a program starts, so we start again.
func init() { //nolint:gochecknoinits // it must come before anything else is done
	const variable = "MALLOC_ARENA_MAX"
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY || os.Getenv(variable) != "" {
		return
	}
	if self, err := os.Executable(); err == nil && os.Setenv(variable, "1") == nil {
		_ = syscall.Exec(self, os.Args, os.Environ()) //nolint:gosec // it is this program; if that fails, we go on as we are
	}
}
