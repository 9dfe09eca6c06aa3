package workspace

import (
	"hash/maphash"
	"strings"
	"sync"

	"opencode-lsp/internal/text"
)

// A Memory is what a task's model has been shown and told. It is safe for concurrent use.
type Memory struct {
	mu      sync.Mutex // guards the fields below
	seed    maphash.Seed
	lines   map[uint64]bool
	doubted map[string]bool
}

// Show records that the model has been shown some lines of a file.
func (m *Memory) Show(lines string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for line := range strings.Lines(lines) {
		m.lines[maphash.String(m.seed, strings.TrimSpace(line))] = true
	}
}

// Unshown returns the first line, counted from 1, that a change would take out though the model has never been shown it; or 0.
func (m *Memory) Unshown(before, after string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range text.Diff(before, after) {
		for at := e.Start; at < e.End; at = text.NextLine(before, at) {
			if line := strings.TrimSpace(before[at:text.NextLine(before, at)]); line != "" && !m.lines[maphash.String(m.seed, line)] {
				return strings.Count(before[:at], "\n") + 1
			}
		}
	}
	return 0
}

// Doubt records that the model is told of a doubt, and reports whether it has been told of that one before.
func (m *Memory) Doubt(doubt string) (again bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	again, m.doubted[doubt] = m.doubted[doubt], true
	return again
}
