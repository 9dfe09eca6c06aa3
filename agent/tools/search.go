package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/workspace"
)

const (
	defaultMatches = 100
	maxMatchWidth  = 500
	moreMatches    = "(There are more. Narrow the search, or raise limit.)\n"
)

// texts returns, by name, the workspace's files that the task sees otherwise than on disk.
func (s *Set) texts() map[string]scratch.Text {
	texts := map[string]scratch.Text{}
	put := func(path string, t scratch.Text) {
		if name, inside := workspace.Rel(s.gate.Root, path); inside && !project.HasPart(name, ".git") {
			texts[name] = t
		}
	}
	for _, path := range s.draft.Files().OpenPaths() {
		if file, err := s.draft.Files().Read(path); err == nil {
			put(path, scratch.Text{Content: file.Text})
		}
	}
	for _, c := range s.draft.Seen() {
		put(c.Path, scratch.Text{Content: c.Text, Gone: c.Deleted, Like: c.From})
	}
	return texts
}

// files returns, in order, the names of the regular files at or under a path
// that match a glob. As in .gitignore, a glob with no slash matches at any depth.
func (s *Set) files(ctx context.Context, given, glob string) ([]string, error) {
	root := s.gate.Root
	file, err := s.gate.Confine(given)
	if err != nil {
		return nil, err
	}
	glob = strings.TrimPrefix(strings.TrimPrefix(cmp.Or(glob, "*"), filepath.ToSlash(root)+"/"), "./")
	if !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("%s is not a valid glob.", glob)
	}
	names, err := listed(ctx, root)
	if err != nil {
		return nil, err
	}
	inScope := func(name string) bool { _, found := project.Under(name, file.Name); return found }
	if info, err := os.Stat(file.Path); err == nil && !info.IsDir() {
		names = []string{file.Name}
	} else if err == nil && !slices.ContainsFunc(names, inScope) {
		// An ignored folder, such as a dependency's, is searched when it is named.
		if names, err = listed(ctx, file.Path); err != nil {
			return nil, err
		}
		for i, name := range names {
			names[i] = path.Join(file.Name, name)
		}
	}
	texts := s.texts()
	for name := range texts {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		rest, found := project.Under(name, file.Name)
		if !strings.Contains(glob, "/") {
			rest = path.Base(name)
		}
		return !found || texts[name].Gone || !doublestar.MatchUnvalidated(glob, rest) && !doublestar.MatchUnvalidated(glob, name)
	}), nil
}

// listed leaves symlinks out: a target in the workspace is listed under its own name.
func listed(ctx context.Context, dir string) ([]string, error) {
	entries, err := project.Walk(ctx, dir)
	var names []string
	for _, e := range entries {
		if !e.Ignored && e.Type.IsRegular() {
			names = append(names, e.Path)
		}
	}
	return names, err
}

type globArguments struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty" jsonschema:"File or folder"`
	Limit   int    `json:"limit,omitempty"`
}

func (s *Set) glob(ctx context.Context, rules agent.Rules, a globArguments) (string, error) {
	if err := s.gate.Search(ctx, rules, agent.ActionGlob, a.Pattern); err != nil {
		return "", err
	}
	names, err := s.files(ctx, a.Path, a.Pattern)
	out := page{limit: cmp.Or(a.Limit, defaultMatches)}
	for _, name := range names {
		if !out.add(name, maxLineWidth) {
			return out.String() + moreMatches, nil
		}
	}
	return cmp.Or(out.String(), "No files match."), err
}

type grepArguments struct {
	globArguments
	Include       string `json:"include,omitempty" jsonschema:"Glob, such as *.{ts,tsx}"`
	Literal       bool   `json:"literal,omitempty"`
	CaseSensitive *bool  `json:"caseSensitive,omitempty" jsonschema:"Default true"`
}

func (s *Set) grep(ctx context.Context, rules agent.Rules, a grepArguments) (string, error) {
	if err := s.gate.Search(ctx, rules, agent.ActionGrep, a.Pattern); err != nil {
		return "", err
	}
	expression := a.Pattern
	if a.Literal {
		expression = regexp.QuoteMeta(expression)
	}
	if a.CaseSensitive != nil && !*a.CaseSensitive {
		expression = "(?i)" + expression
	}
	re, err := regexp.Compile("(?m)" + expression)
	if err != nil {
		return "", fmt.Errorf("The pattern is not valid RE2 (%w). Mend it, or set literal.", err)
	}
	names, err := s.files(ctx, a.Path, a.Include)
	if err != nil {
		return "", err
	}
	out := page{limit: cmp.Or(a.Limit, defaultMatches)}
	var withheld []string
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		// A file is withheld whether it matches or not, or that alone would tell of its text.
		content, err := s.draft.Peek(filepath.Join(s.gate.Root, name))
		if !s.gate.Admits(rules, name, project.HoldsKey(content)) {
			withheld = append(withheld, name)
		} else if err == nil && !findLines(&out, re, name, content) {
			return out.String() + moreMatches, nil
		}
	}
	result := cmp.Or(out.String(), "No matches.\n")
	if withheld != nil {
		result += "(Not searched, as reading them is denied or takes the user's yes: " + phrase.List(withheld) + ")\n"
	}
	return result, nil
}

// findLines adds the lines that match to out, and reports whether all had room.
func findLines(out *page, re *regexp.Regexp, name, content string) bool {
	if !re.MatchString(content) {
		return true
	}
	n := 0
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line, "\n")
		if n++; re.MatchString(line) && !out.add(fmt.Sprintf("%s:%d: %s", name, n, line), maxMatchWidth) {
			return false
		}
	}
	return true
}
