package tools

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

func (c Code) diagnostics(ctx context.Context, rules agent.Rules, a struct {
	Path string `json:"path,omitempty"`
},
) (string, error) {
	scope, err := c.gate.Confine(a.Path)
	if err != nil {
		return "", err
	}
	paths := []string{a.Path}
	if _, isFolder := c.folder(scope); isFolder {
		if paths, err = c.worthDiagnosing(ctx, rules, scope); err != nil {
			return "", err
		}
	}
	out, caveat, err := c.listing(ctx, rules, defaultMatches), "", errors.New("No source file is changed or open. Give a path.")
	var checked []string
	for _, path := range paths {
		var s subject
		var found []langserver.Problem
		if s, _, err = c.client(ctx, rules, path, ""); err != nil {
			continue
		} else if found, err = s.Problems(ctx, s.file.Path); err != nil {
			timedOut := errors.Is(err, context.DeadlineExceeded)
			if err = c.unanswered(ctx, rules, err); timedOut {
				break
			}
			continue
		}
		checked, caveat = append(checked, s.file.Name), cmp.Or(caveat, c.caveat(s.Client))
		for _, p := range found {
			out.addProblem(p)
		}
	}
	if checked == nil {
		return "", err
	}
	return cmp.Or(c.redact(ctx, rules, out.text()), "No errors or warnings in "+phrase.List(checked)+".") + caveat, nil
}

// worthDiagnosing returns the source files in a folder that are changed, broken by the changes, read or open; then, unless that answers for the workspace, its first.
func (c Code) worthDiagnosing(ctx context.Context, rules agent.Rules, folder policy.File) (paths []string, err error) {
	add := func(path string) {
		_, inScope := workspace.Rel(folder.Path, path)
		if _, err := c.draft.Peek(path); err == nil && inScope && len(paths) < maxDiagnosed && langserver.IsCode(path) && !slices.Contains(paths, path) && c.admits(ctx, rules, path) {
			paths = append(paths, path)
		}
	}
	path := func(change workspace.Change) string { return change.Path }
	broken := xslices.Map(c.Servers.Check(ctx, c.draft.Changes()).Errors, func(p langserver.Problem) string { return p.Path })
	for _, path := range slices.Concat(broken, xslices.Map(c.draft.Changes(), path), xslices.Map(c.draft.Seen(), path), c.draft.Files().OpenPaths()) {
		add(path)
	}
	if len(paths) > 0 && folder.Path == c.gate.Root {
		return paths, nil
	}
	names, err := c.names(ctx, folder.Name)
	for _, name := range names {
		if len(paths) < maxDiagnosed && langserver.IsCode(name) {
			add(filepath.Join(c.gate.Root, name))
		}
	}
	return paths, err
}
