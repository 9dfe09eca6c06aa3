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

// LineStart returns the start of the line that holds offset.
func LineStart(s string, offset int) int { return strings.LastIndexByte(s[:offset], '\n') + 1 }

// NextLine returns the start of the line after the one that holds offset, or the end of s.
func NextLine(s string, offset int) int {
	if i := strings.IndexByte(s[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(s)
}

// CountLines returns the number of lines in s, with or without a last line end.
func CountLines(s string) int {
	if s == "" {
		return 0
	}
	return strings.Count(s[:len(s)-1], "\n") + 1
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

// Follow returns where a span is after edits. It grows to hold an edit that
// overlaps it, and leaves out text inserted at either end.
func Follow(s Span, edits []Edit) Span {
	out, shift := s, 0
	for _, e := range edits {
		if e.Start > s.End {
			break
		}
		start := e.Start + shift
		shift += len(e.New) - (e.End - e.Start)
		switch {
		case e.End <= s.Start:
			out = Span{s.Start + shift, s.End + shift}
		case e.Start < s.End || e.Start < s.Start:
			out = Span{min(out.Start, start), max(s.End, e.End) + shift}
		}
	}
	return out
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

// FollowTarget is Follow, but a cursor stays a cursor.
func FollowTarget(s Span, edits []Edit) Span {
	moved := Follow(s, edits)
	if s.Empty() {
		moved.Start = moved.End
	}
	return moved
}

// NarrowDiff returns the smallest edits that turn before into after, one for each run of changed lines.
func NarrowDiff(before, after string) []Edit {
	edits := Diff(before, after)
	for i, e := range edits {
		edits[i] = Narrow(before, e)
	}
	return edits
}

// Indent returns the white space that a line starts with.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// Grow is Follow, but takes in text that is inserted at either end.
func Grow(s Span, edits []Edit) Span {
	out, shift := Follow(s, edits), 0
	for _, e := range edits {
		if e.Touches(s) && e.New != "" && (e.Empty() || s.Start <= e.Start && e.End <= s.End) {
			out = Span{min(out.Start, e.Start+shift), max(out.End, e.Start+shift+len(e.New))}
		}
		shift += len(e.New) - (e.End - e.Start)
	}
	return out
}
