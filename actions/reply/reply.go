// Package reply turns a quick-lane reply into a file's new text. It is pure. A
// right reply lands byte for byte; of a doubtful one it says what is wrong, so
// that the model can be asked again, and it mends nothing by a guess.
package reply

import (
	"fmt"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/rewrite"
	"opencode-lsp/internal/text"
)

// The reasons for which a reply gives no text at all.
var (
	ErrEmpty     = &rewrite.Doubt{What: "was empty", Advice: "Give the change."}
	ErrNoCode    = &rewrite.Doubt{What: "held no change", Advice: "Give the change in tags, or the target as it is if nothing should change."}
	errCutOff    = &rewrite.Doubt{What: "was cut off", Advice: "Close every tag, and use pairs if the target is long."}
	errAmbiguous = &rewrite.Doubt{What: "held more than one version of the code", Advice: "Give one."}
	errOverlap   = &rewrite.Doubt{What: "changed the same text twice", Advice: "No pair may overlap another, or the target if you replace that."}
	errStrayTag  = &rewrite.Doubt{What: "mixed the code with prose or markup", Advice: "Each <find> needs a <replace> right after it."}
)

// A Target is the text that the model was shown.
type Target struct {
	Text         string
	Span         text.Span
	Language     *codelens.Language
	Name         string // of the definition, if it is one
	OnlyComments bool   // no code may change
	MustStay     bool   // it is to be improved, and not deleted
	// Others returns another file that the reply may change, by its name. It is nil if the model was not told that it may.
	Others func(name string) (Target, bool)
}

// A Result is what a reply makes of the file.
type Result struct {
	Text   string
	Span   text.Span      // the target in it, with what the reply added at its edges
	Usable bool           // there is such a text: to land or, with a Doubt, to propose
	Doubt  *rewrite.Doubt // nil if it may land
	Others []Other
}

// An Other is the new text of a file besides the target's.
type Other struct{ Name, Text string }

// A form is how a reply gave a change.
type form int

const (
	pair   form = iota // find and replace
	tagged             // the target's new text
	fenced             // the same, unless it is only an example or a fragment
)

type change struct {
	form          form
	find, replace string
}

// Apply reads a reply in tags or, unless that may be only an example, in one fenced block.
func (t Target) Apply(reply string, examples bool) Result {
	if reply = WithoutReasoning(text.Plain(reply)); t.changesOthers(reply) {
		return t.applyWithOthers(reply)
	} else if t.straysToOthers(reply) {
		return Result{Doubt: errOthersForm}
	}
	changes, doubt := t.parseTags(reply)
	if doubt == ErrNoCode && !examples {
		changes, doubt = t.parseUntagged(reply)
	}
	if doubt != nil {
		return Result{Doubt: doubt}
	}
	return t.apply(changes)
}

// Replace puts a fenced block's code in the target's place.
func (t Target) Replace(code string) Result {
	return t.apply([]change{{form: fenced, replace: "\n" + text.Plain(code)}})
}

func (t Target) apply(changes []change) Result {
	var edits []text.Edit
	var first *rewrite.Doubt
	for _, c := range changes {
		place := t.replaceTarget
		if c.form == pair {
			place = t.substitute
		}
		e, doubt := place(c)
		if doubt != nil && c.form == pair {
			return Result{Doubt: doubt}
		} else if first == nil {
			first = doubt
		}
		edits = append(edits, e)
	}
	slices.SortStableFunc(edits, func(a, b text.Edit) int { return a.Start - b.Start })
	for i := 1; i < len(edits); i++ {
		if edits[i].Start < edits[i-1].End {
			return Result{Doubt: errOverlap}
		}
	}
	r := Result{Text: text.Apply(t.Text, edits...), Span: text.Grow(t.Span, edits), Doubt: first}
	if doubt := rewrite.Check(t.Language, t.Text, r.Text); doubt != nil && (first == nil || doubt.Markup) {
		r.Doubt = doubt
	}
	if r.Doubt == nil {
		r.Doubt = rewrite.Breaks(t.Language, t.Text, r.Text)
	}
	if r.Doubt == nil && t.OnlyComments && len(t.code(r.Text)) < len(t.code(t.Text)) {
		r.Doubt = errFragment
	}
	r.Usable = r.Doubt == nil || !r.Doubt.Markup
	return r
}

// code returns a text of the target's language without its comments and white space.
func (t Target) code(s string) string {
	source := rewrite.NewSource(t.Language, s)
	return strings.Join(strings.Fields(source.Code(source.All())), "")
}

// substitute returns the edit of a pair. It looks in the target, and failing that in the file.
func (t Target) substitute(c change) (text.Edit, *rewrite.Doubt) {
	find, replace := t.unmark(c.find), t.unmark(c.replace)
	inner, ownLines := between(find)
	code, replaceOnOwnLines := between(replace)
	switch at := strings.Index(t.Text, find); {
	case ownLines && !replaceOnOwnLines && at > 0 && t.Text[at-1] == '\n' && (replace == "" || strings.HasSuffix(replace, "\n")):
		ownLines = false // it quotes a blank line
	case ownLines && replaceOnOwnLines, replaceOnOwnLines && strings.Trim(find, "\n") == find:
		replace = code
	}
	if ownLines {
		find = inner
	}
	where := "nowhere in the file"
	for _, scope := range []text.Span{t.Span, {End: len(t.Text)}} {
		found := rewrite.Find(t.Text[scope.Start:scope.End], find, replace, 100)
		for i := range found {
			found[i].Start, found[i].End = found[i].Start+scope.Start, found[i].End+scope.Start
		}
		if lines := slices.DeleteFunc(slices.Clone(found), func(e text.Edit) bool { return !t.wholeLines(e.Span) }); ownLines && len(lines) > 0 {
			found = lines
		}
		switch {
		case len(found) == 1 && (scope != t.Span || t.Text[found[0].Start:found[0].End] == find || !strings.Contains(t.Text, find)):
			if e := found[0]; ownLines && len(c.replace) <= 1 && replace == "" && t.wholeLines(e.Span) {
				return text.Edit{Span: text.Span{Start: e.Start, End: text.NextLine(t.Text, e.End)}}, nil
			}
			return found[0], nil
		case len(found) > 1:
			where = "there more than once"
		}
	}
	return text.Edit{}, &rewrite.Doubt{What: "quoted text that is not in the file exactly once",
		Advice: fmt.Sprintf("`%s` is %s. Copy each find from the file, with its indentation, and long enough to be unique.", phrase.Line(find, 80), where)}
}

func (t Target) wholeLines(s text.Span) bool {
	return s.Start == text.LineStart(t.Text, s.Start) && (s.End == len(t.Text) || t.Text[s.End] == '\n')
}

// between returns an element's content without the line ends that put its tags on lines of their own, if it has both.
func between(content string) (inner string, ok bool) {
	last := strings.LastIndexByte(content, '\n')
	if !strings.HasPrefix(content, "\n") || strings.Trim(content[last+1:], " \t") != "" {
		return content, false
	}
	return content[min(1, last):last], true
}

// unmark drops the tags with which the prompt marks the target from a quotation of it.
func (t Target) unmark(s string) string {
	if strings.Contains(t.Text, "target>") || t.Language.Is("xml") && !strings.HasPrefix(strings.TrimSpace(s), "<target>") {
		return s
	}
	if before, rest, found := strings.Cut(s, "<target>"); found && (strings.TrimSpace(before) == "" || strings.HasSuffix(t.Text[:t.Span.Start], strings.TrimLeft(before, "\n"))) {
		return before + strings.Replace(rest, "</target>", "", 1)
	}
	return s
}
