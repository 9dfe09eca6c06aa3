package opencode

import (
	"cmp"
	"crypto/rand"
	"os"
	"sync"

	"opencode-lsp/internal/store"
)

const seedFile = "toolset-seed"

// A seed tells this process's toolsets from another's. Their names open every prompt, so a provider's cache
// serves the next process only if that has the same seed. It is handed on through a file that one process can take.
type seed struct {
	dir store.Dir // "" for no file

	mu    sync.Mutex // guards value
	value string     // "" until it is needed
}

func (s *seed) get() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value == "" {
		s.value = rand.Text()
		if taken := s.dir.Path(seedFile + "-" + s.value); s.dir != "" && os.Rename(s.dir.Path(seedFile), taken) == nil {
			handed, _ := os.ReadFile(taken) // or the new one will do
			s.value, _ = cmp.Or(string(handed), s.value), os.Remove(taken)
		}
	}
	return s.value
}

// handOn leaves the seed for the next process. Nothing that is named by it may be left in OpenCode.
func (s *seed) handOn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value != "" && s.dir != "" {
		_ = s.dir.Write(seedFile, []byte(s.value)) // or the next one pays for one more prompt
	}
}

func (j *journal) empty() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.entries) == 0
}
