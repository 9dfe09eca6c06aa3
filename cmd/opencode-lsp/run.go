package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/workspace"
)

// runArguments are those of the run subcommand.
type runArguments struct {
	action, file, instruction string
	place                     string // as it was typed
	first, last               int
	write, amend              bool
}

func parseRun(args []string) (a runArguments, err error) {
	var words []string
	for i, arg := range args {
		if arg == "--" {
			words = append(words, args[i+1:]...)
			break
		}
		if arg == "--write" {
			a.write = true
		} else if arg == "--amend" {
			a.amend = true
		} else if strings.HasPrefix(arg, "--") {
			return a, fmt.Errorf("unknown option %q", arg)
		} else {
			words = append(words, arg)
		}
	}
	if len(words) == 0 {
		return a, errors.New("run needs an action")
	}
	a.action, words = words[0], words[1:]
	var lines []string
	if len(words) > 0 {
		lines = regexp.MustCompile(`^(.+):(\d{1,9})(?:-(\d{1,9}))?$`).FindStringSubmatch(words[0])
	}
	if lines != nil && (prompt.Mentions(words[0]) == nil || exists(lines[1])) { // an instruction may end in "@file:12"
		a.place, a.file, words = words[0], lines[1], words[1:]
		a.first, _ = strconv.Atoi(lines[2]) // the pattern has let only digits through
		if a.last = a.first; lines[3] != "" {
			a.last, _ = strconv.Atoi(lines[3])
		}
	} else if !slices.Contains([]string{prompt.FullAgent, "review", prompt.Commit, "continue"}, a.action) && !strings.HasPrefix(a.action, "/") {
		return a, fmt.Errorf("%s needs a place, as FILE:LINE or FILE:LINE-LINE", a.action)
	}
	a.instruction = strings.Join(words, " ")
	return a, nil
}

// run carries out one action through the same engine as the server, with the terminal as its editor.
func run(ctx context.Context, args []string, stdin, stdout, stderr *os.File) int {
	a, err := parseRun(args)
	if err != nil {
		return misused(stderr, err)
	}
	opts, err := engineOptions()
	cwd, cwdErr := os.Getwd()
	if err = errors.Join(err, cwdErr); err != nil {
		fmt.Fprintf(stderr, "opencode-lsp: %v.\n", err)
		return exitFailed
	}
	opts.Preview = !a.write || a.action == "review" // its findings are printed, and not left for an editor
	opts.Batch = true
	screen := newTerminal(workspace.Resolve(cwd), stdin, stdout, stderr)
	engine := actions.New(screen, opts)
	defer engine.Close()
	engine.Documents.SetFolders([]string{projectRoot(screen.dir)})
	engine.Settings.SetEditor([]byte(`{"edits": "apply"}`)) // --write is the user's review

	action, known := prompt.Lookup(engine.Settings.Get(projectRoot(screen.dir)), a.action)
	if action.Lane == prompt.CommitLane {
		a.file, a.instruction = "", a.place+" "+a.instruction
	}
	if a.amend && action.Lane != prompt.CommitLane || a.write && action.Lane == prompt.CommitLane {
		return misused(stderr, errors.New("only commit takes --amend, and it takes no --write"))
	}
	var at document.Location
	if a.file != "" {
		at, err = engine.Documents.AtLines(workspace.ResolveIn(cwd, a.file), a.first, a.last)
	}
	name, fields := "run", command.Command(command.Run{Action: a.action})
	if a.amend {
		name, fields = prompt.Commit, command.Action{Amend: true}
	}
	raw, _ := json.Marshal(fields) // strings and flags always encode
	cmd, decodeErr := command.Decode(name, fromRoot(screen.dir, a.instruction), raw)
	if !known && a.action == "continue" {
		if a.place+a.instruction != "" {
			return misused(stderr, errors.New("continue takes no place and no instruction"))
		}
		action, _ = prompt.Builtin(prompt.FullAgent)
		cmd = command.Continue{}
	}
	if err = cmp.Or(err, decodeErr); err == nil {
		err = mend(ctx, engine, screen, engine.Run(ctx, at, cmd))
	}
	screen.addFindings(engine)
	if diff, ok := screen.offered(isDiff); ok && a.write && err != nil {
		_ = engine.Run(context.WithoutCancel(ctx), document.Location{}, diff.Command) // the exit code says enough if this fails
	}
	code := screen.printOutput(exitCode(screen, err), action.Edits() || action.Has("edit"))
	if next := nextStep(engine); next != "" {
		screen.Tell(editor.Info, next)
	}
	return code
}

// nextStep says how to go on with the work that a run has left, if it has left any.
func nextStep(engine *actions.Engine) string {
	tasks := engine.Chats.Recent()
	if len(tasks) == 0 {
		return ""
	}
	switch last := tasks[len(tasks)-1]; {
	case !last.State().Left.Unfinished:
		return ""
	case last.State().Left.Printed:
		return "To apply this, run `opencode-lsp run continue --write`."
	case !last.Action.Has("edit"):
		return "The work so far is kept. To go on from there, run `opencode-lsp run continue`."
	}
	return "The work so far is kept. To go on from there, run `opencode-lsp run continue --write`."
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// fromRoot returns an instruction in which the mentions of files and folders under dir name them from the project's top.
func fromRoot(dir, instruction string) string {
	return prompt.RenameMentions(instruction, func(name string) string {
		path, slash := filepath.Join(dir, name), name[len(strings.TrimSuffix(name, "/")):]
		if info, err := os.Stat(path); err == nil && info.IsDir() == (slash != "") && !filepath.IsAbs(name) {
			name, _ = workspace.Rel(projectRoot(dir), path)
			name += slash
		}
		return name
	})
}

// mend offers a user at the terminal each step that the set-up lacks, after which the task runs again.
// It returns the error of the task's last run.
func mend(ctx context.Context, engine *actions.Engine, screen *terminal, err error) error {
	for err != nil && screen.CanType() {
		failed, remedy := engine.Chats.Unmended()
		if failed == nil {
			break
		}
		earlier := screen.swapOutput(output{})
		next := engine.Run(ctx, document.Location{}, remedy[0].Command)
		if recent := engine.Chats.Recent(); recent[len(recent)-1] == failed { // the step was declined, or failed
			screen.swapOutput(earlier)
			editor.Warn(screen, next)
			break
		}
		err = next
	}
	return err
}

func isDiff(o editor.Offer) bool {
	_, ok := o.Command.(command.Diff)
	return ok
}

// exitCode also tells the user of an error that the engine has not.
func exitCode(screen *terminal, err error) int {
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, change.ErrHeld):
		return exitHeld
	case errors.Is(err, task.ErrCancelled):
		return exitCancelled
	case !errors.As(err, new(editor.ShownError)): // refused before any task began
		screen.Tell(editor.Error, err.Error())
		return exitUsage
	}
	return exitFailed
}

// projectRoot returns the repository that dir is in, or else dir.
func projectRoot(dir string) string {
	if root, ok := workspace.Repository(dir); ok {
		return root
	}
	return dir
}
