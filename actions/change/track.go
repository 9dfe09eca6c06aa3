package change

import (
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// A track is where the hunks of one file of a result were last seen. It follows the
// editor's edits, and compares whole texts only where those do not tell what happened.
// All versions of a result share it.
type track struct {
	mu     sync.Mutex        // guards the fields below
	in     document.Snapshot // it has no text before the first look
	places []place           // one for each hunk; replaced, never changed
}

// A place is where a hunk is in a text.
type place struct {
	span text.Span // of whole lines
	// gone says that it was turned round by other means, such as undo or a stash.
	// Typing there does not bring it back: only its own text does.
	gone bool
	last string // that text, if the user had edited it
}

func newTrack(hunks []hunk) *track {
	return &track{places: xslices.Map(hunks, func(h hunk) place { return place{gone: h.Gone} })}
}

// known returns the places as they were last seen.
func (t *track) known() []place {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.places
}

// lose notes that a hunk is gone, though its lines may have some other text.
func (t *track) lose(hunk int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.places = slices.Clone(t.places)
	t.places[hunk].gone = true
}

// places returns where the hunks of one of r's files are in a snapshot of it.
func (m *Manager) places(r *result, file int, now document.Snapshot) []place {
	before, after, afresh := r.Files[file].follow(now)
	if !slices.EqualFunc(before, after, func(a, b place) bool { return a.gone == b.gone }) {
		m.Work.Go(func() { m.history.save(r) })
		m.Changed()
	}
	if afresh && r.awaitsCommit() { // the editor may have loaded what git has checked out
		m.commits.soon()
	}
	return after
}

// look is places in the present text, which it returns too. That of a missing file is empty.
func (m *Manager) look(r *result, file int) (document.Snapshot, []place) {
	now, _ := m.Documents.Snapshot(r.Files[file].Path)
	return now, m.places(r, file, now)
}

// follow brings f's track up to a snapshot. afresh says that this took a comparison.
func (f resultFile) follow(now document.Snapshot) (before, after []place, afresh bool) {
	t := f.track
	t.mu.Lock()
	defer t.mu.Unlock()
	before = t.places
	edits, known := now.EditsSince(t.in)
	switch {
	case f.Created || f.Deleted:
		after = []place{f.placeOfWhole(now)}
	case known && len(edits) == 0, !known && t.in.Text != nil && t.in.Text.Len() == now.Text.Len() && t.in.Text.String() == now.Text.String():
		after = before
	case known:
		after = f.moved(before, edits, now.Text)
	}
	if afresh = after == nil; afresh {
		after = f.compared(before, now)
		if _, late := t.in.EditsSince(now); late { // another goroutine has seen a newer text
			return after, after, false
		}
		for i, p := range before {
			if after[i].gone && !p.gone && t.in.Text != nil {
				after[i].last = strings.Clone(t.in.Text.Slice(p.span.Start, p.span.End))
			}
		}
	}
	t.in, t.places = document.Snapshot{Text: now.Text, Revision: now.Revision}, after
	return before, after, afresh
}

// placeOfWhole is the place of the one hunk of a file that is created or deleted.
func (f resultFile) placeOfWhole(now document.Snapshot) place {
	_, err := os.Lstat(f.Path)
	h, p := f.Hunks[0], place{span: text.Span{End: now.Text.Len()}}
	switch exists := err == nil; {
	case f.Deleted:
		p.gone = exists == h.In
	case h.In:
		p.gone = !exists && !now.Open || now.Text.Len() == 0 && h.New != ""
	default:
		p.gone = exists && now.Text.Is(h.New)
	}
	return p
}

// sides returns the text that a hunk's lines should have, and the one that turning it round would give them.
func (f resultFile) sides(h hunk) (has, other string) {
	if h.In {
		return h.New, f.Base[h.Start:h.End]
	}
	return f.Base[h.Start:h.End], h.New
}

// spans returns where the hunks are in the text that has just those that are In.
func (f resultFile) spans() []text.Span {
	shift := 0
	return xslices.Map(f.Hunks, func(h hunk) text.Span {
		has, _ := f.sides(h)
		start := h.Start + shift
		shift += len(has) - (h.End - h.Start)
		return text.Span{Start: start, End: start + len(has)}
	})
}

// moved returns places after edits, or nil if one of those may be more than typing.
func (f resultFile) moved(places []place, edits []text.Edit, now *text.Text) []place {
	places = slices.Clone(places)
	for i, h := range f.Hunks {
		p, touched := &places[i], false
		has, other := f.sides(h)
		for n, e := range edits {
			if h.wanted() && p.upsetBy(e, has, other) {
				return nil
			}
			touched, p.span = touched || e.Touches(p.span), text.FollowTarget(p.span, edits[n:n+1])
		}
		if touched {
			p.judge(now, h.In, has, other)
		}
	}
	return places
}

// upsetBy reports whether an edit may have turned a hunk round, moved it or replaced it along with other lines.
func (p place) upsetBy(e text.Edit, has, other string) bool {
	if e.End-e.Start <= 1 && !strings.Contains(e.New, "\n") && len(has)+len(other) > 1 { // one key can turn round only a blank line
		return false
	}
	crosses := e.Start < p.span.End && p.span.Start < e.End && (e.Start < p.span.Start || e.End > p.span.End)
	// Among lines that start alike, an editor may report an undo a little way off.
	growth, near := len(e.New)-(e.End-e.Start), max(e.Start-p.span.End, p.span.Start-e.End) <= len(has)+len(other)
	turns := near && (growth == len(other)-len(has) || p.gone && growth == len(has)-len(other))
	rewrites := near && strings.Contains(e.New, "\n") && strings.TrimSpace(e.New) != ""
	return crosses || turns || rewrites || p.gone && strings.TrimSpace(has) != "" && strings.Contains(e.New, strings.TrimSuffix(has, "\n"))
}

// compared finds the hunks in a text by comparing that with the one that the result left.
func (f resultFile) compared(before []place, now document.Snapshot) []place {
	was, current := text.Apply(f.Base, f.edits(asIs)...), now.Text.String()
	typed, delta := text.Diff(was, current), text.Compare(was, f.revision, current, now.Revision)
	places, undone := slices.Clone(before), make([]bool, len(before))
	if len(typed) > 0 {
		undone = f.absent(current)
	}
	for i, span := range f.spans() {
		p := &places[i]
		has, other := f.sides(f.Hunks[i])
		p.span = delta.Follow(span)
		if p.judge(now.Text, f.Hunks[i].In, has, other); undone[i] || turned(was, text.Edit{Span: span, New: other}, typed) {
			p.gone = true
		} else if p.gone && has == "" { // it has no text to be known by, but the lines around it meet
			start, end := text.LineStart(was, max(0, span.Start-1)), text.NextLine(was, span.Start)
			p.gone = now.Text.Slice(p.span.Start-(span.Start-start), p.span.Start+end-span.Start) != was[start:end] || end == span.Start && p.span.Start < now.Text.Len()
		}
	}
	return places
}

// absent says of each hunk whether a text has the lines around it as they are without the result.
// A diff back from the result's text often cuts the same change into other hunks, so that turned misses them.
func (f resultFile) absent(current string) []bool {
	const margin = 3 // lines by which a diff may put an edit off
	flipped := f
	flipped.Hunks = xslices.Map(f.Hunks, func(h hunk) hunk {
		h.In = h.In == h.Settled
		return h
	})
	without := text.Apply(f.Base, flipped.edits(asIs)...)
	edits, absent := text.Diff(without, current), make([]bool, len(f.Hunks))
	for i, span := range flipped.spans() {
		has, other := f.sides(f.Hunks[i])
		around := span
		for range margin {
			around = text.Span{Start: text.LineStart(without, max(0, around.Start-1)), End: text.NextLine(without, around.End)}
		}
		next, _ := slices.BinarySearchFunc(edits, around.Start, func(e text.Edit, start int) int { return e.End - start })
		absent[i] = !f.Hunks[i].Settled && has != other && !slices.ContainsFunc(edits[max(0, next-1):min(len(edits), next+2*margin)], func(e text.Edit) bool {
			beside := e.Empty() && other != "" && (has == "" || !strings.Contains(e.New, has)) // it leaves the old lines, and brings no new ones
			return e.Touches(around) && !beside || len(e.New)-(e.End-e.Start) == len(has)-len(other) && max(e.Start-span.End, span.Start-e.End) <= len(has)+len(other)
		})
	}
	return absent
}

// turned reports whether one of the edits typed into a text does what flip does.
func turned(was string, flip text.Edit, typed []text.Edit) bool {
	// Among repeated lines a diff may put it a little way off, but not past another edit.
	i, _ := slices.BinarySearchFunc(typed, flip.Start, func(t text.Edit, start int) int { return t.Start - start })
	return slices.ContainsFunc(typed[max(0, i-1):min(len(typed), i+1)], func(t text.Edit) bool {
		if max(t.Start-flip.End, flip.Start-t.End) > 4<<10 || len(t.New)-(t.End-t.Start) != len(flip.New)-(flip.End-flip.Start) {
			return false
		}
		start, end := min(t.Start, flip.Start), max(t.End, flip.End)
		return was[start:t.Start]+t.New+was[t.End:end] == was[start:flip.Start]+flip.New+was[flip.End:end]
	})
}

// judge fits a place to whole lines, and decides from their text whether the hunk is there.
func (p *place) judge(now *text.Text, in bool, has, other string) {
	p.span = wholeLines(now, p.span)
	lines := now.Slice(p.span.Start, p.span.End)
	is := func(side string) bool { return lines == side || alike(lines, side) && !alike(has, other) }
	switch {
	case has == "":
	case p.gone:
		p.gone = !is(has) && (p.last == "" || lines != p.last)
	case is(other), in && lines == "":
		p.gone, p.last = true, ""
	case !alike(lines, has): // lines that were typed or formatted beside it are not its own
		if own, ok := within(lines, has); ok {
			p.span = wholeLines(now, text.Span{Start: p.span.Start + own.Start, End: p.span.Start + own.End})
		}
	}
}

func wholeLines(in *text.Text, s text.Span) text.Span {
	start := s.Start - len(in.Head(s.Start))
	if s.Empty() {
		return text.Span{Start: start, End: start}
	}
	return text.Span{Start: start, End: in.LineStart(in.Line(s.End-1) + 1)}
}

func squeezed(s string) string { return strings.Join(strings.Fields(s), "") }

// alike reports whether two texts differ at most in white space, as after a formatter.
func alike(a, b string) bool { return a == b || squeezed(a) == squeezed(b) }

// within returns the one place where lines have part, or else what is alike it.
func within(lines, part string) (own text.Span, ok bool) {
	if strings.Count(lines, part) == 1 {
		at := strings.Index(lines, part)
		return text.Span{Start: at, End: at + len(part)}, true
	}
	all, part := squeezed(lines), squeezed(part)
	if part == "" || strings.Count(all, part) != 1 {
		return own, false
	}
	first, seen := strings.Index(all, part), 0
	for i, r := range lines {
		if unicode.IsSpace(r) {
			continue
		}
		if seen <= first {
			own.Start = i
		}
		if seen += len(string(r)); seen <= first+len(part) {
			own.End = i + 1
		}
	}
	return own, true
}

// target returns where r was asked for, in a later snapshot of that file.
func (r *result) target(now document.Snapshot) text.Span {
	if r.Asked.Text == nil {
		return text.Span{Start: r.Target[0], End: r.Target[1]}
	}
	return r.anchor.Follow(r.Asked, now).Head
}
