package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const (
	patience = time.Minute
	poll     = 20 * time.Millisecond
)

// userConfig is that of the user whose OpenCode most tests share.
var userConfig = object{
	"permission": object{
		"read":     object{"secret/*": "deny"},
		"bash":     object{"rm *": "deny", "git push*": "ask"},
		"webfetch": "ask",
	},
	"agent": object{
		"careful": object{"mode": "primary", "model": opencodetest.OtherModel, "permission": object{"edit": "deny", "webfetch": "deny"}},
	},
	"command": object{
		"plain": object{"template": "Template says $ARGUMENTS", "description": "A plain one"},
		"shell": object{"template": "Output is !`echo ran-$1 > witness`"},
		"lax":   object{"template": "As another agent", "agent": "build"},
		"apart": object{"template": "In a subagent $ARGUMENTS", "agent": "general", "subtask": true},
	},
}

// shared is started by the first test that needs it.
var shared struct {
	once sync.Once
	llm  *model.Server
	box  *opencodetest.Instance
	dir  string
	err  error
}

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) != "" {
		victim()
	}
	shared.llm = model.Start()
	code := m.Run()
	if shared.box != nil {
		if err := errors.Join(shared.box.Close(), os.RemoveAll(shared.dir)); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	shared.llm.Close()
	os.Exit(code)
}

// A bench is one editor's client, and the OpenCode that it talks to.
type bench struct {
	*client
	t   *testing.T
	ctx context.Context
	box *opencodetest.Instance
	dir string
}

// newBench runs the test in parallel, on the shared OpenCode and in the shared workspace.
func newBench(t *testing.T) *bench {
	t.Parallel()
	return sharedBench(t)
}

func sharedBench(t *testing.T) *bench {
	shared.once.Do(func() {
		if shared.box, shared.err = opencodetest.New(opencodetest.Options{ModelURL: shared.llm.URL, Config: userConfig}); shared.err == nil {
			shared.dir, shared.err = os.MkdirTemp("", "my app 5% #界-")
			shared.err = errors.Join(shared.err, shared.box.Start())
		}
	})
	require.NoError(t, shared.err)
	return benchOn(t, shared.box, shared.dir, attach(t, shared.box))
}

// ownBench is for a test that harms its OpenCode, or needs it otherwise. It starts nothing.
func ownBench(t *testing.T, opts opencodetest.Options) *bench {
	t.Parallel()
	dir := t.TempDir()
	box, err := opencodetest.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return benchOn(t, box, dir, Options{Env: box.Env(), State: store.Dir(t.TempDir())})
}

// attach returns the options that reach a started sandbox.
func attach(t *testing.T, box *opencodetest.Instance) Options {
	opts := Options{Env: box.Env(), State: store.Dir(t.TempDir())}
	if box.V1 {
		opts.URL, opts.Env = box.URL, append(opts.Env, "OPENCODE_SERVER_PASSWORD="+box.Password())
	}
	return opts
}

func benchOn(t *testing.T, box *opencodetest.Instance, dir string, opts Options) *bench {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	b := &bench{client: New(opts).(*client), t: t, ctx: ctx, box: box, dir: dir}
	t.Cleanup(b.Close)
	return b
}

