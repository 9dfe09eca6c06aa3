// Package commitmsg reads the text in which a user writes a commit's message, and
// puts a new message into it without losing any of theirs or git's. It is pure.
package commitmsg

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	// end matches where git stops reading: its scissors, or the diff of --verbose if those were deleted.
	end     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(.+ -{24} >8 -{24}$|diff --git )`) })
	trailer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Z][\w-]*|[\w-]+-by): \S`) })
)

// A Buffer is a commit buffer's text, or a source control box's, in its parts.
type Buffer struct {
	Message  string // without its trailers
	Comments string // git's and a template's, above the scissors

	prefix   string   // of a comment; "" if there are none
	trailers []string // such as Signed-off-by
	rest     string   // the comments, the scissors and what follows them
}

// Parse splits a text whose comments start with prefix, which is as git's setting has it, or "" for none.
func Parse(content, prefix string) Buffer {
	above, below := content, ""
	if at := end().FindStringIndex(content); at != nil {
		above, below = content[:at[0]], content[at[0]:]
	}
	if prefix == "auto" {
		prefix = "#"
		last, _, _ := strings.Cut(below, "\n")
		if trimmed := strings.TrimSpace(above); last == "" {
			last = trimmed[strings.LastIndexByte(trimmed, '\n')+1:]
		}
		if last != "" && strings.Contains(";@!$%^&|:", last[:1]) {
			prefix = last[:1]
		}
	}
	b := Buffer{prefix: prefix}
	var message, gap string
	for line := range strings.Lines(above) {
		switch {
		case b.isComment(line):
			b.Comments, gap = b.Comments+gap+line, ""
		case strings.TrimSpace(line) == "" && b.Comments != "":
			message, gap = message+line, gap+line
		default:
			message, gap = message+line, ""
		}
	}
	b.rest, message = b.Comments+gap+below, strings.TrimRight(message, " \t\n")
	// A first line is a subject, however it looks.
	if at := strings.LastIndex("\n"+message, "\n\n"); at >= 0 {
		if last := strings.Split(message[at+1:], "\n"); !slices.ContainsFunc(last, func(line string) bool { return !trailer().MatchString(line) }) {
			message, b.trailers = message[:at], last
		}
	}
	b.Message = strings.Trim(message, "\n")
	return b
}

func (b Buffer) isComment(line string) bool {
	return b.prefix != "" && strings.HasPrefix(line, b.prefix)
}

// Typed returns the lines of the message that none of some earlier messages has.
func (b Buffer) Typed(earlier ...string) string {
	known := strings.Split(strings.Join(earlier, "\n"), "\n")
	return without(b.Message, func(line string) bool {
		return slices.ContainsFunc(known, func(k string) bool { return strings.TrimSpace(k) == strings.TrimSpace(line) })
	})
}

// With returns the text with a new message in place of the earlier ones. The lines
// that the user has typed follow it, unless it has them, and then come the trailers.
func (b Buffer) With(message string, earlier ...string) string {
	lines := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool { return slices.Contains(b.trailers, line) })
	for i, line := range lines {
		if b.isComment(line) { // such as "#12", which git would drop
			lines[i] = " " + line
		}
	}
	message = strings.TrimRight(strings.Join(lines, "\n"), "\n")
	missing := without(b.Typed(earlier...), func(line string) bool { return strings.Contains(words(message), words(line)) })
	parts := slices.DeleteFunc([]string{message, missing, strings.Join(b.trailers, "\n")}, func(part string) bool { return part == "" })
	if message = strings.Join(parts, "\n\n") + "\n"; b.rest == "" {
		return message
	}
	return message + "\n" + b.rest
}

// words returns s in a form that does not depend on how it is wrapped.
func words(s string) string { return strings.Join(strings.Fields(s), " ") }

// without drops some lines of a text, and the paragraphs that are left with none.
func without(s string, drop func(line string) bool) string {
	var kept []string
	for paragraph := range strings.SplitSeq(s, "\n\n") {
		lines := slices.DeleteFunc(strings.Split(paragraph, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" || drop(line) })
		if len(lines) > 0 {
			kept = append(kept, strings.Join(lines, "\n"))
		}
	}
	return strings.Join(kept, "\n\n")
}

// Without returns the lines of a message that have nothing of what the user had typed.
func Without(message, typed string) string {
	return without(message, func(line string) bool {
		return slices.ContainsFunc(strings.Split(typed, "\n"), func(own string) bool {
			return own != "" && (strings.Contains(words(line), words(own)) || strings.Contains(words(own), words(line)))
		})
	})
}
