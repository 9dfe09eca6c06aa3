package rewrite

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// A Doubt is a reason not to believe that a change is what the model meant.
type Doubt struct {
	What   string // completes "The model's reply ..."
	Advice string // a sentence for the model
	Markup bool   // the text is not code at all, so it is no use even as a proposal
}

func (d *Doubt) Error() string { return d.What }

type patterns struct{ tag, marker, entity, sentence, placeholder, aside, assigned, numbered, emptied *regexp.Regexp }

var suspect = sync.OnceValue(func() patterns {
	return patterns{
		tag: regexp.MustCompile(`</?(replacement|find|replace|target|think|thinking|editor|diagnostics)>|<file path=|</file>`),
		// What starts a conflict, a hunk or a block of some other tool's edit format.
		marker: regexp.MustCompile(`^(<{5,}|>{5,})( |$)|^[-+=]{3,} ?(SEARCH|REPLACE)\b|^@@ -\d|^\*\*\* (Begin Patch|Update File)`),
		entity: regexp.MustCompile(`&(lt|gt|amp|quot|apos|#39|#x27);`),
		// A sentence starts with a capital, ends with a stop, and has nothing that only code has.
		sentence:    regexp.MustCompile(`^(\d+\. |[-*] )?\p{Lu}[\p{Ll}'’]*(!|[,!]?( [^\s=;{}]+){2,}[.:!?])$|^\*\*\p{Lu}.*\*\*|^(Explanation|Note):( \pL+){3}`),
		placeholder: regexp.MustCompile(`(?i)(^|[^\w.])(\.\.\.|…)($|[^\w.])|\b(unchanged|omitted|left out|as before|same as (before|above)|rest of|(existing|remaining|original|previous) (\w+ )?(code|logic|methods?|implementation|content))\b`),
		numbered:    regexp.MustCompile(`^\d+:\s+`),
		// A block on one line, with nothing in it but a comment.
		emptied:  regexp.MustCompile(`\{\s*/\*[^*]*\*/\s*\}`),
		assigned: regexp.MustCompile(`(?:^|[\s,(])([\pL_$][\w$]*) *(?:: *[\w\[\]<>.]+ *)?:?= `),
		// A line that is only a remark, in a language that need not have comments.
		aside: regexp.MustCompile(`^[*_]*(\([^()]*\pL \pL[^()]*\)|\[[^\]]*\pL \pL[^\]]*\])[*_]*$|^(\.\.\.|…)($|\s)`),
	}
})

// A change is a file before and after, with the lines that differ.
type change struct {
	language      *codelens.Language
	before, after Source
	hunks         []hunk
}

// A hunk has the lines that go and those that come, but not those that are only indented anew.
type hunk struct{ removed, added []Line }

// Check returns a doubt about a change to a file, or nil. A line that the change takes out or keeps is the user's, whatever it looks like.
func Check(l *codelens.Language, before, after string) *Doubt {
	c := &change{language: l, before: NewSource(l, before), after: NewSource(l, after)}
	c.findHunks()
	for _, h := range c.hunks {
		for _, line := range h.added {
			if what := c.markup(h, line); what != "" {
				return &Doubt{"mixed the code with prose or markup", fmt.Sprintf("`%s` is %s. Write only the file's own text, with nothing escaped.", phrase.Line(line.Text, 60), what), true}
			}
		}
	}
	for _, h := range c.hunks {
		line, lost := c.standIn(h)
		if lost == 0 {
			line, lost = c.abridged(h)
		}
		if lost > 0 {
			return &Doubt{What: "left part of the code out", Advice: fmt.Sprintf(
				"`%s` would take the place of %s, from `%s` on. Write out every line that should stay.", phrase.Line(line.Text, 60), phrase.Count(lost, "line"), phrase.Line(h.removed[0].Text, 60))}
		}
	}
	return nil
}

// CheckFile is Check for a text that is given as all of a file, which may be new.
func CheckFile(l *codelens.Language, before, after string) *Doubt {
	const long = 10 // lines
	was, now := text.CountLines(before), text.CountLines(after)
	switch doubt := Check(l, before, after); {
	case before == "" && !l.HasDefinitions():
	case doubt != nil:
		return doubt
	case was >= long && 2*now < was:
		return &Doubt{What: "left part of the file out", Advice: fmt.Sprintf("It has %d lines, and would have %d. To add to it or change a part, use edit.", was, now)}
	}
	return nil
}

