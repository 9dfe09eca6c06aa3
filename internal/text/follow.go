package text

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

// FollowTarget is Follow, but a cursor stays a cursor.
func FollowTarget(s Span, edits []Edit) Span {
	moved := Follow(s, edits)
	if s.Empty() {
		moved.Start = moved.End
	}
	return moved
}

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
