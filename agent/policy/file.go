package policy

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

// A File is a path with the names by which a rule may know it.
type File struct {
	Path   string // absolute and resolved
	Name   string // of that path, as Rules take it
	given  string // the name as it was asked for, if that is another
	target string // the name of its path, where Name is another; only a denial counts under it
	inside bool   // of the root
}

// An alias is a symlink in the workspace, and the name of its target.
type alias struct{ name, target string }

// Locate takes an absolute path, or the name of a buffer that is no file. If that is the URI of a
// second view of a file, through a symlink or at another commit, it has the file's names.
func (g *Gate) Locate(path string) File {
	if notebook, isCell := workspace.NotebookOf(path); isCell {
		return g.Locate(notebook)
	}
	if !filepath.IsAbs(path) {
		if shown, ok := workspace.PathIn(path); ok {
			if file := g.Locate(shown); file.inside || strings.HasPrefix(path, "file:") {
				return file
			}
		}
		return File{Path: path, Name: path}
	}
	file := File{Path: workspace.ResolveIn(g.Root, path)}
	if file.Name, file.inside = workspace.Rel(g.Root, file.Path); file.inside {
		file.Path = respell(g.Root, file.Name)
		file.Name, _ = workspace.Rel(g.Root, file.Path)
	}
	if given, inside := workspace.Rel(g.Root, filepath.Clean(path)); given != file.Name && (inside || !file.inside) {
		file.given = given
	}
	return file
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

// Confine locates a path that the model gave, unless tools may not go there.
func (g *Gate) Confine(given string) (File, error) {
	if notebook, isCell := workspace.NotebookOf(g.Target); isCell {
		if name, _ := workspace.Rel(g.Root, g.Target); given == name || given == filepath.Join(g.Root, name) {
			cell := g.Locate(notebook) // whose rules hold
			cell.Path = g.Target
			return cell, nil
		}
	}
	file := g.Locate(workspace.Abs(g.Root, given))
	if !file.inside {
		return file, fmt.Errorf("%s is outside the workspace, or a symlink leads it there. Only files under %s can be used.", given, g.Root)
	}
	if project.HasPart(file.Name, ".git") || project.HasPart(file.given, ".git") {
		return file, fmt.Errorf("%s is in .git, which cannot be read or changed. Use the project's own files.", given)
	}
	// Resolve stops at a dangling link, and a file made through it could land anywhere.
	for at := file.Path; len(at) > len(g.Root); at = filepath.Dir(at) {
		if project.IsLink(at) {
			return file, fmt.Errorf("%s goes through a broken symlink. Use another path.", given)
		}
	}
	return file, nil
}

// Effect returns the strictest that the rules say of any of the names of the
// file at an absolute path. It never asks.
func (g *Gate) Effect(rules agent.Rules, action, path string) agent.Effect {
	return g.FileEffect(rules, action, g.Locate(path))
}

// FileEffect is Effect for a file that has been located.
func (g *Gate) FileEffect(rules agent.Rules, action string, file File) agent.Effect {
	effect := rules(action, file.Name)
	if file.given != "" {
		effect = max(effect, rules(action, file.given))
	}
	if file.target != "" && rules(action, file.target) == agent.Deny {
		return agent.Deny
	}
	for _, name := range g.linksTo(file) {
		effect = max(effect, singledOut(rules, action, name))
	}
	return effect
}

// linksTo returns the names that the known symlinks give a file.
func (g *Gate) linksTo(file File) (names []string) {
	for _, link := range g.aliases() {
		if rest, found := project.Under(file.Name, link.target); found {
			names = append(names, strings.TrimSuffix(link.name+"/"+rest, "/"))
		}
	}
	return names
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

// aliases returns the symlinks that are known. Until a walk has found all, they
// are those at the top, so that the quick lane never waits for one.
func (g *Gate) aliases() []alias {
	if g.links.Load() == nil {
		g.links.CompareAndSwap(nil, g.resolveLinks(nil))
	}
	return *g.links.Load()
}

// A symlinkScan is the names of the symlinks below a workspace's top, at some time.
type symlinkScan struct {
	root  string
	at    time.Time
	names []string
}

var lastScan atomic.Pointer[symlinkScan]

// FindSymlinks finds all symlinks. That takes a walk of the project, unless a recent one may be reused.
func (g *Gate) FindSymlinks(ctx context.Context, reuse bool) {
	if last := lastScan.Load(); reuse && last != nil && last.root == g.Root && time.Since(last.at) < 30*time.Second {
		g.links.Store(g.resolveLinks(last.names))
	} else if entries, err := project.Walk(ctx, g.Root); err == nil {
		g.NoteSymlinks(entries)
	}
}

// NoteSymlinks notes the symlinks among all of the project's entries.
func (g *Gate) NoteSymlinks(entries []project.Entry) {
	found := &symlinkScan{root: g.Root, at: time.Now()}
	for _, e := range entries {
		if e.Type&fs.ModeSymlink != 0 && strings.Contains(e.Path, "/") {
			found.names = append(found.names, e.Path)
		}
	}
	lastScan.Store(found)
	g.links.Store(g.resolveLinks(found.names))
}

// resolveLinks returns the symlinks at the top and the named ones, with their present targets.
func (g *Gate) resolveLinks(names []string) *[]alias {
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
	return &links
}
