package prompt

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/workspace"
)

var mentionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|((?:[A-Za-z]:[\\/])?[^\s:"]*[^\s:".,;!?)]))(?::(\d{1,9})(?:-(\d{1,9}))?|:([\w-]+))?`)
})

// A Mention is "@name", "@name:first-last" or "@agent:which". A name with spaces is in quotes.
type Mention struct {
	Name        string
	First, Last int // lines, counted from 1; 0 for all
	Which       string
}

// Mentions returns those in a message's prose, each once.
func Mentions(message string) (found []Mention) {
	seen := map[Mention]bool{}
	markdown.Prose(message, func(prose string) string {
		for _, match := range mentionPattern().FindAllStringSubmatch(prose, -1) {
			m := Mention{Name: filepath.ToSlash(match[1] + match[2]), Which: match[5]}
			m.First, _ = strconv.Atoi(match[3]) // absent means 0
			m.Last, _ = strconv.Atoi(match[4])
			if m.Last = max(m.First, m.Last); !seen[m] {
				seen[m], found = true, append(found, m)
			}
		}
		return ""
	})
	return found
}

var symbolPattern = sync.OnceValue(func() *regexp.Regexp {
	const word = `[\pL_$][\pL\pN_$]*`
	return regexp.MustCompile(`^(?:` + word + `\.)*?(` + word + `(?:\.` + word + `)?)(?:$|[(\[<,;'’])`)
})

// Symbol returns the name of the declaration that m may mean, as in "@Cart.Add()" or "@Total's", or else "".
func (m Mention) Symbol() string {
	if match := symbolPattern().FindStringSubmatch(m.Name); match != nil {
		return match[1]
	}
	return ""
}

// RenameMentions returns a message with the name in each mention replaced.
func RenameMentions(message string, rename func(string) string) string {
	return markdown.Prose(message, func(prose string) string {
		return mentionPattern().ReplaceAllStringFunc(prose, func(mention string) string {
			match := mentionPattern().FindStringSubmatch(mention)
			name, spelled := match[2], "@"+match[2]
			if name == "" {
				name, spelled = match[1], `@"`+match[1]+`"`
			}
			name = filepath.ToSlash(name)
			if renamed := rename(name); renamed != name {
				return strings.Replace(mention, spelled, MentionFile(renamed), 1)
			}
			return mention
		})
	})
}

// MentionFile returns the mention of a file's name.
func MentionFile(name string) string {
	if strings.ContainsAny(name, " :\t") {
		return `@"` + name + `"`
	}
	return "@" + name
}

// MentionTarget returns the text that brings a target into a message.
func MentionTarget(t document.Target) string {
	name, inside := workspace.Rel(t.Root, t.Path)
	code := markdown.Fenced(t.Language.ID, t.Code())
	if inside {
		code = ""
	} else if shown, ok := workspace.PathIn(t.Path); ok {
		// A second view of a file is mentioned too, so that the file's rules hold.
		if name, inside = workspace.Rel(t.Root, shown); strings.HasPrefix(t.Path, "file:") {
			code, inside = "", true
		}
	}
	switch {
	case !inside:
		return code
	case t.Span.Empty():
		return MentionFile(name)
	}
	return strings.TrimSpace(MentionFile(name) + ":" + t.Lines() + "\n" + code)
}
