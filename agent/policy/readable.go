package policy

import (
	"fmt"
	"os"
	"path/filepath"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// ConfineReading is Confine for a tool that only reads, which may also go to the Readable folders.
func (g *Gate) ConfineReading(given string) (File, error) {
	file, err := g.Confine(given)
	if err == nil || file.inside {
		return file, err
	}
	for _, folder := range g.Readable {
		rest, within := workspace.Rel(workspace.Resolve(folder), file.Path)
		// Managers of dotfiles link each file by itself. A project's link may not lead out.
		_, linked := workspace.Rel(folder, filepath.Clean(given))
		_, ofProject := workspace.Rel(g.Root, folder)
		switch {
		case project.HasPart(rest, ".git"):
		case within && workspace.IsFolder(file.Path) && !isSkill(folder):
			return file, fmt.Errorf("%s holds the output of other sessions too. Name one file in it.", given)
		case within:
			// OpenCode's rules let the folder be read under the name that it has for it.
			name, _ := workspace.Rel(g.Root, filepath.Join(folder, rest))
			return File{Path: file.Path, Name: name, target: file.Name}, nil
		case linked && !ofProject:
			return file, nil
		}
	}
	return file, err
}

func isSkill(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "SKILL.md"))
	return err == nil
}

// Inside reports whether the file is in the workspace.
func (f File) Inside() bool { return f.inside }
