package servers

import (
	"context"
	"io"
	"os"
	"os/exec"

	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/process"
	"opencode-lsp/internal/project"
)

// launcher returns how a workspace's server is started, whether that is in a sandbox, and what to call once it has ended.
func (p *Pool) launcher(_ context.Context, k key) (launch langserver.Launcher, confined bool, release func()) {
	return func(ctx context.Context, program langserver.Program, stdin *os.File, stdout io.Writer) error {
		cmd := exec.CommandContext(ctx, program.Command[0], program.Command[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.WaitDelay = k.root, append(project.Environ(), program.Env...), stdin, stdout, 1
		if cmd.Err != nil {
			return cmd.Err
		}
		kill, err := process.Start(cmd)
		if err != nil {
			return err
		}
		defer kill()
		return cmd.Wait()
	}, false, func() {}
}
