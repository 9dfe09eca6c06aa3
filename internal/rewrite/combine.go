package rewrite

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/xslices"
)

type shapes struct{ container, imports, names, goImport *regexp.Regexp }

var shape = sync.OnceValue(func() shapes {
	return shapes{
		container: regexp.MustCompile(`^(\w+[ .])*(class|describe|context|suite|module|namespace|mod|impl|object)\b|^import \($`),
		imports:   regexp.MustCompile(`^(package|import|from|use|using|require|require_relative|#include)\b|^const .*require\(`),
		names:     regexp.MustCompile(`(?s)^(import (?:type )?\{\s*)(.*?)(,?\s*\} from .*)$`),
		goImport:  regexp.MustCompile(`(?m)^import ((?:\S+ )?".*")$`),
	}
})

// A unit is a statement or a definition at one depth, with the blank lines and comments above it.
type unit struct {
	key               string // its first line of code; for a list of imported names, that without the names
	above             string
	head, body, close string // its first line, the deeper ones, and the one that closes it
}

func (u unit) String() string { return u.above + u.head + u.body + u.close }

// Combine merges two texts that each add whole definitions and imports to base,
// which may be empty, as two tasks do to one test file. It reports false if
// they do anything else to the same definition.
func Combine(l *codelens.Language, base, ours, theirs string) (string, bool) {
	if IsProse(l) {
		return "", false
	}
	if l.Is("go") && (strings.Contains(ours+theirs, "\nimport (") || shape().goImport.FindString(ours) != shape().goImport.FindString(theirs)) {
		grouped := func(s string) string { return shape().goImport.ReplaceAllString(s, "import (\n\t$1\n)") }
		base, ours, theirs = grouped(base), grouped(ours), grouped(theirs)
	}
	combined, ok := combine(l, base, ours, theirs)
	return combined, ok && l.Breaks(ours, combined) == nil && (l.Valid(combined) || !l.Valid(ours) || !l.Valid(theirs))
}

func combine(l *codelens.Language, base, ours, theirs string) (string, bool) {
	was, _ := units(l, base)
	all, end := units(l, ours)
	others, _ := units(l, theirs)
	find := func(in []unit, key string) int {
		return slices.IndexFunc(in, func(u unit) bool { return u.key == key })
	}
	same := func(a, b unit) bool { return strings.TrimSpace(a.String()) == strings.TrimSpace(b.String()) }
	if slices.ContainsFunc(was, func(u unit) bool { return find(others, u.key) < 0 }) {
		return "", false
	}
	next := 0 // in all, after the last unit that both have
	for _, u := range others {
		old, i := xslices.Last(was, func(old unit) bool { return old.key == u.key }), find(all, u.key)
		switch list := shape().names.FindStringSubmatch(u.head + u.body + u.close); {
		case i < 0 && old.key != "" && same(old, u):
			continue // ours has taken it out
		case i < 0 && old.key != "":
			return "", false
		case i < 0:
			// Imports stay at the top, and definitions go after those that ours has added.
			for i = next; i < len(all) && find(others, all[i].key) < 0 && (!shape().imports.MatchString(u.key) || shape().imports.MatchString(all[i].key)); {
				i++
			}
			if i > 0 && u.above == "" && !shape().imports.MatchString(u.key) && u.body != "" {
				u.above = "\n"
			}
			all = slices.Insert(all, i, u)
		case same(u, all[i]) || same(u, old):
		case same(all[i], old):
			all[i] = u
		case list != nil:
			own := shape().names.FindStringSubmatch(all[i].head + all[i].body + all[i].close)
			names := xslices.Map(strings.Split(own[2]+","+list[2], ","), strings.TrimSpace)
			slices.Sort(names)
			all[i] = unit{key: u.key, above: all[i].above, head: own[1] + strings.Join(slices.Compact(names), ", ") + own[3]}
		case shape().container.MatchString(u.key) && u.close == all[i].close:
			var ok bool
			if all[i].body, ok = combine(l, old.body, all[i].body, u.body); !ok {
				return "", false
			}
		default:
			return "", false
		}
		next = max(next, i+1)
	}
	return strings.Join(xslices.Map(all, unit.String), "") + end, true
}

// units splits text by its indentation, and returns what is left after the last unit.
func units(l *codelens.Language, s string) (all []unit, rest string) {
	if s != "" && !strings.HasSuffix(s, "\n") {
		s += "\n"
	}
	source, margin, at := NewSource(l, s), -1, 0
	for line := range strings.Lines(s) {
		span := text.Span{Start: at, End: at + len(line)}
		at = span.End
		code, depth, last := strings.TrimSpace(source.Code(span)), len(text.Indent(line)), len(all)-1
		if margin < 0 && code != "" {
			margin = depth
		}
		switch {
		case last >= 0 && (source.InLiteral(span.Start) || depth > margin && strings.TrimSpace(line) != "" || strings.HasPrefix(code, "{")):
			all[last].body, all[last].close, rest = all[last].body+all[last].close+rest+line, "", ""
		case code == "" || strings.HasPrefix(code, "@") || strings.HasPrefix(code, "#[") || strings.HasPrefix(code, "["):
			rest += line
		case last >= 0 && (strings.ContainsAny(code[:1], ")]}") || code == "end"):
			all[last].body, all[last].close, rest = all[last].body+all[last].close+rest, line, ""
		default:
			all, rest = append(all, unit{key: strings.TrimSpace(line), above: rest, head: line}), ""
		}
	}
	for i, u := range all {
		if list := shape().names.FindStringSubmatch(u.head + u.body + u.close); list != nil {
			all[i].key = strings.Join(strings.Fields(list[1]+strings.Trim(list[3], ",; \n")), " ")
		}
	}
	return all, rest
}
