package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

const (
	fileName    = "lsp.jsonc"
	maxFileSize = 1 << 20
)

// Home returns the user's XDG config folder, on any system, or "" if they have no home.
func Home() string {
	if base := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(base) {
		return base
	}
	home, _ := os.UserHomeDir()
	return inside(home, ".config")
}

// Dir returns OpenCode's own config folder, or "" if the user has no home.
func Dir() string { return cmp.Or(os.Getenv("OPENCODE_CONFIG_DIR"), inside(Home(), "opencode")) }

// UserFile returns the path of the user's settings, or "" if they have no home.
func UserFile() string { return inside(Dir(), fileName) }

// ProjectFile returns the path of a workspace's settings, or "" if root is "".
func ProjectFile(root string) string { return inside(root, ".opencode", fileName) }

func inside(dir string, names ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(names...))
}

// ReadText returns the text of a configuration file, and "" if there is none.
// An error's text says what is wrong with "it".
func ReadText(path string) (string, error) {
	content, err := workspace.ReadDisk(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return "", nil
	case errors.Is(err, workspace.ErrTooLarge), len(content) > maxFileSize:
		return "", errors.New("it is larger than 1 MB")
	}
	return content, cmp.Or(errors.Unwrap(err), err) // without the path, which the caller names
}

// parse reads JSON with comments. A text of nothing but comments is an empty object.
func parse(content string) (hujson.Value, error) {
	content = strings.ReplaceAll(text.Plain(content), "\r", "\n") // or a line comment would run to the end
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += "\n" // ends a last line comment
	}
	tree, err := hujson.Parse([]byte(content))
	if err == nil {
		return tree, nil
	}
	if tree, err := hujson.Parse([]byte(content + "{}\n")); err == nil {
		return tree, nil
	}
	return tree, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
}

// Unmarshal decodes JSON with comments and trailing commas.
func Unmarshal(content string, v any) error {
	tree, err := parse(content)
	if err != nil {
		return err
	}
	tree.Standardize()
	return json.Unmarshal(tree.Pack(), v)
}

// WriteText replaces a configuration file in one step. It keeps the file's
// mode, and a link to it, such as one into a repository of dotfiles.
func WriteText(path, content string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if mode&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return store.Replace(path, []byte(content), mode)
}
