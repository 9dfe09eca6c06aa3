// Package store keeps the server's own files, which only the user can read.
package store

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

// MaxAge is how long answers, logs, proposals and what Revert needs are kept.
const MaxAge = 7 * 24 * time.Hour

// A Dir is a private folder, made on the first write.
type Dir string

// Cache returns the server's folder in the user's cache.
func Cache() (Dir, error) {
	dir, err := os.UserCacheDir()
	return Dir(filepath.Join(dir, "opencode-lsp")), err
}

// Key returns a short file name that stands for s, such as a workspace's path.
func Key(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}

// NewID returns a name that no other server, before or after, gives to anything.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// Unwritable puts a failed write to the cache in words for the user.
func Unwritable(err error) error {
	return fmt.Errorf("The cache folder cannot be written (%w); make it writable and try again.", err)
}

// Sub returns a folder inside d.
func (d Dir) Sub(names ...string) Dir { return Dir(d.Path(filepath.Join(names...))) }

// Path returns the path of a file in d.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Make creates the folder.
func (d Dir) Make() error { return os.MkdirAll(string(d), 0o700) }

// Write replaces a file whole, so that a reader never sees half of it.
func (d Dir) Write(name string, data []byte) error {
	if err := d.Make(); err != nil {
		return err
	}
	return Replace(d.Path(name), data, 0o600)
}

// A Versioned value knows whether it has the format that this build reads.
type Versioned interface{ Current() bool }

// WriteJSON replaces a file with a value.
func (d Dir) WriteJSON(name string, v Versioned) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return d.Write(name, data)
}

// ReadJSON returns a file's value. One that is missing, damaged or of another format has none, and is left alone.
func ReadJSON[T Versioned](d Dir, name string) (v T, ok bool) {
	var read T
	if data, err := os.ReadFile(d.Path(name)); err != nil || json.Unmarshal(data, &read) != nil || !read.Current() {
		return v, false
	}
	return read, true
}

// Replace puts data at path in one step.
func Replace(path string, data []byte, mode fs.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".opencode-lsp-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(mode), f.Close()); err == nil {
		err = robustio.Rename(f.Name(), path) // Windows refuses while the file is being read
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Overwrite puts data into the file at path, which so keeps its hard links, owner and attributes.
func Overwrite(path string, data []byte) (err error) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// The file grows first, so that a full disk shows while the old text is still whole.
	shared := min(size, int64(len(data)))
	if _, err := f.Write(data[shared:]); err != nil {
		return errors.Join(err, f.Truncate(size))
	}
	if _, err := f.WriteAt(data[:shared], 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(data)))
}

// Prune removes, as far as it can, the files under d that are older than MaxAge, and the folders that leaves empty.
func (d Dir) Prune() {
	entries, _ := os.ReadDir(string(d)) // it may not have been made
	for _, entry := range entries {
		info, err := entry.Info()
		if entry.IsDir() {
			d.Sub(entry.Name()).Prune()
		}
		if err == nil && time.Since(info.ModTime()) > MaxAge {
			_ = os.Remove(d.Path(entry.Name())) // a folder that still has files stays
		}
	}
}

// Create writes a file that must not exist, whole or not at all. Mode 0 leaves the permissions to the umask.
func Create(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode, 0o666))
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
