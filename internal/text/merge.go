package text

import (
	"cmp"
	"slices"
	"strings"
)

// Merge is Delta.Merge where the edits that made ours are not known.
func Merge(base, ours, theirs string) (merged string, clean bool) {
	return Compare(base, nil, ours, nil).Merge(theirs)
}

// mergeHunks takes both sides' hunks, in order of their reach.
func mergeHunks(base string, hunks []hunk) (merged string, clean bool) {
	var edits []Edit
	clean = true
	for len(hunks) > 0 {
		var mine, other []Edit
		n := entangled(hunks)
		for _, h := range hunks[:n] {
			if h.theirs {
				other = append(other, h.Edit)
			} else {
				mine = append(mine, h.Edit)
			}
		}
		hunks = hunks[n:]
		if other == nil {
			edits = append(edits, mine...)
			continue
		}
		clean = clean && (mine == nil || slices.Equal(mine, other))
		edits = append(edits, other...)
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	return Apply(base, edits...), clean
}

// A hunk is one side's edit. Among repeated lines a diff could as well have put
// it elsewhere; reach covers every such place, so no merge rests on that choice.
type hunk struct {
	Edit
	reach  Span
	theirs bool
}

func reach(base string, e Edit) Span {
	r := e.Span
	if e.New != "" && !strings.HasSuffix(e.New, "\n") {
		r.End++ // nothing can follow a last line that has no line end
	}
	if e.New != "" && !e.Empty() {
		return r
	}
	moved := e.New + base[e.Start:e.End]
	up, down := 0, 0
	for up < e.Start && base[e.Start-1-up] == moved[len(moved)-1-up%len(moved)] {
		up++
	}
	for e.End+down < len(base) && base[e.End+down] == moved[down%len(moved)] {
		down++
	}
	if r.Start = e.Start - up; r.Start > 0 && base[r.Start-1] != '\n' {
		r.Start = NextLine(base, r.Start)
	}
	r.End = max(r.End, LineStart(base, e.End+down))
	return r
}

// entangled counts the hunks at the front that must be decided together.
// Hunks that only meet are independent, but two insertions at one place have no order.
func entangled(hunks []hunk) int {
	end, insertsAt := hunks[0].reach.End, -1
	for n, h := range hunks {
		if n > 0 && h.reach.Start >= end && (!h.Empty() || h.reach.Start > insertsAt) {
			return n
		}
		end = max(end, h.reach.End)
		if h.Empty() {
			insertsAt = max(insertsAt, h.reach.End)
		}
	}
	return len(hunks)
}
