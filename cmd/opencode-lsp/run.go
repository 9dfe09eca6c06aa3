package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"opencode-lsp/actions"
	"opencode-lsp/internal/workspace"
)

// runArguments are those of the run subcommand.
type runArguments struct {
	action, file, instruction string
	first, last               int
	write                     bool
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
	var place []string
	if len(words) > 0 {
		place = regexp.MustCompile(`^(.+):(\d{1,9})(?:-(\d{1,9}))?$`).FindStringSubmatch(words[0])
	}
	if place != nil {
		a.file, words = place[1], words[1:]
		a.first, _ = strconv.Atoi(place[2]) // the pattern has let only digits through
		if a.last = a.first; place[3] != "" {
			a.last, _ = strconv.Atoi(place[3])
		}
	} else if a.action != "agent" && a.action != "review" && !strings.HasPrefix(a.action, "/") {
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
	opts.Preview = !a.write
	screen := newTerminal(workspace.Resolve(cwd), stdin, stdout, stderr)
	engine := actions.New(screen, opts)
	defer engine.Close()
	engine.SetFolders([]string{projectRoot(screen.dir)})
	engine.Settings.SetEditor([]byte(`{"edits": "apply"}`)) // --write is the user's review

	var cmd actions.Command
	if a.file != "" {
		path, _ := filepath.Abs(a.file) // the working folder is known
		if cmd, err = engine.AtLines(workspace.Resolve(path), a.first, a.last); err != nil {
			screen.Tell(actions.Error, err.Error())
			return exitUsage
		}
	}
	if cmd.Name, cmd.Instruction = a.action, a.instruction; !slices.Contains(actions.Actions(), a.action) {
		cmd.Name, cmd.ID = "run", a.action
	}
	told, err := engine.Run(ctx, cmd)
	screen.printFindings(engine)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, actions.ErrHeld):
		if a.write {
			_, _ = engine.Run(ctx, actions.Command{Name: "diff"}) // the exit code says enough if this fails
		}
		return exitHeld
	case errors.Is(err, actions.ErrCancelled):
		return exitCancelled
	case !told: // refused before any task began
		screen.Tell(actions.Error, err.Error())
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
