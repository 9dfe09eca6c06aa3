package codelens

import "opencode-lsp/internal/text"

// A layout is what the lexer learns of one region. Its offsets are from the region's start.
type layout struct {
	size     int
	head     int         // the end of the first line of code, on which the cut above depends
	comments []text.Span // dropped once the region is parsed
	notes    []note
	macros   []text.Span // those that a parser must not see
	missing  string      // the closers of the brackets that are open at its end
	nesting  int         // the most brackets open at once
	unclosed int         // the lexer's count at its end
}

// A splitter finds where the region at the start of a text ends: before a line
// at the margin that starts a new declaration, and the comments right above it.
// The result depends on nothing but the region and the first line of code after
// it, unless a string is unclosed. To miss a cut is harmless; it only costs time.
type splitter struct {
	*lexer
	outline    *outline
	decorated  bool // the last line at the margin belongs to the next
	afterBlock bool // the last line of code closed a block at the margin
}

// split returns the first region of src. If it is not cut, it ran to the end of src.
func split(l *Language, src string, unclosed int) (r layout, cut bool) {
	s := splitter{lexer: newLexer(l.syntax, src), outline: l.outline}
	s.unclosed = unclosed
	var above token // the first of the comments on the lines right above
	for {
		last, open, unclosed := s.last, s.open, s.unclosed
		t := s.next()
		if t.blank || above.kind != comment {
			above = t
		}
		switch {
		case t.kind == endOfText:
			return s.finish(r, len(src), s.open, s.unclosed), false
		case t.kind == comment:
			r.comments = append(r.comments, t.Span)
			if !t.first || s.unclosed > unclosed {
				above = token{}
			}
			continue
		case last.kind == endOfText:
			r.head = s.lineEnd(t.End)
		case t.atMargin() && above.atMargin() && s.unclosed == unclosed && s.cuts(last, t, len(open), above.blank):
			return s.finish(r, above.Start, open, unclosed), true
		}
		if above = (token{}); t.first {
			s.startLine(t)
		}
		if t.kind == word && s.outline == &cOutline {
			if m := macrosAfter(s.lexer, t); !m.Empty() {
				r.macros = append(r.macros, m)
			}
		}
		r.nesting = max(r.nesting, len(s.open))
	}
}

func (s *splitter) startLine(t token) {
	start := s.text(t)
	s.afterBlock = t.indent == 0 && (start == "}" || start == "end")
	if t.indent == 0 && !hasWord(") ] }", start) {
		s.decorated = t.kind != macro && hasWord("@ # [ template", start)
	}
}

// cuts reports whether t, at the margin, starts a region. last is the code before it.
func (s *splitter) cuts(last, t token, depth int, blank bool) bool {
	o, before, start := s.outline, s.text(last), s.text(t)
	switch {
	case o == nil:
		return blank && t.kind == word
	case o == &rubyOutline: // its blocks have no brackets to count
		return false
	case o == &componentOutline: // only its start tells script from markup
		return false
	case t.kind == macro:
		return depth == 0 && start[0] == '#' && s.complete(last)
	case t.kind != word && start != "@" && start != "#":
		return false
	case s.decorated && !s.afterBlock, last.kind == word && o.declares(before),
		hasWord("else elif elseif except catch finally while end where extends implements", start):
		return false
	case o.block == byEnd:
		return s.afterBlock
	case o.declares(start) || start == "@" && (o.block == byIndent || depth == 0):
		// Here even an unclosed bracket ends, so that the code below it stays whole.
		if o.semicolons || !blank && last.kind == symbol && hasWord(`( [ , = : ? > | & . \`, before) {
			return s.complete(last) && (depth == 0 || s.afterBlock || blank)
		}
		return true
	case o.semicolons:
		return s.complete(last) && (depth == 0 || s.afterBlock && blank)
	}
	return depth == 0 && (s.afterBlock || blank && (last.kind != symbol || hasWord(") ; ] }", before)))
}

func (s *splitter) complete(last token) bool {
	return last.kind == macro || s.text(last) == ";" || s.text(last) == "}"
}

func (s *splitter) finish(r layout, size int, open []byte, unclosed int) layout {
	r.size, r.unclosed = size, unclosed
	for n := len(r.comments); n > 0 && r.comments[n-1].Start >= size; n-- {
		r.comments = r.comments[:n-1]
	}
	for _, c := range r.comments {
		if n, ok := readNote(s.syntax, s.src, c); ok {
			r.notes = append(r.notes, n)
		}
	}
	if s.outline == &componentOutline { // brackets in its markup need not pair up
		open = nil
	}
	missing := make([]byte, len(open))
	for i, kind := range open {
		missing[len(open)-1-i] = closers[kind]
	}
	r.missing = string(missing)
	return r
}
