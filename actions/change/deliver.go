package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"opencode-lsp/actions/document"
	"opencode-lsp/codelens"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
)

// maxSends bounds how often an edit chases a user who keeps typing.
const maxSends = 100

// An obstacle is why changes cannot land, as a clause such as "you changed the same lines of a.go".
type obstacle struct{ why, path string }

// youChanged starts an obstacle that is a conflict.
const youChanged = "you changed "

func (o obstacle) Error() string { return o.why }

func blocked(format, path string, args ...any) error {
	return obstacle{fmt.Sprintf(format, append([]any{filepath.Base(path)}, args...)...), path}
}

// A delivery is what has really changed: each Base is the text that was there, typing included.
type delivery struct {
	changes             []workspace.Change
	unconfirmed, onDisk []string // paths
}

// deliver makes changes, all of them or none. The caller holds m.delivering.
func (m *Manager) deliver(ctx context.Context, changes []workspace.Change) (delivery, error) {
	changes = carryTyping(changes, m.current, false)
	for _, c := range changes {
		now, _, err := m.rebase(c)
		if err != nil {
			return delivery{}, err
		}
		m.Marks(now) // so that what the user has undone is known to be gone before other text takes its place
	}
	// An edit can be taken back exactly and a deletion only roughly, so deletions go last.
	rank := func(c workspace.Change) int {
		return slices.Index([]bool{!c.Created && !c.Deleted, c.Created, c.Deleted}, true)
	}
	var done delivery
	for _, c := range slices.SortedStableFunc(slices.Values(changes), func(a, b workspace.Change) int { return rank(a) - rank(b) }) {
		if err := m.deliverFile(ctx, c, &done); err != nil {
			return m.rollBack(done), err
		}
	}
	return done, nil
}

func (m *Manager) current(path string) (workspace.File, bool) {
	file, err := m.Documents.Read(path)
	return file, err == nil
}

// carryTyping returns changes with what was typed into each renamed file moved
// to its new name. Where that conflicts, the rename is left as it is unless forced.
func carryTyping(changes []workspace.Change, read func(path string) (workspace.File, bool), forced bool) []workspace.Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		source := workspace.RenameSource(changes, c)
		if source < 0 {
			continue
		}
		if now, ok := read(c.From); ok {
			old := &changes[source]
			edited := workspace.Change{Path: c.From, Base: old.Base, Revision: old.Revision, Text: c.Text}
			if merged, err := merge(codelens.Detect(c.From, ""), now, edited); err == nil || forced {
				changes[i].Text, old.Base, old.Revision = merged, now.Text, now.Revision
			}
		}
	}
	return changes
}

// rollBack takes a delivery back, and returns what it could not.
func (m *Manager) rollBack(done delivery) (left delivery) {
	for _, c := range slices.Backward(done.changes) {
		var back delivery
		// Of an edit that was never confirmed, the buffer cannot show that it is gone either.
		if err := m.deliverFile(m.Work, inverse(c), &back); err != nil || back.unconfirmed != nil || back.changes == nil && slices.Contains(done.unconfirmed, c.Path) {
			left.changes = append(left.changes, c)
		}
	}
	return left
}

func inverse(c workspace.Change) workspace.Change {
	c.Revision, c.Landed, c.From = c.Landed, nil, ""
	if c.Base, c.Text, c.Created, c.Deleted = c.Text, c.Base, c.Deleted, c.Created; c.OldMode != 0 {
		c.Mode, c.OldMode = c.OldMode, c.Mode
	}
	return c
}

// deliverFile merges and sends one change, again for as long as typing overtakes it.
func (m *Manager) deliverFile(ctx context.Context, c workspace.Change, done *delivery) error {
	for range maxSends {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		file, now, err := m.rebase(c)
		state := Landed
		switch {
		case err != nil || now.Idle():
			return err
		case now.Created:
			err = create(now)
		case now.Deleted:
			if now.Base, err = m.delete(file); err == nil && now.Base != file.Text.String() {
				done.changes, err = append(done.changes, now), blocked(youChanged+"%s, which it deletes", c.Path)
			}
		case now.Base != now.Text:
			if c.Created {
				_ = os.MkdirAll(filepath.Dir(c.Path), 0o777) // or else saving the buffer will say why not
			}
			state, err = m.Sender.Send(m.Work, file, now.Text, now.Like)
			if after, open := m.Documents.Buffer(c.Path); open && after.Text.Is(now.Text) {
				now.Landed = after.Revision
			} else {
				now.Landed = file.Revision.Reaching(file.Text, after.Revision, now.Text)
			}
		}
		if err == nil && state != Overtaken && now.OldMode != 0 && os.Chmod(now.Path, now.Mode) != nil {
			now.OldMode = 0
			done.changes, err = append(done.changes, now), blocked("the permissions of %s cannot be changed", c.Path)
		}
		if err != nil {
			return err
		}
		switch state {
		case Unconfirmed:
			done.unconfirmed = append(done.unconfirmed, c.Path)
		case OnDisk:
			done.onDisk = append(done.onDisk, c.Path)
		}
		if state != Overtaken {
			done.changes = append(done.changes, now)
			return nil
		}
	}
	return blocked("%s kept changing", c.Path)
}

// delete returns the text that a file had last. A deletion has no version, so the editor may report typing on its way out.
func (m *Manager) delete(file document.Snapshot) (string, error) {
	var last atomic.Pointer[text.Text]
	last.Store(file.Text)
	defer m.Documents.Watch(file.Path, last.Store)()
	if m.Editor.Delete(m.Work, file) != nil {
		return "", blocked("the editor would not delete %s", file.Path)
	}
	return last.Load().String(), nil
}

// create writes a new file to disk, since an editor would leave it empty until saved.
func create(c workspace.Change) error {
	err := os.MkdirAll(filepath.Dir(c.Path), 0o777)
	if err == nil {
		err = store.Create(c.Path, []byte(text.Respell(c.Like, c.Text)), c.Mode)
	}
	if err != nil {
		return blocked("%s cannot be created (%v)", c.Path, errors.Unwrap(err))
	}
	return nil
}
