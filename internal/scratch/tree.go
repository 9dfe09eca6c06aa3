package scratch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/workspace"
)

// A Tree is the files that one task's commands see. One goroutine uses it at a time.
//
// Its root can lie above the workspace, as a repository's top does. Inside the
// package, paths are relative to that root. Its callers use names: relative to
// the workspace with forward slashes, or absolute for a file outside it.
type Tree struct {
	pool      *Pool
	lock      *flock.Flock
	slot      string // holds all that is the tree's own
	workspace string
	root, dir string // dir stands for root: it is the layer or the copy
	prefix    string // the workspace's path in root: "" or "a/b/"
	index     *index

	level  sandbox.Level
	whyNot error // the level is not higher
	box    *sandbox.Box

	files   map[string]*file
	shadows map[string]*shadow // by the top of the work tree
	round   int                // counts calls of Sync
	used    bool               // by another task, since the last Sync
	named   []string           // the paths in the task's lines
	dirty   bool               // a command has run since files was last known to be right

	// As of the last Sync:
	view     View
	listing  listing
	doubted  map[*folder][]entry // the files that the view may withhold
	shared   []string            // folders of packages that a copy only links to
	notes    []string            // what the commands lack, for the model
	mounts   []sandbox.Mount
	covered  []string // absolute paths that the sandbox hides
	readable []string // what a command in a copy needs of the user's project
	began    int64    // by the file system's clock
}

// A file is what we know of one path in the tree.
type file struct {
	source  source // what it was made from
	stamp   stamp  // of ours; zero if there is none
	stale   bool   // it must be made again
	ignored bool   // by git, so that a change to it is build output
	output  bool   // a command built it, and it stays until the task ends
	round   int    // the last that wanted it
}

// A source is a text, or the user's file as it was at some time, or nothing.
type source struct {
	stamp  stamp
	text   string
	mode   fs.FileMode // of a text that does not take the user's file's
	isText bool
	absent bool // whatever the user has
}

// A View is how a task sees the project.
type View struct {
	// Texts lie over the disk.
	Texts map[string]Text
	// Admit says whether commands may see a file, which is sensitive if it seems to hold
	// a key or credentials. Nil admits all. It is called concurrently.
	Admit func(name string, sensitive bool) bool
	// Doubt says whether Admit could refuse a file that is not sensitive. Nil doubts all.
	// Its answers are kept for as long as Rules, which stands for what it goes by, stays the same.
	Doubt func(name string) bool
	Rules string
	// Hidden are absolute paths outside the project that a sandbox hides.
	Hidden []string
}

// A Text is a file's content as an editor holds it.
type Text struct {
	Content string
	Gone    bool        // there is no such file
	Like    string      // the absolute path of the file whose line ends and mode it takes, if not its own
	Mode    fs.FileMode // if it has another than that
}

// A want is what a path in the tree should be.
type want struct {
	path    string
	source  source
	like    string
	ignored bool
	file    *file
}

func (t *Tree) useIndex(x *index) {
	// Some tools name what they build after its folder.
	t.index, t.root, t.dir, t.prefix = x, x.root, filepath.Join(t.slot, "tree", filepath.Base(x.root)), ""
	if rel, _ := workspace.Rel(t.root, t.workspace); rel != "." {
		t.prefix = rel + "/"
	}
}

// Level returns how far commands are confined, and why they have no sandbox, if so.
func (t *Tree) Level() (sandbox.Level, error) { return t.level, t.whyNot }

func (t *Tree) layered() bool { return t.level == sandbox.Bubblewrap }

