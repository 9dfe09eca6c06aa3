package nextedit

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/reply"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/repeat"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

//go:embed uses.md
var instructions string

// These keep a request to a few KB.
const (
	maxUses    = 8
	maxUseSize = 400
)

// A query asks the model how the uses of a function follow a change to its signature.
type query struct {
	file          document.Snapshot
	before, after string // the signature
	uses          []use
}

// A use is the lines of one statement, without the last line end.
type use struct {
	text.Span
	within string // the signature of the function around it
	above  string // the line before it
}

// newQuery reports false unless a change is to a signature, and the file uses that function or a name that it has lost.
func newQuery(file document.Snapshot, c repeat.Change) (query, bool) {
	src := file.Text.String()
	code := file.Language.Masked(src)
	functions := xslices.Filter(file.Language.Declarations(src, code), func(d codelens.Declaration) bool { return d.Kind == codelens.Function || d.Kind == codelens.Method })
	f := xslices.Last(functions, func(d codelens.Declaration) bool { return d.Head.Start <= c.At && c.Span().End <= d.Head.End })
	q := query{file: file, after: src[f.Head.Start:f.Head.End]}
	if f.Name == "" || len(q.after) > maxUseSize || len(codelens.Words(c.Old+" "+code[c.At:c.Span().End])) == 0 || depth(code[f.Head.Start:f.Head.End], "([", ")]") != 0 {
		return q, false
	}
	q.before = src[f.Head.Start:c.At] + c.Old + src[c.Span().End:f.Head.End]
	if !slices.Contains(codelens.Words(q.before), f.Name) {
		return q, false // it is a new function, or has a new name
	}
	lost := xslices.Filter(codelens.Words(c.Old), func(word string) bool { return !slices.Contains(codelens.Words(q.after), word) })
	codelens.EachWord(code, func(start, end int) {
		word, inBody := code[start:end], f.Head.End <= start && start < f.End
		if word != f.Name && !(inBody && slices.Contains(lost, word)) || f.Head.Start <= start && start < f.Head.End ||
			len(q.uses) == maxUses || len(q.uses) > 0 && start < q.uses[len(q.uses)-1].End {
			return
		}
		if u, ok := useAt(src, code, start); ok {
			around := xslices.Last(functions, func(d codelens.Declaration) bool { return d.Head.End <= start && start < d.End })
			u.within = src[around.Head.Start:min(around.Head.End, around.Head.Start+maxUseSize)]
			q.uses = append(q.uses, u)
		}
	})
	return q, len(q.uses) > 0
}

// useAt returns the line of an offset, with those that it takes to close its parentheses.
func useAt(src, code string, at int) (use, bool) {
	start, end := text.LineStart(src, at), text.NextLine(src, at)
	for end < len(src) && end-start <= maxUseSize && depth(code[at:end], "(", ")") > 0 {
		end = text.NextLine(src, end)
	}
	above := src[text.LineStart(src, max(0, start-1)):start]
	return use{Span: text.Span{Start: start, End: start + len(strings.TrimSuffix(src[start:end], "\n"))}, above: above[:min(len(above), maxUseSize)]}, end-start <= maxUseSize
}

// depth counts the brackets that code opens and does not close.
func depth(code, opening, closing string) (open int) {
	for i := range opening {
		open += strings.Count(code, opening[i:i+1]) - strings.Count(code, closing[i:i+1])
	}
	return open
}

func (q query) prompt() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nLanguage: %s\n<before>\n%s\n</before>\n<after>\n%s\n</after>\n", instructions, q.file.Language.ID, strings.TrimSpace(q.before), strings.TrimSpace(q.after))
	for i, u := range q.uses {
		fmt.Fprintf(&b, "\n<context>\n%s\n…\n%s</context>\n<use%d>\n%s\n</use%[3]d>\n", strings.TrimSpace(u.within), u.above, i+1, q.file.Text.Slice(u.Start, u.End))
	}
	return b.String()
}

// edits returns those in a reply. It leaves out any use that is cut off, or does not look like the same code.
func (q query) edits(said string) (edits []text.Edit) {
	said = reply.WithoutReasoning(said)
	for i, u := range q.uses {
		_, rest, _ := strings.Cut(said, fmt.Sprintf("<use%d>", i+1))
		now, _, whole := strings.Cut(rest, fmt.Sprintf("</use%d>", i+1))
		was := q.file.Text.Slice(u.Start, u.End)
		if now = text.Indent(was) + strings.TrimSpace(text.Plain(now)); whole && now != strings.TrimRight(was, " \t") && q.resembles(was, now) {
			e := text.Narrow(was, text.Edit{Span: text.Span{End: len(was)}, New: now})
			e.Start, e.End = e.Start+u.Start, e.End+u.Start
			edits = append(edits, e)
		}
	}
	return edits
}

// resembles reports whether now can be was with other arguments: it has most of its words, ends alike, and its brackets pair as before.
func (q query) resembles(was, now string) bool {
	was, now = strings.TrimSpace(q.file.Language.Masked(was)), strings.TrimSpace(q.file.Language.Masked(now))
	words := codelens.Words(was)
	kept := xslices.Filter(words, func(word string) bool { return slices.Contains(codelens.Words(now), word) })
	return len(kept) > 0 && 2*len(kept) >= len(words)-1 && len(now) <= 2*len(was)+80 && !strings.Contains(now, "```") &&
		strings.Count(now, "\n") <= 2*strings.Count(was, "\n") && was[len(was)-1] == now[len(now)-1] && depth(was, "([{", ")]}") == depth(now, "([{", ")]}")
}
