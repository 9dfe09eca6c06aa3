// Package soak_test runs the server for a long time. With SOAK=full it runs at
// full length; otherwise it runs a short version of each test.
package soak_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions"
	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/fake"
	"opencode-lsp/lsp"
)

func length(short, full int) int {
	if os.Getenv("SOAK") == "full" {
		return full
	}
	return short
}

// serve starts a server in this process, on a project of one file.
func serve(t *testing.T, options editor.Options, backend agent.Agent, name, content string) (*editor.Editor, *editor.Buffer) {
	t.Helper()
	dir, cache := t.TempDir(), store.Dir(t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	options.Folders = []string{dir}
	e := editor.Start(t, editor.InProcess(func(in io.Reader, out io.Writer) error {
		return lsp.Serve(context.Background(), in, out, lsp.Options{Engine: actions.Options{Cache: cache, Driver: fake.Driver(backend)}})
	}), options)
	return e, e.Open(name)
}

// In the simulated file, the model changes only the numbers of a function's two
// steps, and the user types only comments with a key's number in them.
var (
	targetPattern = regexp.MustCompile(`(?s)<target>(.*?)</target>`)
	stepPattern   = regexp.MustCompile(`(step\("\w+ я😀", )(\d+)`)
	keyPattern    = regexp.MustCompile(`// line(\d+);\r?\n| /\*key(\d+)\*/`)
)

const functions = 5

func program(eol string) string {
	source := []byte("package p\n")
	for i := range functions {
		source = fmt.Appendf(source, "\nfunc F%d() {\n\tstep(\"a%[1]d я😀\", 0)\n\tif true {\n\t}\n\tstep(\"b%[1]d я😀\", 0)\n}\n", i)
	}
	return strings.ReplaceAll(string(source), "\n", eol)
}

// A renumberer stands in for OpenCode, so that the clock can be a fake one.
type renumberer struct {
	agent.Agent
	mu   sync.Mutex
	runs int
}

func (*renumberer) Connect(context.Context, func()) (agent.Info, error) { return agent.Info{}, nil }
func (*renumberer) Close()                                              {}

func (*renumberer) Catalog(context.Context, string) (agent.Catalog, error) {
	return agent.Catalog{}, nil
}

func (*renumberer) Rules(context.Context, string, string) (agent.Rules, error) {
	return func(string, string) agent.Effect { return agent.Allow }, nil
}

func (r *renumberer) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	r.mu.Lock()
	r.runs++
	run := r.runs
	r.mu.Unlock()
	select {
	case <-time.After(time.Duration(run*37%400) * time.Millisecond):
	case <-ctx.Done():
		return agent.Result{}, ctx.Err()
	}
	target := targetPattern.FindStringSubmatch(req.Prompt.String())[1]
	return agent.Result{Text: "<replacement>\n" + stepPattern.ReplaceAllString(target, fmt.Sprint("${1}", run)) + "\n</replacement>"}, nil
}

// A typist remembers each key that must be in the buffer.
type typist struct {
	*editor.Buffer
	eol string

	mu    sync.Mutex // guards the fields below, and makes an action and its record one step
	rand  *rand.Rand
	count int
	keys  []string
}

func (u *typist) intN(n int) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.rand.IntN(n)
}

// key types a line of its own, or at the end of a line of code, which may be one that the model changes.
func (u *typist) key() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count++
	u.Type(func(text string) (int, int, string) {
		lines := strings.SplitAfter(text, "\n")
		line := u.rand.IntN(len(lines) - 1)
		at, typed := len(strings.Join(lines[:line], "")), fmt.Sprint("// line", u.count, ";", u.eol)
		if u.rand.IntN(2) == 0 && !strings.Contains(lines[line], "//") {
			at, typed = at+len(lines[line])-len(u.eol), fmt.Sprint(" /*key", u.count, "*/")
		}
		u.keys = append(u.keys, typed)
		return at, at, typed
	})
}

