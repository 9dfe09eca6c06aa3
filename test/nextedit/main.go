// Command nextedit plays real commits hunk by hunk, and reports how well the next edit is found with no model.
//
// The user makes a file's first hunk that is left. They take each offer that the commit has too, and drop the first that it has not.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/repeat"
	"opencode-lsp/internal/testenv/history"
	"opencode-lsp/internal/text"
)

// A commit with more hunks in one file was mostly made by a tool.
const maxHunks = 30

type tally struct{ later, predicted, offers, wrong int }

func main() {
	files := flag.Int("files", 500, "how many changed files of each repository to play")
	flag.Parse()
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "Repository\tLater hunks\tPredicted\tOffers\tWrong")
	report := func(name string, t tally) {
		fmt.Fprintf(out, "%s\t%d\t%.1f%%\t%d\t%.1f%%\n", name, t.later, 100*float64(t.predicted)/float64(max(1, t.later)), t.offers, 100*float64(t.wrong)/float64(max(1, t.offers)))
	}
	var all tally
	for _, repo := range flag.Args() {
		revisions, err := history.Of(repo)
		if err != nil {
			log.Fatal(err)
		}
		var t tally
		played := 0
		for r := range revisions {
			if t.play(r) {
				if played++; played == *files {
					break
				}
			}
		}
		report(filepath.Clean(repo), t)
		all = tally{all.later + t.later, all.predicted + t.predicted, all.offers + t.offers, all.wrong + t.wrong}
	}
	report("All", all)
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}

// play reports false for a revision that it leaves out.
func (t *tally) play(r history.Revision) bool {
	language, now, left := codelens.Detect(r.Name, ""), text.New(r.Before), hunks(r.Before, r.After)
	if len(left) == 0 || len(left) > maxHunks || !language.HasDefinitions() {
		return false
	}
	t.later += len(left) - 1
	var changes []repeat.Change
	var offered []text.Edit
	for range 10 * maxHunks {
		if len(left) == 0 && len(offered) == 0 {
			break
		}
		taken := len(offered) > 0 && isRight(now.String(), left, offered[0])
		if len(offered) > 0 {
			if t.offers++; !taken {
				t.wrong, offered = t.wrong+1, nil
				continue
			}
		} else {
			offered = []text.Edit{text.Narrow(now.String(), left[0])}
		}
		e, before := offered[0], len(left)
		change, learnt := repeat.Learn(now, now.Apply(e), text.Span{Start: e.Start, End: e.Start + len(e.New)})
		now, offered = now.Apply(e), repeat.After(offered[1:], e)
		if left = hunks(now.String(), r.After); taken {
			t.predicted += max(0, before-len(left))
		}
		if !learnt {
			continue
		}
		if changes = append(changes, change); len(offered) == 0 {
			offered = repeat.Find(repeat.File{Text: now.String(), Language: language}, changes)
		}
	}
	return true
}

// hunks returns the changes that are left. Where lines are changed one for one, each is a hunk.
func hunks(now, after string) (all []text.Edit) {
	for _, e := range text.Diff(now, after) {
		if text.CountLines(now[e.Start:e.End]) != text.CountLines(e.New) {
			all = append(all, e)
			continue
		}
		for line := range strings.Lines(e.New) {
			end := text.NextLine(now, e.Start)
			all, e.Start = append(all, text.Edit{Span: text.Span{Start: e.Start, End: end}, New: line}), end
		}
	}
	return all
}

// isRight reports whether an edit is in a hunk that is left, and that hunk loses the edit's old text and gains its new one.
func isRight(now string, left []text.Edit, e text.Edit) bool {
	return slices.ContainsFunc(left, func(h text.Edit) bool {
		if e.Start < h.Start || e.End > h.End {
			return false
		}
		was, old := now[h.Start:h.End], now[e.Start:e.End]
		gains := func(part string) int { return strings.Count(h.New, part) - strings.Count(was, part) }
		return now[h.Start:e.Start]+e.New+now[e.End:h.End] == h.New ||
			(e.New == "" || gains(e.New) > 0) && (old == "" || gains(old) < 0)
	})
}
