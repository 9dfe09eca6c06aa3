package text

import (
	"slices"
	"strings"
)

// A piece is a part of an edited text: bytes of the original from offset on, or with -1 new ones.
type piece struct {
	offset int
	s      string
}

type pieces []piece

func (p pieces) String() string {
	var b strings.Builder
	for _, piece := range p {
		b.WriteString(piece.s)
	}
	return b.String()
}

// cut returns the pieces before start, between start and end, and after end.
func (p pieces) cut(start, end int) (parts [3]pieces) {
	at := 0
	for _, piece := range p {
		bounds := [4]int{0, min(max(start-at, 0), len(piece.s)), min(max(end-at, 0), len(piece.s)), len(piece.s)}
		for i := range parts {
			if part := piece; bounds[i] < bounds[i+1] {
				if part.s = part.s[bounds[i]:bounds[i+1]]; part.offset >= 0 {
					part.offset += bounds[i]
				}
				parts[i] = append(parts[i], part)
			}
		}
		at += len(piece.s)
	}
	return parts
}

// join joins those neighbours that are one stretch of base, or both new.
func join(base string, parts ...pieces) (joined pieces) {
	for _, p := range slices.Concat(parts...) {
		switch last := len(joined) - 1; {
		case p.s == "":
		case last >= 0 && p.offset < 0 && joined[last].offset < 0:
			joined[last].s += p.s
		case last >= 0 && joined[last].offset >= 0 && joined[last].offset+len(joined[last].s) == p.offset:
			joined[last].s = base[joined[last].offset : p.offset+len(p.s)]
		default:
			joined = append(joined, p)
		}
	}
	return joined
}

// edit returns the pieces after an edit, and those that it took out. It reuses p, and goes through only the pieces at the edit.
func (p pieces) edit(base string, e Edit) (after, removed pieces) {
	first, at := 0, 0
	for ; first < len(p) && at+len(p[first].s) < e.Start; first++ {
		at += len(p[first].s)
	}
	last := first
	for end := at; last < len(p) && end <= e.End; last++ {
		end += len(p[last].s)
	}
	parts := p[first:last].cut(e.Start-at, e.End-at)
	return slices.Replace(p, first, last, join(base, parts[0], pieces{{-1, e.New}}, parts[2])...), parts[1]
}

// trace returns base after edits, as pieces. Lines that one edit takes out and
// another puts in, in either order, are the same lines: moved, or back after an undo.
func trace(base string, steps []Edit) pieces {
	const clipboard = 8 // how many cuts may yet be pasted
	now, current := pieces{{0, base}}, New(base)
	var cuts []pieces
	for _, e := range steps {
		e = onWholeLines(current, e)
		var taken pieces
		now, taken = now.edit(base, e)
		current = current.Apply(e)
		if removed := taken.String(); strings.Contains(removed, "\n") && strings.TrimSpace(removed) != "" {
			lead := len(removed) - len(strings.TrimLeft(removed, "\n"))
			cuts = append(cuts[max(0, len(cuts)-clipboard):], taken.cut(lead, len(strings.TrimRight(removed, "\n")))[1])
		} else if !strings.Contains(e.New, "\n") {
			continue
		}
		cuts = slices.DeleteFunc(cuts, func(cut pieces) bool {
			lines := cut.String()
			i := slices.IndexFunc(now, func(p piece) bool { return p.offset < 0 && strings.Contains(p.s, lines) })
			if i < 0 || strings.Count(now[i].s, lines) > 1 {
				return false
			}
			before, after, _ := strings.Cut(now[i].s, lines)
			now = join(base, now[:i], pieces{{-1, before}}, cut, pieces{{-1, after}}, now[i+1:])
			return true
		})
	}
	return now
}

// onWholeLines moves an insertion or a deletion of lines back to the start of a
// line, if that has the same effect. Trimmed to what differs, it may start anywhere.
func onWholeLines(t *Text, e Edit) Edit {
	if !e.Empty() && e.New != "" {
		return e
	}
	head, lines := t.Head(e.Start), e.New+t.Slice(e.Start, e.End)
	if !strings.HasSuffix(lines, "\n"+head) {
		return e
	}
	if e.Start, e.End = e.Start-len(head), e.End-len(head); e.New != "" {
		e.New = head + strings.TrimSuffix(e.New, head)
	}
	return e
}

// A run is whole lines of one text that a later one still has, at now.
type run struct {
	Span
	now int
}

// intactLines returns the runs among pieces, in their order.
func intactLines(all pieces, base, now string) (runs []run) {
	startsLine := func(s string, at int) bool { return at == 0 || s[at-1] == '\n' }
	at := 0
	for _, p := range all {
		start, end, shift := p.offset, p.offset+len(p.s), at-p.offset
		if at += len(p.s); p.offset < 0 || at > len(now) {
			continue
		}
		if !startsLine(base, start) || !startsLine(now, start+shift) {
			start = NextLine(base, start)
		}
		switch {
		case end == len(base) && at == len(now):
		case !startsLine(base, end) && strings.HasPrefix(base[end:], "\n") && strings.HasPrefix(now[at:], "\n"):
			end++
		default:
			end = LineStart(base, end)
		}
		if start < end && base[start:end] == now[start+shift:end+shift] {
			runs = append(runs, run{Span{start, end}, start + shift})
		}
	}
	return runs
}
