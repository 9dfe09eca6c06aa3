package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// A shadow stands in for a repository's own folder: copies of its references and
// index, which commands may change, over the user's objects. If those hold the text
// of a withheld file, it lies over a pack of all the others instead.
type shadow struct {
	past     past
	judged   int             // how many of the past's paths
	doubted  []string        // those that the view may withhold
	present  []string        // the withheld files on disk, when stored was found
	stored   []string        // the objects that hold their text
	withheld map[string]bool // the paths that the pack lacks; none if there is no pack
	packed   project.Bookmark
	built    bool // for this task
	rules    string
}

// syncGit gives commands each repository, as far as the view allows. A sandbox shows the real ones if it can.
func (t *Tree) syncGit(ctx context.Context, withheld, missing []string) error {
	t.mounts, t.covered, t.readable = nil, nil, nil
	var tops []string
	needed := !t.layered()
	for _, h := range t.listing.histories {
		if t.shadows[h.top] == nil {
			t.shadows[h.top] = &shadow{}
		}
		s := t.shadows[h.top]
		if err := t.review(ctx, s, h.current(ctx), withheld); err != nil {
			t.covered = append(t.covered, gitFolders(h.top)...)
			t.notes = append(t.notes, fmt.Sprintf("Git's history of %s is left out: %v.", h.top, err))
			continue
		}
		if r := s.past.repository; r.Dir != r.Common { // the main work tree has the same files
			for _, path := range s.present {
				t.covered = append(t.covered, join(filepath.Dir(r.Common), path))
			}
		}
		config, _ := workspace.ReadDisk(filepath.Join(s.past.repository.Common, "config"))
		tops, needed = append(tops, h.top), needed || len(s.withheld) > 0 || s.built || project.HoldsCredential(config)
	}
	for _, top := range tops {
		if _, inside := workspace.Rel(t.root, top); needed && (inside || t.layered()) {
			if err := t.shade(ctx, t.shadows[top], slices.Concat(withheld, missing)); err != nil {
				return fmt.Errorf("git's history could not be prepared: %w", err)
			}
		}
	}
	return ctx.Err()
}

// gitFolders returns where a work tree keeps its history, without asking git.
func gitFolders(top string) []string {
	dir := filepath.Join(top, ".git")
	link, err := workspace.ReadDisk(dir)
	if err != nil {
		return []string{dir}
	}
	dir = workspace.ResolveIn(top, strings.TrimSpace(strings.TrimPrefix(link, "gitdir:")))
	common, _ := workspace.ReadDisk(filepath.Join(dir, "commondir"))
	return []string{workspace.ResolveIn(dir, strings.TrimSpace(common))}
}

// review finds which of a repository's paths must be withheld.
func (t *Tree) review(ctx context.Context, s *shadow, p past, withheld []string) (err error) {
	if p.err != nil {
		return p.err
	}
	top := p.repository.Top
	if home, _ := os.UserHomeDir(); top == workspace.Resolve(home) {
		return errors.New("it is the home folder's, and may hold credentials")
	}
	if s.rules != t.view.Rules {
		s.rules, s.judged, s.doubted = t.view.Rules, 0, nil
	}
	nameOf := func(path string) string {
		if top != t.workspace {
			path, _ = workspace.Rel(t.workspace, join(top, path))
		}
		return path
	}
	unseen := slices.Clone(p.paths[s.judged:])
	if err := each(ctx, len(unseen), func(i int) error {
		if !t.view.Doubt(nameOf(unseen[i])) {
			unseen[i] = ""
		}
		return nil
	}); err != nil {
		return err
	}
	s.doubted, s.judged = append(s.doubted, slices.DeleteFunc(unseen, func(path string) bool { return path == "" })...), len(p.paths)
	refused := slices.DeleteFunc(slices.Clone(s.doubted), func(path string) bool { return t.view.Admit(nameOf(path), false) })

	// A file that was once staged is among the objects, though no commit has it.
	present := t.inRepository(top, withheld)
	if !slices.Equal(present, s.present) || !slices.Equal(p.stamps, s.past.stamps) {
		if s.stored, err = p.repository.Stored(ctx, present); err != nil {
			return err
		}
	}
	all := map[string]bool{}
	for _, path := range slices.Concat(refused, s.stored) {
		all[path] = true
	}
	if s.past, s.present = p, present; !maps.Equal(all, s.withheld) {
		s.withheld, s.packed, s.built = all, project.Bookmark{}, false
		return removeAll(t.pack(top))
	}
	return nil
}

