package reply

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
)

var replyTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`</?(?:replacement|find|replace)>`) })

const reasoningNames = `(think|thinking|thought|reasoning|reflection|analysis|scratchpad)`

var reasoningTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*<` + reasoningNames + `>|(?:^|[^"'\x60])</` + reasoningNames + `>(?:$|[^"'\x60])`)
})

// WithoutReasoning returns a reply without the reasoning that some models write into it: in
// tags of its own, or up to a closing tag whose opening one the provider has swallowed.
func WithoutReasoning(reply string) string {
	for from := 0; ; {
		m := reasoningTag().FindStringSubmatchIndex(reply[from:])
		if m == nil {
			return strings.TrimSpace(reply)
		}
		start, opens := from+m[0], m[2] >= 0
		before := reply[:start]
		inBlock := slices.ContainsFunc(markdown.Blocks(reply), func(b markdown.Block) bool { return b.Closed && b.Start < start && start+1 < b.End })
		switch {
		case inBlock || opens && len(replyTag().FindAllString(before, -1))%2 == 1, !opens && strings.Contains(before, "<"+reply[from+m[4]:from+m[5]]+">"):
			from += m[1] // it is code
		case opens:
			_, after, _ := strings.Cut(reply[start:], "</"+reply[from+m[2]:from+m[3]]+">")
			reply = before + after
		default:
			reply, from = reply[from+m[5]+1:], 0
		}
	}
}

// A tagReader reads the elements of a reply.
type tagReader struct {
	rest    string
	ownTags bool // the file holds our tags, so the code in the reply may too
}

// parseTags returns the changes in a reply's tags, each once.
func (t Target) parseTags(reply string) ([]change, *rewrite.Doubt) {
	r := tagReader{reply, replyTag().MatchString(t.Text)}
	if r.rest == "" {
		return nil, ErrEmpty
	}
	var changes []change
	seen, rewritten := map[change]bool{}, false
	for tag := r.next(); tag != ""; tag = r.next() {
		var c change
		var ok bool
		switch tag {
		case "<replacement>":
			c.form = tagged
			c.replace, ok = r.until("</replacement>")
			c.replace = t.unfence(c.replace, t.Text[t.Span.Start:t.Span.End])
		case "<find>":
			c.find, _ = r.until("</find>")
			if r.next() == "<replace>" {
				c.replace, ok = r.until("</replace>")
			}
			if inner, _ := between(c.find); !strings.Contains(t.Text, inner) {
				c.find = t.unfence(c.find, "")
			}
			c.replace = t.unfence(c.replace, c.find)
		default: // half an element, so there is no telling what the rest belongs to
			return nil, errStrayTag
		}
		switch {
		case !ok:
			return nil, errCutOff
		case c.form == tagged && rewritten && !seen[c]:
			return nil, errAmbiguous
		case !seen[c]:
			changes, seen[c], rewritten = append(changes, c), true, rewritten || c.form == tagged
		}
	}
	switch last := r.rest[text.LineStart(r.rest, len(r.rest)):]; {
	case changes == nil:
		return nil, ErrNoCode
	case last != "" && (strings.HasPrefix("<find>", last) || strings.HasPrefix("<replacement>", last)):
		return nil, errCutOff
	}
	return changes, nil
}

// next moves past the next tag that is used rather than mentioned, and returns it.
func (r *tagReader) next() string {
	for at := 0; ; {
		found := replyTag().FindStringIndex(r.rest[at:])
		if found == nil {
			return ""
		}
		start, end := at+found[0], at+found[1]
		before := strings.TrimRight(r.rest[:start], " \t")
		if before == "" || before[len(before)-1] == '\n' || !r.ownTags && !strings.Contains("`\"'", r.rest[start-1:start]) {
			tag := r.rest[start:end]
			r.rest = r.rest[end:]
			return tag
		}
		at = end
	}
}

