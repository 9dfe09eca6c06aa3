// Command eval runs small tasks through the built product, on the model that
// OpenCode is set to, and judges the results by compiling and running them.
// It also scores suggestions on masked lines of real code.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/workspace"
)

var (
	binary  = flag.String("binary", "bin/opencode-lsp", "the product")
	only    = flag.String("run", "", "run only the tasks whose names match this `pattern`")
	save    = flag.String("save", "", "write each raw reply into this `folder`")
	replay  = flag.String("replay", "", "call no model, but script the replies saved in this `folder`")
	check   = flag.Bool("check", false, "call no model, but check that each task fails as it is and passes with its reference reply")
	timeout = flag.Duration("timeout", 5*time.Minute, "the time for one reply")
)

// A verdict is what came of one task.
type verdict string

const (
	passed    verdict = "passed"
	wrong     verdict = "wrong"     // it landed, and the judge failed it
	unchanged verdict = "unchanged" // the reply repeated the code
	held      verdict = "held"      // it broke the syntax, and waited as a proposal
	refused   verdict = "refused"   // the reply could not be used, or did not end in time
	stray     verdict = "STRAY"     // tags or fences landed, or something that does not parse, as prose does not
)

func main() {
	flag.Parse()
	testenv.Program{}.Run(evaluate)
}

func evaluate() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	scored, err := scoreCompletions(pattern)
	if err != nil || *prompts != "" {
		return err
	}
	tasks, err := chosenTasks(pattern)
	if err != nil || scored && len(tasks) == 0 {
		return err
	} else if len(tasks) == 0 {
		return fmt.Errorf("no task matches %q", *only)
	}
	r, err := newRunner()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	counts := map[verdict]int{}
	for _, t := range tasks {
		if *check && t.judge(ctx, t.code) == nil {
			return fmt.Errorf("%s passes with no change", t.name)
		}
		v, why, err := r.run(ctx, t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		counts[v]++
		fmt.Printf("%-30s %-9s %s\n", t.name, v, why)
	}
	fmt.Printf("\nModel:   %s\nUsable:  %s\nPassed:  %s\nStray:   %s\n", r.model,
		share(counts[passed]+counts[wrong]+counts[unchanged], len(tasks)), share(counts[passed], len(tasks)), share(counts[stray], len(tasks)))
	switch {
	case counts[stray] > 0:
		return errors.New("prose, tags or fences landed in a file")
	case *check && counts[passed] < len(tasks):
		return errors.New("a reference reply did not pass")
	}
	return nil
}

// chosenTasks returns the tasks to run, if the tools that judge them are there.
func chosenTasks(pattern *regexp.Regexp) ([]task, error) {
	tasks, err := loadTasks()
	if err != nil {
		return nil, err
	}
	if tasks = slices.DeleteFunc(tasks, func(t task) bool { return !pattern.MatchString(t.name) }); len(tasks) == 0 {
		return nil, nil
	}
	for _, t := range tasks {
		if _, err := exec.LookPath(t.language.commands[0][0]); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(typescript); err != nil {
		return nil, errors.New("TypeScript is not installed: run `make eval`")
	}
	return tasks, nil
}

// A runner runs tasks on the user's own OpenCode, or in a test environment if the replies are scripted.
type runner struct {
	binary, dir string
	env         *testenv.Env
	opencode    *opencode.Client // to read what the product does not print: the model and its reply
	model       string
}

func newRunner() (r *runner, err error) {
	r = &runner{model: "scripted"}
	if r.binary, err = filepath.Abs(*binary); err != nil {
		return nil, err
	}
	if *check || *replay != "" {
		r.env, err = testenv.NewEnv(r.binary, nil)
		return r, err
	}
	dir, err := os.MkdirTemp("", "opencode-lsp-eval-")
	r.dir = workspace.Resolve(dir)
	r.opencode = opencode.New(opencode.Options{State: store.Dir(filepath.Join(r.dir, "state"))})
	return r, err
}

func (r *runner) close() error {
	if r.env != nil {
		return r.env.Close()
	}
	r.opencode.Close()
	return os.RemoveAll(r.dir)
}

// command returns the product's command for a task, in a new project that holds its file.
func (r *runner) command(t task) (*exec.Cmd, error) {
	args := []string{"run", "--write", "--", t.action, fmt.Sprintf("%s:%d-%d", t.language.file, t.first, t.last), t.instruction}
	if r.env == nil {
		cmd := exec.Command(r.binary, args...)
		cmd.Dir = filepath.Join(r.dir, t.name)
		return cmd, errors.Join(os.Mkdir(cmd.Dir, 0o700), os.WriteFile(filepath.Join(cmd.Dir, t.language.file), []byte(t.code), 0o600))
	}
	reply := []byte(t.reference)
	var err error
	if *replay != "" {
		reply, err = os.ReadFile(filepath.Join(*replay, t.name+".txt"))
	}
	user := r.env.NewUser(testenv.Program{}, testenv.Setup{Files: testenv.Files{t.language.file: t.code}})
	user.Script(model.Reply{Text: string(reply)})
	return user.Command(args...), err
}

// run returns an error only if the fault is not the reply's.
func (r *runner) run(ctx context.Context, t task) (v verdict, why string, err error) {
	cmd, err := r.command(t)
	if err != nil {
		return "", "", err
	}
	var told strings.Builder
	cmd.Stderr = &told
	if err := cmd.Start(); err != nil {
		return "", "", err
	}
	timer := time.AfterFunc(*timeout, func() { _ = cmd.Process.Signal(os.Interrupt) }) // it may just have ended
	failure := cmd.Wait()
	late := !timer.Stop()
	data, err := os.ReadFile(filepath.Join(cmd.Dir, t.language.file))
	if err = errors.Join(err, ctx.Err(), r.record(ctx, t, cmd.Dir)); err != nil {
		return "", "", fmt.Errorf("%w\n%s", err, told.String())
	}
	_, aboutReply, unusable := strings.Cut(told.String(), "The model's reply ")
	switch code := string(data); {
	case markup.MatchString(code):
		return stray, "it holds a tag or a fence", nil
	case code != t.code:
		v, why = landed(t.judge(ctx, code))
		return v, why, nil
	case failure == nil:
		return unchanged, "", nil
	case late:
		return refused, "it did not end in time", nil
	case unusable:
		why, _, _ = strings.Cut(strings.ReplaceAll(aboutReply, ";", ","), ",")
		return refused, "it " + why, nil
	case cmd.ProcessState.ExitCode() == 3:
		return held, "", nil
	}
	return "", "", errors.New(strings.TrimSpace(told.String()))
}

// landed returns the verdict on a change that the judge had this to say of.
func landed(objection error) (v verdict, why string) {
	switch {
	case objection == nil:
		return passed, ""
	case errors.Is(objection, errSyntax):
		return stray, objection.Error()
	}
	return wrong, objection.Error()
}

// record notes which model answered in dir, and saves its reply if that is wanted.
func (r *runner) record(ctx context.Context, t task, dir string) error {
	if r.env != nil {
		return nil
	}
	sessions, err := r.opencode.Sessions(ctx, dir)
	if err != nil || len(sessions) == 0 {
		return err
	}
	if r.model = sessions[0].Model; *save == "" {
		return nil
	}
	messages, err := r.opencode.History(ctx, dir, sessions[0].ID)
	var reply strings.Builder
	for _, m := range messages {
		if !m.User {
			reply.WriteString(m.Text)
		}
	}
	return errors.Join(err, os.MkdirAll(*save, 0o700), os.WriteFile(filepath.Join(*save, t.name+".txt"), []byte(reply.String()), 0o600))
}
