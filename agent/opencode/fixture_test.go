package opencode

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

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

const (
	timeout = time.Minute
	poll    = 20 * time.Millisecond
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
		"shell": object{"template": "Output is !`echo ran-$1 > evidence`"},
		"lax":   object{"template": "As another agent", "agent": "build"},
		"apart": object{"template": "In a subagent $ARGUMENTS", "agent": "general", "subtask": true},
	},
}

var _ interface {
	agent.Agent
	agent.Checker
	agent.Steerer
	agent.SessionStore
	agent.Bridger
	agent.MCPLister
	agent.Installer
	agent.Authenticator
} = (*Client)(nil)

// shared is started by the first test that needs it.
var shared struct {
	once sync.Once
	llm  *model.Server
	oc   *opencodetest.Instance
	dir  string
	err  error
}

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) != "" {
		victim()
	}
	shared.llm = model.Start()
	code := m.Run()
	if shared.oc != nil {
		if err := errors.Join(shared.oc.Close(), os.RemoveAll(shared.dir)); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	shared.llm.Close()
	os.Exit(code)
}

// A fixture is one editor's client, and the OpenCode that it talks to.
type fixture struct {
	*Client
	t   *testing.T
	ctx context.Context
	oc  *opencodetest.Instance
	dir string
}

// newFixture runs the test in parallel, on the shared OpenCode and in the shared workspace.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return sharedFixture(t)
}

func sharedFixture(t *testing.T) *fixture {
	shared.once.Do(func() {
		if shared.oc, shared.err = opencodetest.New(opencodetest.Options{ModelURL: shared.llm.URL, Config: userConfig}); shared.err == nil {
			shared.dir, shared.err = os.MkdirTemp("", "my app 5% #界-")
			shared.err = errors.Join(shared.err, shared.oc.Start())
		}
	})
	require.NoError(t, shared.err)
	return fixtureOn(t, shared.oc, shared.dir, attach(t, shared.oc))
}

// ownFixture is for a test that harms its OpenCode, or needs it otherwise. It starts nothing.
func ownFixture(t *testing.T, opts opencodetest.Options) *fixture {
	t.Parallel()
	dir := t.TempDir()
	oc, err := opencodetest.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, oc.Close()) })
	return fixtureOn(t, oc, dir, Options{Env: oc.Env(), State: store.Dir(t.TempDir())})
}

// attach returns the options that reach a started sandbox.
func attach(t *testing.T, oc *opencodetest.Instance) Options {
	opts := Options{Env: oc.Env(), State: store.Dir(t.TempDir())}
	if oc.V1 {
		opts.URL, opts.Env = oc.URL, append(opts.Env, "OPENCODE_SERVER_PASSWORD="+oc.Password())
	}
	return opts
}

func fixtureOn(t *testing.T, oc *opencodetest.Instance, dir string, opts Options) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	f := &fixture{Client: New(opts), t: t, ctx: ctx, oc: oc, dir: dir}
	t.Cleanup(f.Close)
	return f
}