// until moves past an element's closing tag, and returns its content.
func (r *tagReader) until(closing string) (content string, ok bool) {
	for end := 0; ; end += len(closing) {
		i := strings.Index(r.rest[end:], closing)
		if i < 0 {
			r.rest = ""
			return "", false
		}
		end += i
		if after := r.rest[end+len(closing):]; !r.ownTags || endsElement(closing, after) {
			content, r.rest = r.rest[:end], after
			return content, true
		}
	}
}

// endsElement reports whether a closing tag with that text after it is the reply's, and not the code's.
func endsElement(closing, after string) bool {
	next := strings.TrimSpace(after)
	if closing == "</find>" {
		return strings.HasPrefix(next, "<replace>")
	}
	return strings.HasPrefix(next, "<find>") || strings.HasPrefix(next, "<replacement>") ||
		!strings.Contains(next, closing) && blank(after[:text.NextLine(after, 0)])
}

// unfence removes a fence that the model put around all that replaces old. In Markdown, a block of code is text like any other.
func (t Target) unfence(content, old string) string {
	if inner, ok := t.unwrapMarkdown(content); ok && !strings.HasPrefix(strings.TrimSpace(old), "```m") {
		return inner
	}
	blocks := markdown.Blocks(content)
	if len(blocks) != 1 || !blocks[0].Closed || !blank(content[:blocks[0].Start]+content[blocks[0].End:]) ||
		strings.HasPrefix(strings.TrimSpace(old), blocks[0].Fence) || t.Language.Is("markdown") && !t.Language.Is(blocks[0].Language) {
		return content
	}
	return "\n" + blocks[0].Code
}

// unwrapMarkdown returns the inside of a fence that is labelled as the Markdown file's own language, whatever fences it holds.
func (t Target) unwrapMarkdown(content string) (string, bool) {
	open, rest, _ := strings.Cut(strings.TrimSpace(content), "\n")
	label := strings.TrimLeft(open, "`")
	inner, closed := strings.CutSuffix(rest, "\n"+strings.TrimSuffix(open, label))
	blocks := markdown.Blocks(inner)
	return "\n" + inner + "\n", closed && len(open)-len(label) >= 3 && t.Language.Is("markdown") && t.Language.Is(label) && (blocks == nil || blocks[len(blocks)-1].Closed)
}

// parseUntagged reads a reply that is one fenced block, or the target in the tags that the prompt has it in.
func (t Target) parseUntagged(reply string) ([]change, *rewrite.Doubt) {
	if strings.HasPrefix(reply, "<target>") && strings.HasSuffix(reply, "</target>") {
		return []change{{form: fenced, replace: reply}}, nil
	}
	if inner, ok := t.unwrapMarkdown(reply); ok {
		return []change{{form: fenced, replace: inner}}, nil
	}
	blocks := markdown.Blocks(reply)
	if len(blocks) > 0 && !blocks[len(blocks)-1].Closed {
		return nil, errCutOff
	}
	blocks = slices.DeleteFunc(blocks, func(b markdown.Block) bool { return blank(b.Code) || t.foreign(b.Language) })
	blocks = slices.CompactFunc(blocks, func(a, b markdown.Block) bool { return a.Code == b.Code })
	switch {
	case len(blocks) == 0:
		return nil, ErrNoCode
	case len(blocks) > 1:
		return nil, errAmbiguous
	}
	// In a file with blocks of its own, the one found may be only a part of the answer.
	if own := t.Text[t.Span.Start:t.Span.End]; t.Language.Is("markdown") && !t.Language.Is(blocks[0].Language) && !strings.HasPrefix(reply, blocks[0].Fence) && len(markdown.Blocks(own)) > 0 {
		return nil, errAmbiguous
	}
	return []change{{form: fenced, replace: "\n" + blocks[0].Code}}, nil
}

// foreign reports whether a block's label names something other than the file's language.
func (t Target) foreign(label string) bool {
	label = strings.ToLower(label)
	switch {
	case label == "" || t.Language.Is(label):
		return false
	case label == "text" || label == "txt":
		return !t.Language.Is("plaintext")
	case t.Language.Is("markdown"):
		return true
	}
	return slices.Contains([]string{"diff", "patch", "sh", "bash", "shell", "console", "output", "plaintext", "markdown", "json"}, label)
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
