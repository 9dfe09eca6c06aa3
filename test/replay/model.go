package main

import (
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/testenv/history"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

type revision history.Revision

// A change is a part of a revision that one task could make.
type change struct {
	revision
	by    string    // "definition" or "selection"
	at    text.Span // the cursor or the selection
	span  text.Span // whole lines: the target, with its last line end
	hunks []text.Edit
}

func (c change) want() string { return text.Apply(c.Before, c.hunks...) }

// changes returns some of the changes in a revision: to a definition, and to a selection with up to two lines around it.
func (r revision) changes(seed int) (all []change) {
	const largest = 64 << 10
	language, hunks := codelens.Detect(r.Name, ""), text.Diff(r.Before, r.After)
	if len(hunks) == 0 || r.Before == "" || strings.HasSuffix(r.Before, "\n") != strings.HasSuffix(r.After, "\n") {
		return nil // the last line end is outside every target
	}
	// A part of a commit can be half of a pair of brackets, or half of a move, which no right reply is.
	whole := func(c change) bool {
		want := c.want()
		doubles := func(line string) bool {
			return len(line) > 20 && strings.Count(want, line) > max(strings.Count(r.Before, line), strings.Count(r.After, line))
		}
		return len(c.hunks) == len(hunks) || language.Breaks(r.After, want) == nil && (language.Valid(want) || !language.Valid(r.After)) &&
			!slices.ContainsFunc(c.hunks, func(e text.Edit) bool { return slices.ContainsFunc(strings.SplitAfter(e.New, "\n"), doubles) })
	}
	picked := seed % len(hunks)
	index := codelens.NewIndex(language, r.Name, text.New(r.Before))
	defer index.Close()
	index.Definitions()
	if d, ok := index.Around(hunks[picked].Start); ok && !index.Generated() {
		c := change{revision: r, by: "definition", at: text.Span{Start: d.NameSpan.Start, End: d.NameSpan.Start}, span: r.lines(d.Span.Start, d.Span.End)}
		c.hunks = xslices.Filter(hunks, func(e text.Edit) bool { return c.span.Start <= e.Start && e.End <= c.span.End && e.Start < c.span.End })
		crosses := slices.ContainsFunc(hunks, func(e text.Edit) bool {
			return e.Start < c.span.End && e.End > c.span.Start && !slices.Contains(c.hunks, e)
		})
		if own, _ := index.Around(d.NameSpan.Start); own == d && len(c.hunks) > 0 && !crosses && strings.TrimSpace(r.Before[c.span.Start:c.span.End]) == r.Before[d.Span.Start:d.Span.End] &&
			strings.HasSuffix(strings.TrimSuffix(r.Before[:c.span.End], "\n"), r.Before[d.Span.Start:d.Span.End]) && whole(c) {
			all = append(all, c)
		}
	}
	for _, some := range [][]text.Edit{r.cluster(hunks, picked), hunks} {
		c := change{revision: r, by: "selection", hunks: some, span: text.Span{Start: some[0].Start, End: some[len(some)-1].End}}
		for n := 0; n < seed%3 || len(strings.TrimSpace(r.Before[c.span.Start:c.span.End])) < 2 && n < 9; n++ {
			c.span = r.lines(max(0, c.span.Start-1), c.span.End)
		}
		if c.at = c.span; whole(c) && len(strings.TrimSpace(r.Before[c.span.Start:c.span.End])) > 1 {
			all = append(all, c)
			break
		}
	}
	return slices.DeleteFunc(all, func(c change) bool { return c.span.End-c.span.Start > largest || len(c.want())-len(r.Before) > largest })
}

// lines returns the whole lines that hold two offsets.
func (r revision) lines(first, last int) text.Span {
	return text.Span{Start: text.LineStart(r.Before, first), End: text.NextLine(r.Before, last)}
}

// cluster returns a hunk with those that are within three lines of it, and of them.
func (r revision) cluster(hunks []text.Edit, i int) []text.Edit {
	near := func(i int) bool { return text.CountLines(r.Before[hunks[i].End:hunks[i+1].Start]) <= 3 }
	first, last := i, i
	for first > 0 && near(first-1) {
		first--
	}
	for last < len(hunks)-1 && near(last) {
		last++
	}
	return hunks[first : last+1]
}

// newText returns what a span becomes, with the hunks that are in it.
func (c change) newText(span text.Span, hunks []text.Edit) string {
	after := text.Apply(c.Before, hunks...)
	return after[span.Start : len(after)-(len(c.Before)-span.End)]
}

// replacement is the perfect reply that gives all of the target.
func (c change) replacement() string {
	code := c.newText(c.span, c.hunks)
	if code == "" {
		return "<replacement></replacement>"
	}
	return "<replacement>\n" + strings.TrimSuffix(code, "\n") + "\n</replacement>"
}

// pairs is the perfect reply in which each find has just enough whole lines to be unique.
func (c change) pairs(ownLines bool) string {
	type group struct {
		span  text.Span
		hunks []text.Edit
	}
	var groups []group
	for _, e := range c.hunks {
		g := group{e.Span, []text.Edit{e}}
		for {
			find, replace := strings.TrimSuffix(c.Before[g.span.Start:g.span.End], "\n"), c.newText(g.span, g.hunks)
			if last := len(groups) - 1; last >= 0 && groups[last].span.End > g.span.Start {
				g = group{text.Span{Start: min(g.span.Start, groups[last].span.Start), End: max(g.span.End, groups[last].span.End)}, append(groups[last].hunks, g.hunks...)}
				groups = groups[:last]
			} else if g.span == (text.Span{End: len(c.Before)}) || strings.TrimSpace(find) != "" && strings.Trim(find, "\n") == find &&
				strings.Trim(replace, "\n") != "" && strings.Trim(replace, "\n") == strings.TrimSuffix(replace, "\n") && strings.Index(c.Before, find) == strings.LastIndex(c.Before, find) {
				break
			} else {
				g.span = c.lines(max(0, g.span.Start-1), g.span.End)
			}
		}
		groups = append(groups, g)
	}
	var reply strings.Builder
	gap := map[bool]string{true: "\n"}[ownLines]
	for _, g := range groups {
		find, replace := strings.TrimSuffix(c.Before[g.span.Start:g.span.End], "\n"), strings.TrimSuffix(c.newText(g.span, g.hunks), "\n")
		reply.WriteString("<find>" + gap + find + gap + "</find>" + gap + "<replace>" + gap + replace + gap + "</replace>\n")
	}
	return reply.String()
}
