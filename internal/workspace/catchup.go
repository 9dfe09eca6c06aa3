package workspace

import (
	"errors"
	"io/fs"
	"slices"
)

// CatchUp moves the draft onto the user's files as they are now, so that all of it is of one
// moment. merge returns changes as they would be made to those files, and leaves a conflict as it is.
// It returns the files whose text is now other than the task saw, and those that stay behind for a conflict.
func (d *Draft) CatchUp(merge func([]Change) []Change) (moved, behind []string) {
	seen := d.Seen()
	if !slices.ContainsFunc(seen, d.outdated) {
		return nil, nil
	}
	merged := merge(d.Changes())
	for _, old := range seen {
		i := slices.IndexFunc(merged, func(c Change) bool { return c.Path == old.Path })
		switch {
		case i >= 0 && d.outdated(merged[i]):
			behind = append(behind, old.Path)
		case i >= 0 && (merged[i].Base != old.Base || merged[i].Text != old.Text):
			d.replace(old.Path, merged[i])
			moved = append(moved, old.Path)
		case i < 0 && d.outdated(old):
			d.replace(old.Path, Change{})
			moved = append(moved, old.Path)
		}
	}
	return moved, behind
}

// outdated reports whether the user's file is no longer what c started from.
func (d *Draft) outdated(c Change) bool {
	now, err := d.base.Read(c.Path)
	if c.Created {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return err != nil || now.Text != c.Base
}

// replace gives a file an entry that the model has not read or, with an idle one, forgets it.
func (d *Draft) replace(path string, c Change) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[path], d.unread[path] = c, true; c.Idle() {
		delete(d.files, path)
	}
}

// Unread reports whether CatchUp has changed a file since the model last read it.
func (d *Draft) Unread(path string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.unread[path]
}

// NoteRead records that the model has read a file.
func (d *Draft) NoteRead(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.unread, path)
}
