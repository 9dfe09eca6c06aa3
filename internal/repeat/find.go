package repeat

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

// A File is a text in which changes were made.
type File struct {
	Text     string
	Language *codelens.Language
}

// Find returns the edits that would repeat the last of some changes, from the nearest below it round to the nearest above.
func Find(in File, changes []Change) (edits []text.Edit) {
	if len(changes) == 0 {
		return nil
	}
	last := changes[len(changes)-1]
	same := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Old != last.Old || c.New != last.New })
	s := search{File: in, Change: last, times: len(same)}
	s.code = sync.OnceValue(func() string { return in.Language.Masked(in.Text) })
	s.declarations = sync.OnceValue(func() []codelens.Declaration { return in.Language.Declarations(in.Text, s.code()) })
	for _, c := range same {
		s.Before, s.After = shared(s.Before, c.Before, s.After, c.After)
	}
	fits := s.fitsAround
	if s.isRename() {
		fits = s.fitsRename()
	} else if s.renames() && s.times > 1 && s.isCode(s.Span()) && words(s.Before+" "+s.After) == 0 { // only the name is alike
		sameSense := s.fitsRename()
		fits = func(at text.Span) bool { return s.fitsAround(at) && sameSense(at) }
	}
	above := 0
	for at := range s.places() {
		if span := (text.Span{Start: at, End: at + len(s.Old)}); !s.isMade(span) && fits(span) {
			if edits = append(edits, text.Edit{Span: span, New: s.New}); at < last.At {
				above++
			}
		}
	}
	return slices.Concat(edits[above:], edits[:above])
}

// After returns where edits are once another has been made, without those that it overlaps.
func After(edits []text.Edit, made text.Edit) (left []text.Edit) {
	for _, e := range edits {
		if !e.Touches(made.Span) {
			e.Span = text.Follow(e.Span, []text.Edit{made})
			left = append(left, e)
		}
	}
	return left
}

// A search is for a change that was made some times, with only the Before and After that they all had.
type search struct {
	File
	Change
	times        int
	code         func() string // Text without comments and literals
	declarations func() []codelens.Declaration
}

// places yields where Old stands; for an insertion, where the word before it does.
func (s search) places() iter.Seq[int] {
	lead := ""
	if s.Old == "" {
		lead = s.Before[len(strings.TrimRightFunc(strings.TrimRightFunc(s.Before, isSign), text.InWord)):]
	}
	return func(yield func(int) bool) {
		for at := 0; lead+s.Old != ""; at += len(s.Old) {
			found := strings.Index(s.Text[at:], lead+s.Old)
			if at += found + len(lead); found < 0 {
				return
			}
			if atEdge(s.Text, at) && atEdge(s.Text, at+len(s.Old)) && !yield(at) {
				return
			}
		}
	}
}

// isMade reports whether a place is part of what the change makes.
func (s search) isMade(at text.Span) bool {
	if at.Touches(s.Span()) {
		return true
	}
	reach := len(s.New) - len(s.Old)
	return reach > 0 && strings.Contains(s.Text[max(0, at.Start-reach):min(len(s.Text), at.End+reach)], s.New)
}

// isRename reports whether a name in code has given way to one that the file did not have; or, where a function brings the name in, that it did not have.
func (s search) isRename() bool {
	if !s.renames() || !strings.Contains(s.Text, s.Old) {
		return false
	}
	uses := func(name string, in text.Span) (n int) {
		for range (search{File: File{Text: s.code()[in.Start:in.End]}, Change: Change{Old: name}}).places() {
			n++
		}
		return n
	}
	scope := s.function()
	before, after := s.around(s.Text, s.Span())
	if isMember(before) || strings.HasPrefix(after, "(") || strings.HasPrefix(after, ".") || uses(s.Old, text.Span{Start: scope.Start, End: s.At}) > 0 {
		scope = text.Span{End: len(s.Text)}
	}
	return uses(s.New, scope) <= s.times && s.isCode(s.Span())
}

// function returns the innermost one around the change, or else the file.
func (s search) function() text.Span {
	scope := text.Span{End: len(s.Text)}
	for _, d := range s.declarations() {
		if (d.Kind == codelens.Function || d.Kind == codelens.Method) && d.Head.Start <= s.At && s.At < d.End {
			scope = text.Span{Start: d.Head.Start, End: d.End}
		}
	}
	return scope
}

func isMember(before string) bool {
	return strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "..") || strings.HasSuffix(before, "->")
}

func (s search) isCode(at text.Span) bool {
	return s.code()[at.Start:at.End] == s.Text[at.Start:at.End]
}

// fitsRename returns the test of whether a place has the same name in the same sense, as far as text can tell.
func (s search) fitsRename() func(text.Span) bool {
	before, after := s.around(s.Text, s.Span())
	scope, declared := s.function(), slices.ContainsFunc(s.declarations(), func(d codelens.Declaration) bool { return d.Name == s.New })
	return func(at text.Span) bool {
		there, _ := s.around(s.Text, at)
		switch {
		case !s.isCode(at):
			return false
		case declared:
			return true
		case isMember(before) || isMember(there):
			return isMember(before) == isMember(there)
		}
		return scope.Touches(at) || strings.HasPrefix(after, "(")
	}
}

// fitsAround reports whether a place is enough like those of the change. The fewer times that was made, the more they must share.
// The numbers are where, in real commits, a repeat becomes more often right than wrong.
func (s search) fitsAround(at text.Span) bool {
	before, after := s.around(s.Text, at)
	tail, head := shared(s.Before, before, s.After, after)
	all := strings.TrimSpace(tail) == strings.TrimSpace(s.Before) && strings.TrimSpace(head) == strings.TrimSpace(s.After)
	own, beside := words(s.Old), words(tail)+words(head)
	switch {
	case s.times > 1:
		return all && own+beside > 0
	case s.ofLines() || own == 0:
		return false
	case s.renames():
		return beside > 0 && s.isCode(at) && s.isCode(s.Span())
	}
	return beside > 1 || own > 1 && strings.HasPrefix(head, "(")
}
