package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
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
	Command string `json:"command"`
	Workdir string `json:"workdir,omitempty"`
	Timeout int64  `json:"timeout,omitempty" jsonschema:"Milliseconds; default 120000"`
}

func (s *Set) shell(ctx context.Context, rules agent.Rules, a shellArguments) (string, error) {
	line := strings.TrimSpace(text.Plain(a.Command))
	if line == "" || len(line) > maxCommandSize {
		return "", fmt.Errorf("command must hold 1 to %d bytes. Make files with write.", maxCommandSize)
	}
	folder, err := s.gate.Confine(a.Workdir)
	if err != nil {
		return "", err
	}
	s.running.Lock()
	defer s.running.Unlock()
	if s.closed {
		return "", errors.New("The task has ended.")
	}
	if err := s.gate.Command(ctx, rules, line, folder.Path); err != nil {
		return "", err
	}
	timeout := defaultTimeout
	if a.Timeout > 0 {
		timeout = time.Duration(min(a.Timeout, maxTimeout.Milliseconds())) * time.Millisecond
	}
	ranOn := s.draft.Changes()
	result, missing, err := s.run(ctx, rules, line, folder.Name, timeout)
	if err != nil {
		return "", fmt.Errorf("The command could not run: %w.", err)
	}
	report := []string{strings.TrimRight(result.Output, "\n"), fmt.Sprintf("Exit code %d.", result.ExitCode)}
	if project.HoldsKey(result.Output) && !s.gate.Confirm(ctx, "send a command's output to the model.", "It holds a private key.") {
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
		report = append(report, "Not in the scratch copy, as reading them is denied or takes the user's yes (read asks), or they lead outside: "+phrase.List(missing))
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
	admit := func(name string, holdsKey bool) bool { return s.gate.Admits(rules, name, holdsKey) }
	missing, err = s.scratch.Sync(ctx, scratch.View{Texts: s.texts(), Admit: admit})
	if err == nil && policy.MayInstall(line) {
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
	asked, files := map[question][]string{}, map[string]policy.File{}
	var questions []question
	for i, c := range changes {
		file, why, err := s.target(rules, c.Path)
		q := question{"keep a command's changes to", why}
		if c.From != "" {
			from, whyFrom, errFrom := s.target(rules, c.From)
			files[c.From], err = from, cmp.Or(err, errFrom)
			if q = (question{"rename", cmp.Or(whyFrom, why)}); c.Text != c.Base {
				q.why = cmp.Or(q.why, "The text changes too.") // it may be a deletion and an unrelated file
			}
		} else if c.Deleted {
			q = question{"delete", deleting}
		}
		files[c.Path], changes[i].Err = file, cmp.Or(err, explain(c.Path, c.Err))
		if changes[i].Err == nil && q.why != "" {
			if asked[q] == nil {
				questions = append(questions, q)
			}
			asked[q] = append(asked[q], label(c))
		}
	}
	var rejected, kept, dropped []string
	for _, q := range questions {
		if s.gate.Approve(ctx, q.verb, q.why, asked[q]...) != nil {
			rejected = append(rejected, asked[q]...)
		}
	}
	for _, c := range changes {
		if slices.Contains(rejected, label(c)) {
			c.Err = fmt.Errorf("The user did not allow the change to %s.", cmp.Or(c.From, c.Path))
		} else if c.Err == nil {
			c.Err = s.change(ctx, func() error { return s.addToDraft(files[c.Path], files[c.From], c) })
		}
		if c.Err != nil {
			dropped = append(dropped, c.Err.Error())
		} else {
			kept = append(kept, label(c))
		}
	}
	if kept != nil {
		report = append(report, "Changed by the command: "+phrase.List(kept))
	}
	if dropped != nil {
		report = append(report, "Changes dropped: "+phrase.List(dropped))
	}
	if left := s.scratch.LeftOut(); left != nil {
		report = append(report, "Left out as ignored or as build output (use write for any that the user should get): "+phrase.List(left))
	}
	return report, dropped == nil
}

func label(c scratch.Change) string {
	if c.From != "" {
		return c.From + " to " + c.Path
	}
	return c.Path
}

// addToDraft puts one change in the draft, on the text that the command started from,
// so that what the user typed meanwhile is merged at delivery.
func (s *Set) addToDraft(file, from policy.File, c scratch.Change) error {
	if c.Created {
		if _, err := s.draft.Peek(file.Path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s exists in the project, but is ignored or was not in the copy.", file.Name)
		}
		if _, err := s.checkOverwrite(file); err != nil {
			return err
		}
		if c.From == "" {
			return explain(file.Name, s.draft.Write(file.Path, c.Text))
		}
		s.draft.Pin(from.Path, c.Base)
		if err := s.draft.Rename(from.Path, file.Path); err != nil {
			return explain(from.Name, err)
		}
	}
	s.draft.Pin(file.Path, c.Base)
	now, err := s.draft.Peek(file.Path)
	if err != nil {
		return explain(file.Name, err)
	}
	if c.Deleted {
		return explain(file.Name, s.draft.Delete(file.Path))
	}
	merged, clean := text.Merge(c.Base, now, c.Text)
	if !clean {
		return fmt.Errorf("%s was edited while the command ran.", file.Name)
	}
	return explain(file.Name, s.draft.Write(file.Path, merged))
}

// retarget points a line's paths into the project at its copy. The model knows
// only the project's path, and `cd` to it would leave the copy.
func retarget(line, root, copied string) string {
	root, copied = filepath.ToSlash(root), filepath.ToSlash(copied)
	spellings := []string{root}
	if home, err := os.UserHomeDir(); err == nil {
		if rel, inside := workspace.Rel(workspace.Resolve(home), root); inside && rel != "." {
			for _, h := range policy.HomePrefixes() {
				spellings = append(spellings, h+"/"+rel)
			}
		}
	}
	for _, spelling := range spellings {
		for _, spelled := range slices.Compact([]string{spelling, strings.ReplaceAll(spelling, " ", `\ `)}) {
			line = scratch.ReplacePath(line, spelled, func(offset int) string {
				if quoted, err := syntax.Quote(copied, syntax.LangBash); err == nil && !inQuotes(line, offset) {
					return quoted
				}
				return copied
			})
		}
	}
	return line
}

func inQuotes(line string, offset int) (quoted bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false
	}
	holds := func(n syntax.Node) bool { return int(n.Pos().Offset()) <= offset && offset < int(n.End().Offset()) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			quoted = quoted || holds(n)
		case *syntax.Redirect:
			quoted = quoted || n.Hdoc != nil && holds(n.Hdoc)
		case *syntax.CmdSubst:
			quoted = quoted && !holds(n)
		}
		return true
	})
	return quoted
}
