package policy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/agent"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

const actionOutside = "external_directory"

// Written are the user's rules as lists, for the questions that agent.Rules cannot
// answer, such as which folders to hide. The zero one gives the strictest answers.
type Written struct {
	Evaluator Evaluator
	Lists     [][]Rule
}

type writtenKey struct{}

// WithWritten returns the context of a tool's call under some rules.
func WithWritten(ctx context.Context, w Written) context.Context {
	return context.WithValue(ctx, writtenKey{}, w)
}

// WrittenIn returns the rules that a tool's call is under.
func WrittenIn(ctx context.Context) Written {
	w, _ := ctx.Value(writtenKey{}).(Written)
	return w
}

// restricts reports whether a rule that asks or denies may be about commands that begin with a prefix.
func (w Written) restricts(prefix string) bool {
	if w.Lists == nil || len(w.Evaluator.Policies) > 0 {
		return prefix == "" || slices.ContainsFunc(w.Evaluator.Policies, func(r Rule) bool { return strings.Contains(workspace.Fold(r.Resource), ":"+prefix) })
	}
	return slices.ContainsFunc(slices.Concat(w.Evaluator.about(agent.ActionShell, w.Lists)...), func(r Rule) bool {
		return r.effect() != agent.Allow && strings.HasPrefix(workspace.Fold(r.Resource), prefix)
	})
}

// without returns the rules with some of those about everything outside the workspace taken to allow.
func (w Written) without(rules agent.Rules, blanket func(nth int, r Rule) bool) agent.Rules {
	if w.Lists == nil {
		return rules
	}
	lists := make([][]Rule, len(w.Lists))
	for i, list := range w.Lists {
		lists[i] = slices.Clone(list)
		nth := 0
		for j, r := range list {
			if r.Action == actionOutside && r.Resource == "*" {
				if nth++; blanket(nth, r) {
					lists[i][j].Effect = "allow"
				}
			}
		}
	}
	return w.Evaluator.Rules(lists...)
}

// ownRules returns the rules without OpenCode's default of asking about all that is outside the workspace.
func (w Written) ownRules(rules agent.Rules) agent.Rules {
	return w.without(rules, func(nth int, r Rule) bool { return nth == 1 && r.effect() == agent.Ask })
}

// A Sight says which files commands may see: those in the workspace by their
// names, and those in the repository around it by their absolute paths.
type Sight struct {
	Key    string // the same for two whose Doubts agree
	gate   *Gate
	rules  agent.Rules
	nearby agent.Rules // as OpenCode does not ask about the rest of a repository
}

// Sight returns what commands may see under some rules.
func (g *Gate) Sight(ctx context.Context, rules agent.Rules) Sight {
	w := WrittenIn(ctx)
	key := store.Key(fmt.Sprint(w, g.aliases()))
	if w.Lists == nil {
		key = store.NewID()
	}
	return Sight{key, g, rules, w.without(rules, func(_ int, r Rule) bool { return r.effect() == agent.Ask })}
}

func (s Sight) effect(name string) agent.Effect {
	if filepath.IsAbs(name) {
		return s.nearby(agent.ActionRead, name)
	}
	return s.gate.FileEffect(s.rules, agent.ActionRead, File{Name: name})
}

// Doubts reports whether the rules stand in the way of a file. Among packages only
// a denial does: they need their files with such names as process.env.js.
func (s Sight) Doubts(name string) bool {
	effect := s.effect(name)
	return effect == agent.Deny || effect == agent.Ask && !project.IsInstalled(name)
}

// Admits reports whether commands may see a file, which is sensitive if it seems to hold a secret.
func (s Sight) Admits(name string, sensitive bool) bool {
	return !sensitive && !s.Doubts(name) || !filepath.IsAbs(name) && s.gate.Admits(s.rules, name, sensitive)
}

