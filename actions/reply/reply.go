// Package reply turns a quick-lane reply into a file's new text. When in doubt
// it refuses: prose, tags and fences must never reach a buffer.
package reply

import (
	"errors"
	"slices"
	"strings"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/text"
)

// The reasons for which a reply cannot be used. Each completes "The model's reply ...".
var (
	ErrEmpty     = errors.New("was empty")
	ErrNoCode    = errors.New("held no change")
	ErrCutOff    = errors.New("was cut off")
	ErrAmbiguous = errors.New("held more than one version of the code")
	ErrNoMatch   = errors.New("quoted text that is not in the file exactly once")
	ErrOverlap   = errors.New("changed the same text twice")
	ErrNotCode   = errors.New("mixed the code with prose or markup")
	ErrElided    = errors.New("left part of the code out")
)

// A Target is the text that the model was shown.
type Target struct {
	Text     string
	Span     text.Span
	Language *codelens.Language
}

// A change is a find-and-replace pair or, if whole, the target's new text.
type change struct {
	whole         bool
	find, replace string
}

// Apply returns the file's text after a reply in tags or in one fenced block.
func (t Target) Apply(reply string) (string, error) {
	after, err := t.ApplyTagged(reply)
	if !errors.Is(err, ErrNoCode) {
		return after, err
	}
	blocks := markdown.Blocks(answer(reply))
	switch {
	case len(blocks) == 0:
		return "", ErrNoCode
	case !blocks[len(blocks)-1].Closed:
		return "", ErrCutOff
	case len(blocks) > 1:
		return "", ErrAmbiguous
	case strings.TrimSpace(blocks[0].Code) == "" || t.foreign(blocks[0].Language):
		return "", ErrNoCode
	}
	return t.Replace(blocks[0].Code)
}

// ApplyTagged is Apply for a reply in which a fenced block may be only an example.
func (t Target) ApplyTagged(reply string) (string, error) {
	if reply = answer(reply); reply == "" {
		return "", ErrEmpty
	}
	changes, err := t.parse(reply)
	if err != nil {
		return "", err
	}
	return t.apply(changes)
}

// Replace returns the file's text with code in the target's place.
func (t Target) Replace(code string) (string, error) {
	return t.apply([]change{{whole: true, replace: code}})
}

// answer drops the reasoning that some models put before their reply.
func answer(reply string) string {
	reply = strings.TrimSpace(text.Plain(reply))
	if strings.HasPrefix(reply, "<think>") {
		_, reply, _ = strings.Cut(reply, "</think>")
	}
	return strings.TrimSpace(reply)
}

// foreign reports whether a block's label names something other than the file's language.
func (t Target) foreign(label string) bool {
	label = strings.ToLower(label)
	if label == "" || t.Language.Is(label) {
		return false
	}
	return slices.Contains([]string{"diff", "patch", "sh", "bash", "shell", "console", "text", "markdown"}, label)
}

func (t Target) parse(reply string) ([]change, error) {
	var changes []change
	for {
		whole, find := opening(reply, "<replacement>"), opening(reply, "<find>")
		var c change
		var ok bool
		switch {
		case whole < 0 && find < 0 && changes == nil:
			return nil, ErrNoCode
		case whole < 0 && find < 0:
			if opening(reply, "<replace>") >= 0 {
				return nil, ErrAmbiguous
			}
			return changes, nil
		case find < 0 || whole >= 0 && whole < find:
			c.whole = true
			c.replace, reply, ok = t.element(reply[whole:], "replacement")
		default:
			if c.find, reply, ok = t.element(reply[find:], "find"); ok {
				c.replace, reply, ok = t.element(strings.TrimSpace(reply), "replace")
			}
		}
		if !ok {
			return nil, ErrCutOff
		}
		changes = append(changes, c)
	}
}

// opening returns the index of a tag that is used, not mentioned in backticks.
func opening(s, tag string) int {
	for at := 0; ; at += len(tag) {
		i := strings.Index(s[at:], tag)
		if i < 0 {
			return -1
		}
		if at += i; at == 0 || s[at-1] != '`' {
			return at
		}
	}
}

// element splits "<name>body</name>rest".
func (t Target) element(s, name string) (body, rest string, ok bool) {
	s, ok = strings.CutPrefix(s, "<"+name+">")
	closing := "</" + name + ">"
	end := strings.Index(s, closing)
	if name == "replacement" && strings.Contains(t.Text, closing) {
		end = strings.LastIndex(s, closing) // the code itself holds the tag
	}
	if !ok || end < 0 {
		return "", "", false
	}
	return t.unwrap(s[:end]), s[end+len(closing):], true
}

// unwrap removes a fence that the model put around a tag's whole content.
func (t Target) unwrap(body string) string {
	blocks := markdown.Blocks(body)
	if len(blocks) != 1 || !blocks[0].Closed || len(markdown.Blocks(t.Text[t.Span.Start:t.Span.End])) > 0 {
		return body
	}
	if b := blocks[0]; strings.TrimSpace(body[:b.Start]+body[b.End:]) == "" {
		return "\n" + b.Code
	}
	return body
}

