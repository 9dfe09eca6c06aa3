//go:build unix

package scratch

import (
	"context"
	"io/fs"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return stamp{}
	}
	mode := fs.FileMode(st.Mode).Perm()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFCHR:
		return stamp{} // a layer's mark for a file that is gone
	default:
		mode |= fs.ModeIrregular
	}
	return stamp{size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), mode: mode}
}

func symlink(target, path string) error { return os.Symlink(target, path) }

func shells() []string { return []string{"bash", "/bin/sh"} }

func shellCommand(ctx context.Context, shell, script string) *exec.Cmd {
	return exec.CommandContext(ctx, shell, "-c", script)
}

// interrupt asks the group that p leads to end.
func interrupt(p *os.Process) error { return unix.Kill(-p.Pid, unix.SIGTERM) }
