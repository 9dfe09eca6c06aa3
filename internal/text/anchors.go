package text

import (
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// longDiff is the number of lines from which a diff is made piece by piece. Made
// at once, it takes time in proportion to the square of the lines that differ.
const longDiff = 2000

// diffLines yields, in order, how many lines are kept, deleted or inserted.
func diffLines(before, after string) iter.Seq2[diffmatchpatch.Operation, int] {
	return func(yield func(diffmatchpatch.Operation, int) bool) {
		dmp := diffmatchpatch.New()
		a, b, _ := dmp.DiffLinesToRunes(before, after)
		deadline, cuts := time.Now().Add(dmp.DiffTimeout), []anchor{{len(a), len(b)}}
		if min(len(a), len(b)) >= longDiff {
			cuts = append(anchors(dmp, a, b), cuts...)
		}
		var from anchor
		for _, to := range cuts {
			old, now := slices.Clip(a[from.a:to.a]), slices.Clip(b[from.b:to.b])
			if from = to; slices.Equal(old, now) {
				if !yield(diffmatchpatch.DiffEqual, len(old)) {
					return
				}
				continue
			}
			dmp.DiffTimeout = max(time.Until(deadline), time.Millisecond)
			for _, d := range dmp.DiffMainRunes(old, now, false) {
				if !yield(d.Type, utf8.RuneCountInString(d.Text)) {
					return
				}
			}
		}
	}
}

// An anchor is where two texts have the same line.
type anchor struct{ a, b int }

// anchors returns the middle of each stretch that two texts have in common. A rune stands for a line. They are
// found without the lines that only one text has, which are most of those that differ and can match nothing.
func anchors(dmp *diffmatchpatch.DiffMatchPatch, a, b []rune) (found []anchor) {
	const stretch = 4 // lines
	linesA, atA := shared(a, b)
	linesB, atB := shared(b, a)
	i, j := 0, 0
	for _, d := range dmp.DiffMainRunes(linesA, linesB, false) {
		lines := utf8.RuneCountInString(d.Text)
		for start, n := 0, 1; d.Type == diffmatchpatch.DiffEqual && n <= lines; n++ {
			if n < lines && atA[i+n] == atA[i+n-1]+1 && atB[j+n] == atB[j+n-1]+1 {
				continue
			}
			if middle := (start + n) / 2; n-start >= stretch {
				found = append(found, anchor{atA[i+middle], atB[j+middle]})
			}
			start = n
		}
		if d.Type != diffmatchpatch.DiffInsert {
			i += lines
		}
		if d.Type != diffmatchpatch.DiffDelete {
			j += lines
		}
	}
	return found
}

// shared returns those of some lines that others have too, and where they are.
func shared(all, others []rune) (lines []rune, at []int) {
	has := make([]bool, max(slices.Max(all), slices.Max(others))+1)
	for _, line := range others {
		has[line] = true
	}
	lines, at = make([]rune, 0, len(all)), make([]int, 0, len(all))
	for i, line := range all {
		if has[line] {
			lines, at = append(lines, line), append(at, i)
		}
	}
	return lines, at
}