// undo takes back an edit of the server's, or the latest key.
func (u *typist) undo() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if last := len(u.keys) - 1; last >= 0 {
		if u.Undo(); !strings.Contains(u.Text(), u.keys[last]) {
			u.keys = u.keys[:last]
		}
	}
}

// check fails if a key is lost or doubled, or if anything but a step's number has changed.
func (u *typist) check(t *testing.T) {
	t.Helper()
	u.mu.Lock()
	defer u.mu.Unlock()
	text := u.Text()
	require.ElementsMatch(t, u.keys, keyPattern.FindAllString(text, -1), "the keys in\n%s", text)
	require.Equal(t, program(u.eol), stepPattern.ReplaceAllString(keyPattern.ReplaceAllString(text, ""), "${1}0"))
	for pair := range slices.Chunk(stepPattern.FindAllStringSubmatch(text, -1), 2) {
		require.Equal(t, pair[0][2], pair[1][2], "half a result is in\n%s", text)
	}
}

func TestNoKeyIsLostAndNoEditMisplaced(t *testing.T) {
	const tasksPerSession = 25
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	outcomes, keys := map[string]int{}, 0
	for seed := range length(400, 10_000) / tasksPerSession {
		profile := editor.Profiles()[seed%4]
		t.Run(fmt.Sprint(profile, "-", seed), func(t *testing.T) {
			emptyPools()
			defer emptyPools()
			synctest.Test(t, func(t *testing.T) {
				u := &typist{eol: "\n", rand: rand.New(rand.NewPCG(uint64(seed), 0))}
				if seed/4%3 == 1 && profile != editor.Eglot { // whose buffers always have LF
					u.eol = "\r\n"
				}
				options := editor.Options{Profile: profile, Debounce: time.Duration(u.intN(3)) * 75 * time.Millisecond}
				model := &renumberer{}
				var e *editor.Editor
				e, u.Buffer = serve(t, options, model, "p.go", program(u.eol))
				for _, task := range session(t, e, u, tasksPerSession) {
					outcomes[strings.Fields(task.End)[0]]++
				}
				keys += u.count
				require.Empty(t, e.State().Faults)
				require.NoError(t, e.Quit())
			})
		})
	}
	t.Logf("%d keys; tasks by outcome: %v", keys, outcomes)
	for _, outcome := range []string{"Changed", "Proposes", "Cancelled"} {
		require.Positive(t, outcomes[outcome], outcome)
	}
	require.Zero(t, outcomes["Failed"])
}

// emptyPools drops the channels that jsonrpc2 keeps for reuse, which must not cross a fake clock's bounds.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

// session plays a restless user until that many tasks have ended.
func session(t *testing.T, e *editor.Editor, u *typist, tasks int) []editor.Task {
	t.Helper()
	e.OnEdit(func(editor.Edit) editor.Verdict {
		switch u.intN(20) {
		case 0, 1, 2, 3:
			u.key()
		case 4:
			return editor.Refuse
		}
		return editor.Apply
	})
	for started := 0; started < tasks; {
		switch n := u.intN(20); {
		case n < 6:
			started++
			u.At(fmt.Sprint("F", u.intN(functions), "()")).Run("refactor", fmt.Sprint("take ", started)) // or it might repeat one that is running
		case n < 13:
			u.key()
		case n < 15:
			u.undo()
		case n == 15:
			u.Save()
		case n == 16:
			e.Run("cancel")
		case n == 17:
			e.Run("revert") // or discard, if the latest is a proposal
		case n == 18:
			e.HoldChanges(e.Profile() == editor.Eglot && u.intN(2) == 0)
		default:
			u.At("step(").Actions()
		}
		time.Sleep(time.Duration(u.intN(200)) * time.Millisecond) // on the fake clock
		u.check(t)
	}
	e.HoldChanges(false)
	state := e.Await("every task's end", func(s editor.State) bool { return len(s.Tasks) == tasks && s.Running() == 0 })
	time.Sleep(time.Minute) // for whatever might still land
	u.check(t)
	return state.Tasks
}
