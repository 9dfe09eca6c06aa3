package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"opencode-lsp/actions"
	"opencode-lsp/actions/change"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/prompt"
	"opencode-lsp/actions/task"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// run carries out one action through the same engine as the server, with the terminal as its editor.
func run(ctx context.Context, a runArguments, words []string) error {
	slog.SetLogLoggerLevel(slog.LevelWarn) // the terminal is for questions and the outcome
	debug.SetGCPercent(300)                // a run is short, and at the default its small heap is collected over and over
	screen := &terminal{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	opts, err := engineOptions()
	if err == nil {
		screen.dir, screen.root, err = workingFolder()
	}
	if err != nil {
		if a.json {
			printJSON(screen.stdout, newReport(exitFailed, err.Error()))
		}
		return failed(screen.stderr, err)
	}
	opts.Preview = !a.write || words[0] == "review" // its findings are printed, and not left for an editor
	opts.Batch, opts.Choice, opts.Sandboxed = true, a.choice, a.sandboxed
	engine := actions.New(screen, opts)
	defer engine.Close()
	engine.Documents.SetFolders([]string{screen.root})
	engine.Settings.SetEditor([]byte(`{"edits": "apply"}`)) // --write is the user's review

	if err := a.parse(engine.Settings.Get(screen.root), words, isPiped(screen.stdin)); err != nil {
		return err
	}
	err = mend(ctx, engine, screen, start(ctx, engine, screen, a))
	if diff, ok := screen.offered(isDiff); ok && a.write && err != nil {
		_ = engine.Run(context.WithoutCancel(ctx), document.Location{}, diff.Command) // the exit code says enough if this fails
	}
	r := screen.result(engine, exitCode(screen, err))
	grave := xslices.Filter(r.findings, func(f finding) bool { return a.failsOn(f.Severity) })
	if r.code == exitOK && len(grave) > 0 {
		r.code = exitFindings
	}
	if !a.json {
		screen.printResult(r, a.action.Edits() || a.action.Has("edit"))
	}
	if r.code == exitFindings {
		places := xslices.Map(grave, func(f finding) string { return fmt.Sprintf("%s:%d", f.File, f.Line) })
		screen.Tell(editor.Warning, fmt.Sprintf("The review fails on %s (--fail-on %s): %s.", phrase.Count(len(grave), "finding"), a.failOn, phrase.List(places)))
	}
	if next := nextStep(engine); next != "" {
		screen.Tell(editor.Info, next)
	}
	if a.json {
		printJSON(screen.stdout, screen.report(engine, r))
	}
	return exit(r.code)
}

// start runs the task that the arguments ask for.
func start(ctx context.Context, engine *actions.Engine, screen *terminal, a runArguments) error {
	instruction := fromRoot(screen.root, screen.dir, a.instruction)
	name, fields := "run", command.Command(command.Run{Action: a.name})
	switch {
	case a.continues:
		return engine.Run(ctx, document.Location{}, command.Continue{})
	case a.piped:
		return fixPiped(ctx, engine, screen, strings.TrimSpace(instruction))
	case a.name == "fix" && isPipe(screen.stdin):
		screen.Tell(editor.Info, "What is piped in is not read, as a file is named.")
	case a.amend:
		name, fields = prompt.Commit, command.Action{Amend: true}
	}
	at, err := locate(engine.Documents, screen.dir, a)
	raw, _ := json.Marshal(fields) // strings and flags always encode
	cmd, decodeErr := command.Decode(name, instruction, raw)
	if err = cmp.Or(err, decodeErr); err != nil {
		return err
	}
	if at.Path != "" && a.known {
		engine.Prefetch(at.Path)
	}
	return engine.Run(ctx, at, cmd)
}

// locate returns the place that the arguments name, if any.
func locate(documents *document.Store, dir string, a runArguments) (document.Location, error) {
	if a.file == "" {
		return document.Location{}, nil
	}
	path := workspace.ResolveIn(dir, a.file)
	if !a.whole {
		return documents.AtLines(path, a.first, a.last)
	}
	if workspace.IsFolder(path) {
		return document.Location{}, phrase.Errorf("%s is a folder; name a file, or use the action agent.", a.file)
	}
	at, err := documents.AtLines(path, 1, 1)
	if err != nil {
		return at, err
	}
	now, err := documents.Snapshot(path)
	switch size := now.Text.Len(); {
	case err != nil:
		return at, document.Unreadable(path, err)
	case size > document.MaxTarget:
		return at, phrase.Errorf("%s is larger than %d KB; name some of its lines, as FILE:LINE-LINE.", a.file, document.MaxTarget>>10)
	case size == 0 && (!a.action.Anywhere || a.action.OrChanges):
		return at, phrase.Errorf("%s is empty.", a.file)
	}
	at.Span = &text.Span{End: now.Text.Len()}
	return at, nil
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

// fromRoot returns an instruction in which the mentions of files and folders under dir name them from the project's top.
func fromRoot(root, dir, instruction string) string {
	return prompt.RenameMentions(instruction, func(name string) string {
		path, slash := filepath.Join(dir, name), name[len(strings.TrimSuffix(name, "/")):]
		if info, err := os.Stat(path); err == nil && info.IsDir() == (slash != "") && !filepath.IsAbs(name) {
			name, _ = workspace.Rel(root, path)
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
