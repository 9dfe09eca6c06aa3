package scratch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"opencode-lsp/internal/text"
)

// An arrival is a file that a command made, or one of its outputs that it changed.
type arrival struct {
	path  string
	stamp stamp
}

// destination returns the index of the arrival that a deleted file became, or -1:
// one with its text, or else one with its name and most of its lines.
func (t *Tree) destination(gone Change, was stamp, arrivals []arrival) int {
	best, bestScore := -1, 0
	for i, a := range arrivals {
		named := path.Base(a.path) == path.Base(gone.Path)
		// All empty files are alike, and an earlier build's copy of a file is not where it went.
		if !named && (a.stamp.size != was.size || gone.Base == "") || a.stamp != was && !a.stamp.isSince(t.began) {
			continue
		}
		// An installer brings files, such as licences, that the project may have too. A move keeps a file's age.
		if isInstalled(a.path) && a.stamp.modified != was.modified {
			continue
		}
		content, err := t.text(a.path)
		score := 1 + sharedEnd(a.path, gone.Path)
		switch {
		case err != nil:
			continue
		case content == gone.Base:
			score += 1 << 16
		case !named || !resembles(gone.Base, content):
			continue
		}
		if f := t.files[a.path]; f != nil && !f.output {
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
func (t *Tree) pair(changes []Change, before map[string]stamp, arrivals []arrival) []Change {
	var moves []Change
	replaced := map[string]bool{}
	for _, gone := range changes {
		if !gone.Deleted || gone.Err != nil {
			continue
		}
		i := t.destination(gone, before[gone.Path], arrivals)
		if i < 0 {
			continue
		}
		to := arrivals[i]
		arrivals = slices.Delete(arrivals, i, i+1)
		content, err := t.text(to.path)
		moves = append(moves, Change{Path: to.path, From: gone.Path, Base: gone.Base, Text: content, Created: true, Mode: newMode(before[gone.Path], to.stamp), Err: err})
		replaced[gone.Path], replaced[to.path] = true, true
		t.files[to.path] = &file{stamp: to.stamp, stale: true}
	}
	changes = append(slices.DeleteFunc(changes, func(c Change) bool { return replaced[c.Path] }), moves...)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}
