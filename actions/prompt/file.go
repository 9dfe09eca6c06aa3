package prompt

import (
	"fmt"
	"strings"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// A window says how many bytes of a file are sent: all of it up to whole, and else its top and some on each side of the target.
type window struct{ whole, top, around int }

func (r Request) window() window {
	switch {
	case r.Action.Lane == ToolLane: // the model can read the rest
		return window{5 << 10, 1 << 10, 2 << 10}
	case r.Target.Language.HasDefinitions(): // an outline stands for the rest
		return window{12 << 10, 1 << 10, 700}
	}
	return window{52 << 10, 4 << 10, 24 << 10}
}

// Shown returns the parts of the target's file that the model is sent, in order.
func (r Request) Shown() []text.Span {
	const longestImports = 3 << 10
	whole, span := r.Target.Shown()
	w := r.window()
	if len(whole)-(span.End-span.Start) <= w.whole {
		return []text.Span{{End: len(whole)}}
	}
	near := text.Span{Start: span.Start - len(phrase.Tail(whole[:span.Start], w.around)), End: span.End + len(phrase.Head(whole[span.End:], w.around))}
	top := text.Span{End: len(phrase.Head(whole, w.top))}
	if imports := r.Target.Language.Imports(phrase.Head(whole, 16<<10)); len(imports) > 0 {
		top = text.Span{Start: imports[0].Start, End: imports[len(imports)-1].End}
		if top.Start <= w.top/4 || top.Start > near.Start { // or a licence comes first
			top.Start = 0
		}
		top.End = top.Start + len(phrase.Head(whole[top.Start:top.End], longestImports))
	}
	if top.End >= near.Start {
		return []text.Span{{Start: top.Start, End: near.End}}
	}
	return []text.Span{top, near}
}

// File returns the parts of the target's file that are shown, with the target marked.
func (r Request) File() string {
	whole, span := r.Target.Shown()
	leftOut := func(from, to int) string {
		if from == to {
			return ""
		}
		return fmt.Sprintf("[%d lines left out]\n", text.CountLines(whole[from:to]))
	}
	parts, body, at := r.Shown(), "", 0
	if top := parts[0]; len(parts) > 1 {
		body, at = leftOut(0, top.Start)+whole[top.Start:top.End], top.End
	}
	near := parts[len(parts)-1]
	body += leftOut(at, near.Start) + whole[near.Start:span.Start] + "<target>" + whole[span.Start:span.End] + "</target>"
	return r.element(body + strings.TrimSuffix(whole[span.End:near.End]+leftOut(near.End, len(whole)), "\n"))
}

func (r Request) element(body string) string {
	t := r.Target
	attributes := fmt.Sprintf("path=%q language=%q", t.File(), t.Language.ID)
	if r.Action.Lane != EditLane { // small models take line numbers for a way to name what they replace
		whole, span := t.Shown()
		t.Text, t.Span = text.New(whole), span
		attributes += fmt.Sprintf(" target-lines=%q", t.Lines())
	}
	return fmt.Sprintf("<file %s>\n%s\n</file>\n", attributes, body)
}

// FileSince returns what has changed in the target's file since the model was shown it, or else the file.
func (r Request) FileSince() string {
	file, seen := r.File(), r.Seen
	if seen.Path != r.Target.Path {
		return file
	}
	was, old := seen.Shown()
	whole, span := r.Target.Shown()
	target, body := whole[span.Start:span.End], "The file and its target are as they were last shown, with no change of yours."
	if was != whole || old != span {
		body = "The target is now:\n<target>" + target + "</target>\n"
		if diff := text.Unified("before", "now", was[:old.Start]+target+was[old.End:], whole); diff == "" {
			body += "The rest is as it was last shown."
		} else {
			body += "The rest has changed so:\n" + strings.TrimSuffix(diff, "\n")
		}
	}
	if update := r.element(body); len(update) < len(file) {
		return update
	}
	return file
}