func hasWord(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// findHunks joins edits that only blank lines and brackets keep apart, as those match by chance.
func (c *change) findHunks() {
	shift, last := 0, -1
	for _, e := range text.Diff(c.before.Text, c.after.Text) {
		if last < 0 || hasWord(c.before.Text[last:e.Start]) {
			c.hunks = append(c.hunks, hunk{})
		}
		h := &c.hunks[len(c.hunks)-1]
		h.removed = append(h.removed, c.before.Lines(e.Span)...)
		h.added = append(h.added, c.after.Lines(text.Span{Start: e.Start + shift, End: e.Start + shift + len(e.New)})...)
		shift, last = shift+len(e.New)-(e.End-e.Start), e.End
	}
	removed, added := map[string]bool{}, map[string]bool{}
	for _, h := range c.hunks {
		for _, line := range h.removed {
			removed[line.Text] = true
		}
		for _, line := range h.added {
			added[line.Text] = true
		}
	}
	for i, h := range c.hunks {
		c.hunks[i].removed = slices.DeleteFunc(h.removed, func(line Line) bool { return added[line.Text] })
		c.hunks[i].added = slices.DeleteFunc(h.added, func(line Line) bool { return removed[line.Text] })
	}
}

// markup says what a new line is, if it is not the file's own kind of text.
func (c *change) markup(h hunk, line Line) string {
	const longest = 1000 // bytes of a line that is a marker or a sentence
	p, start := suspect(), line.Text[:min(len(line.Text), longest)]
	code := func() string { return strings.TrimSpace(c.after.Code(line.Span)) }
	isCode := func() bool {
		at := line.Start + len(line.Indent)
		return !c.after.InLiteral(at) && c.after.Code(text.Span{Start: at, End: at + 1}) != " "
	}
	prose := func() bool { return IsProse(c.language) && Enclosing(c.after.Text[:line.Start]) == "" }
	// Between tags, sentences and entities are content, and only a parser can tell where that is.
	hasTags := func() bool { return !IsProse(c.language) && strings.Contains(c.after.Code(c.after.All()), "</") }
	switch {
	case strings.Contains(line.Text, "<") && p.tag.MatchString(line.Text):
		if tag := p.tag.FindString(code()); tag != "" && !(IsProse(c.language) && strings.Contains(c.before.Text, tag)) && !(c.language.Is("xml") && !strings.Contains(tag, "replace")) {
			return "a tag of the prompt or the reply"
		}
	case p.marker.MatchString(start) && isCode() && !slices.ContainsFunc(c.before.Lines(c.before.All()), func(l Line) bool { return p.marker.MatchString(l.Text) }):
		return "a marker of an edit format"
	case (strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~")) && isCode() && !(prose() && !c.language.Is("yaml")) && !strings.Contains(c.before.Text, start[:3]):
		return "a fence"
	case strings.Contains(line.Text, "<![CDATA[") && strings.Contains(code(), "<![CDATA[") && c.language.HasDefinitions() && !strings.Contains(c.before.Text, "CDATA"):
		return "wrapped as XML"
	case line.Indent == "" && p.numbered.MatchString(start) && slices.ContainsFunc(h.removed, func(old Line) bool { return old.Text == p.numbered.ReplaceAllString(line.Text, "") }):
		return "a line with its number before it"
	case line.Indent == "" && c.isDiffLine(h, line) && isCode():
		return "a line of a diff"
	case p.sentence.MatchString(start) && isCode() && strings.HasSuffix(code(), start[len(start)-1:]) && !prose() && !c.hadSentences() && !(hasTags() && (c.language.Valid(c.after.Text) || !c.language.Valid(c.before.Text) || c.amongTags(line))):
		return "a sentence"
	}
	if strings.Contains(line.Text, "&") && p.entity.MatchString(line.Text) && (c.escapesAll(h) || p.entity.MatchString(code()) && (!prose() || c.language.Is("yaml") && !strings.Contains(c.before.Text, "</") && !p.entity.MatchString(c.before.Text)) && (!hasTags() || c.parsesOnlyUnescaped())) {
		return "escaped as HTML"
	}
	return ""
}

// isDiffLine reports whether a line is a removed one with "-" before it, or one with "+" where the file has no such lines.
func (c *change) isDiffLine(h hunk, line Line) bool {
	switch line.Text[0] {
	case '-':
		return slices.ContainsFunc(h.removed, func(old Line) bool { return old.Text == strings.TrimSpace(line.Text[1:]) }) &&
			(!IsProse(c.language) || slices.ContainsFunc(h.added, func(l Line) bool { return l.Text[0] == '+' }))
	case '+':
		return !IsProse(c.language) && !strings.Contains("\n"+c.before.Text, "\n+") && !strings.HasPrefix(line.Text, "+ (")
	}
	return false
}

// hadSentences reports whether sentences are the file's own kind of text, as in a manual page.
func (c *change) hadSentences() bool {
	return !c.language.HasDefinitions() && slices.ContainsFunc(c.before.Lines(c.before.All()), func(l Line) bool {
		return suspect().sentence.MatchString(strings.TrimSpace(c.before.Code(l.Span)))
	})
}

// amongTags reports whether the nearest bracket or tag above a line is a tag.
func (c *change) amongTags(line Line) bool {
	above := c.after.Code(text.Span{End: line.Start})
	return strings.LastIndex(above, ">") > strings.LastIndexAny(above, "{};")
}

func (c *change) parsesOnlyUnescaped() bool {
	var edits []text.Edit
	for _, h := range c.hunks {
		for _, line := range h.added {
			edits = append(edits, text.Edit{Span: line.Span, New: html.UnescapeString(c.after.Text[line.Start:line.End])})
		}
	}
	return !c.language.Valid(c.after.Text) && c.language.Valid(text.Apply(c.after.Text, edits...))
}

// escapesAll reports whether a hunk turns the tags of a markup language into entities.
func (c *change) escapesAll(h hunk) bool {
	has := func(lines []Line, s string) bool {
		return slices.ContainsFunc(lines, func(l Line) bool { return strings.HasPrefix(l.Text, s) })
	}
	return has(h.removed, "<") && has(h.added, "&lt;") && !has(h.added, "<")
}

// Breaks returns a doubt if a change certainly breaks a file's syntax.
func Breaks(l *codelens.Language, before, after string) *Doubt {
	if err := l.Breaks(before, after); err != nil {
		return &Doubt{What: "would break the syntax", Advice: "With it in the file, " + err.Error() + "."}
	}
	return nil
}
