// Package symbols knows what a project's source files declare, and picks from
// that what a model needs to work on one place. It owns one index for each
// workspace. It runs nothing but git, and must not know of prompts or rules: a
// caller says which files may be shown.
package symbols

import (
	"context"
	"hash/maphash"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

const (
	// maxFile is the size in bytes of the largest file that is indexed.
	maxFile = 1 << 20
	// maxWait is how long a query waits for files to be indexed.
	maxWait = 180 * time.Millisecond
	// small is the number of files up to which a first query waits for all, and not only for those near its own.
	small = 1000
	// rest is the least time between two passes over the whole project.
	rest = 10 * time.Second
)

// A file is what the index keeps of one text. It never changes.
type file struct {
	name         string // relative to the root, with forward slashes
	stamp        stamp
	language     *codelens.Language
	declarations []codelens.Declaration
	words        []uint32 // the hashes of its code's words, in order; nil if it was patched
	imports      imports
	test         bool
}

// A stamp tells one text of a file from the next.
type stamp struct {
	modified, size int64
	revision       *text.Revision // of a buffer
}

var seed = maphash.MakeSeed()

func hash(word string) uint32 { return uint32(maphash.String(seed, word)) } //nolint:gosec // any 32 bits will do

func (f *file) has(word string) bool {
	_, found := slices.BinarySearch(f.words, hash(word))
	return found
}

func parse(name string, language *codelens.Language, content string) *file {
	code := language.Masked(content)
	f := &file{name: name, language: language, test: codelens.IsTestFile(name), declarations: language.Declarations(content, code), imports: importsOf(name, content, code)}
	codelens.EachWord(code, func(start, end int) { f.words = append(f.words, hash(code[start:end])) })
	slices.Sort(f.words)
	f.words = slices.Clone(slices.Compact(f.words))
	return f
}

// An Index holds the declarations of one workspace. It is safe for concurrent use.
type Index struct {
	root    string
	buffers workspace.Files
	work    *safe.Scope

	mu      sync.Mutex       // guards the fields below
	files   map[string]*file // by name
	declare byName
	folders map[string][]string // the names of the source files in each
	ignored map[string]bool     // for each name that has been seen, whether it is left out
	listed  time.Time           // when the latest pass began
	passed  time.Time           // and when it ended
	passing bool

	latest atomic.Pointer[parsed] // the text of the latest query
	ready  chan struct{}          // closed once the first pass has read a small project, or the files near the first query's
}

// Indexes are those of all workspaces, each built when it is first asked for.
type Indexes struct {
	Buffers workspace.Files
	Work    *safe.Scope
	byRoot  sync.Map
}

// Of returns a workspace's index, and starts to bring it up to date, beginning around a file.
func (s *Indexes) Of(root string, from Source) *Index {
	x, _ := s.byRoot.LoadOrStore(root, &Index{root: root, buffers: s.Buffers, work: s.Work, files: map[string]*file{},
		declare: byName{}, ready: make(chan struct{})})
	index := x.(*Index) //nolint:forcetypeassert // nothing else is stored
	index.mu.Lock()
	defer index.mu.Unlock()
	if first := index.passed.IsZero(); !index.passing && time.Since(index.passed) > rest {
		index.passing = true
		s.Work.Go(func() { index.pass(from, first) })
	}
	return index
}

func isSource(name string) bool {
	return codelens.Detect(name, "").HasDefinitions() && !project.IsInstalled(name) && !strings.Contains(name, ".min.")
}

// pass lists the project, and reads each file that is new or has changed.
func (x *Index) pass(from Source, first bool) {
	began := time.Now()
	ready := sync.OnceFunc(func() { close(x.ready) })
	defer func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.passing, x.passed = false, time.Now(); first {
			ready()
		}
	}()
	names, _ := project.Files(x.work, x.root) // with none, a query has its own file alone
	isKind := map[string]bool{}
	folders, ignored := map[string][]string{}, map[string]bool{}
	names = xslices.Filter(names, func(name string) bool {
		source, known := isKind[path.Ext(name)]
		if !known {
			source = isSource("a" + path.Ext(name))
			isKind[path.Ext(name)] = source
		}
		if source = source && !project.IsInstalled(name) && !strings.Contains(name, ".min."); source {
			folders[path.Dir(name)], ignored[name] = append(folders[path.Dir(name)], name), false
		}
		return source
	})
	x.mu.Lock()
	x.folders, x.ignored, x.listed = folders, ignored, began
	for name := range x.files {
		if _, listed := ignored[name]; !listed {
			x.replace(name, nil)
		}
	}
	x.mu.Unlock()
	if own := x.parseOnce(from); first && len(names) > small {
		for _, name := range x.around(own) {
			x.current(name)
		}
		ready()
	}
	for _, name := range names {
		if x.work.Err() == nil {
			x.current(name)
		}
	}
}

