package text

import (
	"cmp"
	"slices"
	"strings"
)

// A Delta is how one text became another: which blocks were moved, and what was changed.
//
// It comes from the edits that were really made, so it knows which of two like
// blocks is which. Only within what one edit replaced, or where the edits are not
// known, does it rest on a diff.
type Delta struct {
	base, now string
	blocks    []Span // of base, in the order that now has them
	moved     string // base in that order
	hunks     []hunk // that turn moved into now
	edits     []Edit // the same, without what they leave of a line
}

// maxTraced bounds the edits that are followed one by one, as each costs as much as those before it.
const maxTraced = 10_000

// Compare returns the delta between two texts, which are at those revisions. Either may be nil.
func Compare(base string, from *Revision, now string, to *Revision) Delta {
	d := Delta{base: base, now: now, blocks: []Span{{0, len(base)}}, moved: base}
	if base == now {
		return d
	}
	var runs []run
	if steps, known := from.EditsTo(to); known && len(steps) <= maxTraced {
		runs = intactLines(trace(base, steps), base, now)
	}
	if !slices.IsSortedFunc(runs, func(a, b run) int { return a.Start - b.Start }) {
		runs = d.reorder(runs)
	}
	at, nowAt := 0, 0
	for _, r := range append(runs, run{Span{len(d.moved), len(d.moved)}, len(now)}) {
		old, typed := d.moved[at:r.Start], now[nowAt:r.now]
		for _, e := range Diff(old, typed) {
			e.Start, e.End = e.Start+at, e.End+at
			h := hunk{Edit: e, reach: reach(d.moved, e)}
			if h.reach.Start = max(h.reach.Start, at); r.Start < len(d.moved) { // it was just there, however like the lines around it
				h.reach.End = min(h.reach.End, r.Start)
			}
			if !e.Empty() && e.New != "" {
				e = Narrow(d.moved, e)
			}
			d.hunks, d.edits = append(d.hunks, h), append(d.edits, e)
		}
		at, nowAt = r.End, r.now+r.End-r.Start
	}
	return d
}

// reorder puts base in the order of runs, and returns them as spans of that.
// Lines that are in no run stay with the run before them.
func (d *Delta) reorder(runs []run) []run {
	byBase := slices.SortedFunc(slices.Values(runs), func(a, b run) int { return a.Start - b.Start })
	blocks, moved := []Span{{0, byBase[0].Start}}, slices.Clone(runs)
	size := byBase[0].Start
	for i, r := range runs {
		block := Span{r.Start, len(d.base)}
		if next, _ := slices.BinarySearchFunc(byBase, r.Start+1, func(r run, start int) int { return r.Start - start }); next < len(byBase) {
			block.End = byBase[next].Start
		} else if i < len(runs)-1 && !strings.HasSuffix(d.base, "\n") {
			block.End = LineStart(d.base, len(d.base)) // a last line with no line end can only stay last
			defer func() { d.blocks, d.moved = append(d.blocks, Span{block.End, len(d.base)}), d.moved+d.base[block.End:] }()
		}
		moved[i].Span, size = Span{size, size + r.End - r.Start}, size+block.End-block.Start
		if last := &blocks[len(blocks)-1]; last.End == block.Start {
			last.End = block.End
		} else {
			blocks = append(blocks, block)
		}
	}
	var b strings.Builder
	for _, block := range blocks {
		b.WriteString(d.base[block.Start:block.End])
	}
	d.blocks, d.moved = blocks, b.String()
	return moved
}

// move returns where a span of base is in moved, and whether it is all in one block.
// An empty span between two blocks goes with the first, or else the second.
func (d Delta) move(s Span, withNext bool) (Span, bool) {
	at := 0
	for _, b := range d.blocks {
		starts := b.Start <= s.Start && s.Start < b.End || s.Start == len(d.base) && b.End == s.Start
		if s.Empty() && !withNext && s.Start > 0 {
			starts = b.Start < s.Start && s.Start <= b.End
		}
		if starts {
			return Span{at + s.Start - b.Start, at + min(s.End, b.End) - b.Start}, s.End <= b.End
		}
		at += b.End - b.Start
	}
	return s, true
}

// Follow returns where a span of base is now, as the function Follow does.
func (d Delta) Follow(s Span) Span {
	s, _ = d.move(s, true)
	return FollowTarget(s, d.edits)
}

// Merge combines now with another text that started as base. It is clean when no
// line was changed by both in different ways. Otherwise merged takes theirs in
// each place that conflicts, and must not land unless the user asks for it.
func (d Delta) Merge(theirs string) (merged string, clean bool) {
	if d.now == d.base || d.now == theirs {
		return theirs, true
	}
	hunks, shifted := slices.Clone(d.hunks), false
	for _, e := range Diff(d.base, theirs) {
		// New lines go with the line that they touch, as a comment goes with its function.
		lines := strings.Split(strings.TrimSuffix(e.New, "\n"), "\n")
		touches := func(own string, at int) bool {
			return strings.TrimSpace(own) != "" && at >= 0 && strings.TrimSpace(d.base[LineStart(d.base, at):NextLine(d.base, at)]) != ""
		}
		withNext := touches(lines[len(lines)-1], e.End)
		span, whole := d.move(e.Span, withNext)
		if other, _ := d.move(e.Span, false); !whole || other != span && touches(lines[0], e.Start-1) {
			merged, _ = Merge(d.base, d.now, theirs) // the user has torn these lines apart
			return merged, false
		}
		e.Span = span
		shifted = shifted || strings.TrimSpace(e.New) != "" && d.indentsBeside(span)
		hunks = append(hunks, hunk{e, reach(d.moved, e), true})
	}
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Or(a.reach.Start-b.reach.Start, a.reach.End-b.reach.End) })
	merged, clean = mergeHunks(d.moved, hunks)
	return merged, clean && !shifted
}

// indentsBeside reports whether the line above or below a span of moved now has another
// indentation. New lines there would keep the old one, and so fall into another block.
func (d Delta) indentsBeside(s Span) bool {
	above := LineStart(d.moved, len(strings.TrimRight(d.moved[:s.Start], " \t\n")))
	below := LineStart(d.moved, len(d.moved)-len(strings.TrimLeft(d.moved[s.End:], " \t\n")))
	return slices.ContainsFunc(d.hunks, func(h hunk) bool {
		return slices.ContainsFunc([]int{above, below}, func(at int) bool {
			if at < h.Start || at >= h.End || s.Start <= at && at < s.End {
				return false
			}
			was, indents := strings.TrimRight(d.moved[at:NextLine(d.moved, at)], " \t\n"), false
			for line := range strings.Lines(h.New) {
				if line = strings.TrimRight(line, " \t\n"); line == was {
					return false
				}
				indents = indents || strings.TrimSpace(line) == strings.TrimSpace(was)
			}
			return indents
		})
	})
}
