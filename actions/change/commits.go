package change

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// commitDelay gathers the many writes of one git command.
const commitDelay = 150 * time.Millisecond

// commits notices that changes have been committed, which ends their review.
// A repository is watched only while a change in it waits.
type commits struct {
	m   *Manager
	due atomic.Bool

	mu      sync.Mutex                    // guards watched
	watched map[string]context.CancelFunc // by the top of the work tree
}

// awaitsCommit reports whether r is a change with something left to review.
func (r *result) awaitsCommit() bool {
	return !r.proposed() && slices.ContainsFunc(r.Files, func(f resultFile) bool { return f.repository != "" && !f.Quiet && f.open() })
}

// watch watches the repositories of the changes that wait, and no others.
func (c *commits) watch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := map[string]bool{}
	for _, r := range xslices.Filter(c.m.history.all(), (*result).awaitsCommit) {
		for _, f := range r.Files {
			wanted[f.repository] = f.repository != ""
		}
	}
	for top, stop := range c.watched {
		if !wanted[top] {
			stop()
			delete(c.watched, top)
		}
	}
	for top, want := range wanted {
		if want && c.watched[top] == nil {
			ctx, stop := context.WithCancel(c.m.Work)
			c.watched[top] = stop
			c.m.Work.Go(func() {
				if err := project.WatchHead(ctx, top, c.soon); err != nil {
					slog.Warn("a commit will be noticed only at the next save", "error", err)
				}
			})
		}
	}
}

// soon schedules a look at what is committed.
func (c *commits) soon() {
	if c.due.CompareAndSwap(false, true) {
		safe.AfterFunc(commitDelay, func() {
			c.due.Store(false)
			c.m.Work.Go(c.m.settleCommitted)
		})
	}
}

// Saved looks for a commit, for the sake of file systems that report none.
func (m *Manager) Saved() {
	if slices.ContainsFunc(m.history.all(), (*result).awaitsCommit) {
		m.commits.soon()
	}
}

// noteHead records what the last commit has of a new result's files.
func (m *Manager) noteHead(r *result) {
	if !r.awaitsCommit() {
		return
	}
	head, _ := project.InHead(m.Work, xslices.Map(r.Files, func(f resultFile) string { return f.Path }))
	for i, f := range r.Files {
		r.Files[i].Head = head[f.Path].Key()
	}
}

// settleCommitted keeps the hunks that a commit has, as if the user had said so.
func (m *Manager) settleCommitted() {
	var paths []string
	for _, r := range xslices.Filter(m.history.all(), (*result).awaitsCommit) {
		paths = append(paths, xslices.Map(r.Files, func(f resultFile) string { return f.Path })...)
	}
	if paths == nil || m.delivering.Acquire(m.Work, 1) != nil {
		return
	}
	defer m.delivering.Release(1)
	head, err := project.InHead(m.Work, paths)
	if err != nil {
		return
	}
	texts := map[string]string{}
	for _, r := range xslices.Filter(m.history.all(), (*result).awaitsCommit) {
		next := r
		for i, f := range r.Files {
			in := head[f.Path]
			if !f.open() || in.Key() == f.Head || !slices.Contains(paths, f.Path) {
				continue
			}
			if _, read := texts[f.Path]; !read && in.ID != "" {
				if project.ReadBlobs(m.Work, []project.Blob{in.Blob}, func(_ project.Blob, content string) { texts[f.Path] = text.Plain(content) }) != nil {
					continue
				}
			}
			if done := m.committed(r, i, in.ID != "", texts[f.Path]); slices.Contains(done, true) {
				next = next.settled(scope{i, -1, func(file, hunk int) bool { return file != i || !done[hunk] }}, false, 0)
			}
		}
		if next != r {
			m.history.put(next)
		}
	}
	m.Changed() // git may also have changed files that are not open
}

// committed says which of a file's open hunks are in its committed text, which is not what it was when they landed.
func (m *Manager) committed(r *result, file int, exists bool, content string) []bool {
	f := r.Files[file]
	if f.Created || f.Deleted {
		return []bool{!f.Hunks[0].Settled && exists == f.Created}
	}
	// Only its own text brings back a hunk that is gone, so starting from that finds those that the commit has.
	inCommit := f.compared(xslices.Map(f.Hunks, func(hunk) place { return place{gone: true} }), document.Snapshot{Text: text.New(content)})
	now, places := m.look(r, file)
	uncommitted, done := text.Diff(now.Text.String(), content), make([]bool, len(f.Hunks))
	for i, h := range f.Hunks {
		at := places[i].span
		next, _ := slices.BinarySearchFunc(uncommitted, at.Start, func(e text.Edit, start int) int { return e.End - start })
		switch {
		case h.Settled || !exists:
		case !inCommit[i].gone:
			done[i] = true
		case !places[i].gone && (next == len(uncommitted) || !uncommitted[next].Touches(at)):
			// Its lines are committed with another text: the user's edit of it, or another
			// branch's while the change is in a stash. From there it may yet come back.
			f.track.lose(i)
			m.history.save(r)
		}
	}
	return done
}

// repositoryOf returns the work tree of a file whose commit would end its review, or "".
func repositoryOf(path string) string {
	if top, ok := workspace.Repository(path); ok && !project.IsCommitMessage(path) {
		return top
	}
	return ""
}
