package tools

import (
	"cmp"
	"slices"
	"strings"

	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
)

// A Check is the latest run of a command that may test something.
type Check struct {
	Command  string
	Dir      string // "" for the workspace's root
	ExitCode int
	TimedOut bool
	Cut      bool // a reader such as head closed its pipe, so it neither passed nor failed
	Stale    bool // it ran on other text than the draft: that changed after it, or lacks some of its changes
	Private  bool // it ran with packages or outside files that only the task's commands have
	Masked   bool // it is a script whose last step may hide the failure of another
	Unsure   bool // it may have read the user's files instead of the draft
}

// Failed reports whether the check ended otherwise than well.
func (c Check) Failed() bool { return c.ExitCode != 0 || c.TimedOut }

// A Report is what a task's commands show of its result.
type Report struct {
	Ran     bool     // any command did
	Checks  []Check  // failures first
	Lost    []string // the files that commands changed, and that the result lacks
	Private []string // the packages' files and outside files that changed for the commands alone
	Escaped []string // the user's own files that changed while a command ran unconfined
}

// A run is one command, and what came of it.
type run struct {
	scratch.Result
	on            []workspace.Change // the draft, with the command's own changes
	changed       bool
	lost, private []string
}

// A record is what a task's commands have come to so far.
type record struct {
	ran                    bool
	checks                 []recorded
	lost, private, escaped []string
}

type recorded struct {
	Check
	on []workspace.Change
}

func (r *record) add(run run) {
	r.ran, r.lost, r.escaped = true, union(r.lost, run.lost), union(r.escaped, run.Escaped)
	if !run.TimedOut {
		r.private = run.private
	}
	for _, step := range run.Steps {
		c := Check{Command: step.Command, ExitCode: step.ExitCode, TimedOut: step.TimedOut, Cut: step.Cut, Masked: step.Masked,
			Stale: run.lost != nil || run.changed && step.Followed, Private: len(r.private) > 0, Unsure: run.Unsure}
		if step.Dir != "." {
			c.Dir = step.Dir
		}
		r.checks = slices.DeleteFunc(r.checks, func(old recorded) bool { return old.Command == c.Command && old.Dir == c.Dir })
		r.checks = append(r.checks, recorded{c, run.on})
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Report returns what the task's commands show of the draft as it is now.
func (s *Set) Report() Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.draft.Changes()
	report := Report{Ran: s.record.ran, Private: s.record.private, Escaped: s.record.escaped}
	for _, name := range s.record.lost {
		if !slices.ContainsFunc(now, func(c workspace.Change) bool { return c.Path == workspace.ResolveIn(s.gate.Root, name) }) {
			report.Lost = append(report.Lost, name)
		}
	}
	fresh := map[string]bool{}
	for _, c := range s.record.checks {
		c.Stale = c.Stale || !slices.Equal(c.on, now)
		report.Checks, fresh[kind(c.Check)] = append(report.Checks, c.Check), fresh[kind(c.Check)] || !c.Stale
	}
	// Of earlier text, only a failure matters that nothing like it has followed up; or anything, if that is all there is.
	anyFresh := slices.ContainsFunc(report.Checks, func(c Check) bool { return !c.Stale })
	report.Checks = slices.DeleteFunc(report.Checks, func(c Check) bool { return c.Stale && (fresh[kind(c)] || anyFresh && !c.Failed()) })
	slices.SortStableFunc(report.Checks, func(a, b Check) int { return cmp.Compare(rank(a), rank(b)) })
	return report
}

// kind returns a check's program and subcommand, which one test and all the tests have in common.
func kind(c Check) string {
	words := strings.Fields(c.Command)
	if len(words) > 1 && !strings.ContainsAny(words[1], "-/.") {
		return words[0] + " " + words[1]
	}
	return strings.Join(words[:min(1, len(words))], "")
}

func rank(c Check) (n int) {
	if !c.Failed() {
		n += 2
	}
	if c.Stale {
		n++
	}
	return n
}
