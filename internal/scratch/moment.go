package scratch

import (
	"path"
	"path/filepath"
	"slices"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// A Moment is the user's files on disk as a command found them. It outlives its Tree.
type Moment struct {
	index     *index
	listing   listing
	workspace string
	began     int64
}

// Moment returns that of the last Sync.
func (t *Tree) Moment() Moment { return Moment{t.index, t.listing, t.workspace, t.began} }

// Covers reports whether an absolute path is in the project, which may be wider than the workspace.
func (m Moment) Covers(path string) bool {
	rel, inside := workspace.Rel(m.index.root, path)
	return filepath.IsAbs(path) && inside && !project.HasPart(rel, ".git")
}

// ChangedSince returns, for each of some moments, the names of the files that have
// been written, added or removed since, but for build output and editors' own files.
func ChangedSince(moments []Moment) [][]string {
	names, current := make([][]string, len(moments)), map[*index]listing{}
	for i, m := range moments {
		now, known := current[m.index]
		if !known {
			now, _ = m.index.read(m.index.background, true) // it fails as the server stops
			current[m.index] = now
		}
		for _, rel := range m.differences(now) {
			name, _ := workspace.Rel(m.workspace, join(m.index.root, rel))
			names[i] = append(names[i], name)
		}
	}
	return names
}

func (m Moment) differences(now listing) (paths []string) {
	if now.byPath == nil {
		return nil
	}
	before := map[string]entry{}
	for _, f := range m.listing.folders {
		if now.byPath[f.path] != f {
			for _, e := range f.files {
				before[e.path] = e
			}
		}
	}
	var changed []entry
	for _, f := range now.folders {
		if m.listing.byPath[f.path] == f {
			continue
		}
		for _, e := range f.files {
			// An old listing can miss a write that came before the command.
			if old, had := before[e.path]; !had || old.stamp != e.stamp && e.stamp.isSince(m.began) {
				changed = append(changed, e)
			}
			delete(before, e.path)
		}
	}
	for _, e := range before {
		changed = append(changed, e)
	}
	for _, e := range changed {
		if !e.ignored && !isInstalled(e.path) && !project.IsOutput(e.path) && !project.Matches(path.Base(e.path), ".*.sw?", "*~", "#*#", ".#*", ".ds_store") {
			paths = append(paths, e.path)
		}
	}
	slices.Sort(paths)
	return paths
}
