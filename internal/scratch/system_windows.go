package scratch

import (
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

func interrupt(p *os.Process) error { return p.Kill() }
