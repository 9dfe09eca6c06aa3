package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// requireQuiet waits until nothing of ours is left to clear, and no request of the tasks is in flight.
func (f *fixture) requireQuiet(tasks ...*task) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { return len(f.journal.leftovers()) == 0 }, timeout, poll)
	for _, job := range tasks {
		for _, req := range job.route.Requests() {
			f.await("the request to be dropped", req.Dropped)
		}
	}
}

func (f *fixture) requireWorking() {
	f.t.Helper()
	job := f.task(callTool("read"), say("done")).with(agent.OnlyOurs, fixed("read", "text"))
	require.Equal(f.t, "done", job.succeed().Text)
	require.Equal(f.t, "text", job.request(1).Result())
}

// One OpenCode meets each fault in turn, since starting one is slow.
func TestOpenCodeIsKilledHungAndReloaded(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	require.NoError(t, os.WriteFile(f.dir+"/file", nil, 0o600))
	f.journal.dir = store.Dir(f.dir + "/file/unwritable")
	f.limits.outage = 2 * time.Second
	starts := 0
	info, err := f.Connect(f.ctx, func() { starts++ })
	require.NoError(t, err)
	_, err = f.Connect(f.ctx, func() { starts++ })
	require.NoError(t, err)
	require.Equal(t, 1, starts)
	require.Equal(t, agent.Info{Version: f.oc.Version, Generation: f.oc.Version[:1] + ".x", Path: f.oc.Path, URL: info.URL, CanSteer: !f.oc.V1, CanBridge: !f.oc.V1}, info)
	if info.CanBridge {
		require.NoError(t, f.Bridge(f.ctx, f.dir, []agent.Tool{fixed("selection", "selected")}))
	}
	harm := func(want string, do func() error) []*task {
		tasks := []*task{f.task(forever).with(agent.OnlyOurs, fixed("read", "")), f.task(forever)}
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		wait, waitQuick := tasks[0].start(ctx), tasks[1].start(ctx)
		tasks[0].request(0)
		tasks[1].request(0)
		require.NoError(t, do())
		result, err := wait()
		requireSentence(t, err, want)
		require.NotEmpty(t, result.Session)
		cancel()
		_, err = waitQuick()
		require.Error(t, err)
		return tasks
	}
	recovers := func(tasks []*task) {
		f.requireWorking()
		f.requireQuiet(tasks...)
		if info.CanBridge {
			require.Eventually(t, func() bool { return len(f.toolsets()) == 1 }, timeout, poll, "only the bridge")
		}
	}

	killed := harm("was lost", f.oc.Kill)
	if !f.oc.V1 {
		// The user starts it again, and it resumes the runs with no action of ours under way.
		require.NoError(t, f.oc.Start())
		f.requireQuiet(killed...)
	}
	recovers(killed)

	recovers(harm("; try again", func() error {
		return f.do(f.ctx, func(ctx context.Context, conn *connection) error {
			path := map[bool]string{false: "/api/location/reload", true: "/instance/dispose" + v1{}.dirQuery(f.dir)}[f.oc.V1]
			err := conn.api.post(ctx, path, nil, nil)
			// 1.x answers first, and a run begun while it reloads would lose its tools too.
			require.Eventually(t, func() bool {
				conn.mu.Lock()
				defer conn.mu.Unlock()
				conn.toolsets.mu.Lock()
				defer conn.toolsets.mu.Unlock()
				return !f.oc.V1 || len(conn.catalogs)+len(conn.toolsets.sets) == 0
			}, timeout, poll)
			return err
		})
	}))

	hung := harm("stopped answering", func() error {
		err := f.oc.Pause()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.conn.watchdog.Reset(time.Second)
		return err
	})
	if !f.oc.V1 { // a private server is replaced
		require.NoError(t, f.oc.Resume())
	}
	recovers(hung)

	f.Close()
	pids, err := f.oc.PIDs()
	require.NoError(t, err)
	require.Equal(t, f.oc.V1, len(pids) == 0, "a private server ends with us, and the user's service stays")
}

