// Package backend is the only way to an agent.Agent, so that opening a folder
// runs nothing. It owns the connections, and what each workspace's agent last
// listed. It does not know which program is behind them.
package backend

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
)

// A Driver reaches one kind of agent.
type Driver struct {
	// New returns the agent with that executable or address, without contacting it.
	New func(path, url string) agent.Agent
	// Commands returns the user's commands for a workspace. It only reads files.
	Commands func(root string) []agent.Command
}

// Known is what has been learnt of a workspace so far.
type Known struct {
	Commands []agent.Command // from the user's files
	Catalog  agent.Catalog
	Info     agent.Info
}

// A Pool holds the agents that the settings name. It is safe for concurrent use.
type Pool struct {
	Driver   Driver
	Settings *config.Store
	Display  editor.Display
	// Connected is called before an agent is handed out for a workspace.
	Connected func(a agent.Agent, root string, info agent.Info) error

	mu     sync.Mutex                // guards the fields below
	agents map[[2]string]agent.Agent // by executable and address
	known  map[string]Known          // by root
}

// Agent returns a workspace's agent without connecting, which may not be possible yet.
func (p *Pool) Agent(root string) (a agent.Agent) {
	s := p.Settings.Get(root)
	p.update(root, func(*Known) {
		key := [2]string{s.OpenCodePath, s.OpenCodeURL}
		if p.agents[key] == nil {
			p.agents[key] = p.Driver.New(key[0], key[1])
		}
		a = p.agents[key]
	})
	return a
}

// Connect returns a workspace's agent, ready for use. Only what the user has
// asked for may call it. If that takes a while, starting is called, or with nil the user is told.
func (p *Pool) Connect(ctx context.Context, root string, starting func()) (agent.Agent, error) {
	if starting == nil {
		starting = func() { p.Display.Tell(editor.Done, "Starting OpenCode…") }
	}
	a := p.Agent(root)
	info, err := a.Connect(ctx, starting)
	if err != nil {
		return nil, err
	}
	p.update(root, func(k *Known) { k.Info = info })
	return a, p.Connected(a, root, info)
}

// Remedy returns the offer that mends a failure of the set-up, if err is one. The task that retry names then runs again.
func Remedy(err error, retry string) []editor.Offer {
	switch {
	case errors.Is(err, agent.ErrNotInstalled):
		return []editor.Offer{{Title: "Install OpenCode…", Command: command.Install{Retry: retry}, Mends: true}}
	case errors.Is(err, agent.ErrSignIn):
		return []editor.Offer{{Title: "Sign in…", Command: command.SignIn{Retry: retry}, Mends: true}}
	}
	return nil
}

// As is Connect for one of agent's optional interfaces.
func As[T any](ctx context.Context, p *Pool, root string) (T, error) {
	a, err := p.Connect(ctx, root, nil)
	able, ok := a.(T)
	if err == nil && !ok {
		err = phrase.Error("This agent cannot do that.")
	}
	return able, err
}

// Catalog returns what the user can choose from, and remembers it. The user is told each of its notices once.
func (p *Pool) Catalog(ctx context.Context, root string) (catalog agent.Catalog, err error) {
	a, err := p.Connect(ctx, root, nil)
	if err != nil {
		return catalog, err
	}
	if catalog, err = a.Catalog(ctx, root); err != nil {
		return catalog, err
	}
	told := p.remember(root, catalog).Notices
	for _, notice := range catalog.Notices {
		if !slices.Contains(told, notice) {
			p.Display.Tell(editor.Info, notice)
		}
	}
	return catalog, nil
}

// remember keeps a workspace's catalog, shows what has changed, and returns the one before.
func (p *Pool) remember(root string, catalog agent.Catalog) (before agent.Catalog) {
	p.update(root, func(k *Known) { before, k.Catalog = k.Catalog, catalog })
	if !reflect.DeepEqual(before, catalog) {
		p.Display.Refresh()
	}
	return before
}

// ReadCommands reads a workspace's commands again.
func (p *Pool) ReadCommands(root string) {
	commands := p.Driver.Commands(root)
	p.update(root, func(k *Known) { k.Commands = commands })
}

// Add makes a workspace known, and reports whether it is new.
func (p *Pool) Add(root string) (isNew bool) {
	p.update(root, func(*Known) {
		_, known := p.known[root]
		isNew = !known
	})
	return isNew
}

func (p *Pool) update(root string, change func(*Known)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil {
		p.known, p.agents = map[string]Known{}, map[[2]string]agent.Agent{}
	}
	known := p.known[root]
	change(&known)
	p.known[root] = known
}

// Known returns what is known of a workspace, from memory.
func (p *Pool) Known(root string) Known {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known[root]
}

// Roots returns the known workspaces, in order.
func (p *Pool) Roots() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.known))
}

// Close closes the agents. Nothing may connect any more.
func (p *Pool) Close() {
	for _, a := range p.agents {
		a.Close()
	}
}
