// Package projecttest makes projects on disk for tests and benchmarks.
package projecttest

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// Files are contents by relative path. "-> target" is a symlink, and one that starts with "#!" is executable.
type Files = map[string]string

// Key returns a text in the form of a private key.
func Key() string {
	return "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MIIEvQ01", 8) + "\n-----END PRIVATE KEY-----\n"
}

// New returns the root of a new project, whose name has a space.
func New(t testing.TB, files Files) string {
	root := filepath.Join(workspace.Resolve(t.TempDir()), "my app")
	require.NoError(t, os.Mkdir(root, 0o700))
	Write(t, root, files)
	return root
}

// Write adds files to a project, or replaces them.
func Write(t testing.TB, root string, files Files) {
	for name, content := range files {
		path, mode := filepath.Join(root, name), fs.FileMode(0o644)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), mode))
		}
	}
}

// Read returns all that is under root.
func Read(t testing.TB, root string) Files {
	files := Files{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name, _ := workspace.Rel(root, path)
		if target, notLink := os.Readlink(path); notLink == nil {
			files[name] = "-> " + target
		} else if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files[name] = string(data)
		}
		return err
	}))
	return files
}

// Git runs git in dir, and returns its output.
func Git(t testing.TB, dir string, args ...string) string {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgSign=false", "-c", "gc.auto=0"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

// Commit makes root a repository if it is none, and commits all in it.
func Commit(t testing.TB, root string) {
	Git(t, root, "init", "-q")
	Git(t, root, "add", "-A")
	Git(t, root, "commit", "-qm", "All")
}

// Buffers are open buffers' texts, by path, over the disk.
type Buffers map[string]string

// Read implements workspace.Files.
func (b Buffers) Read(path string) (workspace.File, error) {
	if content, open := b[path]; open {
		return workspace.File{Text: content}, nil
	}
	raw, err := workspace.ReadDisk(path)
	return workspace.File{Text: text.Plain(raw)}, err
}

// OpenPaths implements workspace.Files.
func (b Buffers) OpenPaths() []string { return slices.Sorted(maps.Keys(b)) }
