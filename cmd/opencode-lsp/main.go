// Command opencode-lsp is a language server that puts the OpenCode coding agent inside any LSP editor.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"opencode-lsp/actions"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/prompt"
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
	exitCancelled = 130
)

func usage() string {
	return `opencode-lsp puts the OpenCode coding agent inside any LSP editor.

Usage:
  opencode-lsp [--stdio]              serve an editor on stdin and stdout
  opencode-lsp run ACTION FILE:LINE[-LINE] [instruction] [--write]
                                      print an answer or a diff; --write applies it
  opencode-lsp run commit [instruction] [--amend]
                                      print a message for the staged changes
  opencode-lsp doctor                 check OpenCode, the model and the settings
  opencode-lsp usage                  print tokens and cost for today and this month
  opencode-lsp setup helix [--write]  print the Helix config, or merge it into yours
  opencode-lsp --version | --help

ACTION is one of ` + strings.Join(prompt.Names(), ", ") + `,
one of your own actions, or /NAME for an OpenCode command. One LINE means the
definition around it. The agent and review actions need no FILE.
The action continue finishes the latest task that was stopped.

run exits with 0 when done, 1 on failure, 2 on wrong usage, 3 when the result is
held back, and 130 when interrupted.
`
}

func main() {
	// A write to an editor that has gone must fail, not kill us before our runs are interrupted.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := start(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func start(ctx context.Context, args []string, stdin, stdout, stderr *os.File) int {
	if len(args) == 0 {
		return serve(ctx, stdin, stdout, stderr)
	}
	switch args[0] {
	case "--stdio":
		return serve(ctx, stdin, stdout, stderr)
	case "run":
		slog.SetLogLoggerLevel(slog.LevelWarn) // the terminal is for questions and the outcome
		return run(ctx, args[1:], stdin, stdout, stderr)
	case "doctor":
		return doctor(ctx, args[1:], stdout, stderr)
	case "usage":
		return printUsage(ctx, args[1:], stdout, stderr)
	case "setup":
		return setup(args[1:], stdout, stderr)
	case "--version", "-version", "-v":
		fmt.Fprintln(stdout, lsp.Name, version)
	case "--help", "-help", "-h", "help":
		fmt.Fprint(stdout, usage())
	default:
		return misused(stderr, fmt.Errorf("unknown argument %q", args[0]))
	}
	return exitOK
}

func misused(stderr io.Writer, err error) int {
	fmt.Fprintf(stderr, "opencode-lsp: %v; see opencode-lsp --help.\n", err)
	return exitUsage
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

func serve(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) int {
	opts, err := engineOptions()
	if err == nil {
		err = lsp.Serve(ctx, stdin, stdout, lsp.Options{Version: version, Engine: opts})
	}
	if err != nil {
		fmt.Fprintf(stderr, "opencode-lsp: %v.\n", err)
		return exitFailed
	}
	return exitOK
}
