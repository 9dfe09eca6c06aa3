package reply

import (
	"regexp"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

var (
	markup = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("</?(replacement|find|replace|target|think)>|^\\s*(```|<file path=|</(file|editor)>|<<<<<<<|>>>>>>>)")
	})
	elision = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)lines left out|(\.\.\.|…)\W*(existing|rest of|remaining|unchanged|same as)|` +
			`^\W*(the )?(rest of|existing|remaining)( \w+){1,3} (unchanged|the same|as before|here)\W*$`)
	})
	// A sentence starts with a capital and has four or more plain words, and nothing that code has.
	sentence = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("^\\s*\\p{Lu}[\\p{Ll}'’,!]*( [\\p{L}\\d'’`,._-]+){3,}[.:!]$")
	})
)

// check refuses an edit that brings in lines which are not code. A line that
// the file already has is the user's, whatever it looks like.
func (t Target) check(e text.Edit) error {
	prose := t.Language.Is("markdown") || t.Language.Is("plaintext")
	first := true
	for line := range strings.SplitSeq(e.New, "\n") {
		var err error
		switch tag := strings.TrimSpace(markup().FindString(line)); {
		case tag != "" && !strings.Contains(t.Text, tag) && (!prose || tag != "```"):
			err = ErrNotCode
		case elision().MatchString(line):
			err = ErrElided
		case !prose && sentence().MatchString(line) && t.startsCode(e, first, line):
			err = ErrNotCode
		}
		if err != nil && !strings.Contains(t.Text, strings.TrimSpace(line)) {
			return err
		}
		first = false
	}
	return nil
}

// startsCode reports whether a sentence stands where code must: first or last
// in the edit, which itself does not replace sentences, as in a comment or a string.
func (t Target) startsCode(e text.Edit, first bool, line string) bool {
	if !first && !strings.HasSuffix(e.New, line) {
		return false
	}
	old := strings.TrimSpace(t.Text[e.Start:e.End])
	wholeLines := e.Start == text.LineStart(t.Text, e.Start)
	return wholeLines && (old == "" || strings.ContainsAny(old, "(){}=;"))
}
