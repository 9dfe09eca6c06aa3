package scratch

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
)

// scan returns, in order, the paths that are not as we left them. It adds
// those that are new to us to the files, as they were before the command.
// lastFolder is when the latest of the project's own folders changed.
func (t *Tree) scan(ctx context.Context) (paths []string, lastFolder int64, err error) {
	found, unknown := map[string]bool{}, map[string]bool{}
	var walk func(rel string, replaced bool)
	walk = func(rel string, replaced bool) {
		if !isInstalled(rel) && !project.IsGenerated(rel) {
			lastFolder = max(lastFolder, stampOf(t.path(rel)).latest())
		}
		children, _ := os.ReadDir(t.path(rel)) // as much as can be read
		for _, child := range children {
			inner := path.Join(rel, child.Name())
			if child.Name() == ".git" && t.used {
				_ = removeAll(t.path(inner)) // another task's; one that stays is made anew, or does no harm
			}
			if child.Name() == ".git" || ctx.Err() != nil {
				continue
			}
			// In a layer, one entry can stand for the removal of a whole folder.
			replaces := t.layered() && !replaced && t.listing.byPath[inner] != nil && (!child.IsDir() || sandbox.IsOpaque(t.path(inner)))
			if replaces {
				t.under(inner, func(e entry) { unknown[e.path] = t.files[e.path] == nil })
			}
			if child.IsDir() {
				walk(inner, replaced || replaces)
			} else {
				found[inner] = true
			}
			if t.files[inner] == nil && (!child.IsDir() || t.layered() && t.listed(inner).known) {
				unknown[inner] = true
			}
		}
	}
	if stampOf(t.dir).mode.IsDir() {
		walk(".", false)
	}
	maps.DeleteFunc(unknown, func(_ string, isUnknown bool) bool { return !isUnknown })
	t.adopt(ctx, slices.Collect(maps.Keys(unknown)))

	paths = slices.Collect(maps.Keys(t.files))
	err = each(ctx, len(paths), func(i int) error {
		if t.now(paths[i], found[paths[i]]) == t.files[paths[i]].stamp {
			paths[i] = ""
		}
		return nil
	})
	return slices.Sorted(slices.Values(slices.DeleteFunc(paths, func(rel string) bool { return rel == "" }))), lastFolder, err
}

// now returns a file's stamp, if a walk that follows no symlink has found it.
func (t *Tree) now(rel string, found bool) stamp {
	if !found {
		return stamp{}
	}
	return stampOf(t.path(rel))
}

// adopt adds paths to the files: new ones, and in a layer, the user's own that a command has touched.
func (t *Tree) adopt(ctx context.Context, paths []string) {
	var created []string
	for _, rel := range paths {
		f := &file{}
		if theirs := stampOf(t.original(rel)); t.layered() && theirs != (stamp{}) && !theirs.mode.IsDir() {
			f.stamp, f.source, f.ignored = theirs, source{stamp: theirs}, t.listed(rel).ignored
			if seen, open := t.view.Texts[t.name(rel)]; open {
				f.source = source{text: seen.Content, isText: true}
			} else if theirs.isSince(t.began) && theirs.modified <= time.Now().UnixNano() {
				f.source.stamp.size = -1 // we cannot tell which text the command saw
			}
		} else if stampOf(t.path(rel)).mode&^(fs.ModePerm|fs.ModeSymlink) == 0 && stampOf(t.path(rel)) != (stamp{}) {
			f.output, created = t.isOutput(rel), append(created, rel)
		} else {
			continue
		}
		t.files[rel] = f
	}
	// The task may have added to a .gitignore.
	for _, rel := range slices.AppendSeq(project.IgnoredByFiles(t.dir, created), maps.Keys(project.Ignored(ctx, t.root, created))) {
		t.files[rel].output = true
	}
}

// isOutput knows the usual build output of a project whose .gitignore does not.
// A folder that the project itself has is never output, whatever its name.
func (t *Tree) isOutput(rel string) bool {
	for dir := path.Dir(rel); dir != "." && t.listing.byPath[dir] == nil; dir = path.Dir(dir) {
		if name := path.Base(dir); project.IsInstalled(name) || project.IsGenerated(name) {
			return true
		}
	}
	return project.IsOutput(rel)
}

// isPackage reports whether a path is among installed packages, rather than in a build's copy of some.
func isPackage(rel string) bool {
	for part := range strings.SplitSeq(rel, "/") {
		if project.IsInstalled(part) || part == "vendor" || part == "deps" {
			return true
		} else if project.IsGenerated(part) {
			break
		}
	}
	return false
}

// isInstalled reports whether a path is among packages or in a tool's cache.
func isInstalled(rel string) bool { return isPackage(rel) || project.IsCache(rel) }
