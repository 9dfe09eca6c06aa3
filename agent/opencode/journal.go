package opencode

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
)

// A journalEntry is something of ours in OpenCode that would outlive us: a run, or a toolset.
type journalEntry struct {
	Dir      string
	Session  string `json:",omitempty"`
	Toolset  string `json:"Offer,omitempty"`
	Instance string `json:",omitempty"` // the OpenCode process that has the toolset
}

// A journalFile has had only one format.
type journalFile []journalEntry

func (journalFile) Current() bool { return true }

// A journal keeps the entries in a file, locked for as long as this process
// lives, so that the next server can tell what a killed one left. If the file
// cannot be written, only that is lost.
type journal struct {
	dir  store.Dir // "" for no file
	name string

	mu         sync.Mutex                 // guards the rest
	entries    map[journalEntry]time.Time // when each was abandoned; zero while it is in use
	lock       *flock.Flock
	guard      *guard // started for the first entry
	startGuard func() *guard
}

func newJournal(opts Options, id string) *journal {
	j := &journal{name: id, entries: map[journalEntry]time.Time{}}
	if opts.State != "" {
		j.dir = opts.State.Sub("runs", store.Key(opts.URL))
	}
	return j
}

// note marks an entry as in use, and reports whether it had been abandoned.
func (j *journal) note(e journalEntry) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	abandoned := j.entries[e]
	j.entries[e] = time.Time{}
	j.save()
	return !abandoned.IsZero()
}

// abandon leaves an entry for cleanUp to clear.
func (j *journal) abandon(e journalEntry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ok := j.entries[e]; ok {
		j.entries[e] = time.Now()
	}
}

func (j *journal) forget(e journalEntry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ok := j.entries[e]; ok {
		delete(j.entries, e)
		j.save()
	}
}

// leftovers returns the abandoned entries, and since when they are.
func (j *journal) leftovers() map[journalEntry]time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	left := maps.Clone(j.entries)
	maps.DeleteFunc(left, func(_ journalEntry, since time.Time) bool { return since.IsZero() })
	return left
}

// expect starts the guard ahead of an entry, which then need not wait for that.
func (j *journal) expect() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.needGuard()
}

func (j *journal) needGuard() {
	if j.guard == nil && j.startGuard != nil {
		j.guard = j.startGuard()
	}
}

func (j *journal) save() {
	if len(j.entries) > 0 {
		j.needGuard()
	}
	if j.guard != nil && j.guard.tell(slices.Collect(maps.Keys(j.entries))) != nil {
		j.guard.dismiss()
		j.guard = nil
	}
	if j.lock == nil && j.dir != "" && j.dir.Make() == nil {
		j.lock = j.tryLock(j.name)
	}
	if j.lock != nil {
		_ = j.dir.WriteJSON(j.name+".json", journalFile(slices.Collect(maps.Keys(j.entries))))
	}
}

func (j *journal) tryLock(name string) *flock.Flock {
	lock := flock.New(j.dir.Path(name + ".lock"))
	if locked, _ := lock.TryLock(); !locked {
		return nil
	}
	return lock
}

func (j *journal) remove(name string, lock *flock.Flock) {
	_, _, _ = os.Remove(j.dir.Path(name+".json")), lock.Unlock(), os.Remove(lock.Path())
}

// adopt takes over the entries of servers that are gone.
func (j *journal) adopt() {
	j.mu.Lock()
	defer j.mu.Unlock()
	files, _ := os.ReadDir(string(j.dir))
	for _, file := range files {
		name, ok := strings.CutSuffix(file.Name(), ".json")
		if !ok || name == j.name {
			continue
		}
		lock := j.tryLock(name)
		if lock == nil {
			continue
		}
		entries, _ := store.ReadJSON[journalFile](j.dir, file.Name())
		for _, e := range entries {
			if _, ours := j.entries[e]; !ours {
				j.entries[e] = time.Now()
			}
		}
		j.save()
		j.remove(name, lock)
	}
}

// close leaves the file only if it lists something for the next server to clear.
func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.lock == nil:
	case len(j.entries) == 0:
		j.remove(j.name, j.lock)
	default:
		_ = j.lock.Unlock()
	}
	j.guard.dismiss()
	j.lock, j.dir, j.guard, j.startGuard = nil, "", nil, nil
}

// rest ends the guard, unless it has something to guard.
func (j *journal) rest() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.entries) == 0 {
		j.guard.dismiss()
		j.guard = nil
	}
}

// note writes down what would outlive us. Nothing in a private server does.
func (conn *connection) note(e journalEntry) (wasAbandoned bool) {
	return !conn.private() && conn.client.journal.note(e)
}

// requestCleanup has cleanUp look for something to do.
func (c *Client) requestCleanup() {
	c.cleaner.Do(func() { c.spawn(c.cleanUp) })
	signal(c.cleanups)
}

// cleanUp clears leftovers and restores bridges on request, and tries again until that is done.
func (c *Client) cleanUp() {
	var retry <-chan time.Time
	for {
		requested := false
		select {
		case <-c.cleanups:
			requested = true
		case <-retry:
		case <-c.life.Done():
			return
		}
		delay := 200 * time.Millisecond
		if safe.Call(func() error { return c.cleanOnce(requested) }) != nil {
			delay = time.Second
			signal(c.cleanups)
		}
		if sleep(c.life, delay) == nil && len(c.journal.leftovers()) > 0 {
			retry = time.After(0)
		}
	}
}

// cleanOnce starts no OpenCode: one that is down resumes its runs only when the user starts it.
func (c *Client) cleanOnce(restoreBridges bool) error {
	c.mu.Lock()
	connected, needed := c.connected(), restoreBridges && len(c.bridges) > 0 || len(c.journal.leftovers()) > 0
	c.mu.Unlock()
	if !needed {
		return nil
	}
	if !connected {
		if _, err := c.running(c.life); err != nil {
			return err
		}
	}
	return c.do(c.life, func(ctx context.Context, conn *connection) error {
		// No leftover may be taken up again while it is being cleared.
		_ = conn.toolsets.exclusive(ctx, func() error { conn.sweep(ctx); return nil })
		for dir, list := range c.bridged() {
			if restoreBridges {
				_ = conn.toolsets.addBridge(ctx, dir, list) // nobody is waiting to be told
			}
		}
		return context.Cause(ctx)
	})
}

func (conn *connection) sweep(ctx context.Context) {
	for e, since := range conn.client.journal.leftovers() {
		var cleared bool
		var err error
		switch {
		case conn.private(): // it is not the OpenCode that has them
			cleared = true
		case e.Session != "":
			// An interrupt that comes before OpenCode has resumed the run does nothing.
			cleared, err = conn.protocol.interrupt(ctx, sessionRef{e.Dir, e.Session})
		case e.Instance == conn.id:
			err = conn.protocol.withdraw(ctx, e.Dir, e.Toolset)
			cleared = err == nil
		default: // a restart has dropped it, and its folder need not be named
			cleared = true
		}
		overdue := min(time.Since(since), time.Since(conn.since)) > conn.client.limits.resume
		if cleared || errors.Is(err, errNotFound) || overdue && !errors.Is(err, errLost) && ctx.Err() == nil {
			conn.client.journal.forget(e)
		}
	}
}
