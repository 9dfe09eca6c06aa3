package reply

import (
	"regexp"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

type patterns struct{ tag, marker, elision, sentence *regexp.Regexp }

var suspect = sync.OnceValue(func() patterns {
	const part = `(code|function|method|class|file|import|implementation|logic|body|field|case|line)(e?s)?\b`
	return patterns{
		tag: regexp.MustCompile(`</?(replacement|find|replace|target|think|editor|diagnostics)>|<file path=|</file>`),
		// What starts a fence, a conflict or a hunk.
		marker: regexp.MustCompile("^(```|~~~+\\w*$|<{7}|>{7}|@@ -\\d)"),
		elision: regexp.MustCompile(`(?i)^\[\d+ lines left out\]$|^[/#*;{<!\s-]+(\.\.\.|…)[/*}>\s-]*$|` +
			`^\W*(\.\.\. |…)\W*(the )?((existing|rest of|remaining|other|previous)( \w+){0,2} ` + part + `|unchanged|same as)|` +
			`^\W+(the )?(rest of|existing|remaining)( \w+){1,4} ?(unchanged|the same|as before|here|\.\.\.)\W*$`),
		// A sentence starts with a capital, ends with a stop, and has nothing that only code has.
		sentence: regexp.MustCompile(`^(\d+\. |[-*] )?\p{Lu}[\p{Ll}'’]*(!|[,!]?( [^\s=;{}]+){2,}[.:!?])$|^\*\*\p{Lu}.*\*\*|^(Explanation|Note):( \pL+){3}`),
	}
})

// check refuses edits that bring lines which are not code into the text after.
// A line that an edit takes out is the user's, whatever it looks like.
func (f *file) check(after string, edits []text.Edit) error {
	s, moved := f.lex(after), 0
	// Between markup a sentence is content, and only a parser can tell.
	mayBeText := sync.OnceValue(func() bool {
		return f.isProse() || strings.Contains(s.blanked(s.all(), s.comments, s.literals), "</") && f.Language.Valid(after)
	})
	for _, e := range edits {
		old, at := lineSet(f.slice(e.Span)), e.Start+moved
		for line := range strings.Lines(e.New) {
			if span := s.core(text.Span{Start: at, End: at + len(line)}); !old[s.slice(span)] {
				if err := f.checkLine(s, span, mayBeText); err != nil {
					return err
				}
			}
			at += len(line)
		}
		moved += len(e.New) - (e.End - e.Start)
	}
	return nil
}

func (f *file) checkLine(s source, span text.Span, mayBeText func() bool) error {
	const longest = 1000 // bytes of a line that is a marker or a sentence
	p, line := suspect(), s.slice(span)
	if strings.Contains(line, "<") {
		for _, at := range p.tag.FindAllStringIndex(line, -1) {
			tag := line[at[0]:at[1]]
			if !holds(s.literals, span.Start+at[0]) && !(f.isProse() && (f.is("xml") && !replyTag().MatchString(tag) || strings.Contains(f.Text, tag))) {
				return ErrNotCode
			}
		}
	}
	inString, inComment := inside(s.literals, span.Start), inside(s.comments, span.Start)
	start, stop := line[:min(len(line), longest)], span.End-1
	switch {
	case inString:
	case p.elision.MatchString(start):
		return ErrElided
	case inComment:
	case p.marker.MatchString(start) && !(f.isProse() && !f.is("yaml", "xml") && strings.ContainsAny(line[:1], "`~")):
		return ErrNotCode
	case holds(s.comments, span.Start), stop >= 0 && holds(s.comments, stop):
	case p.sentence.MatchString(start) && !mayBeText():
		return ErrNotCode
	}
	return nil
}
