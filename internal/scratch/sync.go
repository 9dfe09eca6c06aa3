package scratch

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/workspace"
)

// The limits of a copy.
const (
	MaxFiles = 100_000
	MaxSize  = 2 << 30
	// maxIgnoredSize lets generated source through, and keeps built programs out.
	maxIgnoredSize = 1 << 20
)

// ErrTooLarge is returned for a project past the limits.
var ErrTooLarge = fmt.Errorf("the workspace is too large to copy (over %d files or %d GB, not counting ignored folders)", MaxFiles, MaxSize>>30)

// A Copy is one private copy of a project. One goroutine uses it at a time.
type Copy struct {
	pool      *Pool
	lock      *flock.Flock
	root, dir string
	files     map[string]*file  // by relative path
	mirrors   map[string]mirror // likewise
	round     int               // counts calls of Sync
	checked   time.Time         // when the copy was last known to be as files says
	leftOut   []string          // by the last Collect
	used      bool              // by another task, since the last Sync
}

// A file is what we know of one path in the copy.
type file struct {
	source  source // what it was made from
	stamp   stamp  // of the copy; zero if there is none
	stale   bool   // it must be made again
	key     bool   // source holds a private key
	ignored bool   // by git, so that a change to it is build output
	output  bool   // a command built it, and it stays until the task ends
	round   int    // the last that wanted it
}

// A source is a text, or else the user's file as it was at some time.
type source struct {
	stamp  stamp
	text   string
	isText bool
}

// A View is how a task sees the project. Paths are relative, with forward slashes.
type View struct {
	// Texts lie over the disk.
	Texts map[string]Text
	// Admit says whether a file may be in the copy; nil admits all. It is called concurrently.
	Admit func(path string, holdsKey bool) bool
}

// A Text is a file's content as an editor holds it.
type Text struct {
	Content string
	Gone    bool   // there is no such file
	Like    string // the absolute path of the file whose line ends and mode it takes, if not its own
}

// A want is a path that the copy should have.
type want struct {
	path     string
	source   source
	like     string
	ignored  bool
	admitted bool
	file     *file
}

// Dir returns the folder that stands for the project's root.
func (c *Copy) Dir() string { return c.dir }

