package scratch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode()}
}

// symlink leaves the link out for a user who may not make any, so that commands that need none still run.
func symlink(target, path string) error {
	if err := os.Symlink(target, path); !errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD) {
		return err
	}
	return nil
}

// shells names Git's shell, as the rules are checked against POSIX syntax.
// The bash on PATH is often WSL's, which sees other files.
func shells() []string {
	names := []string{"sh"}
	if git, err := exec.LookPath("git"); err == nil {
		names = append(names, filepath.Join(git, "..", "..", "bin", "sh.exe"))
	}
	return names
}

// shellCommand passes the script in a variable. Git's shell reads its arguments
// by other rules than Windows quotes them by, and would halve each \\.
func shellCommand(ctx context.Context, shell, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, shell, "-c", `eval "unset OPENCODE_LSP_LINE; $OPENCODE_LSP_LINE"`)
	cmd.Env = []string{"OPENCODE_LSP_LINE=" + script}
	return cmd
}

func interrupt(p *os.Process) error { return p.Kill() }
