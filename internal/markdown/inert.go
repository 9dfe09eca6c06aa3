package markdown

import (
	"regexp"
	"strings"
	"sync"
)

// Inert returns doc with its images and HTML turned into text. A preview would
// fetch an image at once, and its address can carry what the model has read.
// Code is left alone only where every renderer takes it for code.
func Inert(doc string) string {
	doc = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(doc)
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
		return Fenced(b.Language, strings.ReplaceAll("\n"+b.Code, "\n"+b.Indent, "\n")[1:])
	})
}

type patterns struct{ autolink, tag, plainLink, table *regexp.Regexp }

var syntax = sync.OnceValue(func() patterns {
	return patterns{
		autolink:  regexp.MustCompile(`^<https?://[\w./?=&%#~+:-]+>`),
		tag:       regexp.MustCompile(`^<[A-Za-z/!?]`),
		plainLink: regexp.MustCompile(`^\]\([\w./?=&%#~+:@-]*\)`),
		table:     regexp.MustCompile(`-[ :]*\||\|[ :]*-`),
	}
})

func inertProse(prose string) string {
	var b strings.Builder
	p := syntax()
	table := p.table.MatchString(prose)
	// A link's address or label, or a table's cell, can take a backtick from what looks like inline code.
	inLink, inAddress := false, false
	for i := 0; i < len(prose); {
		c, rest, size, escape := prose[i], prose[i:], 1, false
		switch {
		case c == '\\' && len(rest) > 1:
			size = 2
		case c == '`':
			opening, whole := codeSpan(rest)
			span := rest[:whole]
			doubt := inLink || inAddress || table && strings.Contains(span, "|")
			if size = whole; whole == 0 || doubt && (strings.Contains(span, "<") || strings.Contains(span, "![") || opening > 2) {
				size, escape = opening, true
			}
		case strings.HasPrefix(rest, "~~~"):
			escape = true
		case c == '[':
			escape = i > 0 && prose[i-1] == '!'
		case c == '<':
			escape, inAddress = p.tag.MatchString(rest) && !p.autolink.MatchString(rest), true
		case strings.HasPrefix(rest, "]:"), strings.HasPrefix(rest, "]["), strings.HasPrefix(rest, "](") && !p.plainLink.MatchString(rest):
			inLink = true
		case strings.HasPrefix(rest, "://"), strings.HasPrefix(rest, "www."):
			inAddress = true
		case c == ' ' || c == '\n':
			inAddress, inLink = false, inLink && !strings.HasPrefix(rest, "\n\n")
		}
		if escape {
			b.WriteString(strings.Repeat(`\`+rest[:1], size))
		} else {
			b.WriteString(rest[:size])
		}
		i += size
	}
	return b.String()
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