func (t Target) apply(changes []change) (string, error) {
	var edits []text.Edit
	for _, c := range changes {
		var e text.Edit
		var err error
		if c.whole {
			if len(edits) > 0 && slices.ContainsFunc(changes[:len(edits)], func(c change) bool { return c.whole }) {
				return "", ErrAmbiguous
			}
			e = t.replacement(c.replace)
		} else if e, err = t.substitution(c.find, c.replace); err != nil {
			return "", err
		}
		if err := t.check(e); err != nil {
			return "", err
		}
		edits = append(edits, e)
	}
	slices.SortStableFunc(edits, func(a, b text.Edit) int { return a.Start - b.Start })
	for i := 1; i < len(edits); i++ {
		if edits[i].Start < edits[i-1].End {
			return "", ErrOverlap
		}
	}
	return text.Apply(t.Text, edits...), nil
}

// replacement fits the target's new text into the file.
func (t Target) replacement(code string) text.Edit {
	code = trimBlankLines(code)
	if inner, ok := strings.CutPrefix(code, "<target>"); ok && !strings.Contains(t.Text, "<target>") {
		code = trimBlankLines(strings.TrimSuffix(inner, "</target>"))
	}
	return t.fit(t.echoed(code), code)
}

// echoed returns the span that code stands for. Models often repeat what is
// around the target, up to the whole file, and that must not land twice.
func (t Target) echoed(code string) text.Span {
	span, old := t.Span, t.Text[t.Span.Start:t.Span.End]
	lines := strings.Split(code, "\n")
	// A line that the target lacks and the file has once can only be an echo.
	locate := func(line string) (text.Span, bool) {
		if len(strings.TrimSpace(line)) < 8 || strings.Contains(old, strings.TrimSpace(line)) {
			return text.Span{}, false
		}
		at := strings.Index("\n"+t.Text+"\n", "\n"+line+"\n")
		return text.Span{Start: at, End: at + len(line)}, at >= 0 && at == strings.LastIndex("\n"+t.Text+"\n", "\n"+line+"\n")
	}
	if first, ok := locate(lines[0]); ok && first.End < span.Start && repeats(code, t.Text[first.Start:span.Start]) {
		span.Start = first.Start
	}
	for end, n := text.NextLine(t.Text, span.End), 0; end < len(t.Text) && n < len(lines); n++ {
		end = text.NextLine(t.Text, end)
		after := strings.TrimRight(t.Text[t.Span.End:end], "\n")
		if tail := strings.TrimSpace(after); len(tail) >= 8 && strings.HasSuffix(code, tail) && !strings.Contains(old, tail) {
			span.End = t.Span.End + len(after)
		}
	}
	return span
}

// repeats reports whether code holds every line of context that is not blank.
func repeats(code, context string) bool {
	for line := range strings.Lines(context) {
		if !strings.Contains(code, strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}

// substitution finds text in the target, or failing that in the file.
func (t Target) substitution(find, replace string) (text.Edit, error) {
	inline := !strings.HasPrefix(find, "\n")
	find, replace = trimTagLines(find), trimTagLines(replace)
	if strings.TrimSpace(find) == "" {
		return text.Edit{}, ErrNoMatch
	}
	for _, scope := range []text.Span{t.Span, {End: len(t.Text)}} {
		within := t.Text[scope.Start:scope.End]
		lines := matchLines(within, find)
		exact := strings.Index(within, find)
		once := exact >= 0 && exact == strings.LastIndex(within, find)
		switch {
		case len(lines) == 1 && (!once || !inline || replace == "" || strings.Contains(replace, "\n")):
			span := text.Span{Start: scope.Start + lines[0].Start, End: scope.Start + lines[0].End}
			return t.fitLines(span, find, replace), nil
		case once:
			start := scope.Start + exact
			return text.Edit{Span: text.Span{Start: start, End: start + len(find)}, New: replace}, nil
		case exact >= 0 || len(lines) > 1:
			return text.Edit{}, ErrNoMatch
		}
	}
	return text.Edit{}, ErrNoMatch
}

// matchLines returns the first two runs of whole lines that equal find but for indentation.
func matchLines(s, find string) []text.Span {
	want := strings.Split(find, "\n")
	var found []text.Span
	for start := 0; start < len(s) && len(found) < 2; start = text.NextLine(s, start) {
		end, n := start, 0
		for ; n < len(want) && end < len(s); n++ {
			next := text.NextLine(s, end)
			if strings.TrimSpace(s[end:next]) != strings.TrimSpace(want[n]) {
				break
			}
			end = next
		}
		if n == len(want) {
			found = append(found, text.Span{Start: start, End: start + len(strings.TrimSuffix(s[start:end], "\n"))})
		}
	}
	return found
}

// trimTagLines drops the line ends that only put a tag on a line of its own.
func trimTagLines(s string) string {
	return strings.TrimSuffix(strings.TrimPrefix(s, "\n"), "\n")
}

func trimBlankLines(s string) string {
	s = strings.TrimRight(s, " \t\n")
	return s[text.LineStart(s, len(s)-len(strings.TrimLeft(s, " \t\n"))):]
}
