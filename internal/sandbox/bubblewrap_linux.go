package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/process"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// launcher runs a command with its output on descriptor 4, and then ends all that
// it left running. Bubblewrap's own output stays open until the layers are
// unmounted, which flushes their disk, and the result should not wait for that.
const launcher = `exec >&4 2>&4 4>&-; printf .; "$@"; code=$?; kill -s KILL -- -1 2>/dev/null; exit $code`

// Run runs cmd in the box, with both its streams sent to out. An error means that it did not start.
func (b *Box) Run(cmd *exec.Cmd, spec Spec, out io.Writer) error {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return ErrNotInstalled
	}
	b.Wait()
	arguments, err := b.arguments(spec)
	if err != nil {
		return err
	}
	cmd.Path, cmd.Args = program, slices.Concat([]string{program}, arguments, []string{"--", "/bin/sh", "-c", launcher, "sh", cmd.Path}, cmd.Args[1:])
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	faults, faultsEnd, err := os.Pipe()
	if err != nil {
		return errors.Join(err, outputEnd.Close())
	}
	cmd.Stderr, cmd.ExtraFiles = faultsEnd, []*os.File{outputEnd}
	var kill func()
	start := func() (err error) { kill, err = process.Start(cmd); return err }
	if spec.Network {
		err = withoutAbstractSockets(start)
	} else {
		err = start()
	}
	_, _ = outputEnd.Close(), faultsEnd.Close()
	if err != nil {
		return errors.Join(err, faults.Close())
	}
	var fault []byte
	ended := make(chan struct{})
	b.ended = ended
	safe.Go(func() {
		defer close(ended)
		fault, _ = io.ReadAll(faults)
		_ = faults.Close()
	})
	var copying safe.Group
	copying.Go(func() error {
		if _, err := io.CopyN(io.Discard, output, 1); err != nil { // the launcher's dot
			return err
		}
		_, err := io.Copy(out, output)
		return err
	})
	_ = cmd.Wait() // the caller reads the exit code
	kill()
	if copying.Wait() != nil {
		b.Wait()
		reason, _, _ := strings.Cut(strings.TrimPrefix(string(fault), "bwrap: "), "\n")
		if strings.HasPrefix(reason, "Unknown option") {
			return ErrTooOld
		}
		return fmt.Errorf("bubblewrap says: %s", cmp.Or(reason, "it failed"))
	}
	return nil
}

func (b *Box) arguments(spec Spec) ([]string, error) {
	args := []string{"--unshare-all", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"}
	if spec.Network {
		args = append(args, "--share-net")
	}
	args = append(args, keptInRun()...)
	b.layers = layered(b.Root, mountPoints())
	for _, dir := range append(slices.Clone(b.layers), b.Root) {
		if dir == b.Root && spec.ReadOnly {
			args = append(args, "--ro-bind", dir, dir)
			continue
		}
		work := filepath.Join(b.Dir, "work", store.Key(dir))
		if err := errors.Join(os.MkdirAll(work, 0o700), MakeLike(b.layer(dir), dir)); err != nil {
			return nil, err
		}
		args = append(args, "--overlay-src", dir, "--overlay", b.layer(dir), work, dir)
	}
	masks, err := b.masks(spec)
	args = append(args, masks...)
	for _, m := range spec.Mounts {
		if m.Writable {
			args = append(args, "--bind", m.From, m.To)
		} else {
			args = append(args, "--ro-bind", m.From, m.To)
		}
	}
	return append(args, "--chdir", spec.Workdir), err
}

// masks hides what a command must not see: by a whiteout where a layer lies over it, and else by a mount.
func (b *Box) masks(spec Spec) (args []string, err error) {
	s := findSecrets(b.Root)
	tickets, _ := filepath.Glob("/tmp/krb5cc*") // the pattern is valid
	home, _ := os.UserHomeDir()
	holdsHome := contains(b.Root, workspace.Resolve(home))
	hidden := slices.DeleteFunc(slices.Concat(s.hidden, tickets), func(path string) bool {
		return contains(b.Root, path) && !holdsHome // such as a project of dotfiles
	})
	hidden = append(hidden, spec.Hidden...)
	// No connection passes through a layer, but one does through a read-only mount.
	hidden = append(hidden, slices.DeleteFunc(sockets(), func(path string) bool { return b.over(path) != "" && (b.over(path) != b.Root || !spec.ReadOnly) })...)
	slices.Sort(hidden)
	var done []string
	if b.hidden == nil {
		b.hidden = map[string]bool{}
	}
	for _, path := range hidden {
		info, err := os.Lstat(path)
		switch dir := b.over(path); {
		case err != nil || anyContains(done, path) || contains(path, b.Root):
			continue
		case dir != "" && dir != b.Root && dir != path:
			if err := cover(b.layer(dir), dir, path); err != nil {
				return nil, err
			}
		case info.Mode()&fs.ModeSymlink != 0, dir == "" && anyContains([]string{"/run", "/dev", "/proc"}, path):
		case info.IsDir():
			args = append(args, "--tmpfs", path)
		default:
			args = append(args, "--ro-bind", os.DevNull, path)
		}
		done, b.hidden[path] = append(done, path), true
	}
	for path, content := range s.redacted {
		if name, dir := store.Key(path), store.Dir(b.Dir).Sub("settings"); !anyContains(done, path) {
			if err := dir.Write(name, []byte(content)); err != nil {
				return nil, err
			}
			args = append(args, "--ro-bind", dir.Path(name), path)
		}
	}
	return args, nil
}

// keptInRun shows again what programs need of /run: some systems keep their programs or their name servers there.
func keptInRun() (args []string) {
	entries, _ := os.ReadDir("/run")
	for _, e := range entries {
		if target, err := os.Readlink("/run/" + e.Name()); err == nil {
			args = append(args, "--symlink", target, "/run/"+e.Name())
		}
	}
	for _, path := range append(filepath.SplitList(os.Getenv("PATH")), workspace.Resolve("/etc/resolv.conf")) {
		rest, inRun := strings.CutPrefix(path, "/run/")
		first, _, _ := strings.Cut(rest, "/")
		if _, notLink := os.Readlink("/run/" + first); inRun && notLink != nil {
			if target := workspace.Resolve(path); target != path {
				args = append(args, "--symlink", target, path)
			} else {
				args = append(args, "--ro-bind-try", path, path)
			}
		}
	}
	return args
}

// sockets returns the paths on which anything listens.
func sockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	paths := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		if before, path, found := strings.Cut(line, " /"); found && !strings.Contains(before, "@") {
			paths["/"+strings.TrimSuffix(path, "\n")] = true
		}
	}
	return slices.DeleteFunc(resolved(slices.Collect(maps.Keys(paths))...), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || info.Mode()&fs.ModeSocket == 0
	})
}
