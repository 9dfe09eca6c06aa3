package workspace

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

// The limits of one draft.
const (
	MaxDraftFiles = 500
	MaxDraftSize  = 64 << 20
)

// ErrDraftFull is returned for a write past a draft's limits.
var ErrDraftFull = fmt.Errorf("one task can change at most %d files and %d MB", MaxDraftFiles, MaxDraftSize>>20)

// A Change is the text that a file started from and the text it should have.
// A rename is a deletion and a creation.
type Change struct {
	Path     string
	Base     string
	Revision *text.Revision // of the buffer that had Base, if that is known
	Text     string
	Landed   *text.Revision // of the buffer that had Text, once it has and if that is known
	Created  bool           // there was no file
	Deleted  bool           // there should be no file
	From     string         // the path that a created file was renamed from
	Mode     fs.FileMode    // permissions of a created or deleted file, where 0 is the default; or new ones, with OldMode
	OldMode  fs.FileMode    // of a file that stays, if its permissions change
	Like     string         // bytes whose line ends and byte order mark it has, where its buffer cannot tell
}

// Idle reports whether the change leaves the file as it was.
func (c Change) Idle() bool { return c.Created == c.Deleted && c.Base == c.Text && c.OldMode == 0 }

// A Draft is one task's view: its own changes over buffers over the disk.
// A file stays as the task first read it, until CatchUp, so Base is text that the model
// saw, and whatever the user types later is merged rather than overwritten.
// It is safe for concurrent use.
type Draft struct {
	Memory

	base   Files
	mu     sync.Mutex // guards the fields below
	files  map[string]Change
	unread map[string]bool
}

// NewDraft returns an empty draft over the user's files.
func NewDraft(base Files) *Draft {
	return &Draft{base: base, files: map[string]Change{}, unread: map[string]bool{}, Memory: Memory{seed: maphash.MakeSeed(), lines: map[uint64]bool{}, doubted: map[string]bool{}}}
}

// Files returns what the draft lies over.
func (d *Draft) Files() Files { return d.base }

// Pin fixes the text that path started from, unless the task has seen it before.
func (d *Draft) Pin(path, base string) {
	if now, _ := d.base.Read(path); now.Text == base {
		d.PinFile(path, now)
	} else {
		d.PinFile(path, File{Text: base})
	}
}

// PinFile is Pin for a text whose revision is known.
func (d *Draft) PinFile(path string, base File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, seen := d.files[path]; !seen {
		d.files[path] = Change{Path: path, Base: base.Text, Revision: base.Revision, Text: base.Text}
	}
}

// Resume puts an earlier draft's changes in this one, before its task has read anything.
func (d *Draft) Resume(changes []Change) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range changes {
		d.files[c.Path] = c
	}
}

// look returns path's entry, or the one it would get. A missing file is both
// Created and Deleted.
func (d *Draft) look(path string) (Change, error) {
	if c, ok := d.files[path]; ok {
		return c, nil
	}
	f, err := d.base.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Change{Path: path, Created: true, Deleted: true}, nil
	}
	return Change{Path: path, Base: f.Text, Revision: f.Revision, Text: f.Text}, err
}

func (d *Draft) existing(path string) (Change, error) {
	c, err := d.look(path)
	if err == nil && c.Deleted {
		err = fs.ErrNotExist
	}
	return c, err
}

// Peek returns a file's text without pinning it, for searches.
func (d *Draft) Peek(path string) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.existing(path)
	return c.Text, err
}

// Read returns a file's text and pins it.
func (d *Draft) Read(path string) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.existing(path)
	if err == nil {
		d.files[path] = c
	}
	return c.Text, err
}

// Write gives a file, new or not, its text.
func (d *Draft) Write(path, content string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.look(path)
	if err != nil {
		return err
	}
	c.Text, c.Deleted = content, false
	return d.put(c)
}

// Chmod gives a file, new or not, its permissions.
func (d *Draft) Chmod(path string, mode fs.FileMode) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.existing(path)
	if err != nil {
		return err
	}
	c.Mode, c.OldMode = mode, 0
	if info, err := os.Stat(path); err == nil && !c.Created && info.Mode().Perm() != mode {
		c.OldMode = info.Mode().Perm()
	}
	return d.put(c)
}

// Delete removes a file.
func (d *Draft) Delete(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.existing(path)
	if err != nil {
		return err
	}
	return d.put(deleted(c))
}

// Rename moves a file to a path that has none.
func (d *Draft) Rename(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	source, err := d.existing(from)
	if err != nil {
		return err
	}
	target, err := d.look(to)
	if err != nil || !target.Deleted {
		return fs.ErrExist
	}
	gone := deleted(source)
	target.Text, target.Deleted, target.From, target.Mode, target.Like = source.Text, false, from, gone.Mode, gone.Like
	if source.Created {
		target.From = source.From
	}
	return d.put(gone, target)
}

func deleted(c Change) Change {
	if info, err := os.Stat(c.Path); err == nil {
		c.Mode = info.Mode().Perm()
	}
	if raw, err := ReadDisk(c.Path); err == nil && raw != text.Plain(raw) {
		c.Like = raw
	}
	c.Text, c.Deleted, c.OldMode = "", true, 0
	return c
}

func (d *Draft) put(changes ...Change) error {
	files, size := len(changes), 0
	for _, c := range changes {
		size += len(c.Text)
	}
	for path, c := range d.files {
		if !c.Idle() && !slices.ContainsFunc(changes, func(n Change) bool { return n.Path == path }) {
			files, size = files+1, size+len(c.Text)
		}
	}
	if files > MaxDraftFiles || size > MaxDraftSize {
		return ErrDraftFull
	}
	for _, c := range changes {
		d.files[c.Path] = c
	}
	return nil
}

// Seen returns every file that the task has pinned or changed, by path.
func (d *Draft) Seen() []Change {
	d.mu.Lock()
	defer d.mu.Unlock()
	seen := make([]Change, 0, len(d.files))
	for _, c := range d.files {
		seen = append(seen, c)
	}
	slices.SortFunc(seen, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return seen
}

// Changes returns the files that the task has changed, by path.
func (d *Draft) Changes() []Change { return slices.DeleteFunc(d.Seen(), Change.Idle) }
