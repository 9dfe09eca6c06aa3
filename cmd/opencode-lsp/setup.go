package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"opencode-lsp/clients/helix"
)

func setupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "setup helix", Short: "Print the Helix config, or merge it into yours", Long: "Prints what Helix's languages.toml needs.",
		ValidArgs: []string{"helix"}, Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("setup takes one editor's name")
			} else if args[0] != "helix" {
				return fmt.Errorf("there is no set-up command for %q, but docs/editors has a page for each editor", args[0])
			}
			return nil
		},
	}
	keys := cmd.Flags().Bool("keys", false, "print what its config.toml needs instead: key bindings and progress")
	write := cmd.Flags().Bool("write", false, "merge both into your own files, and keep a backup of each")
	cmd.MarkFlagsMutuallyExclusive("keys", "write")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch stdout := cmd.OutOrStdout(); {
		case *keys:
			fmt.Fprint(stdout, helix.Config())
		case !*write:
			fmt.Fprint(stdout, helix.Languages(ownCommand()))
		default:
			if err := installHelix(stdout); err != nil {
				return failed(cmd.ErrOrStderr(), fmt.Errorf("%w.\nMend that, or copy in what `opencode-lsp setup helix` prints", err))
			}
		}
		return nil
	}
	return cmd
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
