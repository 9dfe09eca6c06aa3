package text

import "strings"

// maxSlide is how many lines up or down a hunk may move.
const maxSlide = 50

// Slide moves each of a Diff's edits that only adds or only removes lines to where a reader expects it. Such an
// edit can stand at several places when the lines around it repeat its own, as a closing brace does.
func Slide(before string, edits []Edit) []Edit {
	for i, e := range edits {
		if e.Empty() == (e.New == "") {
			continue
		}
		room := Span{0, len(before)}
		if i > 0 { // a line stays between two edits
			room.Start = NextLine(before, edits[i-1].End)
		}
		if i+1 < len(edits) {
			room.End = LineStart(before, max(0, edits[i+1].Start-1))
		}
		edits[i] = slide(before, e, room)
	}
	return edits
}

func slide(before string, e Edit, room Span) Edit {
	own := e.New + before[e.Start:e.End]
	if !strings.HasSuffix(own, "\n") {
		return e
	}
	// In the text that has the edit's lines, they are a window that moves while it drops the line that it takes up.
	from, to := e.Start, e.End
	for range maxSlide {
		from, to = max(min(room.Start, e.Start), LineStart(before, max(0, from-1))), min(max(room.End, e.End), NextLine(before, to))
	}
	s, at := before[from:e.Start]+own+before[e.End:to], e.Start-from
	for at > 0 {
		above := s[LineStart(s, at-1):at]
		if end := at + len(own); s[LineStart(s, end-1):end] != above {
			break
		}
		at -= len(above)
	}
	best := at
	for {
		if awkwardness(s[at:at+len(own)]) <= awkwardness(s[best:best+len(own)]) {
			best = at
		}
		first := s[at:NextLine(s, at)]
		if !strings.HasPrefix(s[at+len(own):], first) {
			break
		}
		at += len(first)
	}
	if start := from + best; e.New != "" {
		return Edit{Span{start, start}, s[best : best+len(own)]}
	}
	return Edit{Span: Span{from + best, from + best + len(own)}}
}

// awkwardness is least for lines that end with a blank one, then for those that start with one, and then by the indentation of the first.
func awkwardness(lines string) int {
	switch {
	case strings.TrimSpace(lines[LineStart(lines, len(lines)-1):]) == "":
		return 0
	case strings.TrimSpace(lines[:NextLine(lines, 0)]) == "":
		return 1
	}
	return 2 + len(Indent(lines))
}
