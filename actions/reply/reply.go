// Package reply turns a quick-lane reply into a file's new text. When in doubt
// it refuses: prose, tags and fences must never reach a buffer.
package reply

import (
	"errors"
	"slices"
	"strings"

	"opencode-lsp/codelens"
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
	ErrRepeats   = errors.New("repeated code from outside the target")
)

// A Target is the text that the model was shown.
type Target struct {
	Text     string
	Span     text.Span
	Language *codelens.Language
}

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

// Apply returns the file's text after a reply in tags or in one fenced block.
func (t Target) Apply(reply string) (string, error) {
	changes, err := t.parseTags(reply)
	if errors.Is(err, ErrNoCode) {
		changes, err = t.parseUntagged(reply)
	}
	if err != nil {
		return "", err
	}
	return t.apply(changes)
}

// ApplyTagged is Apply for a reply in which a fenced block may be only an example.
func (t Target) ApplyTagged(reply string) (string, error) {
	changes, err := t.parseTags(reply)
	if err != nil {
		return "", err
	}
	return t.apply(changes)
}

// Replace returns the file's text with code in the target's place.
func (t Target) Replace(code string) (string, error) {
	return t.apply([]change{{form: tagged, replace: text.Plain(code)}})
}

func (t Target) apply(changes []change) (string, error) {
	f := newFile(t)
	var edits, imports []text.Edit
	for _, c := range changes {
		var e text.Edit
		var err error
		if c.form == pair {
			e, err = f.substitute(c.find, c.replace)
		} else {
			e, imports, err = f.rewrite(c)
		}
		if err != nil {
			return "", err
		}
		edits = append(edits, e)
	}
	// A pair may have added the same import. Otherwise imports go first, as the target may start where they do.
	imports = slices.DeleteFunc(imports, func(i text.Edit) bool {
		return slices.ContainsFunc(changes, func(c change) bool {
			return c.form == pair && strings.Contains(c.replace, strings.TrimSpace(i.New))
		})
	})
	edits = append(imports, edits...)
	slices.SortStableFunc(edits, func(a, b text.Edit) int { return a.Start - b.Start })
	for i := 1; i < len(edits); i++ {
		if edits[i].Start < edits[i-1].End {
			return "", ErrOverlap
		}
	}
	after := text.Apply(t.Text, edits...)
	if err := f.check(after, edits); err != nil {
		return "", err
	}
	return after, nil
}
