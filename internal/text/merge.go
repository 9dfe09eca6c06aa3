package text

import (
	"slices"
	"strings"
)

// Merge combines two texts that both started as base. It is clean when no line
// was changed by both in different ways. Otherwise merged takes theirs in each
// place that conflicts, and must not land unless the user asks for it.
func Merge(base, ours, theirs string) (merged string, clean bool) {
	if ours == base || ours == theirs {
		return theirs, true
	}
	hunks := slices.Concat(sided(base, ours, false), sided(base, theirs, true))
	slices.SortStableFunc(hunks, func(a, b hunk) int {
		if a.reach.Start != b.reach.Start {
			return a.reach.Start - b.reach.Start
		}
		return a.reach.End - b.reach.End
	})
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
	slices.SortStableFunc(edits, func(a, b Edit) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return a.End - b.End
	})
	return Apply(base, edits...), clean
}

// A hunk is one side's edit. Among repeated lines a diff could as well have put
// it elsewhere; reach covers every such place, so no merge rests on that choice.
type hunk struct {
	Edit
	reach  Span
	theirs bool
}

func sided(base, changed string, theirs bool) []hunk {
	var hunks []hunk
	for _, e := range Diff(base, changed) {
		hunks = append(hunks, hunk{e, reach(base, e), theirs})
	}
	return hunks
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
