package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"

	"opencode-lsp/clients/helix"
)

const setupUsage = `Usage: opencode-lsp setup helix [--write | --keys]

Prints what Helix's languages.toml needs.

  --keys   print what its config.toml needs instead: key bindings and progress
  --write  merge both into your own files, and keep a backup of each
`

// setup prints or writes an editor's configuration, and returns the exit code.
func setup(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("setup", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {}
	write, keys := flags.Bool("write", false, ""), flags.Bool("keys", false, "")
	err, editor := flags.Parse(args), flags.Arg(0)
	if err == nil && editor != "" {
		err = flags.Parse(flags.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, setupUsage)
	case err != nil || editor != "helix" || flags.NArg() > 0 || *write && *keys:
		if editor != "" && editor != "helix" {
			fmt.Fprintf(stderr, "There is no set-up command for %q; docs/editors has a page for each editor.\n", editor)
		}
		fmt.Fprint(stderr, setupUsage)
		return exitUsage
	case *keys:
		fmt.Fprint(stdout, helix.Config())
	case !*write:
		fmt.Fprint(stdout, helix.Languages(ownCommand()))
	default:
		if err := installHelix(stdout); err != nil {
			fmt.Fprintf(stderr, "opencode-lsp: %v.\nMend that, or copy in what `opencode-lsp setup helix` prints.\n", err)
			return exitFailed
		}
	}
	return exitOK
}

func installHelix(stdout io.Writer) error {
	dir, err := helix.Dir()
	if err != nil {
		return err
	}
	report, err := helix.Install(dir, ownCommand())
	for _, sentence := range report {
		fmt.Fprintln(stdout, sentence)
	}
	if err == nil {
		fmt.Fprintln(stdout, "Restart Helix, then press Space a on a function.")
	}
	return err
}

// ownCommand returns how an editor can start this program: by name if it is on PATH.
func ownCommand() string {
	const name = "opencode-lsp"
	if _, err := exec.LookPath(name); err != nil {
		if path, err := os.Executable(); err == nil {
			return path
		}
	}
	return name
}
