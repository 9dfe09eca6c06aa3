package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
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

// A candidate is a file that a search looks at.
type candidate struct {
	name    string // absolute, outside the workspace
	given   string // the path that names it, with its symlinks left in
	ignored bool
}

// files returns, in order, the regular files at or under a path that match
// a glob. As in .gitignore, a glob with no slash matches at any depth.
func (s *Set) files(ctx context.Context, given, glob string) ([]candidate, error) {
	scope, err := s.gate.ConfineReading(given)
	if err != nil {
		return nil, err
	}
	if glob = strings.TrimPrefix(filepath.ToSlash(cmp.Or(glob, "*")), "./"); filepath.IsAbs(glob) {
		glob, _ = workspace.Rel(s.gate.Root, glob)
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("%s is not a valid glob.", glob)
	}
	all, err := s.under(ctx, scope)
	var found []candidate
	for _, name := range slices.Sorted(maps.Keys(all)) {
		below, _ := project.Under(name, scope.Name)
		rest := below
		if !strings.Contains(glob, "/") {
			rest = path.Base(name)
		}
		if glob == "*" || doublestar.MatchUnvalidated(glob, rest) || doublestar.MatchUnvalidated(glob, name) {
			found = append(found, candidate{name, filepath.Join(given, below), all[name]})
		}
	}
	return found, err
}

// under returns the files at or under a path, and whether git ignores each. Being open or having been read
// does not bring an ignored file into a search; only naming it does, or a folder that has no other files.
func (s *Set) under(ctx context.Context, scope policy.File) (map[string]bool, error) {
	found := map[string]bool{}
	outOfScope := func(name string) bool { _, in := project.Under(name, scope.Name); return !in }
	info, errStat := os.Stat(scope.Path)
	if scope.Inside() && (errStat != nil || info.IsDir()) {
		names, err := listed(ctx, s.gate.Root)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, outOfScope) {
			found[name] = false
		}
	}
	named, texts := len(found) == 0 && scope.Name != ".", s.texts()
	unlisted := slices.DeleteFunc(slices.Collect(maps.Keys(texts)), func(name string) bool { _, has := found[name]; return has || outOfScope(name) })
	if errStat == nil && !info.IsDir() {
		unlisted = append(unlisted, scope.Name)
	} else if errStat == nil && named {
		names, err := listed(ctx, scope.Path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			found[path.Join(scope.Name, name)] = scope.Inside()
		}
	}
	var ignored map[string]bool
	if scope.Inside() {
		ignored = project.Ignored(ctx, s.gate.Root, unlisted)
	}
	for _, name := range unlisted {
		if named || !ignored[name] {
			found[name] = ignored[name]
		}
	}
	maps.DeleteFunc(found, func(name string, _ bool) bool { return texts[name].Gone })
	return found, ctx.Err()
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
	Path    string `json:"path,omitempty"`
	Limit   int    `json:"limit,omitempty"`
}

func (s *Set) glob(ctx context.Context, rules agent.Rules, a globArguments) (string, error) {
	if err := s.gate.Search(ctx, rules, agent.ActionGlob, a.Pattern); err != nil {
		return "", err
	}
	files, err := s.files(ctx, a.Path, a.Pattern)
	out := page{limit: cmp.Or(a.Limit, defaultMatches)}
	for _, file := range files {
		if !out.add(file.name, maxLineWidth) {
			return out.String() + moreMatches, nil
		}
	}
	return cmp.Or(out.String(), "No files match."), err
}

type grepArguments struct {
	globArguments
	Include       string `json:"include,omitempty"`
	Literal       bool   `json:"literal,omitempty"`
	CaseSensitive *bool  `json:"caseSensitive,omitempty"`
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
	re, err := compilePattern(expression)
	if err != nil {
		return "", fmt.Errorf("The pattern is not valid RE2 (%w). Mend it, or set literal.", err)
	}
	files, err := s.files(ctx, a.Path, a.Include)
	if err != nil {
		return "", err
	}
	out := page{limit: cmp.Or(a.Limit, defaultMatches)}
	var withheld, unreadable []string
	for i, found := range s.searchAll(ctx, rules, files, re, out.limit) {
		// A file is withheld whether it matches or not, or that alone would tell of its text.
		switch name, err := files[i].name, found.err; {
		case !found.admitted:
			withheld = append(withheld, name)
		case err != nil && (len(files) == 1 || !errors.Is(err, workspace.ErrBinary)):
			unreadable = append(unreadable, fmt.Sprintf("%s (%v)", name, cmp.Or(errors.Unwrap(err), err)))
		case slices.ContainsFunc(found.lines, func(line string) bool { return !out.add(line, len(line)) }):
			return out.String() + moreMatches, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	result := cmp.Or(out.String(), "No matches.\n")
	if withheld != nil {
		result += "(Not searched, as reading them is denied or takes the user's yes: " + phrase.List(withheld) + ")\n"
	}
	if unreadable != nil {
		result += "(Not searched: " + phrase.List(unreadable) + ")\n"
	}
	return result, nil
}

// A fileMatches is what a search has found in one file.
type fileMatches struct {
	admitted bool // it can be searched with no question
	err      error
	lines    []string
}

// searchAll searches files on several processors. It stops short once it has more lines than a limit.
func (s *Set) searchAll(ctx context.Context, rules agent.Rules, files []candidate, re pattern, limit int) []fileMatches {
	if limit <= 0 || limit > maxResultLines {
		limit = maxResultLines
	}
	all, texts := make([]fileMatches, len(files)), s.texts()
	var taken, lines atomic.Int64
	var workers safe.Group
	for range min(runtime.GOMAXPROCS(0), 8, len(files)) {
		workers.Go(func() error {
			var disk workspace.Scanner
			for lines.Load() <= int64(limit) && ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(files) {
					break
				}
				read := disk.Read
				if _, differs := texts[files[i].name]; differs || filepath.IsAbs(files[i].name) {
					read = s.draft.Peek
				}
				all[i] = s.search(rules, files[i], read, re, limit)
				lines.Add(int64(len(all[i].lines)))
			}
			return nil
		})
	}
	_ = workers.Wait() // a file that made one panic is reported as not searched
	return all[:min(len(all), int(taken.Load()))]
}

func (s *Set) search(rules agent.Rules, c candidate, read func(path string) (string, error), re pattern, limit int) (found fileMatches) {
	at := filepath.Join(s.gate.Root, c.name)
	if filepath.IsAbs(c.name) {
		at = c.name
		if located, err := s.gate.ConfineReading(c.given); err == nil && s.gate.FileEffect(rules, agent.ActionRead, located) == agent.Deny {
			return found
		}
	}
	content, err := workspace.ReadDecoded(at, read)
	found.admitted, found.err = s.gate.Admits(rules, c.name, s.gate.IsSecret(c.name, content.Text, c.ignored)), err
	if !found.admitted || err != nil {
		return found
	}
	for number, line := range re.lines(content.Text) {
		if found.lines = append(found.lines, cut(fmt.Sprintf("%s:%d: %s", c.name, number, line), maxMatchWidth)); len(found.lines) > limit {
			break
		}
	}
	return found
}
