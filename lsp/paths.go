package lsp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"

	"opencode-lsp/internal/workspace"
)

// A folder is a workspace folder as the editor spells it, and with its symlinks resolved.
type folder struct{ spelled, path string }

func filePath(address string) (string, bool) {
	u, err := uri.Parse(address)
	if err != nil || !strings.HasPrefix(address, "file:") { // Parse takes a bare name for a file too
		return "", false
	}
	return u.FsPath(), true
}

// pathOf returns the engine's name for a URI: a resolved path, or for what is no file the URI itself.
func pathOf(address string) string {
	if path, ok := filePath(address); ok {
		return workspace.Resolve(path)
	}
	return address
}

// uriOf returns the URI under which the editor has a path open, or would open it.
func (s *server) uriOf(path string) uri.URI {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.byPath[path]; d != nil {
		return uri.URI(d.uri)
	}
	if !filepath.IsAbs(path) {
		return uri.URI(path)
	}
	for _, f := range s.folders {
		if name, inside := workspace.Rel(f.path, path); inside {
			return uri.File(filepath.Join(f.spelled, name))
		}
	}
	return uri.File(path)
}

// typedPath returns the path that a user means by a name: a URI, an absolute
// path, or one relative to a folder or to wherever the editor was started.
func (s *server) typedPath(name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		name = filepath.Join(home, name[2:])
	}
	if filepath.IsAbs(name) {
		return workspace.Resolve(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isFile := filePath(name); isFile || s.documents[name] != nil {
		return pathOf(name)
	}
	if path := workspace.Resolve(filepath.Join(editorDir(), name)); s.byPath[path] != nil {
		return path
	}
	here, _ := filepath.Abs(name) // with no working folder, only the others are left
	candidates := []string{workspace.Resolve(here)}
	for _, f := range s.folders {
		candidates = append(candidates, workspace.Resolve(filepath.Join(f.path, name)))
	}
	var suffixed []string
	for path := range s.byPath {
		if strings.HasSuffix(path, string(filepath.Separator)+filepath.Clean(name)) {
			suffixed = append(suffixed, path)
		}
	}
	if len(suffixed) == 1 {
		candidates = append(candidates, suffixed[0])
	}
	for _, path := range candidates {
		if s.byPath[path] != nil {
			return path
		}
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return candidates[0]
}

// editorDir returns the editor's working folder, which Helix's file names are
// relative to. It is not ours, since Helix starts us in the project's root.
func editorDir() string {
	now, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", os.Getppid())) // only Linux tells, even after :cd
	return cmp.Or(now, os.Getenv("PWD"))
}
