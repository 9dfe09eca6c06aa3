//go:build unix

package workspace

import "path/filepath"

// RootPattern is a regular expression for how an absolute path begins.
const RootPattern = `/`

// Fold returns what is compared of a name: on Windows, its lower case.
func Fold(name string) string { return name }

// Spellings returns the ways in which programs print an absolute path. Those of any two paths correspond.
func Spellings(path string) []string { return []string{path} }

// IsRemote reports whether a path is on another network share than dir.
// On Windows, just to look at one sends the user's credentials to its host.
func IsRemote(dir, path string) bool { return false }

func clean(path string) string { return filepath.Clean(path) }

func native(_, name string) string { return name }
