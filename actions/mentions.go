package actions

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxAttached is how many bytes the mentions in one message may bring.
const maxAttached = 512 << 10

var mentionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|([^\s:"]*[^\s:".,;!?)]))(?::(\d{1,9})(?:-(\d{1,9}))?|:([\w-]+))?`)
})

// A mention is "@name", "@name:first-last" or "@agent:which". A name with spaces is in quotes.
type mention struct {
	name        string
	first, last int // lines, counted from 1; 0 for all
	which       string
}

func mentions(message string) (found []mention) {
	seen := map[mention]bool{}
	markdown.Prose(message, func(prose string) string {
		for _, match := range mentionPattern().FindAllStringSubmatch(prose, -1) {
			m := mention{name: match[1] + match[2], which: match[5]}
			m.first, _ = strconv.Atoi(match[3]) // absent means 0
			m.last, _ = strconv.Atoi(match[4])
			if m.last = max(m.first, m.last); !seen[m] {
				seen[m], found = true, append(found, m)
			}
		}
		return ""
	})
	return found
}

// mentionedAgent reports whether a message asks for the agent lane, and for which agent.
func mentionedAgent(message string) (raise bool, which string) {
	for _, m := range mentions(message) {
		if m.name == "agent" {
			return true, m.which
		}
	}
	return false, ""
}

func mentionName(name string) string {
	if strings.ContainsAny(name, " :\t") {
		return `@"` + name + `"`
	}
	return "@" + name
}

// mention returns the text that brings a place into a message.
func (p place) mention() string {
	name, inside := workspace.Rel(p.root, p.path)
	switch {
	case !inside:
		return markdown.Fenced(p.language.ID, p.text.Slice(p.span.Start, p.span.End))
	case p.span.Empty():
		return mentionName(name)
	}
	return mentionName(name) + ":" + p.lines()
}

// attach returns what a message mentions, as far as the user's rules let it be sent.
// A name that is no file of the workspace is only a word.
func (e *Engine) attach(ctx context.Context, t *task, rules agent.Rules, message string) (all []attachment, err error) {
	size := 0
	for _, m := range mentions(message) {
		var found []attachment
		switch m.name {
		case "agent":
		case "selection", "diagnostics":
			found, err = e.selected(ctx, t.gate, rules, t.root, m.name == "selection", m.name == "diagnostics")
		case "diff":
			found = make([]attachment, 1)
			found[0], err = e.uncommitted(ctx, t, rules)
		default:
			found, err = t.mentionedFile(ctx, rules, m)
		}
		if err != nil {
			return nil, err
		}
		for _, a := range found {
			size += len(a.Text)
		}
		if all = append(all, found...); size > maxAttached {
			return nil, refuse("The mentions add up to more than %d KB; name line ranges, such as @file:10-40.", maxAttached>>10)
		}
	}
	return all, nil
}

func (t *task) mentionedFile(ctx context.Context, rules agent.Rules, m mention) ([]attachment, error) {
	path := resolveIn(t.root, m.name)
	name, inside := workspace.Rel(t.root, path)
	if !inside || strings.HasPrefix(name+"/", ".git/") {
		return nil, nil
	}
	content, err := t.draft.Read(path)
	if err != nil {
		return nil, nil //nolint:nilerr // not a file, so not a mention
	}
	if err := t.gate.Send(ctx, rules, path, content); err != nil {
		return nil, err
	}
	if m.first > 0 {
		in := text.New(content)
		name, content = fmt.Sprintf("%s:%d-%d", name, m.first, m.last), in.Slice(in.LineStart(m.first-1), in.LineStart(m.last))
	}
	return []attachment{{Kind: "mention", Name: name, Text: strings.TrimSuffix(content, "\n")}}, nil
}

// selected returns the latest selection in a workspace, as its text is now, or its diagnostics, or both.
func (e *Engine) selected(ctx context.Context, gate *policy.Gate, rules agent.Rules, root string, code, diagnostics bool) (found []attachment, err error) {
	s := locked(e, func() request { return e.selection })
	if s.root != root || !code && len(s.Diagnostics) == 0 {
		return nil, refuse("The server has seen no such selection; open the code actions on it once, or use Add to chat.")
	}
	p, err := e.current(s.place)
	if err == nil {
		err = gate.Send(ctx, rules, p.path, p.text.String())
	}
	if err != nil {
		return nil, err
	}
	if p.span.Empty() {
		p.span = p.text.LineSpan(p.text.Line(p.span.Start))
	}
	if code {
		found = append(found, attachment{"selection", p.file() + ":" + p.lines(), p.text.Slice(p.span.Start, p.span.End)})
	}
	if diagnostics && len(s.Diagnostics) > 0 {
		found = append(found, attachment{"diagnostics", p.file(), diagnosticsText(s.Diagnostics, s.text)})
	}
	return found, nil
}
