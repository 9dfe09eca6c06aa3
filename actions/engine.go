package actions

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"opencode-lsp/agent"
	"opencode-lsp/agent/opencode"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

// Options are what an Engine is built from.
type Options struct {
	Cache store.Dir
	// Connect returns the OpenCode to use, without contacting it.
	Connect func(opencode.Options) agent.Agent
	// Preview shows each result as a diff, and changes and stores nothing.
	Preview bool
}

// An Engine serves one editor. It is safe for concurrent use.
type Engine struct {
	// Settings are the engine's; the editor adds its own to them.
	Settings *config.Store

	opts             Options
	editor           Editor
	ws               workspace.Workspace
	scratch          *scratch.Pool
	prune, warnCache sync.Once

	ctx      context.Context // ends at Close
	stop     context.CancelFunc
	busy     sync.WaitGroup
	spawning sync.RWMutex // keeps spawn from adding to busy once Close waits for it
	closed   sync.Once

	delivering turn // held while a result is merged, sent and recorded
	prompting  turn // held while a task's question is on screen

	mu            sync.Mutex // guards the fields below, and the mutable fields of what they hold
	folders       []string
	documents     map[string]*document
	agents        map[[2]string]agent.Agent // by executable and URL
	roots         map[string]*rootState
	tasks         []*task // running, then waiting; oldest first
	ended         []*task // the latest few, for their logs
	notes         []*note
	questions     []*question
	results       []*result // oldest first
	conversations []*conversation
	expected      map[string]*expectation // by path
	unseen        map[string]string       // files edited while closed, with their text on disk then
	pages         map[string][]Offer      // by the path of a page's file
	selection     request                 // the latest that was not empty
	spent         float64
	revision      int // counts the changes to what marks are made from
}

// rootState is what is remembered of one workspace.
type rootState struct {
	restored sync.Once
	commands []agent.Command
	catalog  agent.Catalog
	canSteer bool
	bridged  bool
}

// New returns an engine that has started nothing.
func New(editor Editor, opts Options) *Engine {
	e := &Engine{
		opts: opts, editor: editor, scratch: scratch.NewPool(opts.Cache.Sub("scratch")),
		delivering: make(turn, 1), prompting: make(turn, 1),
		documents: map[string]*document{}, agents: map[[2]string]agent.Agent{}, roots: map[string]*rootState{},
		expected: map[string]*expectation{}, unseen: map[string]string{}, pages: map[string][]Offer{},
	}
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.Settings = config.NewStore(Configurable(), func(p config.Problem) {
		e.spawn(func() { editor.Tell(Warning, p.String()) })
	})
	return e
}

// Close interrupts every task, and returns when nothing of the engine's runs.
func (e *Engine) Close() {
	e.closed.Do(func() {
		e.spawning.Lock()
		e.stop()
		e.spawning.Unlock()
		e.busy.Wait()
		for _, a := range locked(e, func() map[[2]string]agent.Agent { return e.agents }) {
			a.Close()
		}
		e.scratch.Close()
	})
}

// Revision changes whenever lenses may have, other than by an edit.
func (e *Engine) Revision() int { return locked(e, func() int { return e.revision }) }

// Workspace returns the files as the engine sees them, for reading.
func (e *Engine) Workspace() *workspace.Workspace { return &e.ws }

// SetFolders names the workspace folders.
func (e *Engine) SetFolders(folders []string) {
	e.update(func() { e.folders = slices.Clone(folders) })
}

// spawn runs f apart from the editor's requests. A panic ends f, not the server.
func (e *Engine) spawn(f func()) {
	e.spawning.RLock()
	defer e.spawning.RUnlock()
	if e.ctx.Err() != nil {
		return
	}
	e.busy.Go(func() {
		defer func() {
			if r := recover(); r != nil {
				slog.Error("internal error", "type", fmt.Sprintf("%T", r), "stack", string(debug.Stack()))
				e.editor.Tell(Error, "The server met an internal error; its log has the details.")
			}
		}()
		f()
	})
}

func locked[T any](e *Engine, read func() T) T {
	e.mu.Lock()
	defer e.mu.Unlock()
	return read()
}

// set changes state that the editor does not show.
func (e *Engine) set(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

// update changes state that the editor shows.
func (e *Engine) update(change func()) {
	e.set(func() {
		change()
		e.revision++
	})
	e.editor.Refresh()
}

// A turn is a lock that is handed on in order, and that a waiter can give up on.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turn) release() { <-t }

// Owns reports whether a path is one of the engine's own documents, such as an answer.
func (e *Engine) Owns(path string) bool {
	_, inside := workspace.Rel(string(e.opts.Cache), path)
	return inside
}

// rootOf returns the workspace of a path: the innermost folder that holds it,
// else its repository, else its own folder. What is no file belongs to the first folder.
func (e *Engine) rootOf(path string) string {
	folders := locked(e, func() []string { return e.folders })
	if e.Owns(path) || !filepath.IsAbs(path) {
		if len(folders) > 0 {
			return folders[0]
		}
		return e.opts.Cache.Path("no-folder")
	}
	root := ""
	for _, folder := range folders {
		if _, inside := workspace.Rel(folder, path); inside && len(folder) > len(root) {
			root = folder
		}
	}
	if root == "" {
		root, _ = workspace.Repository(path)
	}
	return cmp.Or(root, filepath.Dir(path))
}

// state returns what is remembered of a workspace. The caller holds e.mu.
func (e *Engine) state(root string) *rootState {
	if e.roots[root] == nil {
		e.roots[root] = &rootState{}
	}
	return e.roots[root]
}

// connect returns the OpenCode that a workspace's settings name, ready for use.
// Only what the user has asked for may call it.
func (e *Engine) connect(ctx context.Context, root string, starting func()) (agent.Agent, error) {
	e.prune.Do(func() { e.spawn(e.pruneCache) })
	if root == e.opts.Cache.Path("no-folder") {
		if err := store.Dir(root).Make(); err != nil {
			return nil, cacheError(err)
		}
	}
	s := e.Settings.Get(root)
	a := locked(e, func() agent.Agent {
		key := [2]string{s.OpenCodePath, s.OpenCodeURL}
		if e.agents[key] == nil {
			e.agents[key] = e.opts.Connect(opencode.Options{Path: key[0], URL: key[1], State: e.opts.Cache})
		}
		return e.agents[key]
	})
	info, err := a.Connect(ctx, starting)
	if err != nil {
		return nil, err
	}
	e.set(func() { e.state(root).canSteer = info.CanSteer })
	e.setBridge(a, root, s.Bridge && !e.opts.Preview, info.CanBridge)
	return a, nil
}

func (e *Engine) pruneCache() {
	for _, name := range []string{resultsDir, pagesDir, chatsDir} {
		e.opts.Cache.Sub(name).Prune()
	}
}

// newID returns a name that no other server, before or after, gives to anything.
func newID() string { return strings.ToLower(rand.Text()[:10]) }

// lastN returns the end of s, without keeping the rest alive.
func lastN[T any](s []T, n int) []T { return slices.Delete(s, 0, max(0, len(s)-n)) }

// without returns s less one element, leaving s as it is for those who read it.
func without[T comparable](s []T, v T) []T {
	return slices.DeleteFunc(slices.Clone(s), func(x T) bool { return x == v })
}

// latest returns the last element of s that matches, or the zero value.
func latest[T any](s []T, match func(T) bool) (none T) {
	for _, v := range slices.Backward(s) {
		if match(v) {
			return v
		}
	}
	return none
}
