package text

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// Diff returns the edits, in order and of whole lines, that turn before into after.
func Diff(before, after string) (edits []Edit) {
	// Most diffs are of one place in a long file: hash only the lines around it.
	start, before, after := trim(before, after)
	dmp := diffmatchpatch.New()
	deadline, from := time.Now().Add(dmp.DiffTimeout), anchor{}
	for _, to := range append(anchors(dmp, before, after), anchor{len(before), len(after)}) {
		dmp.DiffTimeout = max(time.Until(deadline), time.Millisecond)
		within, old, now := trim(before[from.before:to.before], after[from.after:to.after])
		edits, from = appendDiff(edits, dmp, start+from.before+within, old, now), to
	}
	return edits
}

// trim returns two texts without the lines at either end that they have in common, and where the rest starts.
func trim(before, after string) (start int, old, now string) {
	if before == after {
		return 0, "", ""
	}
	changed := Narrow(before, Edit{Span{0, len(before)}, after})
	start, tail := LineStart(before, changed.Start), len(before)-NextLine(before, changed.End)
	return start, before[start : len(before)-tail], after[start : len(after)-tail]
}

// appendDiff appends the edits for a part of a text, which begins at start.
func appendDiff(edits []Edit, dmp *diffmatchpatch.DiffMatchPatch, start int, before, after string) []Edit {
	if before == after {
		return edits
	}
	a, b, _ := dmp.DiffLinesToRunes(before, after)
	old, now, inHunk := 0, 0, false
	for _, d := range dmp.DiffMainRunes(a, b, false) {
		lines := utf8.RuneCountInString(d.Text)
		if d.Type == diffmatchpatch.DiffEqual {
			size := skipLines(before, old, lines) - old
			old, now, inHunk = old+size, now+size, inHunk && lines == 0
			continue
		}
		if !inHunk {
			edits, inHunk = append(edits, Edit{Span: Span{start + old, start + old}}), true
		}
		hunk := &edits[len(edits)-1]
		if d.Type == diffmatchpatch.DiffDelete {
			old = skipLines(before, old, lines)
			hunk.End = start + old
		} else {
			end := skipLines(after, now, lines)
			hunk.New, now = hunk.New+after[now:end], end
		}
	}
	return edits
}

func skipLines(s string, offset, lines int) int {
	for range lines {
		offset = NextLine(s, offset)
	}
	return offset
}

// Narrow drops from an edit of s the whole runes, at either end, that it leaves as they are.
func Narrow(s string, e Edit) Edit {
	const block = 256 // compared at memcmp speed
	old, now := s[e.Start:e.End], e.New
	head, most := 0, min(len(old), len(now))
	for head+block <= most && old[head:head+block] == now[head:head+block] {
		head += block
	}
	for head < most && old[head] == now[head] {
		head++
	}
	for head > 0 && head < most && !utf8.RuneStart(old[head]) {
		head--
	}
	old, now = old[head:], now[head:]
	for _, step := range []int{block, 1} {
		for len(old) >= step && len(now) >= step && old[len(old)-step:] == now[len(now)-step:] {
			old, now = old[:len(old)-step], now[:len(now)-step]
		}
	}
	end, newEnd := e.Start+head+len(old), head+len(now)
	for end < e.End && !utf8.RuneStart(s[end]) {
		end, newEnd = end+1, newEnd+1
	}
	return Edit{Span{e.Start + head, end}, e.New[head:newEnd]}
}

// Apply returns s after edits, which are in order and do not overlap.
func Apply(s string, edits ...Edit) string {
	var b strings.Builder
	b.Grow(len(s))
	at := 0
	for _, e := range edits {
		b.WriteString(s[at:e.Start])
		b.WriteString(e.New)
		at = e.End
	}
	b.WriteString(s[at:])
	return b.String()
}

// Stat counts the lines that turning before into after adds and removes.
func Stat(before, after string) (added, removed int) {
	for _, e := range Diff(before, after) {
		added, removed = added+CountLines(e.New), removed+CountLines(before[e.Start:e.End])
	}
	return added, removed
}

// Unified prints the change from before to after as a unified diff.
func Unified(beforeName, afterName, before, after string) string {
	var edits []udiff.Edit
	for _, e := range Diff(before, after) {
		edits = append(edits, udiff.Edit{Start: e.Start, End: e.End, New: e.New})
	}
	// ToUnified fails only on edits that overlap or are out of range, which Diff's never are.
	out, _ := udiff.ToUnified(beforeName, afterName, before, edits, udiff.DefaultContextLines)
	return out
}

// NarrowDiff returns the smallest edits that turn before into after, one for each run of changed lines.
func NarrowDiff(before, after string) []Edit {
	edits := Diff(before, after)
	for i, e := range edits {
		edits[i] = Narrow(before, e)
	}
	return edits
}