// Sync makes the tree show v, touching only what differs. It returns, in order,
// the names that it leaves out, such as those not admitted.
func (t *Tree) Sync(ctx context.Context, v View) (missing []string, err error) {
	if v.Admit == nil {
		v.Admit = func(string, bool) bool { return true }
	}
	if v.Doubt == nil {
		v.Doubt = func(string) bool { return true }
	}
	if v.Rules != t.view.Rules {
		t.doubted = nil
	}
	t.view, t.notes = v, nil
	t.box.Wait()
	if err := t.reset(ctx); err != nil {
		return nil, err
	}
	wants, withheld, err := t.survey(ctx)
	for (errors.Is(err, ErrTooLarge) || errors.Is(err, errTooMany)) && t.prefix != "" && t.round == 0 {
		t.useIndex(t.pool.narrow(t.workspace, t.index))
		t.box.Root, t.box.Layer = t.root, t.dir
		wants, withheld, err = t.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	t.dirty = true
	if err := (&writer{Tree: t, folders: map[string]bool{}}).apply(ctx, wants); err != nil {
		return nil, err
	}
	for _, w := range wants {
		if !w.source.absent && w.file.source != (source{}) && w.file.stamp == (stamp{}) && !w.file.output {
			missing = append(missing, w.path)
		}
	}
	if err := errors.Join(t.syncGit(ctx, withheld, missing), t.settle()); err != nil {
		return nil, err
	}
	t.dirty, t.used = false, false
	missing = append(missing, withheld...)
	for i, rel := range missing {
		missing[i] = t.name(rel)
	}
	slices.Sort(missing)
	return missing, nil
}

// reset drops what another task has left, and marks what a command that was cut short has changed.
func (t *Tree) reset(ctx context.Context) error {
	if t.used {
		t.named = nil
		for _, s := range t.shadows {
			s.built = false
		}
		if err := errors.Join(removeAll(t.box.TaskDir()), removeAll(t.own("tmp"))); err != nil {
			return err
		}
		if t.layered() {
			t.files = map[string]*file{}
			return removeAll(t.dir)
		}
	} else if !t.dirty {
		return nil
	}
	changed, _, err := t.scan(ctx)
	for _, rel := range changed {
		f := t.files[rel]
		f.stamp, f.stale, f.output = stampOf(t.path(rel)), true, f.output || f.ignored
	}
	return err
}

// survey returns what the tree should have, and the files that the view withholds.
func (t *Tree) survey(ctx context.Context) (wants []want, withheld []string, err error) {
	if t.listing, err = t.index.read(ctx, !t.layered()); err != nil {
		return nil, nil, err
	}
	refused, err := t.judge(ctx)
	if err != nil {
		return nil, nil, err
	}
	special := map[string]want{}
	for _, e := range refused {
		special[e.path] = want{path: e.path, source: source{absent: true}, ignored: e.ignored}
	}
	for name, text := range t.view.Texts {
		rel := t.prefix + name
		e := t.listed(rel)
		w := want{path: rel, source: source{text: text.Content, mode: text.Mode, isText: true}, like: text.Like, ignored: e.ignored}
		if delete(special, rel); text.Gone {
			w.source = source{absent: true}
		} else if !t.view.Admit(name, !e.fixture && isSensitive(rel, text.Content, e.ignored)) {
			w.source, withheld = source{absent: true}, append(withheld, rel)
		}
		wants = append(wants, w)
	}
	for rel, w := range special {
		wants, withheld = append(wants, w), append(withheld, rel)
	}
	for _, w := range wants {
		special[w.path] = w
	}
	if t.layered() {
		return t.layerWants(special), withheld, nil
	}
	wants, err = t.copyWants(special)
	return wants, withheld, err
}

// judge returns the files on disk that the view does not admit.
func (t *Tree) judge(ctx context.Context) ([]entry, error) {
	folders := t.listing.folders
	doubted := make([][]entry, len(folders))
	err := each(ctx, len(folders), func(i int) error {
		var known bool
		if doubted[i], known = t.doubted[folders[i]]; !known {
			for _, e := range folders[i].files {
				if e.sensitive || t.view.Doubt(t.name(e.path)) {
					doubted[i] = append(doubted[i], e)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.doubted = make(map[*folder][]entry, len(folders))
	for i, f := range folders {
		t.doubted[f] = doubted[i]
	}
	return slices.DeleteFunc(slices.Concat(doubted...), func(e entry) bool { return t.view.Admit(t.name(e.path), e.sensitive) }), nil
}

// listed returns the index's entry for a path, or a zero one.
func (t *Tree) listed(rel string) entry {
	if f := t.listing.byPath[path.Dir(rel)]; f != nil {
		if i := slices.IndexFunc(f.files, func(e entry) bool { return e.path == rel }); i >= 0 {
			return f.files[i]
		}
	}
	return entry{}
}

// under calls use with each of the user's files in a folder, at any depth.
func (t *Tree) under(rel string, use func(entry)) {
	if f := t.listing.byPath[rel]; f != nil {
		for _, e := range f.files {
			use(e)
		}
		for _, inner := range f.folders {
			t.under(inner, use)
		}
	}
}

// name returns what callers call a path.
func (t *Tree) name(rel string) string {
	if t.prefix == "" {
		return rel
	}
	if name, inside := project.Under(rel, t.prefix[:len(t.prefix)-1]); inside {
		return name
	}
	return filepath.ToSlash(t.original(rel))
}

func (t *Tree) path(rel string) string     { return join(t.dir, rel) }
func (t *Tree) original(rel string) string { return join(t.root, rel) }

// own returns the path of something that the tree keeps beside its files.
func (t *Tree) own(name string) string { return join(t.slot, name) }

// join is filepath.Join for parts that are clean already, as it runs for every file.
func join(dir, rel string) string {
	if rel == "." {
		return dir
	}
	return dir + string(os.PathSeparator) + filepath.FromSlash(rel)
}
