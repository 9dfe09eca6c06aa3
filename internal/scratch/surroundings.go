package scratch

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/workspace"
)

// upFrom returns a folder and those above it, as far as they could be a project's.
func upFrom(dir string) (dirs []string) {
	home, _ := os.UserHomeDir()
	home, temporary := workspace.Resolve(home), workspace.Resolve(os.TempDir())
	for ; dir != filepath.Dir(dir) && dir != temporary; dir = filepath.Dir(dir) {
		if _, holdsHome := workspace.Rel(dir, home); holdsHome {
			break
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// surroundings returns the outermost folder, up to a repository's top, that a workspace's commands take for a part of the project.
func surroundings(ctx context.Context, root string) string {
	top := root
	for _, dir := range upFrom(root) {
		has := func(name string) bool { return exists(filepath.Join(dir, name)) }
		if has(".git") {
			if rel, _ := workspace.Rel(dir, top); dir != top && project.Ignored(ctx, dir, []string{rel})[rel] {
				break // the repository disowns it
			}
			return dir
		}
		if has("go.work") || has("package.json") && has("node_modules") || has("Cargo.lock") {
			top = dir
		}
	}
	return top
}

// manifests are the files that join packages, with a text that says so and the file that a package has.
var manifests = []struct{ name, says, member string }{
	{"go.work", "use", "go.mod"},
	{"package.json", `"workspaces"`, "package.json"},
	{"pnpm-workspace.yaml", "packages", "package.json"},
	{"Cargo.toml", "[workspace", "Cargo.toml"},
}

// superproject returns the folder above a workspace's surroundings whose manifest its tools
// would find, as when a package is a repository of its own; or else top. A copy needs that too.
func superproject(top, root string) string {
	widest := top
	for _, m := range manifests {
		isMember := false
		for _, dir := range upFrom(root) {
			isMember = isMember || len(dir) >= len(top) && exists(filepath.Join(dir, m.member))
			if content, _ := workspace.ReadDisk(filepath.Join(dir, m.name)); isMember && strings.Contains(content, m.says) {
				if len(dir) < len(widest) {
					widest = dir
				}
				break
			}
		}
	}
	return widest
}
