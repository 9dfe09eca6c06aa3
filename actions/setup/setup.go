// Package setup leads the user through installing OpenCode, signing in to a
// provider and managing MCP servers. It owns the one such step that is under way. It keeps no
// credential, and does not know which task waits for it.
package setup

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/store"
)

// stepTimeout bounds an installer, and a wait for the user's browser.
const stepTimeout = 15 * time.Minute

// A Guide carries out the steps. It is safe for concurrent use.
type Guide struct {
	Backends  *backend.Pool
	Questions *ask.Broker
	Editor    editor.Editor

	mu      sync.Mutex // guards running
	running *step
}

type step struct {
	id, title string
	cancel    context.CancelFunc
}

// Install installs OpenCode if the user agrees to the command, and reports whether it is there now.
func (g *Guide) Install(ctx context.Context, at document.Target) (bool, error) {
	if _, err := g.Backends.Connect(ctx, at.Root, nil); err == nil {
		g.Editor.Tell(editor.Info, "OpenCode "+g.Backends.Known(at.Root).Info.Version+" is installed already.")
		return true, nil
	} else if !errors.Is(err, agent.ErrNotInstalled) {
		return false, err
	}
	installer, ok := g.Backends.Agent(at.Root).(agent.Installer)
	if !ok {
		return false, phrase.Error("This agent cannot be installed from here.")
	}
	line, err := installer.InstallCommand(ctx)
	if err != nil || g.Questions.Pick(ctx, at, "Install OpenCode by running this command?\n"+phrase.Command(line...), []string{"Not now", "Install"}) != 1 {
		return false, err
	}
	return g.run(ctx, "Install OpenCode", "OpenCode is installed.", func(ctx context.Context) error {
		g.Editor.Tell(editor.Info, "Installing OpenCode, which may take a minute…")
		return installer.Install(ctx, line)
	})
}

// run shows a step as progress that can be cancelled, and reports whether it was done. With no words for success, the caller tells the user.
func (g *Guide) run(ctx context.Context, title, success string, do func(context.Context) error) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	s := &step{store.NewID(), title, cancel}
	if other := g.replace(nil, s); other != nil {
		return false, phrase.Errorf("%q is still under way; wait for it, or cancel it.", other.title)
	}
	defer g.replace(s, nil)
	progress := g.Editor.Begin(s.id, title)
	err := do(ctx)
	switch {
	case err == nil:
		if progress.End(cmp.Or(success, "Done.")); success != "" {
			g.Editor.Tell(editor.Info, success)
		}
		return true, nil
	case errors.Is(ctx.Err(), context.Canceled):
		progress.End("Cancelled.")
		g.Editor.Tell(editor.Info, title+": Cancelled.")
		return false, nil
	case ctx.Err() != nil:
		err = phrase.Errorf("%q was given up after %.0f minutes; try again.", title, stepTimeout.Minutes())
	}
	progress.End("Failed.")
	return false, err
}

// replace makes next the running step if old is, and returns the one that was.
func (g *Guide) replace(old, next *step) *step {
	g.mu.Lock()
	defer g.mu.Unlock()
	was := g.running
	if was == old {
		g.running = next
	}
	return was
}

func (g *Guide) current() *step { return g.replace(nil, nil) }

// Cancel stops the running step if it has that id, or with "" any, and reports whether it did.
func (g *Guide) Cancel(id string) bool {
	s := g.current()
	if s == nil || id != "" && id != s.id {
		return false
	}
	s.cancel()
	return true
}

// Offers returns the offer to cancel the running step, if there is one.
func (g *Guide) Offers() []editor.Offer {
	if s := g.current(); s != nil {
		return []editor.Offer{{Title: "Cancel " + s.title, Command: command.Cancel{Task: s.id}}}
	}
	return nil
}
