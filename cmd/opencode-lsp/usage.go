package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"opencode-lsp/actions/prompt"
	figures "opencode-lsp/actions/usage"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/workspace"
)

// printUsage prints what the status page says of usage, and returns the exit code.
func printUsage(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) > 0 {
		return misused(stderr, errors.New("usage takes no arguments"))
	}
	report, err := usageReport(ctx, stderr)
	if err != nil {
		fmt.Fprintln(stderr, "opencode-lsp:", err)
		return exitFailed
	}
	fmt.Fprint(stdout, report)
	return exitOK
}

func usageReport(ctx context.Context, stderr io.Writer) (string, error) {
	opts, err := engineOptions()
	if err != nil {
		return "", err
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	root := projectRoot(workspace.Resolve(dir))
	settings := config.NewStore(prompt.Configurable(), func(p config.Problem) { fmt.Fprintln(stderr, p) }).Get(root)
	a := opts.Driver.New(settings.OpenCodePath, settings.OpenCodeURL)
	defer a.Close()
	return figures.Report(ctx, a.(agent.Meter), root, time.Now())
}
