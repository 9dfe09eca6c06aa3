package reply

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/markdown"
	"opencode-lsp/internal/rewrite"
)

const otherTag = "other-file"

var otherFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?ms)^[ \t]*<` + otherTag + ` path="([^"\n]+)">(.*?)</` + otherTag + `>`)
})

var errOthersForm = &rewrite.Doubt{What: "did not say clearly which file a change is for",
	Advice: `Begin a line with <other-file path="PATH">, give only pairs in it, and close it.`}

func hasOtherTag(s string) bool {
	return strings.Contains(s, "<"+otherTag) || strings.Contains(s, "</"+otherTag)
}

// changesOthers reports whether a reply is to be read as changing other files. In a file that has the tag, it is code.
func (t Target) changesOthers(reply string) bool {
	return t.Others != nil && hasOtherTag(reply) && !hasOtherTag(t.Text)
}

// straysToOthers reports whether a reply that is not read as changing other files has the tag outside its code.
func (t Target) straysToOthers(reply string) bool {
	return t.Others != nil && hasOtherTag(reply) && hasOtherTag(t.Remarks(reply))
}

// applyWithOthers applies a reply to the target's file and to the others that it names. One doubt about another file spoils all.
func (t Target) applyWithOthers(reply string) Result {
	own := otherFile().ReplaceAllString(reply, "")
	if hasOtherTag(own) {
		return Result{Doubt: errOthersForm}
	}
	changes, doubt := t.parseTags(strings.TrimSpace(own))
	untagged := len(markdown.Blocks(own)) > 0 || strings.Contains(own, "<target>") // code, which must not pass for remarks
	if doubt != nil && doubt != ErrEmpty && (doubt != ErrNoCode || untagged) {
		return Result{Doubt: doubt}
	}
	var names []string
	parts := map[string]string{}
	for _, m := range otherFile().FindAllStringSubmatch(reply, -1) {
		if _, known := parts[m[1]]; !known {
			names = append(names, m[1])
		}
		parts[m[1]] += m[2] + "\n"
	}
	r := t.apply(changes)
	for _, name := range names {
		other, ok := t.Others(name)
		if !ok {
			return Result{Doubt: &rewrite.Doubt{What: "changed a file that it may not change",
				Advice: name + " is not another file that you were shown and may change. Do without it, or say what is needed."}}
		}
		pairs, doubt := other.parseTags(strings.TrimSpace(parts[name]))
		if doubt != nil || slices.ContainsFunc(pairs, func(c change) bool { return c.form != pair }) {
			return Result{Doubt: errOthersForm}
		}
		switch changed := other.apply(pairs); {
		case changed.Doubt != nil:
			return Result{Doubt: &rewrite.Doubt{What: changed.Doubt.What, Advice: "That is in " + name + ". " + changed.Doubt.Advice}}
		case changed.Text != other.Text:
			r.Others = append(r.Others, Other{name, changed.Text})
		}
	}
	return r
}
