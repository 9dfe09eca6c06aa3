package tools

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"opencode-lsp/agent"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// A place is a file under the names by which a rule may know it.
type place struct {
	path   string // absolute and resolved
	name   string // of that path, as Rules take it
	given  string // the name as it was asked for, if that is another
	inside bool   // of the root
}

// An alias is a symlink in the workspace, and the name of its target.
type alias struct{ name, target string }

// locate takes an absolute path, or the name of a buffer that is no file.
func (g *Gate) locate(path string) place {
	if !filepath.IsAbs(path) {
		return place{path: path, name: path}
	}
	p := place{path: workspace.Resolve(path)}
	if p.name, p.inside = workspace.Rel(g.Root, p.path); p.inside {
		p.path = respell(g.Root, p.name)
		p.name, _ = workspace.Rel(g.Root, p.path)
	}
	if given, inside := workspace.Rel(g.Root, filepath.Clean(path)); given != p.name && (inside || !p.inside) {
		p.given = given
	}
	return p
}

// respell returns the path of name as its folders list it: a file system that
// ignores case or accents knows one file under many names.
func respell(dir, name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if info, err := os.Lstat(filepath.Join(dir, part)); err == nil && part != "." {
			entries, _ := os.ReadDir(dir)
			if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == part }) {
				for _, e := range entries {
					if other, err := e.Info(); err == nil && os.SameFile(info, other) {
						part = e.Name()
					}
				}
			}
		}
		dir = filepath.Join(dir, part)
	}
	return dir
}

// confine locates a path that the model gave, unless tools may not go there.
func (g *Gate) confine(given string) (place, error) {
	path := filepath.Clean(given)
	if !filepath.IsAbs(path) {
		path = filepath.Join(g.Root, path)
	}
	p := g.locate(path)
	if !p.inside {
		return p, fmt.Errorf("%s is outside the workspace, or a symlink leads it there. Only files under %s can be used.", given, g.Root)
	}
	if hasPart(p.name, ".git") || hasPart(p.given, ".git") {
		return p, fmt.Errorf("%s is in .git, which cannot be read or changed. Use the project's own files.", given)
	}
	// Resolve stops at a dangling link, and a file made through it could land anywhere.
	for at := p.path; len(at) > len(g.Root); at = filepath.Dir(at) {
		if isLink(at) {
			return p, fmt.Errorf("%s goes through a broken symlink. Use another path.", given)
		}
	}
	return p, nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// Effect returns the strictest that the rules say of any of the names of the
// file at an absolute path. It never asks.
func (g *Gate) Effect(rules agent.Rules, action, path string) agent.Effect {
	return g.effect(rules, action, g.locate(path))
}

func (g *Gate) effect(rules agent.Rules, action string, p place) agent.Effect {
	effect := rules(action, p.name)
	if p.given != "" {
		effect = max(effect, rules(action, p.given))
	}
	for _, link := range g.aliases() {
		if rest, found := project.Under(p.name, link.target); found {
			effect = max(effect, singledOut(rules, action, strings.TrimSuffix(link.name+"/"+rest, "/")))
		}
	}
	return effect
}

// singledOut returns what the rules say of a resource, unless they say the same
// of anything at all. Under a list of what is allowed, a name that nobody used
// must not deny what the list allows.
func singledOut(rules agent.Rules, action, resource string) agent.Effect {
	if effect := rules(action, resource); effect != rules(action, "\x00") {
		return effect
	}
	return agent.Allow
}

// aliases returns the symlinks that are known. Until learn has found all, they
// are those at the top, so that the quick lane never waits for a walk.
func (g *Gate) aliases() []alias {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.links == nil {
		g.links = g.linksAmong(nil)
	}
	return g.links
}

// A survey is the names of the symlinks below a workspace's top, at some time.
type survey struct {
	root  string
	at    time.Time
	names []string
}

var lastSurvey atomic.Pointer[survey]

// survey finds all symlinks. That takes a walk of the project, unless the last is younger than maxAge.
func (g *Gate) survey(ctx context.Context, maxAge time.Duration) {
	if last := lastSurvey.Load(); last != nil && last.root == g.Root && time.Since(last.at) < maxAge {
		g.know(last.names)
	} else if entries, err := project.Open(ctx, g.Root).Walk(ctx, g.Root); err == nil {
		g.learn(entries)
	}
}

// learn notes the symlinks among all of the project's entries.
func (g *Gate) learn(entries []project.Entry) {
	found := &survey{root: g.Root, at: time.Now()}
	for _, e := range entries {
		if e.Type&fs.ModeSymlink != 0 && strings.Contains(e.Path, "/") {
			found.names = append(found.names, e.Path)
		}
	}
	lastSurvey.Store(found)
	g.know(found.names)
}

func (g *Gate) know(names []string) {
	links := g.linksAmong(names)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.links = links
}

// linksAmong returns the symlinks at the top and the named ones, with their present targets.
func (g *Gate) linksAmong(names []string) []alias {
	names = slices.Clone(names)
	children, _ := os.ReadDir(g.Root)
	for _, child := range children {
		if child.Type()&fs.ModeSymlink != 0 {
			names = append(names, child.Name())
		}
	}
	links := make([]alias, len(names))
	for i, name := range names {
		target, _ := workspace.Rel(g.Root, workspace.Resolve(filepath.Join(g.Root, name)))
		links[i] = alias{name: name, target: target}
	}
	return links
}