// DeniedOutside returns the files and folders outside the workspace that the rules deny
// reading. It looks under the folder that a rule names, or else in the home folder's visible part.
func (g *Gate) DeniedOutside(ctx context.Context, rules agent.Rules) (paths []string) {
	budget := 50_000
	var visit func(path string, isDir bool)
	visit = func(path string, isDir bool) {
		_, inside := workspace.Rel(g.Root, path)
		_, above := workspace.Rel(path, g.Root)
		switch name := filepath.ToSlash(path); {
		case inside || budget < 0:
		case !isDir && rules(agent.ActionRead, name) == agent.Deny, isDir && !above && rules(agent.ActionRead, name+"/\x00") == agent.Deny:
			paths = append(paths, workspace.Resolve(path))
		case isDir:
			entries, _ := os.ReadDir(path) // what we cannot list, a command cannot
			budget -= len(entries)
			for _, e := range entries {
				visit(filepath.Join(path, e.Name()), e.IsDir())
			}
		}
	}
	var starts []string
	for _, r := range slices.Concat(WrittenIn(ctx).Lists...) {
		if r.effect() == agent.Deny && (r.Action == agent.ActionRead || r.Action == actionOutside) {
			starts = append(starts, g.startsOf(r)...)
		}
	}
	slices.Sort(starts)
	for _, start := range slices.Compact(starts) {
		if info, err := os.Stat(start); err == nil {
			budget = 50_000
			visit(start, info.IsDir())
		}
	}
	return paths
}

// startsOf returns where to look for the files outside the workspace that a rule is about.
func (g *Gate) startsOf(r Rule) (starts []string) {
	fixed, _, _ := strings.Cut(strings.ReplaceAll(r.Resource, "?", "*"), "*")
	home, _ := os.UserHomeDir()
	var dir, prefix string
	switch {
	case filepath.IsAbs(fixed) && len(fixed) > 1:
		dir, prefix = filepath.Split(fixed)
	case r.Action == actionOutside && len(fixed) <= 1:
		dir = home
	default:
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) && (len(fixed) > 1 || e.Name()[0] != '.') {
			starts = append(starts, filepath.Join(dir, e.Name()))
		}
	}
	return starts
}

// outside returns the words that name real places outside the workspace, and applies the rules on reading to them.
func (c *lineCheck) outside(root, folder string, rules agent.Rules) (paths []string) {
	for _, whole := range c.arguments {
		if len(whole) > 2 && whole[0] == '-' && (whole[2] == '/' || filepath.IsAbs(whole[2:])) { // as in -f/path
			whole = whole[2:]
		}
		_, value, _ := strings.Cut(whole, "=")
		for _, word := range slices.Compact([]string{whole, value, whole[strings.LastIndexByte(whole, '=')+1:]}) {
			if first, rest, _ := strings.Cut(filepath.ToSlash(word), "/"); among(" ~ $HOME ${HOME} ", first) {
				word = filepath.Join(workspace.ShellHome(), rest)
			} else if among(" $USERPROFILE ${USERPROFILE} %USERPROFILE% ", first) {
				word = filepath.Join(os.Getenv("USERPROFILE"), rest)
			} else if _, err := os.Stat(filepath.Join(folder, word)); first == ".." && rest != "" && err == nil && !slices.Contains(c.programs, "cd") {
				word = filepath.Join(folder, word)
			}
			if word == "" || !filepath.IsAbs(word) && !os.IsPathSeparator(word[0]) || strings.HasPrefix(word, "/dev/") {
				continue
			}
			path := workspace.Abs(folder, word)
			var matches []string
			if !workspace.IsRemote(root, path) {
				if !anchored(path) {
					continue
				}
				matches, _ = filepath.Glob(path) // a malformed pattern has none
			} else if strings.Count(filepath.VolumeName(path), `\`) < 3 || strings.Contains(path, ":") {
				continue // it names no share, like a //comment or Bazel's //app:all
			}
			for i, match := range append([]string{path}, matches...) {
				if name, inside := workspace.Rel(root, workspace.ResolveIn(root, match)); !inside {
					c.raise(rules(agent.ActionRead, name), word)
					if i == 0 && !slices.Contains(paths, word) {
						paths = append(paths, word)
					}
				}
			}
		}
	}
	return paths
}

// anchored reports whether a path or a folder above it exists. The top one does
// not count, or any /pattern/ would pass for a path.
func anchored(path string) bool {
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return false
}
