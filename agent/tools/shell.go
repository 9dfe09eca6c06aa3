package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 30 * time.Minute
	maxCommandSize = 16 << 10 // the user must be able to read it
)

const sandboxLacks = "It ran in a sandbox, without the network (to ask the user for it, set network), the user's services and credentials, or write access to the system."

// Close gives the task's tree back, once a command in it has ended.
func (s *Set) Close() {
	s.running.Lock()
	defer s.running.Unlock()
	if s.endDebugging(); s.tree != nil {
		s.tree.Release()
	}
	s.tree, s.closed = nil, true
}

type shellArguments struct {
	Command string `json:"command"`
	Workdir string `json:"workdir,omitempty"`
	Timeout int64  `json:"timeout,omitempty"`
	Network bool   `json:"network,omitempty"`
}

func (s *Set) shell(ctx context.Context, rules agent.Rules, a shellArguments) (string, error) {
	line := strings.TrimSpace(text.Plain(a.Command))
	if line == "" || len(line) > maxCommandSize {
		return "", fmt.Errorf("command must hold 1 to %d bytes. Make files with write.", maxCommandSize)
	}
	folder, err := s.gate.Confine(a.Workdir)
	if err = errors.Join(err, s.gate.MayRun()); err != nil {
		return "", err
	}
	s.running.Lock()
	defer s.running.Unlock()
	at, news, err := s.stage(ctx, rules, policy.Command{Line: line, Folder: folder.Path, Network: a.Network})
	if err != nil {
		return "", err
	}
	command := scratch.Command{Line: line, Dir: folder.Name, Timeout: defaultTimeout, Network: a.Network}
	if a.Timeout > 0 {
		command.Timeout = time.Duration(min(a.Timeout, maxTimeout.Milliseconds())) * time.Millisecond
	}
	result, err := s.tree.Run(ctx, command)
	if err != nil {
		return "", fmt.Errorf("The command could not run: %w.", err)
	}
	report := []string{strings.TrimRight(result.Output, "\n"), ending(result, command.Timeout)}
	if project.HoldsKey(result.Output) && !s.gate.Confirm(ctx, "send a command's output to the model.", "It holds a private key.") {
		report[0] = "(The output holds a private key, and is withheld.)"
	}
	report = slices.Concat(report, news, s.account(ctx, rules, run{Result: result, on: at.on, saw: at.saw}))
	if result.ExitCode != 0 || slices.ContainsFunc(result.Steps, func(step scratch.Step) bool { return step.ExitCode != 0 }) {
		if report = append(report, result.Notes...); at.saw.hidden != nil {
			report = append(report, "Hidden from commands, as reading them is denied or takes the user's yes (read asks), or they lead outside: "+phrase.List(at.saw.hidden))
		}
		if level, _ := s.tree.Level(); level == sandbox.Bubblewrap && !a.Network && !s.toldOfSandbox {
			report, s.toldOfSandbox = append(report, sandboxLacks), true
		}
	}
	return strings.TrimLeft(strings.Join(report, "\n"), "\n"), nil
}

// stage asks whether a command may run, and lays out the project for it. It returns what the command
// will see, and what the model should know. The caller holds running.
func (s *Set) stage(ctx context.Context, rules agent.Rules, request policy.Command) (at recorded, news []string, err error) {
	if s.closed {
		return at, nil, errors.New("The task has ended.")
	} else if s.tree == nil {
		if s.tree, err = s.pool.Take(ctx, s.gate.Root); err != nil {
			s.tree = nil
			return at, nil, fmt.Errorf("The command could not run: %w.", err)
		}
	}
	request.Level, _ = s.tree.Level()
	request.Changes = s.draft.Changes()
	if err := s.gate.Command(ctx, rules, request); err != nil {
		return at, nil, err
	}
	if news = s.catchUp(); s.endProgram() && request.Debugs == "" {
		news = append(news, "This command ended the program that you were debugging.")
	}
	on, view := s.draft.Changes(), s.commandView(ctx, rules)
	if s.gate.Outdated(request, s.draft.Changes()) {
		return at, nil, errors.New("Another call changed what this command runs while it waited. Run it again.")
	}
	missing, err := s.tree.Sync(ctx, view)
	if err != nil {
		return at, nil, fmt.Errorf("The command could not run: %w.", err)
	}
	return recorded{on: on, saw: &sight{view.Texts, s.tree.Moment(), missing}}, news, nil
}

// commandView returns the project as the task's commands should see it.
func (s *Set) commandView(ctx context.Context, rules agent.Rules) scratch.View {
	sight := s.gate.Sight(ctx, rules)
	if sight.Key != s.rules {
		s.rules, s.denied = sight.Key, s.gate.DeniedOutside(ctx, rules)
	}
	texts := s.texts()
	for _, c := range s.draft.Changes() {
		if name, _ := workspace.Rel(s.gate.Root, c.Path); !c.Deleted && c.Mode != 0 {
			withMode := texts[name]
			withMode.Mode = c.Mode
			texts[name] = withMode
		}
	}
	return scratch.View{Texts: texts, Admit: sight.Admits, Doubt: sight.Doubts, Rules: sight.Key, Hidden: s.denied}
}

func ending(r scratch.Result, timeout time.Duration) string {
	switch {
	case r.TimedOut:
		return fmt.Sprintf("Stopped at the timeout of %s; its changes to files are dropped.", timeout)
	case r.Cut:
		return "Cut short: a reader such as head closed its pipe, so nothing after && ran. For an exit code, use tail."
	}
	sentences := []string{fmt.Sprintf("Exit code %d.", r.ExitCode)}
	for _, step := range r.Steps {
		if step.ExitCode != 0 && r.ExitCode == 0 {
			sentences = append(sentences, fmt.Sprintf("But `%s` failed with exit code %d.", phrase.Line(step.Command, 200), step.ExitCode))
		}
	}
	return strings.Join(sentences, " ")
}

// account adds a command's changes to the draft and its checks to the record, and says what the model should know of them.
func (s *Set) account(ctx context.Context, rules agent.Rules, run run) (report []string) {
	run.Escaped = slices.DeleteFunc(run.Escaped, s.isSavedBuffer)
	if len(run.Escaped) > 0 {
		report = append(report, "The user's own files changed while it ran, which a command must not cause: "+phrase.List(run.Escaped))
	}
	if !run.TimedOut {
		undisturbed := slices.Equal(run.on, s.draft.Changes())
		outcome, err := s.tree.Collect(ctx)
		notes, lost := s.collect(ctx, rules, outcome.Changes)
		if err != nil {
			notes, lost = []string{fmt.Sprintf("Its changes to files are dropped: %v.", err)}, []string{"too many files"}
		}
		if report = append(report, notes...); outcome.LeftOut != nil {
			report = append(report, "Left out as ignored or as build output (use write for any that the user should get): "+phrase.List(outcome.LeftOut))
		}
		if run.lost, run.outcome = lost, outcome; undisturbed {
			run.on = s.draft.Changes()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(run.outcome.Private) > len(s.record.private) {
		report = append(report, "Changed for this task's commands alone, and not for the user: "+phrase.List(run.outcome.Private))
	}
	s.record.add(run)
	return report
}

// isSavedBuffer reports whether a file on disk has the text of its open buffer, as when the user has saved it.
func (s *Set) isSavedBuffer(name string) bool {
	path := workspace.ResolveIn(s.gate.Root, name)
	buffer, _ := s.draft.Files().Read(path)
	raw, err := workspace.ReadDisk(path)
	return err == nil && slices.Contains(s.draft.Files().OpenPaths(), path) && text.Plain(raw) == buffer.Text
}