// inRepository returns, in order, those of some paths that lie under top, relative to it.
func (t *Tree) inRepository(top string, paths []string) (found []string) {
	for _, rel := range paths {
		if path, inside := workspace.Rel(top, t.original(rel)); inside {
			found = append(found, path)
		}
	}
	slices.Sort(found)
	return found
}

func (t *Tree) pack(top string) string { return t.own("objects/" + store.Key(top)) }

// shade makes a shadow, once for each task, and puts it in the repository's place.
func (t *Tree) shade(ctx context.Context, s *shadow, absent []string) error {
	r := s.past.repository
	objects := filepath.Join(r.Common, "objects")
	if len(s.withheld) > 0 {
		objects = t.pack(r.Top)
	}
	rel, _ := workspace.Rel(t.root, r.Top)
	dir, seenAs := filepath.Join(t.path(rel), ".git"), objects
	if t.layered() {
		dir, seenAs = t.own("git/"+store.Key(r.Top)), sandbox.Spare+"/objects/"+store.Key(r.Top)
		t.mounts = append(t.mounts, sandbox.Mount{From: objects, To: seenAs})
		for _, to := range slices.Compact([]string{r.Common, r.Dir}) {
			t.mounts = append(t.mounts, sandbox.Mount{From: dir, To: to, Writable: true})
		}
		// Others are mounted in these folders, where a command could have left a symlink.
		if err := errors.Join(removeAll(filepath.Join(dir, "modules")), removeAll(filepath.Join(dir, "worktrees"))); err != nil {
			return err
		}
	} else if t.readable = append(t.readable, objects); workspace.Resolve(filepath.Dir(dir)) != filepath.Dir(dir) {
		return nil // a command has put a symlink in the work tree's place
	}
	if s.built && stampOf(dir).mode.IsDir() {
		return nil
	}
	skipped := map[string]bool{}
	for _, path := range t.inRepository(r.Top, absent) {
		skipped[path] = true
	}
	err := errors.Join(removeAll(dir), copyReferences(r, dir, t.layered()), r.CopyIndex(ctx, filepath.Join(dir, "index"), skipped),
		store.Dir(dir).Sub("objects", "info").Write("alternates", []byte(filepath.ToSlash(seenAs)+"\n")))
	if err == nil && len(s.withheld) > 0 {
		s.packed, err = r.Pack(ctx, s.packed, objects, s.withheld)
	}
	s.built = err == nil
	return err
}

// placeSetting matches the settings that tie a repository to its work tree.
var placeSetting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*(worktree|bare)\s*=.*\n`) })

// copyReferences makes dir a repository with all that r has, but for its objects, its index and its credentials.
func copyReferences(r project.Repository, dir string, samePlace bool) error {
	config, _ := workspace.ReadDisk(filepath.Join(r.Common, "config")) // git needs none
	if !samePlace || r.Dir != r.Common {
		config = placeSetting().ReplaceAllString(config, "")
	}
	err := errors.Join(store.Dir(dir).Write("config", []byte(project.WithoutCredentials(config))), store.Dir(dir).Sub("refs").Make())
	for from, patterns := range map[*string][]string{&r.Common: {"packed-refs", "shallow", "refs", "reftable", "info", "logs/refs/stash"}, &r.Dir: {"*HEAD", "sharedindex.*", "logs/HEAD"}} {
		source := os.DirFS(*from)
		for _, pattern := range patterns {
			tops, _ := fs.Glob(source, pattern) // the patterns are valid
			for _, top := range tops {
				err = errors.Join(err, fs.WalkDir(source, top, func(name string, e fs.DirEntry, _ error) error {
					data, unread := fs.ReadFile(source, name)
					if unread != nil {
						return nil //nolint:nilerr // it is a folder, or git has just packed it
					}
					to := filepath.Join(dir, name)
					return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600))
				}))
			}
		}
	}
	return err
}
