package document

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

// A Location is where a command was given, in a file's current text.
type Location struct {
	Path        string
	Span        *text.Span // nil for none
	OrLine      bool       // a cursor outside any definition means its line
	Diagnostics []Diagnostic

	// What an offer stood on, in case the text has moved since it was made.
	Definition string  // its name
	Comment    *string // the instruction of an "ai:" comment
}

// parse calls use with a file, open or not, and its index, which is valid only during the call.
func (s *Store) parse(path string, use func(Snapshot, *codelens.Index)) error {
	s.mu.Lock()
	b := s.buffers[path]
	s.mu.Unlock()
	if b == nil {
		now, err := s.Snapshot(path)
		if err != nil {
			return Unreadable(path, err)
		}
		kept, _ := s.parses.Load(path)
		if b, _ = kept.(*buffer); b == nil || b.snapshot.Raw.String() != now.Raw.String() {
			b = &buffer{snapshot: now, index: codelens.NewIndex(now.Language, path, now.Text)}
		}
		if s.KeepsParses {
			s.parses.Store(path, b)
		} else {
			defer b.index.Close()
		}
	}
	b.parsing.Lock()
	defer b.parsing.Unlock()
	use(b.snapshot, b.index)
	return nil
}

// Unreadable puts the reason that a file cannot be read in words for the user.
func Unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return phrase.Errorf("%s does not exist; check the name.", filepath.Base(path))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return phrase.Errorf("%s cannot be used: %v.", filepath.Base(path), err)
}

// Outline returns a file's definitions and "ai:" comments. A generated or unreadable file has none.
func (s *Store) Outline(path string) (in Snapshot, definitions []codelens.Definition, directives []codelens.Directive) {
	_ = s.parse(path, func(now Snapshot, index *codelens.Index) {
		if in = now; !index.Generated() {
			directives, definitions = index.Directives(), index.Definitions()
		}
	})
	return in, definitions, directives
}

// Around returns the definition and the "ai:" comment at an offset, or nil. After ordinary typing it parses nothing.
func (s *Store) Around(path string, offset int) (definition *codelens.Definition, directive *codelens.Directive) {
	_ = s.parse(path, func(_ Snapshot, index *codelens.Index) {
		if d, ok := index.DirectiveAt(offset); ok {
			directive = &d
		}
		if d, ok := index.Around(offset); ok {
			definition = &d
		}
	})
	return definition, directive
}

// Locate finds a command's target: the selection, or the definition around the
// cursor, or the cursor's line if that has diagnostics, or else the cursor.
func (s *Store) Locate(at Location) (t Target, err error) {
	found := true
	err = s.parse(at.Path, func(now Snapshot, index *codelens.Index) {
		switch t = at.in(now); {
		case at.Span == nil:
			return
		case at.Definition != "":
			found = t.toDefinition(index, at.Definition)
		case at.Comment != nil:
			found = t.toDirective(index, *at.Comment)
		case t.Span.Empty() && !t.toDefinition(index, "") && (at.OrLine || len(at.Diagnostics) > 0):
			t.Span = now.Text.LineSpan(now.Text.Line(t.Span.Start))
		}
		if t.Head == (text.Span{}) {
			t.Head = now.Text.FirstLine(t.Span)
		}
	})
	if !found {
		err = phrase.Error("That code has changed since the menu was drawn; ask again.")
	}
	return t, err
}

// in returns the location as it stands, as a target.
func (at Location) in(now Snapshot) Target {
	t := Target{Snapshot: now, Range: at.Span, Diagnostics: slices.Clone(at.Diagnostics)}
	if at.Span != nil {
		t.Span = *at.Span
	}
	for i, d := range t.Diagnostics {
		line := now.Text.LineSpan(d.Line)
		t.Diagnostics[i].Code = now.Text.Slice(line.Start, min(line.End, line.Start+1000))
	}
	return t
}

// toDefinition moves the target to the definition around it or, given a name, to the nearest one so named.
func (t *Target) toDefinition(index *codelens.Index, name string) bool {
	definitions := index.Definitions() // Around alone may answer from an older parse
	found, ok := index.Around(t.Span.Start)
	if name != "" {
		found, ok = nearest(definitions, t.Span.Start, func(d codelens.Definition) (text.Span, bool) { return d.NameSpan, d.Name == name })
	}
	if ok {
		t.Span, t.Head, t.Name = found.Span, found.NameSpan, found.Name
	}
	return ok
}