// replace puts a file in the place of the one of its name. The caller holds mu.
func (x *Index) replace(name string, f *file) {
	if old := x.files[name]; old != nil {
		x.declare.remove(old)
		delete(x.files, name)
	}
	if f != nil {
		x.files[name] = f
		x.declare.add(f)
	}
}

func (x *Index) path(name string) string { return filepath.Join(x.root, filepath.FromSlash(name)) }

// stamp returns that of a file's buffer, or else of the file. A link has none, as it may lead anywhere.
func (x *Index) stamp(name string) (stamp, bool) {
	if _, open := slices.BinarySearch(x.buffers.OpenPaths(), x.path(name)); open {
		buffer, err := x.buffers.Read(x.path(name))
		return stamp{revision: buffer.Revision}, err == nil && len(buffer.Text) <= maxFile
	}
	info, err := os.Lstat(x.path(name))
	if err != nil {
		return stamp{}, false
	}
	return stamp{modified: info.ModTime().UnixNano(), size: info.Size()}, info.Mode().IsRegular() && info.Size() <= maxFile
}

// current returns a file as it is now, or nil.
func (x *Index) current(name string) *file {
	now, ok := x.stamp(name)
	x.mu.Lock()
	f := x.files[name]
	x.mu.Unlock()
	if f != nil && ok && f.stamp == now {
		return f
	}
	if f = nil; ok {
		if content, err := x.buffers.Read(x.path(name)); err == nil {
			language := codelens.Detect(name, "")
			if last := x.latest.Load(); last != nil && last.words != nil && last.Source == (Source{x.path(name), content.Text, language}) {
				f = new(*last.file) // a query has parsed it
			} else {
				f = parse(name, language, content.Text)
			}
			f.stamp = now
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.replace(name, f)
	return f
}

// read returns the text that a file was indexed from, if it still has that.
func (x *Index) read(f *file) (string, bool) {
	content, err := x.buffers.Read(x.path(f.name))
	now, ok := x.stamp(f.name)
	return content.Text, err == nil && ok && now == f.stamp
}

// around returns the names of the files in a file's folder, and of those that it imports.
func (x *Index) around(f *file) (names []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for folder, in := range x.folders {
		if folder == path.Dir(f.name) || f.imports.mayReach(folder) {
			names = append(names, xslices.Filter(in, func(name string) bool { return folder == path.Dir(f.name) || f.imports.reach(name) })...)
		}
	}
	return names
}

// refresh brings up to date what a query about f is most likely to need: the open buffers, and the files around it.
func (x *Index) refresh(ctx context.Context, f *file) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	select {
	case <-x.ready:
	case <-ctx.Done():
		return
	}
	var open []string
	for _, buffer := range x.buffers.OpenPaths() {
		if name, inside := workspace.Rel(x.root, buffer); inside {
			open = append(open, name)
		}
	}
	found, folders := slices.Clone(open), append(xslices.Map(x.around(f), path.Dir), path.Dir(f.name))
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		entries, _ := os.ReadDir(x.path(folder)) // a folder that is gone has no files
		found = append(found, xslices.Map(entries, func(e os.DirEntry) string { return path.Join(folder, e.Name()) })...)
	}
	x.list(ctx, found)
	for _, name := range slices.Concat(x.around(f), xslices.Filter(open, x.isListed)) {
		if name != f.name && ctx.Err() == nil {
			x.current(name)
		}
	}
}

func (x *Index) isListed(name string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	ignored, known := x.ignored[name]
	return known && !ignored
}

// list adds the source files that have appeared since the latest pass, unless they are ignored.
func (x *Index) list(ctx context.Context, names []string) {
	x.mu.Lock()
	names = xslices.Filter(names, func(name string) bool { _, known := x.ignored[name]; return !known })
	x.mu.Unlock()
	ignored := map[string]bool{}
	if sources := xslices.Filter(names, isSource); len(sources) > 0 {
		if ignored = project.Ignored(ctx, x.root, sources); ctx.Err() != nil {
			return
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, name := range names {
		if _, known := x.ignored[name]; !known {
			if x.ignored[name] = ignored[name] || !isSource(name); !x.ignored[name] {
				x.folders[path.Dir(name)] = append(x.folders[path.Dir(name)], name)
			}
		}
	}
}

// newlyIgnored reports whether a file has come to be ignored since it was listed.
func (x *Index) newlyIgnored(ctx context.Context, name string) bool {
	x.mu.Lock()
	since := x.listed.Add(-time.Second) // a file's time is coarser than the clock
	x.mu.Unlock()
	rules := []string{".git/info/exclude", ".gitignore"}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		rules = append(rules, folder+"/.gitignore")
	}
	return slices.ContainsFunc(rules, func(rule string) bool {
		info, err := os.Stat(x.path(rule))
		return err == nil && info.ModTime().After(since)
	}) && project.Ignored(ctx, x.root, []string{name})[name]
}

// Busy reports whether the project is being read.
func (x *Index) Busy() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.passing
}
