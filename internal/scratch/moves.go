package scratch

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// An arrival is a file that a command made, or one of its outputs that it changed.
type arrival struct {
	path  string
	stamp stamp
}

// isSince reports whether a file was written or moved at or after a time. One that moved with its folder was not.
func (s stamp) isSince(when int64) bool { return max(s.modified, s.changed) >= when }

// inside returns the regular files at or under ignored paths that the copy does not
// know. Installed packages are many, and entered only if packages is set.
func (c *Copy) inside(ctx context.Context, ignored []string, packages bool) (found []arrival) {
	for _, top := range ignored {
		_ = filepath.WalkDir(c.path(top), func(at string, e fs.DirEntry, err error) error { // as much as can be read
			rel, _ := workspace.Rel(c.dir, at)
			switch {
			case err != nil:
			case e.IsDir() && !packages && c.isInstalled(rel):
				return fs.SkipDir
			case e.Type().IsRegular() && c.files[rel] == nil:
				found = append(found, arrival{rel, stampOf(at)})
			}
			return ctx.Err()
		})
	}
	return found
}

// isInstalled reports whether a path is among packages or in a tool's cache.
func (c *Copy) isInstalled(rel string) bool {
	return c.mirrored(rel) || slices.ContainsFunc(strings.Split(rel, "/"), func(part string) bool { return project.Matches(part, toolFolders...) })
}

// destination returns the index of the arrival that a deleted file became, or -1:
// one with its text, or else one with its name and most of its lines.
func (c *Copy) destination(gone Change, was stamp, arrivals []arrival, began int64) int {
	best, bestScore := -1, 0
	for i, a := range arrivals {
		named := path.Base(a.path) == path.Base(gone.Path)
		// All empty files are alike, and an earlier build's copy of a file is not where it went.
		if !named && (a.stamp.size != was.size || gone.Base == "") || a.stamp != was && !a.stamp.isSince(began) {
			continue
		}
		// An installer brings files, such as licences, that the project may have too. A move keeps a file's age.
		if c.isInstalled(a.path) && a.stamp.modified != was.modified {
			continue
		}
		content, err := c.text(a.path)
		score := 1 + sharedEnd(a.path, gone.Path)
		switch {
		case err != nil:
			continue
		case content == gone.Base:
			score += 1 << 16
		case !named || !resembles(gone.Base, content):
			continue
		}
		if f := c.files[a.path]; f != nil && !f.output {
			score += 1 << 17 // a build that follows a move may copy the file again
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// sharedEnd counts the bytes with which both a and b end.
func sharedEnd(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// resembles reports whether at least half of the lines of the longer text are in both.
func resembles(a, b string) bool {
	left, shared := map[string]int{}, 0
	for line := range strings.Lines(a) {
		left[line]++
	}
	for line := range strings.Lines(b) {
		if left[line]--; left[line] >= 0 {
			shared++
		}
	}
	return shared > 0 && 2*shared >= max(text.CountLines(a), text.CountLines(b))
}

// pair turns each deletion whose file arrived elsewhere into a move, whatever the
// new place is called, so that a move is never delivered as a deletion alone.
func (c *Copy) pair(changes []Change, before map[string]stamp, arrivals []arrival, began int64) []Change {
	var moves []Change
	replaced := map[string]bool{}
	for _, gone := range changes {
		if !gone.Deleted || gone.Err != nil {
			continue
		}
		i := c.destination(gone, before[gone.Path], arrivals, began)
		if i < 0 {
			continue
		}
		to := arrivals[i]
		arrivals = slices.Delete(arrivals, i, i+1)
		content, err := c.text(to.path)
		moves = append(moves, Change{Path: to.path, From: gone.Path, Base: gone.Base, Text: content, Created: true, Err: err})
		replaced[gone.Path], replaced[to.path] = true, true
		if !c.mirrored(to.path) {
			c.files[to.path] = &file{stamp: to.stamp, stale: true}
		}
	}
	changes = append(slices.DeleteFunc(changes, func(c Change) bool { return replaced[c.Path] }), moves...)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}
