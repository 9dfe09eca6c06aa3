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

// autoGrant is how List shows the confirmation of auto mode.
const autoGrant = "auto mode (every command that your OpenCode rules allow)"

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
	Commands []string `json:"commands"`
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

// List returns a line for auto mode, if it is confirmed, and then the commands.
func (g *Grants) List() []string {
	f := g.load()
	if f.Auto {
		return append([]string{autoGrant}, f.Commands...)
	}
	return f.Commands
}

// Revoke forgets one of List's entries.
func (g *Grants) Revoke(grant string) error {
	err := g.update(func(f *grantsFile) {
		f.Auto = f.Auto && grant != autoGrant
		f.Commands = slices.DeleteFunc(f.Commands, func(c string) bool { return c == grant })
	})
	if err != nil {
		return fmt.Errorf("The permission could not be revoked (%w); check that %s is writable.", err, g.dir)
	}
	return nil
}
