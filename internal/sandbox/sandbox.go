// Package sandbox confines a command: with bubblewrap to a private view of the
// machine, or else with Landlock to writing in a few folders. It knows what in
// the user's environment and home folder is secret, and nothing of tasks or rules.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Box runs one task's commands under bubblewrap, one at a time. They see the
// machine's files, and what they write goes to layers over the project, the
// home folder, the temporary folders and the build caches. The rest is read-only.
type Box struct {
	Root  string // the project
	Layer string // takes the writes to Root, and is the caller's to fill and read
	Dir   string // holds the other layers

	layers []string        // the folders that have one, besides Root
	hidden map[string]bool // all that we have hidden
	ended  <-chan struct{} // closed when the last command's mounts have gone
}

// A Spec is what one command gets.
type Spec struct {
	Workdir string
	Network bool
	Hidden  []string // paths, besides the user's credentials
	Mounts  []Mount  // in order, over all else
	// ReadOnly shows the project itself in place of a layer, under which changes to it need not show.
	ReadOnly bool
}

// Spare is a folder in which a Mount covers nothing.
const Spare = "/run/opencode-lsp"

// A Mount shows one path in the place of another.
type Mount struct {
	From, To string
	Writable bool // writes really reach From
}

// A Level is how far commands are confined.
type Level int

// The levels, from the weakest.
const (
	None Level = iota
	Landlock
	Bubblewrap
)

// Variable names the environment variable that lowers the level, to "landlock" or "off".
const Variable = "OPENCODE_LSP_SANDBOX"

// CheckVariable returns an error if Variable has a value that means nothing, and so lowers nothing.
func CheckVariable() error {
	if value := os.Getenv(Variable); !slices.Contains([]string{"", "on", "landlock", "off"}, strings.ToLower(value)) {
		return fmt.Errorf("%s=%q is ignored: set it to landlock or off, or unset it", Variable, value)
	}
	return nil
}

// Choose returns the strongest level that works for the box, and why that is not Bubblewrap, if so.
func (b *Box) Choose(ctx context.Context) (Level, error) {
	why := ErrTurnedOff
	switch strings.ToLower(os.Getenv(Variable)) {
	case "off":
		return None, why
	case "landlock":
	default:
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
		cmd.Env = Environ()
		if why = b.Run(cmd, Spec{Workdir: b.Root}, io.Discard); why == nil {
			return Bubblewrap, nil
		}
	}
	if HasLandlock() {
		return Landlock, why
	}
	return None, why
}

// The reasons for having no sandbox, besides what bubblewrap says.
var (
	ErrTurnedOff    = errors.New(Variable + " turns it off")
	ErrNotLinux     = errors.New("this system is not Linux")
	ErrNotInstalled = errors.New("bubblewrap is not installed")
	ErrTooOld       = errors.New("bubblewrap is older than 0.11")
)

// Wait returns once the layers are free to be changed.
func (b *Box) Wait() {
	if b.ended != nil {
		<-b.ended
	}
}

// TaskDir returns the folder of the layers that end with a task, for the caller to remove.
func (b *Box) TaskDir() string { return filepath.Join(b.Dir, "task") }

// MakeLike makes a layer's folder, unless something is there, with the permissions of the folder below it.
func MakeLike(dir, below string) error {
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	mode := fs.FileMode(0o755)
	if info, err := os.Stat(below); err == nil {
		mode = info.Mode()&(fs.ModePerm|fs.ModeSticky) | 0o700
	}
	return errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, mode))
}

// Limits are what Landlock leaves to a command that runs in a copy of a project.
// It can also write to build caches and temporary folders.
type Limits struct {
	Project  string   // cannot be read, so that no test passes on the user's files instead of the copy
	Readable []string // the exceptions to that
	Writable []string
	Kept     []string // cannot be written, even in a cache
}
