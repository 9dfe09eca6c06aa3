// Command opencode-lsp is a language server that puts the OpenCode coding agent inside any LSP editor.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"opencode-lsp/actions"
	"opencode-lsp/actions/backend"
	"opencode-lsp/agent"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/lsp"
)

var version = "0.1.0"

// The exit codes.
const (
	exitOK        = 0
	exitFailed    = 1
	exitUsage     = 2
	exitHeld      = 3
	exitFindings  = 4
	exitCancelled = 130
)

// An exit is a subcommand's exit code, once it has said all that it has to. Any other error is wrong usage.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

func main() {
	// A write to an editor that has gone must fail, not kill us before our runs are interrupted.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var code int
	if args := os.Args[1:]; fromEditor(args) {
		code = serve(ctx, os.Stdin, os.Stdout, os.Stderr)
	} else {
		code = execute(ctx, args, os.Stdout, os.Stderr)
	}
	stop()
	os.Exit(code)
}

// fromEditor reports whether the arguments are a language client's. Those are not parsed: each client adds flags of its own.
func fromEditor(args []string) bool {
	return len(args) == 0 || args[0] == "--stdio" || strings.HasPrefix(args[0], "--clientProcessId")
}

// execute runs a subcommand, and returns the exit code.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use: "opencode-lsp",
		Long: `opencode-lsp puts the OpenCode coding agent inside any LSP editor.

With no arguments, or with --stdio, it serves an editor on stdin and stdout.`,
		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
	}
	// Cobra's own --version takes a template for this form, with which the linker could leave out no method.
	showVersion := root.Flags().BoolP("version", "v", false, "print the version")
	root.RunE = func(*cobra.Command, []string) error {
		if !*showVersion {
			return errors.New("name a command")
		}
		fmt.Fprintln(stdout, lsp.Name, version)
		return nil
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.AddCommand(runCommand(), doctorCommand(), usageCommand(), setupCommand())
	root.SetArgs(shieldDashes(args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd(args...)
	if completion, _, err := root.Find([]string{"completion"}); err == nil { // it would print its help as the script, and succeed
		completion.RunE = func(*cobra.Command, []string) error { return errors.New("completion needs a shell's name") }
	}
	cmd, err := root.ExecuteContextC(ctx)
	if code, told := errors.AsType[exit](err); told || err == nil {
		return int(code)
	}
	message := fmt.Sprintf("opencode-lsp: %v; see %s --help.", err, cmd.CommandPath())
	if fmt.Fprintln(stderr, message); cmd.Name() == "run" && wantsJSON(args) {
		printJSON(stdout, newReport(exitUsage, message))
	}
	return exitUsage
}

// failed says why a subcommand has.
func failed(stderr io.Writer, err error) exit {
	fmt.Fprintf(stderr, "opencode-lsp: %s.\n", strings.TrimSuffix(err.Error(), "."))
	return exitFailed
}

// printJSON prints a value on one line.
func printJSON(stdout io.Writer, value any) {
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // ours always encode, and a reader that has gone cannot be told
}

func engineOptions() (actions.Options, error) {
	cache, err := store.Cache()
	cache = store.Dir(workspace.Resolve(string(cache)))
	return actions.Options{Cache: cache, Driver: backend.Driver{
		New: func(path, url string) agent.Agent {
			return opencode.New(opencode.Options{Path: path, URL: url, State: cache})
		},
		Commands: opencode.Commands,
	}}, err
}

// workingFolder returns it, and the top of its project: the repository that it is in, or else itself.
func workingFolder() (dir, root string, err error) {
	if dir, err = os.Getwd(); err != nil {
		return "", "", err
	}
	dir = workspace.Resolve(dir)
	if root, ok := workspace.Repository(dir); ok {
		return dir, root, nil
	}
	return dir, dir, nil
}

func serve(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) int {
	opts, err := engineOptions()
	if err == nil {
		err = lsp.Serve(ctx, stdin, stdout, lsp.Options{Version: version, Engine: opts})
	}
	if err != nil {
		return int(failed(stderr, err))
	}
	return exitOK
}