// inOwnWorkspace moves the fixture to a workspace of its own, with these files.
func (f *fixture) inOwnWorkspace(files map[string]string) *fixture {
	var err error
	f.dir, err = os.MkdirTemp(f.oc.Home, "workspace")
	require.NoError(f.t, err)
	for name, text := range files {
		path := filepath.Join(f.dir, name)
		require.NoError(f.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	return f
}

// A task is a request with its own script, and the events that it got.
type task struct {
	agent.Request
	fixture *fixture
	route   *model.Route
	marker  string // in its prompt, and by which the model finds the script

	mu     sync.Mutex
	events []agent.Event
}

func (f *fixture) task(replies ...model.Reply) *task { return f.taskFor(model.Script(replies...)) }

func (f *fixture) taskFor(h model.Handler) *task {
	marker := rand.Text()
	job := &task{Request: agent.Request{Dir: f.dir, Title: "A title", Prompt: agent.Text(marker)}, marker: marker, fixture: f, route: shared.llm.Handle(marker, h)}
	job.Observe = func(e agent.Event) {
		job.mu.Lock()
		defer job.mu.Unlock()
		job.events = append(job.events, e)
	}
	return job
}

func (job *task) with(reach agent.Reach, tools ...agent.Tool) *task {
	job.Reach, job.Tools = reach, tools
	return job
}

func (job *task) after(session string) *task {
	job.Session = session
	return job
}

func (job *task) run() (agent.Result, error) { return job.fixture.Run(job.fixture.ctx, job.Request) }

func (job *task) succeed() agent.Result {
	job.fixture.t.Helper()
	result, err := job.run()
	require.NoError(job.fixture.t, err)
	return result
}

// start returns a function that waits for the run's end.
func (job *task) start(ctx context.Context) func() (agent.Result, error) {
	wait := sync.OnceValues(func() (agent.Result, error) { return job.fixture.Run(ctx, job.Request) })
	go func() { _, _ = wait() }()
	return wait
}

func (job *task) request(index int) model.Request {
	job.fixture.t.Helper()
	req, err := job.route.Await(job.fixture.ctx, index)
	require.NoError(job.fixture.t, err)
	return req
}

func (job *task) seen(kind agent.EventKind) []agent.Event {
	job.mu.Lock()
	defer job.mu.Unlock()
	var events []agent.Event
	for _, e := range job.events {
		if e.Call, e.Parent = "", ""; e.Kind == kind { // ids differ from run to run
			events = append(events, e)
		}
	}
	return events
}

func (job *task) text(kind agent.EventKind) string {
	var text strings.Builder
	for _, e := range job.seen(kind) {
		text.WriteString(e.Text)
	}
	return text.String()
}

func (f *fixture) await(what string, done <-chan struct{}) {
	f.t.Helper()
	select {
	case <-done:
	case <-f.ctx.Done():
		f.t.Fatalf("still waiting for %s", what)
	}
}

// toolsets returns the editors' MCP servers that OpenCode is connected to.
func (f *fixture) toolsets() []string {
	var names []string
	require.NoError(f.t, f.do(f.ctx, func(ctx context.Context, conn *connection) error {
		servers, err := conn.protocol.servers(ctx, f.dir)
		for _, s := range servers {
			if policy.Match(anyToolset, s.Name) && s.State != "disabled" {
				names = append(names, s.Name)
			}
		}
		return err
	}))
	return names
}

// runInTerminal runs a prompt as the user's terminal would, and returns its session.
func (f *fixture) runInTerminal(job *task, agentName string, rules ...policy.Rule) string {
	spec := runSpec{sessionRef: sessionRef{dir: f.dir}, title: "From the terminal", agent: agentName, model: opencodetest.Model, prompt: job.Prompt, rules: append([]policy.Rule{}, rules...)}
	require.NoError(f.t, f.do(f.ctx, func(ctx context.Context, conn *connection) (err error) {
		if spec.session, err = conn.protocol.create(ctx, spec); err != nil {
			return err
		}
		return conn.protocol.send(ctx, spec)
	}))
	return spec.session
}

func say(text string) model.Reply { return model.Reply{Text: text} }

// forever is a reply that never ends. It sends no headers either, since an
// interrupt just as they arrive can leave OpenCode's connection open.
var forever = model.Reply{Silent: true}

func callTool(tool string) model.Reply { return model.Use(tool, model.Args{"path": "a.go"}) }

// delegate calls a subagent, which runs job's script.
func (f *fixture) delegate(job *task) model.Reply {
	if f.oc.V1 {
		return model.Use("task", model.Args{"subagent_type": "general", "description": "help", "prompt": job.marker})
	}
	return model.Use("subagent", model.Args{"agent": "general", "description": "help", "prompt": job.marker})
}

// fetch calls a tool of OpenCode's that the user wants to be asked about.
func fetch() model.Reply {
	return model.Use("webfetch", model.Args{"url": shared.llm.URL, "format": "text"})
}

func tool(name string, call func(context.Context, agent.Rules) (string, error)) agent.Tool {
	return agent.Tool{
		Name: name, Description: "A test's " + name, Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`),
		Call: func(ctx context.Context, rules agent.Rules, _ json.RawMessage) (agent.Content, error) {
			text, err := call(ctx, rules)
			return agent.Text(text), err
		},
	}
}

func fixed(name, result string) agent.Tool {
	return tool(name, func(context.Context, agent.Rules) (string, error) { return result, nil })
}

// reporter tells the model who called it, and whether that one may edit.
func reporter(name string) agent.Tool {
	return tool(name, func(ctx context.Context, rules agent.Rules) (string, error) {
		return fmt.Sprintf("by %q, may edit: %t", agent.Subagent(ctx), rules(agent.ActionEdit, "a.go") != agent.Deny), nil
	})
}

// requireSentence checks that an error is fit for the user, and holds some text.
func requireSentence(t *testing.T, err error, want string) {
	t.Helper()
	require.ErrorContains(t, err, want)
	require.Regexp(t, "^[A-Zo`][^\n]*[;,][^\n]*\\.$", err.Error())
	require.NotRegexp(t, `dial tcp|context |EOF|exit status|json:|^OpenCode:`, strings.ReplaceAll(err.Error(), "model's context", ""))
}
