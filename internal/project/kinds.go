package project

import (
	"path"
	"slices"
	"strings"
)

// IsSource reports whether a file's name is that of a program's source.
func IsSource(name string) bool {
	const extensions = " go rs c h cc cpp hpp cs java kt scala swift m py rb php lua ex exs hs ml zig dart js jsx mjs cjs ts tsx vue svelte sh sql proto md "
	return strings.Contains(extensions, " "+strings.TrimPrefix(path.Ext(name), ".")+" ")
}

func hasFolder(name string, folders ...string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if slices.Contains(folders, part) {
			return true
		}
	}
	return false
}

// IsInstalled reports whether a path is among installed packages.
func IsInstalled(name string) bool {
	return hasFolder(name, "node_modules", ".venv", "venv", "site-packages", "dist-packages", "bower_components", "Pods")
}

// IsCache reports whether a path is where tools remember things as they run.
func IsCache(name string) bool {
	return HasPart(name, "__pycache__", "*.egg-info", ".*cache", ".vite*", ".tmp", ".nyc_output", ".next", ".gradle", ".tox", "cmakefiles")
}

// IsGenerated reports whether a path is in a folder with a usual name for build output.
func IsGenerated(name string) bool {
	return hasFolder(name, "dist", "build", "target", "out", "obj", "coverage", "htmlcov") || IsCache(name)
}

// IsOutput reports whether a file has a usual name for build output.
func IsOutput(name string) bool {
	return Matches(path.Base(name), "*.log", "*.out", "*.prof", "*.tsbuildinfo", ".*cache", ".coverage", "coverage.xml", "lcov.info",
		"*.o", "*.a", "*.class", "*.pyc", "*.gcda", "*.gcno")
}
