package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"opencode-lsp/internal/testenv"
)

// A process is the id of one that Linux is asked about.
type process int

func serverOf(u *testenv.User) process { return process(u.Server.Process.Pid) }

// status returns a number from a status file, such as VmRSS.
func status(path, field string) int {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), "\n"+field+":")
	return must(strconv.Atoi(strings.Fields(rest)[0]))
}

func (p process) memory(field string) size {
	return size(1024 * status(fmt.Sprintf("/proc/%d/status", p), field))
}

func (p process) ofThreads(file string) []string {
	return must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", p, file)))
}

// wakeUps counts how often any of its threads has gone to sleep.
func (p process) wakeUps() (n int) {
	for _, path := range p.ofThreads("status") {
		n += status(path, "voluntary_ctxt_switches")
	}
	return n
}

// cpu returns for how long its threads have run.
func (p process) cpu() (total time.Duration) {
	for _, path := range p.ofThreads("schedstat") {
		total += time.Duration(must(strconv.Atoi(strings.Fields(string(must(os.ReadFile(path))))[0])))
	}
	return total
}

// settle is cpu, once the process has all but stopped working.
func (p process) settle() time.Duration {
	for before := p.cpu(); ; {
		time.Sleep(100 * time.Millisecond)
		now := p.cpu()
		if now-before < time.Millisecond/2 {
			return now
		}
		before = now
	}
}

// spends returns its CPU time during f, and on what it goes on to do in the background.
func (p process) spends(f func()) time.Duration {
	before := p.settle()
	f()
	return p.settle() - before
}
