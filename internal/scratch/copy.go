package scratch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/process"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// An allowance is how much may be copied.
type allowance struct{ files, size int64 }

// The limits of a copy.
var (
	sourceLimit   = allowance{100_000, 2 << 30}
	packagesLimit = allowance{200_000, 2 << 30}
	ignoredLimit  = allowance{10_000, 200 << 20} // of each other ignored folder or file
)

// ErrTooLarge is returned for a project that is too large to copy.
var ErrTooLarge = fmt.Errorf("the workspace is too large to copy (over %d files or %d GB, not counting ignored ones)", sourceLimit.files, sourceLimit.size>>30)

// spend takes some files out of an allowance, if they fit.
func (a *allowance) spend(files []entry) bool {
	left := *a
	for _, e := range files {
		left.files, left.size = left.files-1, left.size-e.stamp.size
	}
	if left.files < 0 || left.size < 0 {
		return false
	}
	*a = left
	return true
}

// copyWants returns what a copy should have: the special paths, and the user's other files as far as they fit.
func (t *Tree) copyWants(special map[string]want) ([]want, error) {
	var kept []entry
	ignored, hasSource := map[string][]entry{}, map[string]bool{}
	for _, f := range slices.Backward(t.listing.folders) {
		if hasSource[f.path] || slices.ContainsFunc(f.files, func(e entry) bool { return !e.ignored }) {
			hasSource[f.path], hasSource[path.Dir(f.path)] = true, true
		}
	}
	for _, f := range t.listing.folders {
		if f.path != "." && !hasSource[f.path] {
			if path.Dir(f.path) == "." || hasSource[path.Dir(f.path)] {
				t.under(f.path, func(e entry) { ignored[f.path] = append(ignored[f.path], e) })
			}
			continue
		}
		for _, e := range f.files {
			if e.ignored {
				ignored[e.path] = []entry{e}
			} else {
				kept = append(kept, e)
			}
		}
	}
	if left := sourceLimit; !left.spend(kept) {
		return nil, ErrTooLarge
	}
	t.shared = nil
	packages := packagesLimit
	for _, top := range slices.Sorted(maps.Keys(ignored)) {
		holdsPackages, left := t.holdsPackages(top), ignoredLimit
		switch link := stampOf(t.original(top)).mode&fs.ModeSymlink != 0; {
		case holdsPackages && (link || !packages.spend(ignored[top])):
			t.shared = append(t.shared, top)
		case holdsPackages, !project.IsCache(top) && left.spend(ignored[top]):
			kept = append(kept, ignored[top]...)
		case !project.IsCache(top):
			t.notes = append(t.notes, t.name(top)+" is ignored, and too large to be in the copy.")
		}
	}
	// A write in a shared folder would reach the user's file.
	wants := slices.DeleteFunc(slices.Collect(maps.Values(special)), func(w want) bool { return w.source.absent || t.isShared(w.path) })
	for _, e := range kept {
		if _, isSpecial := special[e.path]; !isSpecial && !(e.ignored && strings.Contains(e.path, "__pycache__/")) {
			wants = append(wants, want{path: e.path, source: source{stamp: e.stamp}, ignored: e.ignored})
		}
	}
	for _, rel := range t.shared {
		wants = append(wants, want{path: rel, source: source{stamp: stamp{mode: fs.ModeDir}}, ignored: true})
	}
	return wants, nil
}

// holdsPackages reports whether an ignored folder, or a symlink to one outside, holds installed packages.
func (t *Tree) holdsPackages(rel string) bool {
	dir := workspace.Resolve(t.original(rel))
	if _, inside := workspace.Rel(t.root, dir); !stampOf(dir).mode.IsDir() || inside && dir != t.original(rel) {
		return false
	}
	return isPackage(rel) || stampOf(filepath.Join(dir, "pyvenv.cfg")) != stamp{}
}

func (t *Tree) isShared(rel string) bool {
	return slices.ContainsFunc(t.shared, func(folder string) bool { _, found := project.Under(rel, folder); return found })
}

