package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
)

// MaxFileSize is the size in bytes of the largest document that is read or followed.
const MaxFileSize = 32 << 20

// The reasons, besides the system's, for which a file cannot be read.
var (
	ErrNotText  = errors.New("it is not UTF-8 text")
	ErrTooLarge = fmt.Errorf("it is larger than %d MB", MaxFileSize>>20)
)

// ReadDisk returns a text file's bytes as they are on disk.
func ReadDisk(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case !filepath.IsAbs(path):
		return "", fs.ErrNotExist
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", ErrNotText
	case info.Size() > MaxFileSize:
		return "", ErrTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	raw := string(data)
	if !IsText(raw) {
		return "", ErrNotText
	}
	return raw, nil
}

// IsText reports whether s is UTF-8 with no NUL.
func IsText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// Resolve returns an absolute path with its symlinks resolved, as far as it exists.
// On Windows, that part also gets its long names, in the case that they have on disk.
func Resolve(path string) string {
	path = clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// Abs returns the clean path of a name that may be relative to dir, or spelled as a shell would. It reads no disk.
func Abs(dir, name string) string {
	if name = native(dir, name); !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	return clean(name)
}

// ShellHome returns what ~ is in a shell. On Windows that is HOME too, if it is set.
func ShellHome() string {
	home, _ := os.UserHomeDir() // without one, ~ leads nowhere
	return cmp.Or(os.Getenv("HOME"), home)
}

// ResolveIn is Resolve for a name that Abs takes. It leaves a remote one as it is.
func ResolveIn(root, name string) string {
	if name = Abs(root, name); IsRemote(root, name) {
		return name
	}
	return Resolve(name)
}

// Rel returns path relative to root, with forward slashes, and whether it is
// inside root. A path outside comes back whole, and a notebook's cell, which is no file, by a name.
func Rel(root, path string) (string, bool) {
	if notebook, isCell := NotebookOf(path); isCell {
		name, _ := Rel(root, notebook)
		return name + " (cell)", false
	}
	if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel), true
	}
	return filepath.ToSlash(path), false
}

// Repository returns the top of the git repository that path is in.
func Repository(path string) (string, bool) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path, true
		}
	}
	return "", false
}

// GitDir returns the folder that has the HEAD of the work tree at top.
func GitDir(top string) string {
	dir := filepath.Join(top, ".git")
	if link, err := ReadDisk(dir); err == nil { // a worktree's or a submodule's
		return ResolveIn(top, strings.TrimSpace(strings.TrimPrefix(link, "gitdir:")))
	}
	return dir
}

// Branch returns the branch or commit that is checked out in the repository that path is in, or "".
func Branch(path string) string {
	top, ok := Repository(path)
	if !ok {
		return ""
	}
	head, _ := ReadDisk(filepath.Join(GitDir(top), "HEAD"))
	return strings.TrimPrefix(strings.TrimSpace(head), "ref: refs/heads/")
}

// EditDisk makes edits to a file that has the text base, and leaves the rest of its bytes as they are.
func EditDisk(path, base string, edits []text.Edit) error {
	raw, err := ReadDisk(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || text.Plain(raw) != base || info.Mode()&0o200 == 0 {
		return errors.New("it has just changed, or is read-only")
	}
	return store.Overwrite(path, []byte(text.Respell(raw, text.Apply(base, edits...))))
}

// IsFolder reports whether a path is a folder, or a link to one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
