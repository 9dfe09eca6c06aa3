package tools

import (
	"cmp"
	"slices"
	"strings"

	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A Check is the latest run of a command that may test something.
type Check struct {
	Command  string
	Dir      string // "" for the workspace's root
	ExitCode int
	TimedOut bool
	Cut      bool     // a reader such as head closed its pipe, so it neither passed nor failed
	Stale    bool     // it ran on other text than the draft: that changed after it, or lacks some of its changes
	Private  bool     // it ran with packages or outside files that only the task's commands have
	Masked   bool     // it is a script whose last step may hide the failure of another
	Unsure   bool     // it may have read the user's files instead of the draft
	Behind   []string // the files in which the user has text that it did not run on, as by typing since
}

// Failed reports whether the check ended otherwise than well.
func (c Check) Failed() bool { return c.ExitCode != 0 || c.TimedOut }

// A Report is what a task's commands show of its result.
type Report struct {
	Ran     bool     // any command did
	Checks  []Check  // failures first
	Hidden  []string // the files that a failed check did not get
	Lost    []string // the files that commands changed, and that the result lacks
	Private []string // the packages' files and outside files that changed for the commands alone
	Escaped []string // the user's own files that changed while a command ran unconfined
}

// A run is one command, and what came of it.
type run struct {
	scratch.Result
	on      []workspace.Change // the draft, with the command's own changes
	saw     *sight
	outcome scratch.Outcome
	lost    []string
}

// A record is what a task's commands have come to so far.
type record struct {
	ran                    bool
	checks                 []recorded
	lost, private, escaped []string
}

type recorded struct {
	Check
	on  []workspace.Change
	saw *sight // one for each command
}

func (c Check) isLike(other Check) bool { return c.Command == other.Command && c.Dir == other.Dir }

func (r *record) add(run run) {
	r.ran, r.lost, r.escaped = true, union(r.lost, run.lost), union(r.escaped, run.Escaped)
	if !run.TimedOut {
		r.private = run.outcome.Private
	}
	for _, step := range run.Steps {
		c := Check{Command: step.Command, ExitCode: step.ExitCode, TimedOut: step.TimedOut, Cut: step.Cut, Masked: step.Masked,
			Stale: run.lost != nil || run.outcome.Outdates(step), Private: len(r.private) > 0, Unsure: run.Unsure}
		if step.Dir != "." {
			c.Dir = step.Dir
		}
		// A run replaces only one on the same text, to which the draft may come back.
		i := slices.IndexFunc(r.checks, func(old recorded) bool { return old.isLike(c) && old.Stale == c.Stale && slices.Equal(old.on, run.on) })
		if i >= 0 && r.checks[i].saw == run.saw && r.checks[i].Failed() {
			continue // of the rounds of a loop, a failure counts
		} else if i >= 0 {
			r.checks = slices.Delete(r.checks, i, i+1)
		}
		r.checks = append(r.checks, recorded{c, run.on, run.saw})
	}
}

func union(a, b []string) []string {
	return xslices.SortedSet(slices.Concat(a, b))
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
	checks := current(s.record.checks, now)
	for i, behind := range s.behind(checks, now) {
		c := checks[i]
		if c.Behind = behind; c.Failed() {
			report.Hidden = union(report.Hidden, c.saw.hidden)
		}
		report.Checks = append(report.Checks, c.Check)
	}
	return report
}

// current returns the checks that say something of a draft, failures first.
func current(all []recorded, draft []workspace.Change) (checks []recorded) {
	fresh := map[string]bool{}
	for _, c := range all {
		if c.Stale = c.Stale || !slices.Equal(c.on, draft); !c.Stale {
			fresh[kind(c.Check)] = true
		}
		checks = append(slices.DeleteFunc(checks, func(old recorded) bool { return old.Stale && old.isLike(c.Check) }), c)
	}
	// Of other text, only a failure matters that nothing like it has followed up; or anything, if that is all there is.
	checks = slices.DeleteFunc(checks, func(c recorded) bool { return c.Stale && (fresh[kind(c.Check)] || len(fresh) > 0 && !c.Failed()) })
	slices.SortStableFunc(checks, func(a, b recorded) int { return cmp.Compare(rank(a.Check), rank(b.Check)) })
	return checks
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