func (t *Target) toDirective(index *codelens.Index, instruction string) bool {
	found, ok := nearest(index.Directives(), t.Span.Start, func(d codelens.Directive) (text.Span, bool) {
		return d.Span, strings.TrimSpace(d.Instruction) == instruction
	})
	if ok {
		t.Span, t.Comment, t.Head = found.Target, found.Span, t.Text.FirstLine(found.Span)
		if d, ok := index.Around(found.Target.End); ok && d.Span == found.Target {
			t.Name = d.Name
		}
	}
	return ok
}

func nearest[T any](all []T, at int, match func(T) (text.Span, bool)) (found T, ok bool) {
	best := 0
	for _, v := range all {
		span, matches := match(v)
		if distance := max(span.Start-at, at-span.End, 0); matches && (!ok || distance < best) {
			found, ok, best = v, true, distance
		}
	}
	return found, ok
}

// Current returns the same target in its file as that is now.
func (s *Store) Current(t Target) (Target, error) {
	if t.Path == "" {
		return t, nil
	}
	err := s.parse(t.Path, func(now Snapshot, index *codelens.Index) {
		was := t.Code()
		if t = t.Follow(now); t.Name == "" || !t.Comment.Empty() {
			return
		}
		switch found, ok := t.namesake(index); {
		case !ok:
		case found.Span.Touches(t.Span) && !t.Span.Empty(): // it may have grown past the ends of its old span
			t.Span, t.Head = text.Span{Start: min(t.Span.Start, found.Span.Start), End: max(t.Span.End, found.Span.End)}, found.NameSpan
		case now.Text.Slice(found.Span.Start, found.Span.End) == was: // it was moved by an edit that does not show so
			t.Span, t.Head = found.Span, found.NameSpan
		}
	})
	return t, err
}

// namesake returns the definition with the target's name whose ends are nearest to the target's. Both ends
// count, because a constructor has the name of the class around it.
func (t Target) namesake(index *codelens.Index) (codelens.Definition, bool) {
	named := xslices.Filter(index.Definitions(), func(d codelens.Definition) bool { return d.Name == t.Name })
	if len(named) == 0 {
		return codelens.Definition{}, false
	}
	gap := func(a, b int) int { return max(a-b, b-a) }
	distance := func(d codelens.Definition) int { return gap(d.Span.Start, t.Span.Start) + gap(d.Span.End, t.Span.End) }
	return slices.MinFunc(named, func(a, b codelens.Definition) int { return distance(a) - distance(b) }), true
}

// AtLines returns the location of lines counted from 1. One line means the definition around it, or else that line.
func (s *Store) AtLines(path string, first, last int) (Location, error) {
	first, last = min(first, last), max(first, last)
	now, err := s.Snapshot(path)
	lines := now.Text.Line(now.Text.Len()) + 1
	switch {
	case err != nil:
		return Location{}, Unreadable(path, err)
	case lines == 1 && strings.Contains(now.Text.String(), "\r"):
		return Location{}, phrase.Errorf("%s ends its lines with CR alone; save it with LF or CRLF.", filepath.Base(path))
	case first < 1 || first > lines:
		return Location{}, phrase.Errorf("%s has no line %d.", filepath.Base(path), first)
	}
	span := text.Span{Start: now.Text.LineStart(first - 1), End: now.Text.LineSpan(last - 1).End}
	if first == last {
		span.Start = now.Text.FirstLine(span).Start
		span.End = span.Start
	}
	return Location{Path: path, Span: &span, OrLine: true}, nil
}

// Select remembers a location in an open buffer as the latest selection, if it has text or diagnostics.
func (s *Store) Select(at Location) {
	if now, open := s.Buffer(at.Path); open && at.Span != nil && (!at.Span.Empty() || len(at.Diagnostics) > 0) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.selection = at.in(now)
	}
}

// Selection returns the latest selection, as it was then.
func (s *Store) Selection() Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.selection
}
