package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opencode-lsp/internal/workspace"
)

// contains reports whether a clean path is dir, or lies in it.
func contains(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

func anyContains(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return contains(dir, path) })
}

func containsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return contains(dir, path) })
}

// resolved returns the absolute ones of some paths, with symlinks resolved, in order and once each.
func resolved(paths ...string) (all []string) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			all = append(all, workspace.Resolve(path))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// pathsIn returns the absolute paths in the variables that keep accepts.
func pathsIn(keep func(name, variable string) bool) (paths []string) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.Contains(value, "/") && keep(strings.ToUpper(name), variable) {
			paths = append(paths, filepath.SplitList(value)...)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// movedCaches returns the folders to which the environment sends what builds write.
func movedCaches() []string {
	return pathsIn(func(name, _ string) bool {
		return strings.Contains(name, "CACHE") || slices.Contains([]string{"GOPATH", "GOTMPDIR", "CARGO_HOME", "CARGO_TARGET_DIR", "GRADLE_USER_HOME"}, name)
	})
}
