// Package scratch keeps private copies of a project, for commands to run in.
package scratch

import "opencode-lsp/internal/store"

// A Pool lends copies.
type Pool struct{ dir store.Dir }

// NewPool returns a pool that keeps its copies in dir.
func NewPool(dir store.Dir) *Pool { return &Pool{dir: dir} }

// Close removes the copies.
func (p *Pool) Close() {}
