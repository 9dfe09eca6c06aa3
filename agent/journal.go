package agent

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"opencode-lsp/internal/store"
)

// An entry is something of ours in OpenCode that would outlive us: a run, or an offer of tools.
type entry struct {
	Dir      string
	Session  string `json:",omitempty"`
	Offer    string `json:",omitempty"`
	Instance string `json:",omitempty"` // the OpenCode process that has the offer
}

// A journal keeps the entries in a file, locked for as long as this process
// lives, so that the next server can tell what a killed one left. If the file
// cannot be written, only that is lost.
type journal struct {
	dir  store.Dir // "" for no file
	name string

	mu      sync.Mutex          // guards the rest
	entries map[entry]time.Time // when each was abandoned; zero while it is in use
	lock    *flock.Flock
}

func newJournal(opts Options, id string) *journal {
	j := &journal{name: id, entries: map[entry]time.Time{}}
	if opts.State != "" {
		j.dir = opts.State.Sub("runs", store.Key(opts.URL))
	}
	return j
}

// note marks an entry as in use, and reports whether it had been abandoned.
func (j *journal) note(e entry) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	abandoned := j.entries[e]
	j.entries[e] = time.Time{}
	j.save()
	return !abandoned.IsZero()
}

// abandon leaves an entry for tend to clear.
func (j *journal) abandon(e entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ok := j.entries[e]; ok {
		j.entries[e] = time.Now()
	}
}

func (j *journal) forget(e entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ok := j.entries[e]; ok {
		delete(j.entries, e)
		j.save()
	}
}

// leftovers returns the abandoned entries, and since when they are.
func (j *journal) leftovers() map[entry]time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	left := maps.Clone(j.entries)
	maps.DeleteFunc(left, func(_ entry, since time.Time) bool { return since.IsZero() })
	return left
}

func (j *journal) save() {
	if j.lock == nil && j.dir != "" && j.dir.Make() == nil {
		j.lock = j.tryLock(j.name)
	}
	if data, err := json.Marshal(slices.Collect(maps.Keys(j.entries))); err == nil && j.lock != nil {
		_ = j.dir.Write(j.name+".json", data)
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
		var entries []entry
		if data, err := os.ReadFile(j.dir.Path(file.Name())); err == nil && json.Unmarshal(data, &entries) == nil {
			for _, e := range entries {
				if _, ours := j.entries[e]; !ours {
					j.entries[e] = time.Now()
				}
			}
			j.save()
		}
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
	j.lock, j.dir = nil, ""
}

// note writes down what would outlive us. Nothing in a private server does.
func (l *link) note(e entry) (wasAbandoned bool) { return !l.private() && l.client.journal.note(e) }
