package langserver

import (
	"errors"
	"regexp"
	"slices"
	"sync"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/text"
)

// ErrNone is the error when no server can be asked about a file.
var ErrNone = errors.New("there is no language server for that file")

// A Verdict is what a check has found of a change. The zero one is that of a check that did not run.
type Verdict struct {
	Servers []string
	Errors  []Problem         // that the change brings
	Texts   map[string]string // of the files that were checked, by path
	Sure    bool              // the servers have answered for just these texts, so no errors means none
	Partial bool              // more files may use what was changed
}

// Clean says that there are no new errors, and by whose word; or is "" if that is not known.
func (v Verdict) Clean() string {
	switch said := "no new errors from " + phrase.List(v.Servers); {
	case !v.Sure || len(v.Errors) > 0:
		return ""
	case v.Partial:
		return said + " in the " + phrase.Count(len(v.Texts), "file") + " checked"
	default:
		return said
	}
}

// Findings are a text's problems.
type Findings struct {
	Text     string
	Problems []Problem
}

// Errors returns the problems that are no warnings.
func Errors(problems []Problem) []Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return p.Warning })
}

// places matches the positions that a message quotes, which move with any edit.
var places = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(:\d+)+|line \d+`) })

// NewErrors returns the errors after a change that none before it accounts for. An old
// error accounts for one in its place that says the same, else for one in its place
// under the same rule, as after a rename, else for one that says the same anywhere.
func NewErrors(before, after Findings) []Problem {
	old, fresh, edits := Errors(before.Problems), Errors(after.Problems), text.NarrowDiff(before.Text, after.Text)
	inPlace := func(was, is Problem) bool { return text.Follow(was.Span, edits).Touches(is.Span) }
	alike := func(was, is Problem) bool {
		return places().ReplaceAllString(was.Message, "") == places().ReplaceAllString(is.Message, "")
	}
	for _, same := range []func(was, is Problem) bool{
		func(was, is Problem) bool { return alike(was, is) && inPlace(was, is) },
		func(was, is Problem) bool { return was.Rule == is.Rule && was.Source == is.Source && inPlace(was, is) },
		alike,
	} {
		fresh = slices.DeleteFunc(fresh, func(is Problem) bool {
			i := slices.IndexFunc(old, func(was Problem) bool { return same(was, is) })
			if i >= 0 {
				old = slices.Delete(old, i, i+1)
			}
			return i >= 0
		})
	}
	return fresh
}