// apart moves the bench to a workspace of its own, with these files.
func (b *bench) apart(files map[string]string) *bench {
	var err error
	b.dir, err = os.MkdirTemp(b.box.Home, "workspace")
	require.NoError(b.t, err)
	for name, text := range files {
		path := filepath.Join(b.dir, name)
		require.NoError(b.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	return b
}

// A task is a request with its own script, and what it was told.
type task struct {
	Request
	b     *bench
	route *model.Route

	mu     sync.Mutex
	events []Event
}

func (b *bench) task(replies ...model.Reply) *task { return b.taskFor(model.Script(replies...)) }

func (b *bench) taskFor(h model.Handler) *task {
	marker := rand.Text()
	k := &task{Request: Request{Dir: b.dir, Title: "A title", Prompt: marker}, b: b, route: shared.llm.Handle(marker, h)}
	k.Observe = func(e Event) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.events = append(k.events, e)
	}
	return k
}

func (k *task) with(reach Reach, tools ...Tool) *task {
	k.Reach, k.Tools = reach, tools
	return k
}

func (k *task) after(session string) *task {
	k.Session = session
	return k
}

func (k *task) run() (Result, error) { return k.b.Run(k.b.ctx, k.Request) }

func (k *task) succeed() Result {
	k.b.t.Helper()
	result, err := k.run()
	require.NoError(k.b.t, err)
	return result
}

// start returns a function that waits for the run's end.
func (k *task) start(ctx context.Context) func() (Result, error) {
	wait := sync.OnceValues(func() (Result, error) { return k.b.Run(ctx, k.Request) })
	go func() { _, _ = wait() }()
	return wait
}

func (k *task) request(index int) model.Request {
	k.b.t.Helper()
	req, err := k.route.Await(k.b.ctx, index)
	require.NoError(k.b.t, err)
	return req
}

func (k *task) seen(kind EventKind) []Event {
	k.mu.Lock()
	defer k.mu.Unlock()
	var events []Event
	for _, e := range k.events {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

func (k *task) text(kind EventKind) string {
	var text strings.Builder
	for _, e := range k.seen(kind) {
		text.WriteString(e.Text)
	}
	return text.String()
}

func (b *bench) await(what string, done <-chan struct{}) {
	b.t.Helper()
	select {
	case <-done:
	case <-b.ctx.Done():
		b.t.Fatalf("still waiting for %s", what)
	}
}

// offers returns the editors' MCP servers that OpenCode is connected to.
func (b *bench) offers() []string {
	var names []string
	require.NoError(b.t, b.do(b.ctx, func(ctx context.Context, l *link) error {
		servers, err := l.server.servers(ctx, b.dir)
		for _, s := range servers {
			if match(anyOffer, s.Name) && s.State != "disabled" {
				names = append(names, s.Name)
			}
		}
		return err
	}))
	return names
}

// outsider runs a prompt as the user's terminal would, and returns its session.
func (b *bench) outsider(k *task, agent string, rules ...rule) string {
	t := turn{place: place{dir: b.dir}, title: "From the terminal", agent: agent, model: opencodetest.Model, prompt: k.Prompt, rules: append([]rule{}, rules...)}
	require.NoError(b.t, b.do(b.ctx, func(ctx context.Context, l *link) (err error) {
		if t.session, err = l.server.create(ctx, t); err != nil {
			return err
		}
		return l.server.send(ctx, t)
	}))
	return t.session
}

func say(text string) model.Reply { return model.Reply{Text: text} }

// forever is a reply that never ends. It sends no headers either, since an
// interrupt just as they arrive can leave OpenCode's connection open.
var forever = model.Reply{Silent: true}

func use(tool string) model.Reply { return model.Use(tool, model.Args{"path": "a.go"}) }

// delegate calls a subagent, which runs k's script.
func (b *bench) delegate(k *task) model.Reply {
	if b.box.V1 {
		return model.Use("task", model.Args{"subagent_type": "general", "description": "help", "prompt": k.Prompt})
	}
	return model.Use("subagent", model.Args{"agent": "general", "description": "help", "prompt": k.Prompt})
}

// fetch calls a tool of OpenCode's that the user wants to be asked about.
func fetch() model.Reply {
	return model.Use("webfetch", model.Args{"url": shared.llm.URL, "format": "text"})
}

func tool(name string, call func(context.Context, Rules) (string, error)) Tool {
	return Tool{
		Name: name, Description: "A test's " + name, Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`),
		Call: func(ctx context.Context, rules Rules, _ json.RawMessage) (string, error) { return call(ctx, rules) },
	}
}

func fixed(name, result string) Tool {
	return tool(name, func(context.Context, Rules) (string, error) { return result, nil })
}

// reporter tells the model who called it, and whether that one may edit.
func reporter(name string) Tool {
	return tool(name, func(ctx context.Context, rules Rules) (string, error) {
		return fmt.Sprintf("by %q, may edit: %t", Subagent(ctx), rules(ActionEdit, "a.go") != Deny), nil
	})
}

// requireSentence checks that an error is fit for the user, and holds some words.
func requireSentence(t *testing.T, err error, words string) {
	t.Helper()
	require.ErrorContains(t, err, words)
	require.Regexp(t, "^[A-Zo`][^\n]*[;,][^\n]*\\.$", err.Error())
	require.NotRegexp(t, `dial tcp|context |EOF|exit status|json:|^OpenCode:`, strings.ReplaceAll(err.Error(), "model's context", ""))
}
