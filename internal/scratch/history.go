package scratch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
)

// A history knows every path that a repository has had. It is safe for concurrent use.
type history struct {
	top        string
	background *safe.Scope

	mu      sync.Mutex    // guards the fields below
	reading chan struct{} // closed when the latest reading has ended
	past    past

	// These belong to the one reading that runs.
	bookmark project.Bookmark
	seen     map[string]bool
}

// A past is what a history knew at one time.
type past struct {
	repository project.Repository
	paths      []string // only ever added to
	stamps     []stamp
	err        error
}

func newHistory(top string, background *safe.Scope) *history {
	h := &history{top: top, background: background, seen: map[string]bool{}}
	h.refresh()
	return h
}

// patience is how long a command waits for a long history to be read.
const patience = 20 * time.Second

var errStillReading = errors.New("it is still being checked against the user's rules")

// current returns the history as it is now.
func (h *history) current(ctx context.Context) past {
	late := time.After(patience)
	for range 2 { // a reading that had begun may be out of date
		select {
		case <-h.refresh():
		case <-late:
			return past{err: errStillReading}
		case <-ctx.Done():
			return past{err: ctx.Err()}
		case <-h.background.Done():
			return past{err: h.background.Err()}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.past
}

// refresh starts to read what is new, unless a reading runs or nothing is.
func (h *history) refresh() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reading != nil {
		select {
		case <-h.reading:
		default:
			return h.reading
		}
		if h.past.err == nil && slices.Equal(h.past.stamps, repositoryStamps(h.past.repository)) {
			return h.reading
		}
	}
	done, p := make(chan struct{}), h.past
	h.reading = done
	h.background.Go(func() {
		defer close(done)
		if p.repository, p.err = project.OpenRepository(h.background, h.top); p.err == nil {
			p.stamps = repositoryStamps(p.repository)
			var read project.Bookmark
			if read, p.err = p.repository.History(h.background, h.bookmark, func(_, path string) {
				if path != "" && !h.seen[path] {
					h.seen[path], p.paths = true, append(p.paths, path)
				}
			}); p.err == nil {
				h.bookmark = read
			}
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.past = p
	})
	return done
}

// repositoryStamps change whenever a repository gains an object or a staged file.
func repositoryStamps(r project.Repository) []stamp {
	objects := filepath.Join(r.Common, "objects")
	stamps := []stamp{stampOf(filepath.Join(r.Dir, "index"))}
	folders, _ := os.ReadDir(objects) // git has said that it is a repository
	for _, f := range folders {
		stamps = append(stamps, stampOf(filepath.Join(objects, f.Name())))
	}
	return stamps
}