func TestASlowObserverAndHugeEventsLoseNothing(t *testing.T) {
	f := newFixture(t)
	huge := strings.Repeat("a long line of a reply\n", 100_000)
	release := make(chan struct{})
	slow := f.task(model.Reply{Text: huge, Usage: model.Usage{Input: 1, Output: 1}})
	slow.Observe = func(agent.Event) { <-release }
	wait := slow.start(f.ctx)
	slow.request(0)
	require.Equal(t, "meanwhile", f.task(say("meanwhile")).succeed().Text)
	close(release)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, len(huge), len(result.Text))
}

func TestAnIdleClientHoldsNoConnection(t *testing.T) {
	f := newFixture(t)
	f.limits.idle = time.Millisecond
	var first *connection
	require.NoError(t, f.do(f.ctx, func(_ context.Context, conn *connection) error { first = conn; return nil }))
	f.await("the connection to be dropped", first.done)
	f.requireWorking()
}

func TestCloseStopsRunsAndWithdrawsTools(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	job := f.task(forever).with(agent.OnlyOurs, fixed("read", ""))
	wait := job.start(f.ctx)
	job.request(0)
	f.Close()
	_, err := wait()
	require.ErrorIs(t, err, errClosed)
	f.await("the request to be dropped", job.request(0).Dropped)
	next := fixtureOn(t, f.oc, f.dir, f.opts)
	require.Eventually(t, func() bool { return len(next.toolsets()) == 0 }, timeout, poll)
	_, err = job.run()
	require.ErrorIs(t, err, errClosed)
}

const victimVariable = "OPENCODE_LSP_TEST_VICTIM"

type victimsJob struct {
	Options   Options
	Dir       string
	Prompt    agent.Content
	Unguarded bool          // as if its guard were killed too
	Limit     time.Duration // if set, for the stream and the model to be silent
}

// victim is the test binary as a server that is about to be killed.
func victim() {
	var job victimsJob
	err := json.Unmarshal([]byte(os.Getenv(victimVariable)), &job)
	c := New(job.Options)
	if job.Limit != 0 {
		c.limits.stream, c.limits.silence = job.Limit, job.Limit
	}
	if job.Unguarded {
		c.journal.startGuard = nil
	}
	result, runErr := c.Run(context.Background(), agent.Request{Dir: job.Dir, Prompt: job.Prompt, Tools: []agent.Tool{fixed("read", "")}})
	c.Close()
	if fmt.Print(result.Text); err != nil || runErr != nil {
		fmt.Print(errors.Join(err, runErr))
		os.Exit(1)
	}
	os.Exit(0)
}

// startVictim returns once its run has reached the model.
func (f *fixture) startVictim(job *task, how victimsJob) (cmd *exec.Cmd, output *strings.Builder) {
	how.Options, how.Dir, how.Prompt = f.opts, f.dir, job.Prompt
	encoded, err := json.Marshal(how)
	require.NoError(f.t, err)
	cmd, output = exec.CommandContext(f.ctx, os.Args[0]), &strings.Builder{}
	cmd.Env, cmd.Stdout = []string{victimVariable + "=" + string(encoded)}, output
	require.NoError(f.t, cmd.Start())
	job.request(0)
	return cmd, output
}

func kill(t *testing.T, victim *exec.Cmd) {
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
}

func TestTheNextServerClearsWhatAKilledOneLeft(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	job := f.task(forever)
	victim, _ := f.startVictim(job, victimsJob{Unguarded: true})
	require.Len(t, f.toolsets(), 1)
	require.Empty(t, f.journal.leftovers(), "a live server's work is left alone")
	kill(t, victim)

	next := fixtureOn(t, f.oc, f.dir, f.opts)
	_, err := next.Connect(f.ctx, nil)
	require.NoError(t, err)
	next.requireQuiet(job)
	require.Empty(t, f.toolsets())
	next.Close()
	files, err := filepath.Glob(f.opts.State.Path("runs/*/*"))
	require.NoError(t, err)
	require.Empty(t, files)
}

func TestAPrivateServerDiesWithAKilledOwner(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	if !f.oc.V1 {
		require.NoError(t, f.oc.Start())
	}
	victim, _ := f.startVictim(f.task(forever), victimsJob{})
	kill(t, victim)
	require.Eventually(t, func() bool {
		pids, err := f.oc.PIDs()
		return err == nil && f.oc.V1 == (len(pids) == 0)
	}, timeout, poll)
}
