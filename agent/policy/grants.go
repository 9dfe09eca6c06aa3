package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/store"
)

const grantsVersion = 1

// How List shows the grants that are no exact line.
const (
	autoGrant    = "auto mode (every command that your OpenCode rules allow)"
	sandboxGrant = "every command in the sandbox"
	inSandbox    = " (in the sandbox)"
	anyArguments = " * (with any arguments)"
)

// Grants are what the user has always allowed in one workspace. The file is read
// at each use, so that two editors agree. A nil Grants remembers nothing.
type Grants struct {
	dir        store.Dir
	name, root string
}

type grantsFile struct {
	Version  int      `json:"version"`
	Root     string   `json:"root"`
	Auto     bool     `json:"auto"`
	Commands []string `json:"commands"` // exact lines, wherever they run

	Prefixes        []string `json:"prefixes,omitempty"` // words that any arguments may follow
	Sandbox         bool     `json:"sandbox,omitempty"`
	SandboxCommands []string `json:"sandboxCommands,omitempty"`
}

func (f grantsFile) Current() bool { return f.Version == grantsVersion }

// OpenGrants returns root's grants, which are kept in dir.
func OpenGrants(dir store.Dir, root string) *Grants {
	return &Grants{dir: dir, name: store.Key(root) + ".json", root: root}
}

// load takes a file that is missing, damaged or of another format to grant nothing.
func (g *Grants) load() grantsFile {
	if g == nil {
		return grantsFile{}
	}
	if f, ok := store.ReadJSON[grantsFile](g.dir, g.name); ok && f.Root == g.root {
		return f
	}
	return grantsFile{Version: grantsVersion, Root: g.root}
}

// update holds a lock, lest one editor's grant bring back what another revokes.
func (g *Grants) update(change func(*grantsFile)) error {
	if g == nil {
		return nil
	}
	if err := g.dir.Make(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lock := flock.New(g.dir.Path(g.name + ".lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	f := g.load()
	change(&f)
	return errors.Join(g.dir.WriteJSON(g.name, f), lock.Unlock())
}

// List returns a line for each grant, the widest first.
func (g *Grants) List() (grants []string) {
	f := g.load()
	if f.Auto {
		grants = append(grants, autoGrant)
	}
	if f.Sandbox {
		grants = append(grants, sandboxGrant)
	}
	for _, prefix := range f.Prefixes {
		grants = append(grants, prefix+anyArguments)
	}
	for _, line := range f.SandboxCommands {
		grants = append(grants, line+inSandbox)
	}
	return append(grants, f.Commands...)
}

// Revoke forgets one of List's entries.
func (g *Grants) Revoke(grant string) error {
	err := g.update(func(f *grantsFile) {
		f.Auto = f.Auto && grant != autoGrant
		f.Sandbox = f.Sandbox && grant != sandboxGrant
		f.Prefixes = slices.DeleteFunc(f.Prefixes, func(p string) bool { return p+anyArguments == grant })
		f.SandboxCommands = slices.DeleteFunc(f.SandboxCommands, func(c string) bool { return c+inSandbox == grant })
		f.Commands = slices.DeleteFunc(f.Commands, func(c string) bool { return c == grant })
	})
	if err != nil {
		return fmt.Errorf("The permission could not be revoked (%w); check that %s is writable.", err, g.dir)
	}
	return nil
}
