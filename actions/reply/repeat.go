package reply

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

var importLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(['"]use \w+['"]|package [\w.]+;?$|import[ (]|from [\w.]+ import |use [\w\\:]+[:;\\]|using [\w.]+;|#include |require[ _])`)
})

func repeated(line string) *rewrite.Doubt {
	return &rewrite.Doubt{What: "repeated code from elsewhere in the file",
		Advice: fmt.Sprintf("`%s` belongs outside the target. Give only the target's text, and change anything else, such as imports, with a pair.", phrase.Line(line, 80))}
}

var errFragment = &rewrite.Doubt{What: "left part of the code out", Advice: "It would replace all of the target, so write all of the target, or use a pair."}

// repeats doubts a new text for the target that stands for more than the target, or for less.
func (t Target) repeats(e text.Edit, form form) *rewrite.Doubt {
	before, old, after := t.Text[:e.Start], t.Text[e.Start:e.End], t.Text[e.End:]
	lines, was := trimmedLines(e.New), trimmedLines(old)
	if open := rewrite.Enclosing(before); open != "" && strings.HasPrefix(lines[0], open) {
		return repeated(lines[0])
	}
	above, below := trimmedLines(phrase.Tail(before, 32<<10)), trimmedLines(phrase.Head(after, 32<<10))
	for n := 1; n <= len(lines); n++ {
		start, end := lines[:n], lines[len(lines)-n:]
		if n <= len(above) && slices.Equal(start, above[len(above)-n:]) && telling(start) && !slices.Equal(start, was[:min(n, len(was))]) {
			return repeated(start[0])
		}
		if n <= len(below) && slices.Equal(end, below[:n]) && telling(end) && !slices.Equal(end, was[max(0, len(was)-n):]) {
			return repeated(end[0])
		}
	}
	if lead := strings.TrimSpace(before[text.LineStart(before, len(before)):]); telling([]string{lead}) && strings.HasPrefix(lines[0], lead) && !strings.HasPrefix(old, lead) {
		return repeated(lead)
	}
	const long = 10 // lines
	if form == fenced && len(was) >= long && 2*len(lines) < len(was) && lines[0] != was[0] {
		return errFragment
	}
	// A definition may be renamed, or deleted on request, but another of a few lines is more likely only an addition.
	if t.Name != "" && !strings.Contains(e.New, t.Name) && len(was) >= long/2 && 2*len(lines) < len(was) {
		return errFragment
	}
	if len(was) > 0 && slices.Equal(headers(lines), headers(was)) && !importLine().MatchString(lines[0]) {
		return nil
	}
	return t.redefines(e, lines)
}

func trimmedLines(s string) []string {
	return slices.DeleteFunc(xslices.Map(strings.Split(s, "\n"), strings.TrimSpace), func(line string) bool { return line == "" })
}

// telling reports whether lines are more than what any code repeats, such as brackets and "end".
func telling(lines []string) bool {
	joined := strings.Join(xslices.Filter(lines, func(line string) bool { return line != "end" }), " ")
	words := len(strings.FieldsFunc(joined, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }))
	return words > 1 || words == 1 && (strings.ContainsAny(joined, "(`") || strings.HasSuffix(joined, ":") || strings.Contains(joined, "# "))
}

// headers returns the lines that may start a definition. While they stay the same, nothing needs to be parsed.
func headers(lines []string) []string {
	return xslices.Filter(lines, func(line string) bool { return line == lines[0] || strings.ContainsAny(line[len(line)-1:], "{:") })
}

// redefines doubts an edit that loses the target's definition, defines again what is around it, or puts imports among the code.
func (t Target) redefines(e text.Edit, lines []string) *rewrite.Doubt {
	after, old := text.Apply(t.Text, e), t.Text[e.Start:e.End]
	index := codelens.NewIndex(t.Language, "", text.New(after))
	defer index.Close()
	type key struct {
		parent int
		line   string
	}
	var parents []codelens.Definition
	added, outside, defines := map[key]text.Span{}, map[key]text.Span{}, false
	all, source := index.Definitions(), rewrite.NewSource(t.Language, after)
	for _, d := range all {
		for len(parents) > 0 && parents[len(parents)-1].Span.End <= d.Span.Start {
			parents = parents[:len(parents)-1]
		}
		// Attributes and parameters tell twins apart, so the key is all the code up to the body.
		head := source.Code(text.Span{Start: d.Span.Start, End: min(d.Span.End, d.NameSpan.End+400)})
		if body := strings.IndexAny(head[d.NameSpan.End-d.Span.Start:], "{;"); body >= 0 && !t.Language.Is("python") {
			head = head[:d.NameSpan.End-d.Span.Start+body]
		} else {
			head = head[:text.NextLine(head, d.NameSpan.End-d.Span.Start)]
		}
		k := key{-1, strings.Join(strings.Fields(head), " ")}
		line := after[text.LineStart(after, d.NameSpan.Start):d.NameSpan.End]
		if len(parents) > 0 {
			k.parent = parents[len(parents)-1].Span.Start
		}
		if parents = append(parents, d); d.NameSpan.Start < e.Start || d.NameSpan.Start >= e.Start+len(e.New) {
			outside[k], outside[key{d.Span.Start, k.line}] = d.Span, d.Span
		} else if defines = true; !strings.Contains(old, strings.TrimSpace(line)) && k.line != "func init()" &&
			len(text.Indent(line)) <= len(text.Indent(strings.TrimLeft(e.New, "\n"))) && (k.parent >= 0 || text.Indent(line) == "") {
			added[k] = d.Span
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(added), func(a, b key) int { return added[a].Start - added[b].Start }) {
		twin, found := outside[k]
		from, to := min(twin.End, added[k].End), max(twin.Start, added[k].Start)
		if found && !strings.Contains(after[min(from, to):to], "\n#e") { // twins may stand on either side of an #else
			return repeated(k.line)
		}
	}
	if importLine().MatchString(lines[0]) && (t.Name != "" || strings.HasPrefix(e.New, lines[0])) && !importLine().MatchString(old) && !t.isText() &&
		(len(all) > 0 && all[0].NameSpan.Start < e.Start || !strings.HasSuffix(lines[0], "(") && !strings.HasSuffix(lines[0], "{") && strings.Contains("\n"+t.Text, "\n"+lines[0]+"\n")) {
		return &rewrite.Doubt{What: "put an import among the code", Advice: repeated(lines[0]).Advice}
	}
	// What is commented out, assigned to the same name, or left to C++'s compiler is still there.
	squeezed := strings.ReplaceAll(e.New, " ", "")
	if named := xslices.Filter(trimmedLines(old), func(line string) bool { return strings.Contains(line, t.Name) }); t.Name != "" && !defines &&
		!strings.Contains(squeezed, "=default;") && !strings.Contains(squeezed, "=delete;") && !strings.Contains(squeezed, t.Name+"=") && !strings.Contains(squeezed, t.Name+":") && slices.ContainsFunc(named, func(line string) bool { return !strings.Contains(e.New, line) }) {
		return errFragment
	}
	return nil
}
