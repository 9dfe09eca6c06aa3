package change

import (
	"slices"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// A choice is the hunks of one result that a command means.
type choice struct {
	*result
	scope
}

// find returns just what a command means, newest first: the hunks that it names, those on
// the lines of its range, or with neither what is left of the latest task's. For a revert,
// that is what has been applied of a proposal; otherwise it is the rest of the proposal.
func (m *Manager) find(at document.Target, named command.Hunks, reverting bool) ([]choice, error) {
	m.Restore(at.Root)
	switch {
	case named.Result != "":
		if c, ok := m.present(m.history.byID(named.Result), scope{file: named.File - 1, hunk: named.Hunk - 1}); ok {
			return []choice{c}, nil
		}
		return nil, phrase.Error("That change has been decided on already, or is too old to be offered.")
	case at.Range != nil:
		if found := m.onLines(at.Snapshot, *at.Range); found != nil {
			return found, nil
		}
		return nil, phrase.Error("There is no change or proposal on this line, so nothing was done.")
	}
	r := m.latest(at)
	if r == nil {
		return nil, phrase.Error("There is no change or proposal.")
	}
	if c, ok := m.present(m.history.byID(r.Of), whole); ok && !reverting {
		return []choice{c}, nil
	}
	if c, ok := m.present(r, whole); ok {
		return []choice{c}, nil
	}
	return nil, phrase.Errorf("Nothing was done: the latest change has been kept, committed or undone already (%s).", r.Title)
}

// latest returns a workspace's latest result, even if nothing is left of it. A revert counts only while it waits.
func (m *Manager) latest(at document.Target) *result {
	return xslices.Last(m.history.all(), func(r *result) bool {
		of, _ := m.heldFrom(r)
		return (at.Path == "" || r.Root == at.Root) && (of == nil || r.open())
	})
}

// present returns a scope without the hunks that are gone from the files, and whether that leaves any. r may be nil.
func (m *Manager) present(r *result, s scope) (choice, bool) {
	if r == nil {
		return choice{}, false
	}
	places, left := make([][]place, len(r.Files)), false
	for i, f := range r.Files {
		if r.chosenIn(s, i) {
			_, places[i] = m.look(r, i)
			left = left || slices.ContainsFunc(f.live(places[i]), func(h int) bool { return r.chosen(s, i, h) })
		}
	}
	s.except = func(file, hunk int) bool { return places[file] == nil || places[file][hunk].gone }
	return choice{r, s}, left
}

// onLines returns the marked hunks on the lines of a span, or else those of applied
// proposals, which have no marks. A bare cursor means one hunk, the newest.
func (m *Manager) onLines(now document.Snapshot, span text.Span) (found []choice) {
	lines := wholeLines(now.Text, text.Span{Start: span.Start, End: max(span.End, span.Start+1)})
	for _, quiet := range []bool{false, true} {
		for _, r := range slices.Backward(m.history.all()) {
			file := r.fileAt(now.Path)
			if file < 0 || r.Files[file].Quiet != quiet || !r.Files[file].open() {
				continue
			}
			places := m.places(r, file, now)
			hunks := xslices.Filter(r.Files[file].live(places), func(i int) bool {
				own := places[i].span
				if own.Empty() {
					own = headOf(now.Text, own)
					own.End++
				}
				return own.Start < max(lines.End, lines.Start+1) && lines.Start < own.End || own.Start == lines.End && own.Start == now.Text.Len()
			})
			switch {
			case len(hunks) == 0:
			case span.Empty():
				return []choice{{r, scope{file: file, hunk: hunks[0]}}}
			default:
				found = append(found, choice{r, scope{file, -1, func(in, hunk int) bool {
					_, ok := slices.BinarySearch(hunks, hunk)
					return in == file && !ok
				}}})
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// near is find for a command that changes nothing, and so may also mean what is in
// the definition around the cursor, or the result that was asked for there.
func (m *Manager) near(at document.Target, named command.Hunks) (choice, error) {
	found, err := m.find(at, named, false)
	if err != nil && named.Result == "" && at.Range != nil {
		found, err = m.onLines(at.Snapshot, at.Span), phrase.Error("There is no change or proposal here.")
		if r := xslices.Last(m.history.all(), func(r *result) bool {
			return r.Path == at.Path && r.fileAt(at.Path) < 0 && r.open() && at.Span.Touches(r.target(at.Snapshot))
		}); r != nil {
			found = append(found, choice{r, whole})
		}
	}
	if len(found) == 0 {
		return choice{}, err
	}
	return found[0], nil
}

// first returns the first hunk of a choice that is in one file, or -1.
func (c choice) first() int {
	return slices.IndexFunc(c.Files[c.file].indexes(), func(i int) bool { return c.chosen(c.scope, c.file, i) })
}

// title names a choice in a message. What the user has pointed at needs no name.
func (c choice) title() string {
	if c.file >= 0 {
		return ""
	}
	return c.Title
}
