package policy

import (
	"context"
	"slices"
	"strings"

	"opencode-lsp/internal/project"
)

// secret says why a file's text takes the user's yes whatever their rules allow, or is "".
// ignored runs git, so it is called last; it is nil for a file that git is known not to ignore.
func (g *Gate) secret(file File, content string, ignored func() bool) (why string) {
	underAName := func(is func(name, content string) bool) bool {
		return slices.ContainsFunc(append(g.linksTo(file), file.Name, file.given), func(name string) bool { return name != "" && is(name, content) })
	}
	switch {
	case project.IsCommitMessage(file.Path) && strings.Contains(content, "\ndiff --git "):
		return "It holds a diff, which may be of files that your rules keep back."
	case project.HoldsKey(content):
		return "It holds a private key."
	case underAName(project.StoresCredentials):
		return "It seems to hold a password or a token."
	case ignored != nil && underAName(project.LooksSecret) && ignored():
		return "Git ignores it, and it may hold a password or a token."
	}
	return ""
}

// Ignores reports whether git ignores a path in the workspace.
func (g *Gate) Ignores(ctx context.Context, path string) bool { return g.ignores(ctx, g.Locate(path)) }

func (g *Gate) ignores(ctx context.Context, file File) bool {
	return file.inside && project.Ignored(ctx, g.Root, []string{file.Name})[file.Name]
}

// IsSecret reports whether a file's text takes the user's yes whatever their rules allow. Its name is as for Admits.
func (g *Gate) IsSecret(name, content string, ignored bool) bool {
	if !ignored {
		return g.secret(File{Name: name}, content, nil) != ""
	}
	return g.secret(File{Name: name}, content, func() bool { return true }) != ""
}
