// Package scratch keeps private copies of a project, in which commands run on
// unsaved text without touching the user's files. It is no sandbox.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// A Pool lends copies, each to one task at a time. It is safe for concurrent
// use, and servers can share its folder: each holds a lock on its own copies,
// and a copy that nobody holds is a killed server's.
type Pool struct {
	dir store.Dir

	mu     sync.Mutex // guards the fields below
	idle   []*Copy
	closed bool
}

// NewPool returns a pool whose copies are all that dir holds.
func NewPool(dir store.Dir) *Pool { return &Pool{dir: dir} }

// Take lends a copy of root, a path with symlinks resolved. Sync fills it.
func (p *Pool) Take(ctx context.Context, root string) (*Copy, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the server is shutting down")
	}
	if i := slices.IndexFunc(p.idle, func(c *Copy) bool { return c.root == root }); i >= 0 {
		c := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		c.used = true
		return c, nil
	}
	if err := p.dir.Make(); err != nil {
		return nil, err
	}
	var c *Copy
	err := p.sweepAnd(ctx, func() (err error) {
		c, err = p.claim(root)
		return err
	})
	return c, err
}

// claim takes the first free one of root's slots. They are numbered rather than
// random because compilers' caches go by path.
func (p *Pool) claim(root string) (*Copy, error) {
	home := workspace.Resolve(string(p.dir))
	for n := 0; ; n++ {
		slot := filepath.Join(home, fmt.Sprintf("%s-%d", store.Key(root), n))
		if _, err := os.Lstat(slot); err == nil {
			continue
		}
		lock := flock.New(slot + lockSuffix)
		if held, err := lock.TryLock(); err != nil {
			return nil, err
		} else if held {
			// Some tools name what they build after its folder.
			c := &Copy{pool: p, lock: lock, root: root, dir: filepath.Join(slot, filepath.Base(root))}
			c.files, c.mirrors = map[string]*file{}, map[string]mirror{}
			return c, nil
		}
	}
}

const lockSuffix = ".lock"

// sweepAnd removes the copies that nobody holds and calls then, while no other
// server can make or remove a lock.
func (p *Pool) sweepAnd(ctx context.Context, then func() error) error {
	guard := flock.New(p.dir.Path("guard"))
	if _, err := guard.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	entries, err := os.ReadDir(string(p.dir))
	for _, entry := range entries {
		slot, isLock := strings.CutSuffix(p.dir.Path(entry.Name()), lockSuffix)
		if !isLock {
			continue
		}
		lock := flock.New(slot + lockSuffix)
		if free, _ := lock.TryLock(); free {
			gone := removeAll(slot) == nil
			if lock.Unlock() == nil && gone {
				_ = os.Remove(lock.Path()) // or else the next sweep does
			}
		}
	}
	if err == nil {
		err = then()
	}
	return errors.Join(err, guard.Unlock())
}

// Release gives the copy back, for a later task to bring up to date.
func (c *Copy) Release() {
	p := c.pool
	p.mu.Lock()
	p.idle = append(p.idle, c)
	closed := p.closed
	p.mu.Unlock()
	if closed {
		p.Close()
	}
}

// Close removes the copies; one that is lent goes when it is released. What
// cannot be removed now is left to the next server.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		_ = c.lock.Unlock()
	}
	p.idle, p.closed = nil, true
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = p.sweepAnd(ctx, func() error { return nil })
}

// removeAll also removes the read-only folders that some tools leave. It follows no symlink.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second try reports what stays
		}
		return nil
	})
	return os.RemoveAll(path)
}
