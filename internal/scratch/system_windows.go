package scratch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"unsafe"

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

// shellCommand uses Git's shell, as the rules are checked against POSIX syntax.
// The bash on PATH is often WSL's, which sees other files.
func shellCommand(ctx context.Context, line string) (*exec.Cmd, error) {
	names := []string{"sh"}
	if git, err := exec.LookPath("git"); err == nil {
		names = append(names, filepath.Join(git, "..", "..", "bin", "sh.exe"))
	}
	shell, err := findShell(names...)
	return exec.CommandContext(ctx, shell, "-c", line), err
}

// runGroup puts the command in a job, which ends when its handle closes: here, or when we die.
func runGroup(cmd *exec.Cmd) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(job) }()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var joined error
	if err := cmd.Process.WithHandle(func(process uintptr) {
		joined = windows.AssignProcessToJobObject(job, windows.Handle(process))
	}); err != nil || joined != nil {
		_ = cmd.Process.Kill() // nothing would end its children
	}
	return cmd.Wait()
}
