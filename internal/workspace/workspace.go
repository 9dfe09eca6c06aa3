// Package workspace reads the user's files, and holds the drafts that tasks
// write instead of them.
//
// A path is absolute, with symlinks resolved (see Resolve). A buffer that is no
// file has any other unique name, and no folder.
package workspace

import (
	"net/url"
	"path/filepath"
	"strings"

	"opencode-lsp/internal/text"
)

// A File is the current text of a path.
type File struct {
	Text     string
	Revision *text.Revision // of an open buffer
}

// Files are the user's files: open buffers over the disk.
type Files interface {
	// Read returns the buffer at path, or else the file. Its errors are ReadDisk's.
	Read(path string) (File, error)
	// OpenPaths returns the path of every open buffer, in order.
	OpenPaths() []string
}

// PathIn returns the absolute path in the name of a buffer that is no file, if that is a URI with one.
func PathIn(name string) (string, bool) {
	u, err := url.Parse(name)
	if err != nil || u.Scheme == "" {
		return "", false
	}
	path := filepath.FromSlash(u.Path)
	if !filepath.IsAbs(path) {
		path = strings.TrimPrefix(path, `\`) // before a drive's letter
	}
	return path, filepath.IsAbs(path)
}
