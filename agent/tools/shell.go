package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/text"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 30 * time.Minute
	maxCommandSize = 16 << 10 // the user must be able to read it
)

// Ran is how a command ended.
type Ran struct {
	Command  string
	ExitCode int
	TimedOut bool
	Cut      bool // a reader such as head closed its pipe, so it neither passed nor failed
	Stale    bool // it ran on other text than the draft: that changed after it, or lacks some of its changes
}

// LastCommand returns the last command that ran to its end or its timeout.
func (s *Set) LastCommand() (Ran, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		return Ran{}, false
	}
	ran := *s.last
	ran.Stale = ran.Stale || !slices.Equal(s.ranOn, s.draft.Changes())
	return ran, true
}

// Close gives the scratch copy back, once a command in it has ended.
func (s *Set) Close() {
	s.running.Lock()
	defer s.running.Unlock()
	if s.scratch != nil {
		s.scratch.Release()
	}
	s.scratch, s.closed = nil, true
}

type shellArguments struct {
	Command, Workdir string
	Timeout          int64
}

func (s *Set) shell(ctx context.Context, rules agent.Rules, a shellArguments) (string, error) {
	line := strings.TrimSpace(text.Plain(a.Command))
	if line == "" || len(line) > maxCommandSize {
		return "", fmt.Errorf("command must hold 1 to %d bytes. Make files with write.", maxCommandSize)
	}
	folder, err := s.gate.confine(a.Workdir)
	if err != nil {
		return "", err
	}
	s.running.Lock()
	defer s.running.Unlock()
	if s.closed {
		return "", errors.New("The task has ended.")
	}
	if err := s.gate.command(ctx, rules, line, folder.path); err != nil {
		return "", err
	}
	timeout := defaultTimeout
	if a.Timeout > 0 {
		timeout = time.Duration(min(a.Timeout, maxTimeout.Milliseconds())) * time.Millisecond
	}
	ranOn := s.draft.Changes()
	result, missing, err := s.run(ctx, rules, line, folder.name, timeout)
	if err != nil {
		return "", fmt.Errorf("The command could not run: %w.", err)
	}
	report := []string{strings.TrimRight(result.Output, "\n"), fmt.Sprintf("Exit code %d.", result.ExitCode)}
	if project.HoldsKey(result.Output) && !s.gate.confirm(ctx, "send a command's output to the model.", "It holds a private key.") {
		report[0] = "(The output holds a private key, and is withheld.)"
	}
	whole := true
	if result.Cut {
		report[1] = "Cut short: a reader such as head closed its pipe, so nothing after && ran. For an exit code, use tail."
	}
	if result.TimedOut {
		report[1] = fmt.Sprintf("Stopped at the timeout of %s; its changes to files are dropped.", timeout)
	} else {
		undisturbed := slices.Equal(ranOn, s.draft.Changes())
		var notes []string
		notes, whole = s.collect(ctx, rules)
		report = append(report, notes...)
		if undisturbed {
			ranOn = s.draft.Changes()
		}
	}
	if result.ExitCode != 0 && missing != nil {
		report = append(report, "Not in the scratch copy, as reading them is denied or takes the user's yes (read asks), or they lead outside: "+some(missing))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.ranOn = &Ran{Command: line, ExitCode: result.ExitCode, TimedOut: result.TimedOut, Cut: result.Cut, Stale: !whole}, ranOn
	return strings.TrimLeft(strings.Join(report, "\n"), "\n"), nil
}

func (s *Set) run(ctx context.Context, rules agent.Rules, line, folder string, timeout time.Duration) (result scratch.Result, missing []string, err error) {
	if s.scratch == nil {
		if s.scratch, err = s.pool.Take(ctx, s.gate.Root); err != nil {
			return result, nil, err
		}
	}
	admit := func(name string, holdsKey bool) bool { return s.gate.admits(rules, name, holdsKey) }
	missing, err = s.scratch.Sync(ctx, scratch.View{Texts: s.texts(), Admit: admit})
	if err == nil && mayInstall(line) {
		err = s.scratch.Unshare(ctx)
	}
	if err == nil {
		result, err = s.scratch.Run(ctx, retarget(line, s.gate.Root, s.scratch.Dir()), folder, timeout)
	}
	return result, missing, err
}

// collect adds what a command changed to the draft, as the model's own edits would be.
// It says how that went, and whether all but build output was added.
func (s *Set) collect(ctx context.Context, rules agent.Rules) (report []string, whole bool) {
	changes, err := s.scratch.Collect(ctx)
	if err != nil {
		return []string{fmt.Sprintf("Its changes to files are dropped: %v.", err)}, false
	}
	type question struct{ verb, why string }
	asked, places := map[question][]string{}, map[string]place{}
	var questions []question
	for i, c := range changes {
		p, why, err := s.target(rules, c.Path)
		q := question{"keep a command's changes to", why}
		if c.From != "" {
			from, whyFrom, errFrom := s.target(rules, c.From)
			places[c.From], err = from, cmp.Or(err, errFrom)
			if q = (question{"rename", cmp.Or(whyFrom, why)}); c.Text != c.Base {
				q.why = cmp.Or(q.why, "The text changes too.") // it may be a deletion and an unrelated file
			}
		} else if c.Deleted {
			q = question{"delete", deleting}
		}
		places[c.Path], changes[i].Err = p, cmp.Or(err, explain(c.Path, c.Err))
		if changes[i].Err == nil && q.why != "" {
			if asked[q] == nil {
				questions = append(questions, q)
			}
			asked[q] = append(asked[q], label(c))
		}
	}
	var rejected, kept, dropped []string
	for _, q := range questions {
		if s.approve(ctx, q.verb, q.why, asked[q]...) != nil {
			rejected = append(rejected, asked[q]...)
		}
	}
	for _, c := range changes {
		if slices.Contains(rejected, label(c)) {
			c.Err = refused("the change to " + cmp.Or(c.From, c.Path))
		} else if c.Err == nil {
			c.Err = s.change(ctx, func() error { return s.join(places[c.Path], places[c.From], c) })
		}
		if c.Err != nil {
			dropped = append(dropped, c.Err.Error())
		} else {
			kept = append(kept, label(c))
		}
	}
	if kept != nil {
		report = append(report, "Changed by the command: "+some(kept))
	}
	if dropped != nil {
		report = append(report, "Changes dropped: "+some(dropped))
	}
	if left := s.scratch.LeftOut(); left != nil {
		report = append(report, "Left out as ignored or as build output (use write for any that the user should get): "+some(left))
	}
	return report, dropped == nil
}

func label(c scratch.Change) string {
	if c.From != "" {
		return c.From + " to " + c.Path
	}
	return c.Path
}

// join puts one change in the draft, on the text that the command started from,
// so that what the user typed meanwhile is merged at delivery.
func (s *Set) join(p, from place, c scratch.Change) error {
	if c.Created {
		if _, err := s.draft.Peek(p.path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s exists in the project, but is ignored or was not in the copy.", p.name)
		}
		if _, err := s.vacant(p); err != nil {
			return err
		}
		if c.From == "" {
			return explain(p.name, s.draft.Write(p.path, c.Text))
		}
		s.draft.Pin(from.path, c.Base)
		if err := s.draft.Rename(from.path, p.path); err != nil {
			return explain(from.name, err)
		}
	}
	s.draft.Pin(p.path, c.Base)
	now, err := s.draft.Peek(p.path)
	if err != nil {
		return explain(p.name, err)
	}
	if c.Deleted {
		return explain(p.name, s.draft.Delete(p.path))
	}
	merged, clean := text.Merge(c.Base, now, c.Text)
	if !clean {
		return fmt.Errorf("%s was edited while the command ran.", p.name)
	}
	return explain(p.name, s.draft.Write(p.path, merged))
}