// usersPackages returns the folders of the user's own packages that a command in a copy uses.
func (t *Tree) usersPackages(line string) []string {
	dirs := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	for _, word := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), pathsIn(line, t.workspace), t.neighbours()) {
		if workspace.IsRemote(t.root, word) {
			continue
		}
		for _, dir := range []string{word, filepath.Dir(word), filepath.Dir(filepath.Dir(word))} {
			if stampOf(filepath.Join(dir, "pyvenv.cfg")) != (stamp{}) {
				dirs = append(dirs, dir)
			}
		}
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		_, inside := workspace.Rel(t.root, workspace.Resolve(dir))
		return inside || !filepath.IsAbs(dir)
	})
	for _, rel := range t.shared {
		dirs = append(dirs, workspace.Resolve(t.original(rel)))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// neighbours returns what lies beside the project and may be shown beside its
// copy: under Landlock everything, and else the virtualenvs, which are watched.
func (t *Tree) neighbours() (paths []string) {
	entries, _ := os.ReadDir(filepath.Dir(t.root)) // what we cannot list, a command cannot
	for _, e := range entries {
		if at := filepath.Join(filepath.Dir(t.root), e.Name()); at != t.root && (t.level == sandbox.Landlock || exists(filepath.Join(at, "pyvenv.cfg"))) {
			paths = append(paths, at)
		}
	}
	return paths
}

// runInCopy runs cmd in a folder of the copy, under Landlock if there is that.
func (t *Tree) runInCopy(cmd *exec.Cmd, c Command, out io.Writer) error {
	dir := workspace.Resolve(t.path(t.prefix + c.Dir))
	if _, inside := workspace.Rel(t.dir, dir); !inside || !stampOf(dir).mode.IsDir() {
		return fmt.Errorf("the copy has no folder %s", c.Dir)
	}
	for _, at := range t.neighbours() {
		_ = symlink(at, filepath.Join(filepath.Dir(t.dir), filepath.Base(at))) // it is there already, or a command will miss it
	}
	python := store.Dir(t.own("python"))
	if err := python.Write("sitecustomize.py", pythonRedirect); err != nil {
		return err
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(t.copyEnviron(dir, string(python)), cmd.Env...), out, out
	var kill func()
	start := func() (err error) { kill, err = process.Start(cmd); return err }
	var err error
	if t.level == sandbox.Landlock {
		packages := t.usersPackages(c.Line)
		limits := sandbox.Limits{Project: t.root, Readable: slices.Concat(t.readable, packages), Writable: []string{t.slot}, Kept: packages}
		if !limits.Opens(os.TempDir()) {
			cmd.Env = append(cmd.Env, "TMPDIR="+t.own("tmp"))
		}
		if err = store.Dir(t.own("tmp")).Make(); err == nil {
			err = sandbox.Restrict(limits, start)
		}
	} else {
		err = start()
	}
	if err != nil {
		return err
	}
	defer kill()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return errors.Join(errors.New("its end is unknown"), err)
	}
	return nil
}

// copyEnviron returns an environment in which paths into the project, such as an active virtualenv's, lead into the copy.
func (t *Tree) copyEnviron(dir, python string) (env []string) {
	pythonPath := []string{python}
	for _, variable := range environ(dir) {
		name, value, _ := strings.Cut(variable, "=")
		if name == "" {
			continue // on Windows, the working folder of a drive
		}
		paths := strings.Split(value, separator)
		for i, path := range paths {
			if !filepath.IsAbs(path) || name == "HOME" || name == "USERPROFILE" {
				continue
			}
			if rel, inside := workspace.Rel(t.root, workspace.ResolveIn(t.root, path)); inside && stampOf(t.path(rel)) != (stamp{}) {
				paths[i] = t.path(rel)
			}
		}
		if value = strings.Join(paths, separator); name == "PYTHONPATH" && value != "" {
			pythonPath = append(pythonPath, value)
		}
		env = append(env, name+"="+value)
	}
	return append(env, setsPythonPath+strings.Join(pythonPath, separator), redirectVariable+"="+python, "OPENCODE_LSP_PROJECT="+t.root, "OPENCODE_LSP_COPY="+t.dir,
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(t.dir)) // the cache may lie in a repository
}

// escaped returns the user's own files that have changed since a command began that nothing confined.
func (t *Tree) escaped(line string) (paths []string) {
	for _, top := range append(t.usersPackages(line), t.root) {
		_ = filepath.WalkDir(top, func(at string, e fs.DirEntry, _ error) error { // as much as can be read
			switch {
			case e == nil:
			case e.IsDir() && (e.Name() == ".git" || at == t.index.skip || project.IsCache(e.Name())):
				return fs.SkipDir
			case !e.IsDir() && stampOf(at).isSince(t.began):
				paths = append(paths, at)
			case e.IsDir() && stampOf(at).isSince(t.began):
				paths = append(paths, t.lostFrom(at)...)
			}
			return nil
		})
	}
	for i, at := range paths {
		paths[i], _ = workspace.Rel(t.workspace, at)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// lostFrom returns what has gone from one of the user's folders, or the folder itself if it was never listed.
func (t *Tree) lostFrom(dir string) (paths []string) {
	rel, inside := workspace.Rel(t.root, dir)
	if !inside {
		return []string{dir}
	}
	if f := t.listing.byPath[rel]; f != nil {
		for _, e := range f.files {
			paths = append(paths, t.original(e.path))
		}
		for _, inner := range f.folders {
			paths = append(paths, t.original(inner))
		}
	}
	return slices.DeleteFunc(paths, func(at string) bool { return stampOf(at) != stamp{} })
}

// mayReadProject reports whether a line that nothing confines could import the user's files instead of the copy.
func (t *Tree) mayReadProject(line string, python pythonPaths) bool {
	if python.dropsRedirect(line) && len(t.usersPackages(line)) > 0 {
		return true
	}
	for _, rel := range t.shared {
		top := workspace.Resolve(t.original(rel))
		for _, pattern := range []string{"*", "@*/*"} {
			names, _ := fs.Glob(os.DirFS(top), pattern) // the patterns are valid
			for _, name := range names {
				if target, inside := workspace.Rel(t.root, workspace.Resolve(filepath.Join(top, name))); inside && !t.isShared(target) {
					return true
				}
			}
		}
	}
	return false
}