// Sync makes the copy show v, touching only what differs. It returns, in order,
// the paths that it leaves out: those not admitted, those it cannot read, and
// symlinks that lead out of the project.
func (c *Copy) Sync(ctx context.Context, v View) (missing []string, err error) {
	if v.Admit == nil {
		v.Admit = func(string, bool) bool { return true }
	}
	wants, dependencies, err := c.survey(ctx, v)
	if err == nil && time.Since(c.checked) > time.Minute {
		err = c.distrust(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.checked = time.Time{}
	w := &writer{Copy: c, admit: v.Admit, folders: map[string]bool{}}
	if err := w.apply(ctx, wants, dependencies); err != nil {
		return nil, err
	}
	c.checked, c.used = time.Now(), false
	for i := range wants {
		if want := &wants[i]; want.file == nil || want.file.stamp == (stamp{}) {
			missing = append(missing, want.path)
		}
	}
	slices.Sort(missing)
	return missing, nil
}

// survey returns the files and the dependency folders that the copy should have.
func (c *Copy) survey(ctx context.Context, v View) (wants []want, dependencies []string, err error) {
	entries, err := project.Walk(ctx, c.root)
	if err != nil {
		return nil, nil, err
	}
	pool, poolInside := workspace.Rel(c.root, filepath.Dir(filepath.Dir(c.dir)))
	listed := map[string]bool{} // of the texts, those that git does not ignore
	wants = make([]want, 0, len(entries)+len(v.Texts))
	for _, e := range entries {
		_, isText := v.Texts[e.Path]
		switch _, inPool := project.Under(e.Path, pool); {
		case poolInside && inPool:
		case !e.Type.IsRegular() && c.isDependency(e):
			dependencies = append(dependencies, e.Path)
		case isText:
			listed[e.Path] = !e.Ignored
		case !e.Type.IsDir():
			wants = append(wants, want{path: e.Path, ignored: e.Ignored})
		}
	}
	for path, t := range v.Texts {
		// In a dependency folder, a write would pass through a link to the user's file.
		if !t.Gone && !within(path, slices.Values(dependencies)) {
			ignored := !listed[path] && stampOf(c.original(path)) != stamp{}
			wants = append(wants, want{path: path, source: source{text: t.Content, isText: true}, like: t.Like, ignored: ignored})
		}
	}
	err = each(ctx, len(wants), func(i int) error {
		w := &wants[i]
		if w.admitted = v.Admit(w.path, false); !w.source.isText {
			w.source.stamp = stampOf(c.original(w.path))
		}
		return nil
	})
	var size int64
	wants = slices.DeleteFunc(wants, func(w want) bool { return w.ignored && w.source.stamp.size > maxIgnoredSize })
	for i := range wants {
		size += wants[i].source.stamp.size
	}
	if err == nil && (len(wants) > MaxFiles || size > MaxSize) {
		err = ErrTooLarge
	}
	return wants, dependencies, err
}

// distrust marks what was changed behind our back: by a command that was cut
// short, or by something that cleans caches.
func (c *Copy) distrust(ctx context.Context) error {
	paths, err := c.touched(ctx)
	for _, path := range paths {
		c.files[path].stale = true
	}
	if err != nil || len(c.files) == 0 {
		return err
	}
	paths, _, err = c.added(ctx)
	for _, path := range paths {
		c.files[path] = &file{stamp: stampOf(c.path(path)), output: c.isOutput(path)}
	}
	return err
}

// touched returns the known files that are not as we left them.
func (c *Copy) touched(ctx context.Context) ([]string, error) {
	paths := slices.Collect(maps.Keys(c.files))
	err := each(ctx, len(paths), func(i int) error {
		if stampOf(c.path(paths[i])) == c.files[paths[i]].stamp {
			paths[i] = ""
		}
		return nil
	})
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" }), err
}

// added returns the files in the copy that are neither known nor ignored, and
// apart from them the unknown files and folders that are ignored.
func (c *Copy) added(ctx context.Context) (paths, ignored []string, err error) {
	if !stampOf(c.dir).mode.IsDir() {
		return nil, nil, nil
	}
	entries, err := project.Walk(ctx, c.dir)
	for _, e := range entries {
		switch {
		case c.files[e.Path] != nil:
		case e.Ignored:
			ignored = append(ignored, e.Path)
		case !c.mirrored(e.Path):
			paths = append(paths, e.Path)
		}
	}
	byGit := project.Ignored(ctx, c.root, paths) // the copy has no repository
	return slices.DeleteFunc(paths, func(path string) bool { return byGit[path] }), slices.AppendSeq(ignored, maps.Keys(byGit)), err
}

func (c *Copy) path(rel string) string     { return join(c.dir, rel) }
func (c *Copy) original(rel string) string { return join(c.root, rel) }

// join is filepath.Join for parts that are clean already, as it runs for every file.
func join(dir, rel string) string { return dir + string(filepath.Separator) + filepath.FromSlash(rel) }

// within reports whether path is in one of folders.
func within(path string, folders iter.Seq[string]) bool {
	for folder := range folders {
		if _, found := project.Under(path, folder); found {
			return true
		}
	}
	return false
}

// A stamp changes whenever its file does. That of a missing file is zero.
type stamp struct {
	size              int64
	modified, changed int64 // in nanoseconds; changed also moves on a rename, where the system keeps it
	mode              fs.FileMode
}

// each calls do for 0 to n-1, in runs of neighbours, on several cores.
func each(ctx context.Context, n int, do func(int) error) error {
	const run = 256
	var group safe.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for start := 0; start < n; start += run {
		group.Go(func() error {
			for i := start; i < min(start+run, n) && ctx.Err() == nil; i++ {
				if err := do(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
