package lsp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/uri"

	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// uris know how the editor names each file. Only handlers change them.
type uris struct {
	mu            sync.Mutex // guards the fields below, and each buffer's lost
	folders       []folder
	byURI, byPath map[string]*buffer
}

// A buffer is one that the editor has open. Its text is the document store's.
type buffer struct {
	uri, path, language string
	// lost is why its text is not known; such a buffer is neither read nor edited.
	lost string
}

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

// spelled returns the path in a URI with only its workspace folder resolved, or "" for what is no file.
func (u *uris) spelled(address string) string {
	path, _ := filePath(address)
	for _, f := range u.folders {
		if name, inside := workspace.Rel(f.spelled, path); inside {
			return filepath.Join(f.path, name)
		}
	}
	return path
}

// adopt makes a URI known, with no text yet.
func (u *uris) adopt(uri string) *buffer {
	if b := u.byURI[uri]; b != nil {
		return b
	}
	b := &buffer{uri: uri, path: pathOf(uri), lost: "it has not been opened"}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byPath[b.path] != nil {
		b.path = uri // a second buffer of the same file, through a symlink
	}
	u.byURI[uri], u.byPath[b.path] = b, b
	return b
}

func (u *uris) forget(b *buffer) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byURI, b.uri)
	delete(u.byPath, b.path)
}

func (u *uris) setLost(b *buffer, why string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	b.lost = why
}

// lostError returns why a path cannot be used, if it is open with its text not known.
func (u *uris) lostError(path string) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if b := u.byPath[path]; b != nil && b.lost != "" {
		return fmt.Errorf("%s cannot be used, as %s; mend that, and open it again", filepath.Base(path), b.lost)
	}
	return nil
}

// changeFolders returns the paths of the workspace folders after a change.
func (u *uris) changeFolders(added, removed []folderParams) []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, f := range added {
		if spelled, ok := filePath(f.URI); ok {
			u.folders = append(u.folders, folder{spelled, pathOf(f.URI)})
		}
	}
	for _, f := range removed {
		u.folders = slices.DeleteFunc(u.folders, func(have folder) bool { return have.path == pathOf(f.URI) })
	}
	return xslices.Map(u.folders, func(f folder) string { return f.path })
}

// of returns the URI under which the editor has a path open, or would open it.
func (u *uris) of(path string) uri.URI {
	u.mu.Lock()
	defer u.mu.Unlock()
	if d := u.byPath[path]; d != nil {
		return uri.URI(d.uri)
	}
	if !filepath.IsAbs(path) {
		return uri.URI(path)
	}
	for _, f := range u.folders {
		if name, inside := workspace.Rel(f.path, path); inside {
			return uri.File(filepath.Join(f.spelled, name))
		}
	}
	return uri.File(path)
}

// typedPath returns the path that a user means by a name: a URI, an absolute
// path, or one relative to a folder or to wherever the editor was started.
func (u *uris) typedPath(name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		name = filepath.Join(home, name[2:])
	}
	if filepath.IsAbs(name) {
		return workspace.Resolve(name)
	}
	if _, isFile := filePath(name); isFile || u.byURI[name] != nil {
		return pathOf(name)
	}
	if path := workspace.Resolve(filepath.Join(editorDir(), name)); u.byPath[path] != nil {
		return path
	}
	here, _ := filepath.Abs(name) // with no working folder, only the others are left
	candidates := []string{workspace.Resolve(here)}
	for _, f := range u.folders {
		candidates = append(candidates, workspace.Resolve(filepath.Join(f.path, name)))
	}
	var suffixed []string
	for path := range u.byPath {
		if strings.HasSuffix(path, string(filepath.Separator)+filepath.Clean(name)) {
			suffixed = append(suffixed, path)
		}
	}
	if len(suffixed) == 1 {
		candidates = append(candidates, suffixed[0])
	}
	for _, path := range candidates {
		if u.byPath[path] != nil {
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
