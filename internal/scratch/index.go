package scratch

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync/atomic"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/workspace"
)

const (
	maxIndexed = 2_000_000
	maxScanned = 1 << 20 // the largest file that is searched for a key
)

var errTooMany = fmt.Errorf("the workspace has more than %d files, counting ignored ones", maxIndexed)

// An index lists all of a project's files, ignored ones too, since any of them
// may have to be withheld. A pool's trees share it.
type index struct {
	root, skip string // skip is the pool's own folder
	background *safe.Scope
	doubted    atomic.Bool

	turn      chan struct{} // a lock that can be given up on; guards the fields below
	folders   map[string]*folder
	histories map[string]*history // by the top of the work tree
}

// A folder is one folder's listing. It never changes once read has returned it.
type folder struct {
	path    string // relative, with forward slashes
	stamp   stamp
	files   []entry // in order
	folders []string
	hasGit  bool
}

// An entry is a file or a symlink.
type entry struct {
	path      string
	stamp     stamp
	ignored   bool
	sensitive bool // it seems to hold a private key or credentials
	fixture   bool // it would be sensitive, but is committed for tests, which need it
	known     bool // the three above are
}

// A listing is the index at one time.
type listing struct {
	folders   []*folder // each before those in it
	byPath    map[string]*folder
	histories []*history
}

func newIndex(root, skip string, background *safe.Scope) *index {
	return &index{root: root, skip: skip, background: background, turn: make(chan struct{}, 1), histories: map[string]*history{}}
}

// doubt makes the next read a thorough one.
func (x *index) doubt() { x.doubted.Store(true) }

// read brings the index up to date. Unless thorough, it looks only into the folders that
// have changed, and so finds every new name, but not a file that was written in place.
func (x *index) read(ctx context.Context, thorough bool) (l listing, err error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return l, ctx.Err()
	}
	thorough = x.doubted.Swap(false) || thorough
	var fresh []*folder
	count := 0
	for level := []string{"."}; len(level) > 0; {
		found := make([]*folder, len(level))
		if err := each(ctx, len(level), func(i int) error { found[i] = x.list(level[i], thorough); return nil }); err != nil {
			return l, err
		}
		level = nil
		for _, f := range found {
			if f != x.folders[f.path] {
				fresh = append(fresh, f)
			}
			level, count = append(level, f.folders...), count+len(f.files)
		}
		if l.folders = append(l.folders, found...); count > maxIndexed {
			return l, errTooMany
		}
	}
	if len(fresh) > 0 {
		if err := x.classify(ctx, l.folders, fresh); err != nil {
			return l, err
		}
		x.folders = make(map[string]*folder, len(l.folders))
		for _, f := range l.folders {
			x.folders[f.path] = f
		}
	}
	l.byPath, l.histories = x.folders, x.repositories(l.folders)
	return l, nil
}

// list returns a folder's listing, which is the known one if nothing has changed.
func (x *index) list(rel string, thorough bool) *folder {
	dir := join(x.root, rel)
	old, f := x.folders[rel], folder{path: rel, stamp: stampOf(dir)}
	if old != nil && old.stamp == f.stamp && !(thorough && slices.ContainsFunc(old.files, func(e entry) bool { return e.stamp != stampOf(join(x.root, e.path)) })) {
		return old
	}
	listed := f
	if f.stamp.isRecent() {
		listed.stamp = stamp{} // it can change again and keep its stamp
	}
	before := map[string]entry{}
	if old != nil {
		for _, e := range old.files {
			before[e.path] = e
		}
	}
	children, _ := os.ReadDir(dir) // what we cannot list, a command cannot
	for _, child := range children {
		switch name := path.Join(rel, child.Name()); {
		case child.Name() == ".git":
			listed.hasGit = true
		case child.IsDir() && join(x.root, name) != x.skip:
			listed.folders = append(listed.folders, name)
		case child.Type()&^fs.ModeSymlink == 0:
			e, now := before[name], stampOf(join(x.root, name))
			if e.stamp != now || now.isRecent() {
				e = entry{path: name, stamp: now}
			}
			if now != (stamp{}) {
				listed.files = append(listed.files, e)
			}
		}
	}
	return &listed
}

// classify finds out which of the new files are ignored, and which are sensitive.
func (x *index) classify(ctx context.Context, all, fresh []*folder) error {
	isNewRule := func(e entry) bool { return !e.known && path.Base(e.path) == ".gitignore" }
	anew := slices.ContainsFunc(fresh, func(f *folder) bool { return slices.ContainsFunc(f.files, isNewRule) })
	if anew {
		fresh = all
		for i, f := range all {
			copied := *f
			copied.files, all[i] = slices.Clone(f.files), &copied
		}
	}
	var entries []*entry
	var names []string
	for _, f := range fresh {
		for i := range f.files {
			if e := &f.files[i]; anew || !e.known {
				entries, names = append(entries, e), append(names, e.path)
			}
		}
	}
	ignored := project.Ignored(ctx, x.root, names)
	err := each(ctx, len(entries), func(i int) error {
		e := entries[i]
		e.ignored, e.known = ignored[e.path], true
		if e.sensitive, e.fixture = false, false; e.ignored && isPackage(e.path) {
			return nil
		}
		var content string
		if built := e.ignored && project.IsGenerated(e.path); e.stamp.mode.IsRegular() && e.stamp.size <= maxScanned && !built {
			content, _ = workspace.ReadDisk(join(x.root, e.path)) // no key is binary
		}
		e.sensitive = isSensitive(e.path, content, e.ignored)
		return nil
	})
	tracked := map[string][]string{}
	for _, e := range entries {
		if dir, name := path.Split(e.path); e.sensitive && !e.ignored && project.IsForTests(e.path) {
			if tracked[dir] == nil {
				tracked[dir] = project.Tracked(ctx, join(x.root, dir))
			}
			e.fixture = slices.Contains(tracked[dir], name)
			e.sensitive = !e.fixture
		}
	}
	return cmp.Or(err, ctx.Err())
}

func isSensitive(name, content string, ignored bool) bool {
	return project.HoldsKey(content) || project.StoresCredentials(name, content) || ignored && project.LooksSecret(name, content)
}

// repositories returns the history of each repository that a command could read: the
// one around the project and those in it. It starts to read any that is new.
func (x *index) repositories(folders []*folder) (found []*history) {
	var tops []string
	if top, ok := workspace.Repository(x.root); ok && top != x.root {
		tops = append(tops, top)
	}
	for _, f := range folders {
		if f.hasGit && !project.IsInstalled(f.path) && !project.IsGenerated(f.path) {
			tops = append(tops, workspace.ResolveIn(x.root, f.path))
		}
	}
	for _, top := range tops {
		if x.histories[top] == nil {
			x.histories[top] = newHistory(top, x.background)
		}
		found = append(found, x.histories[top])
	}
	return found
}
