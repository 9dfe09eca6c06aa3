// Package scratch runs commands on a task's view of a project, and says what they
// changed, without touching the user's files. The view is a layer over the project
// in a sandbox, or where there can be none, a copy of the project.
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

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// A Pool lends trees, each to one task at a time. It is safe for concurrent
// use, and servers can share its folder: each holds a lock on its own trees,
// and a tree that nobody holds is a killed server's.
type Pool struct {
	dir        store.Dir
	background *safe.Scope

	mu      sync.Mutex // guards the fields below
	idle    []*Tree
	indexes map[string]*index // by workspace
	widened map[string]bool   // by workspace
	closed  bool
}

// NewPool returns a pool whose trees are all that dir holds.
func NewPool(dir store.Dir) *Pool {
	return &Pool{dir: dir, background: safe.NewScope(func(error) {}), indexes: map[string]*index{}, widened: map[string]bool{}}
}

// Prepare starts to look through a workspace, so that a task's first command need not wait for that.
func (p *Pool) Prepare(root string) {
	x := p.index(root)
	x.doubt()
	p.background.Go(func() { _, _ = x.read(p.background, false) }) // a command meets the same error
}

func (p *Pool) index(root string) *index {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.indexes[root] == nil {
		p.indexes[root] = newIndex(surroundings(p.background, root), workspace.Resolve(string(p.dir)), p.background)
	}
	return p.indexes[root]
}

// widen gives a workspace, once, the index that a copy of it needs.
func (p *Pool) widen(root string) *index {
	p.mu.Lock()
	defer p.mu.Unlock()
	if x := p.indexes[root]; !p.widened[root] {
		if top := superproject(x.root, root); top != x.root {
			p.indexes[root] = newIndex(top, x.skip, p.background)
		}
	}
	p.widened[root] = true
	return p.indexes[root]
}

// narrow gives a workspace an index of less than x, which is too large: of its surroundings, or else of itself alone.
func (p *Pool) narrow(root string, x *index) *index {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.indexes[root] == x {
		top := surroundings(p.background, root)
		if len(top) <= len(x.root) {
			top = root
		}
		p.indexes[root] = newIndex(top, x.skip, p.background)
	}
	return p.indexes[root]
}

// Take lends a tree for a workspace, whose path has its symlinks resolved. Sync fills it.
func (p *Pool) Take(ctx context.Context, root string) (*Tree, error) {
	t, err := p.take(ctx, root, p.index(root))
	if err != nil || t.used {
		return t, err
	}
	t.box = &sandbox.Box{Root: t.root, Layer: t.dir, Dir: t.own("box")}
	if t.level, t.whyNot = t.box.Choose(ctx); ctx.Err() != nil {
		return nil, errors.Join(ctx.Err(), t.lock.Unlock())
	} else if !t.layered() {
		t.useIndex(p.widen(root))
	}
	return t, nil
}

func (p *Pool) take(ctx context.Context, root string, x *index) (*Tree, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the server is shutting down")
	}
	if i := slices.IndexFunc(p.idle, func(t *Tree) bool { return t.workspace == root }); i >= 0 {
		t := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		t.used = true
		return t, nil
	}
	if err := p.dir.Make(); err != nil {
		return nil, err
	}
	t := &Tree{pool: p, workspace: root, files: map[string]*file{}, shadows: map[string]*shadow{}}
	err := p.sweepAnd(ctx, func() error { return p.claim(t) })
	t.useIndex(x)
	return t, err
}

// claim takes the first free one of a workspace's slots. They are numbered
// rather than random because compilers' caches go by path.
func (p *Pool) claim(t *Tree) error {
	home := workspace.Resolve(string(p.dir))
	for n := 0; ; n++ {
		t.slot = filepath.Join(home, fmt.Sprintf("%s-%d", store.Key(t.workspace), n))
		if _, err := os.Lstat(t.slot); err == nil {
			continue
		}
		t.lock = flock.New(t.slot + lockSuffix)
		if held, err := t.lock.TryLock(); held || err != nil {
			return err
		}
	}
}

const lockSuffix = ".lock"

// sweepAnd removes the trees that nobody holds and calls then, while no other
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

// Release gives the tree back, for a later task to bring up to date.
func (t *Tree) Release() {
	p := t.pool
	p.mu.Lock()
	p.idle = append(p.idle, t)
	closed := p.closed
	p.mu.Unlock()
	if closed {
		p.Close()
	}
}

// Close removes the trees; one that is lent goes when it is released. What
// cannot be removed now is left to the next server.
func (p *Pool) Close() {
	p.background.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.idle {
		_ = t.lock.Unlock()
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
