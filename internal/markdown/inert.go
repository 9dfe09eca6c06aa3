package markdown

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Inert returns doc with its images and HTML turned into text. A preview would
// fetch an image at once, and its address can carry what the model has read.
// Code is left alone only where every renderer takes it for code.
func Inert(doc string) string {
	doc = strings.ReplaceAll(strings.ReplaceAll(doc, "\r\n", "\n"), "\r", "\n")
	return rewrite(doc, inertProse, func(b Block) string {
		whole, plain := doc[b.Start:b.End], width(b.Indent) < 4
		fences := 0
		for line := range strings.Lines(whole) {
			if _, fence, _ := splitFence(line); strings.HasPrefix(fence, b.Fence) {
				fences++
			}
			plain = plain && (line == "\n" || strings.HasPrefix(line, b.Indent))
		}
		if last := strings.TrimRight(whole, " \t\n"); plain && (b.Closed && fences == 2 && strings.HasSuffix(last, "\n"+b.Indent+b.Fence) || !b.Closed && fences == 1) {
			return whole
		}
		// Where such a block ends depends on the list that it is in, so it leaves the list.
		return Fenced(b.Language, b.Unindented())
	})
}

type patterns struct{ autolink, tag, plainLink, table, element, word, markup, code *regexp.Regexp }

var syntax = sync.OnceValue(func() patterns {
	return patterns{
		autolink:  regexp.MustCompile(`^<https?://[\w./?=&%#~+:-]+>`),
		tag:       regexp.MustCompile(`^<[A-Za-z/!?]`),
		plainLink: regexp.MustCompile(`^\]\([\w./?=&%#~+:@-]*\)`),
		table:     regexp.MustCompile(`-[ :]*\||\|[ :]*-`),
		element:   regexp.MustCompile(`^(?:<[^\n\x60|$>]*>+|<[\w/!?]+|!\[[^\n\x60|$\]]*\](?:\([^\n\x60|$)]*\))?)+`),
		word:      regexp.MustCompile(`\x60[^\x60]+\x60[.,;:]?(?: |$)|[^ ]+`),
		markup:    regexp.MustCompile(`[\x60*]|~~|<[A-Za-z/!?]|!\[|\][(\[:]|\\(?:$|[[:punct:]])|(?:^|[^\pL\d])_|_(?:$|[^\pL\d])`),
		code:      regexp.MustCompile(`^\x60[^\x60]+\x60$`),
	}
})

// maxMarkup bounds the tag or the image that is shown as inline code.
const maxMarkup = 300

// asCode returns the tag or the image at i, with the word that it is part of, if backticks
// around that would surely make it code. That reads better in the source than a backslash.
// The word starts at from or later.
func asCode(prose string, from, i int) (start, end int, ok bool) {
	start = from + len(strings.TrimRightFunc(prose[from:i], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }))
	end = i + len(syntax().element.FindString(prose[i:min(len(prose), i+maxMarkup)]))
	opens := func(at int) bool { return at == 0 || at > from && prose[at-1] != '`' && prose[at-1] != '\\' }
	if !opens(start) {
		start = i
	}
	return start, end, end > i && opens(start) && !strings.HasPrefix(prose[end:], "`")
}

func inertProse(prose string) string {
	var b strings.Builder
	written := 0 // of prose
	p := syntax()
	table := strings.Contains(prose, "|") && p.table.MatchString(prose)
	// A link's address or label, or a table's cell, can take a backtick from what looks like inline code.
	inLink, inAddress := false, false
	for i := 0; i < len(prose); {
		c, rest, size, escape := prose[i], prose[i:], 1, false
		live := strings.HasPrefix(rest, "![") || c == '<' && p.tag.MatchString(rest) && !p.autolink.MatchString(rest)
		if live && !inLink && !inAddress {
			if start, end, ok := asCode(prose, written, i); ok {
				b.WriteString(prose[written:start] + "`" + prose[start:end] + "`")
				i, written = end, end
				continue
			}
		}
		switch {
		case c == '\\' && len(rest) > 1:
			size = 2
		case c == '`':
			opening, whole := codeSpan(rest)
			span := rest[:whole]
			doubt := inLink || inAddress || table && strings.Contains(span, "|")
			if size = whole; whole == 0 || doubt && (strings.Contains(span, "<") || strings.Contains(span, "![") || opening > 2) {
				size, escape = opening, true
			} else if doubt {
				inLink = true // its closing backtick may pair with the next one
			}
		case strings.HasPrefix(rest, "~~~"):
			escape = true
		case c == '[':
			escape = i > 0 && prose[i-1] == '!'
		case c == '<':
			escape, inAddress = live, true
		case strings.HasPrefix(rest, "]:"), strings.HasPrefix(rest, "]["), strings.HasPrefix(rest, "](") && !p.plainLink.MatchString(rest):
			inLink = true
		case strings.HasPrefix(rest, "://"), strings.HasPrefix(rest, "www."):
			inAddress = true
		case c == ' ' || c == '\n':
			inAddress, inLink = false, inLink && !strings.HasPrefix(rest, "\n\n")
		}
		if escape {
			b.WriteString(prose[written:i] + strings.Repeat(`\`+rest[:1], size))
			written = i + size
		}
		i += size
	}
	return b.String() + prose[written:]
}

// codeSpan returns the number of backticks that s starts with, and the size of
// the inline code that they open, or 0 if nothing on the line closes it.
func codeSpan(s string) (opening, size int) {
	run := func(at int) int { return len(s) - at - len(strings.TrimLeft(s[at:], "`")) }
	opening = run(0)
	for at := opening; at < len(s) && s[at] != '\n'; at += max(1, run(at)) {
		if run(at) == opening {
			return opening, at + opening
		}
	}
	return opening, 0
}
