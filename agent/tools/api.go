// Package tools holds the tools that the model calls, and the gate that they pass.
package tools

import (
	"context"
	"errors"

	"opencode-lsp/agent"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

type Prompt struct {
	Message string
	Always  bool
}
type Reply int

const (
	Reject Reply = iota
	Once
	Always
)

type Grants struct{}

func OpenGrants(dir store.Dir, root string) *Grants { return &Grants{} }
func (g *Grants) List() []string                    { return nil }
func (g *Grants) Revoke(string) error               { return errors.ErrUnsupported }

type Gate struct {
	Root, Mode string
	Grants     *Grants
	Ask        func(context.Context, Prompt) Reply
}

func (g *Gate) Send(ctx context.Context, rules agent.Rules, path, content string) error { return nil }
func (g *Gate) Edit(ctx context.Context, rules agent.Rules, path string) error          { return nil }
func (g *Gate) Permit(ctx context.Context, p agent.Permission) error                    { return errors.ErrUnsupported }

type Set struct{}

func NewSet(g *Gate, d *workspace.Draft, pool *scratch.Pool) *Set { return &Set{} }
func (s *Set) Tools(names ...string) []agent.Tool                 { return nil }

type Ran struct {
	Command  string
	ExitCode int
	TimedOut bool
	Stale    bool
}

func (s *Set) LastCommand() (Ran, bool) { return Ran{}, false }
func (s *Set) Close()                   {}

func Uncommitted(ctx context.Context, g *Gate, rules agent.Rules, ws *workspace.Workspace) (string, error) {
	return "", errors.ErrUnsupported
}
