package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// requireQuiet waits until nothing of ours is left to clear, and no request of the tasks is in flight.
func (b *bench) requireQuiet(tasks ...*task) {
	b.t.Helper()
	require.Eventually(b.t, func() bool { return len(b.journal.leftovers()) == 0 }, patience, poll)
	for _, k := range tasks {
		for _, req := range k.route.Requests() {
			b.await("the request to be dropped", req.Dropped)
		}
	}
}

func (b *bench) requireWorking() {
	b.t.Helper()
	k := b.task(use("read"), say("done")).with(OnlyOurs, fixed("read", "text"))
	require.Equal(b.t, "done", k.succeed().Text)
	require.Equal(b.t, "text", k.request(1).Result())
}

// One OpenCode meets each fault in turn, since starting one is slow.
func TestOpenCodeIsKilledHungAndReloaded(t *testing.T) {
	b := ownBench(t, opencodetest.Options{ModelURL: shared.llm.URL})
	require.NoError(t, os.WriteFile(b.dir+"/file", nil, 0o600))
	b.journal.dir = store.Dir(b.dir + "/file/unwritable")
	starts := 0
	info, err := b.Connect(b.ctx, func() { starts++ })
	require.NoError(t, err)
	_, err = b.Connect(b.ctx, func() { starts++ })
	require.NoError(t, err)
	require.Equal(t, 1, starts)
	require.Equal(t, Info{b.box.Version, b.box.Version[:1] + ".x", b.box.Path, info.URL, !b.box.V1, !b.box.V1}, info)
	if info.CanBridge {
		require.NoError(t, b.Bridge(b.ctx, b.dir, []Tool{fixed("selection", "selected")}))
	}
	harm := func(words string, do func() error) []*task {
		tasks := []*task{b.task(forever).with(OnlyOurs, fixed("read", "")), b.task(forever)}
		ctx, cancel := context.WithCancel(b.ctx)
		defer cancel()
		wait, waitQuick := tasks[0].start(ctx), tasks[1].start(ctx)
		tasks[0].request(0)
		tasks[1].request(0)
		require.NoError(t, do())
		result, err := wait()
		requireSentence(t, err, words)
		require.NotEmpty(t, result.Session)
		cancel()
		_, err = waitQuick()
		require.Error(t, err)
		return tasks
	}
	recovers := func(tasks []*task) {
		b.requireWorking()
		b.requireQuiet(tasks...)
		if info.CanBridge {
			require.Eventually(t, func() bool { return len(b.offers()) == 1 }, patience, poll, "only the bridge")
		}
	}

	killed := harm("was lost", b.box.Kill)
	if !b.box.V1 {
		// The user starts it again, and it resumes the runs with no action of ours under way.
		require.NoError(t, b.box.Start())
		b.requireQuiet(killed...)
	}
	recovers(killed)

	recovers(harm("; try again", func() error {
		return b.do(b.ctx, func(ctx context.Context, l *link) error {
			path := map[bool]string{false: "/api/location/reload", true: "/instance/dispose" + v1{}.in(b.dir)}[b.box.V1]
			err := l.api.post(ctx, path, nil, nil)
			// 1.x answers first, and a run begun while it reloads would lose its tools too.
			require.Eventually(t, func() bool {
				l.mu.Lock()
				defer l.mu.Unlock()
				return !b.box.V1 || len(l.catalogs)+len(l.offers) == 0
			}, patience, poll)
			return err
		})
	}))

	hung := harm("stopped answering", func() error {
		err := b.box.Pause()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.link.watchdog.Reset(time.Second)
		return err
	})
	if !b.box.V1 { // a private server is replaced
		require.NoError(t, b.box.Resume())
	}
	recovers(hung)

	b.Close()
	pids, err := b.box.PIDs()
	require.NoError(t, err)
	require.Equal(t, b.box.V1, len(pids) == 0, "a private server ends with us, and the user's service stays")
}

// proxied returns a client that reaches the shared OpenCode through a proxy.
func proxied(t *testing.T) (*bench, *httptest.Server) {
	box := newBench(t).box
	target, err := url.Parse(box.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return benchOn(t, box, "", Options{URL: server.URL, Env: append(box.Env(), "OPENCODE_SERVER_PASSWORD="+box.Password())}).apart(nil), server
}

func TestACutStreamStopsItsRuns(t *testing.T) {
	b, proxy := proxied(t)
	helper := b.task(forever)
	k := b.task(b.delegate(helper)).with(Everything, fixed("read", ""))
	wait := k.start(b.ctx)
	helper.request(0)
	proxy.CloseClientConnections()
	result, err := wait()
	requireSentence(t, err, "was lost")
	b.requireQuiet(helper)
	require.Empty(t, b.offers())
	require.Equal(t, "again", b.task(say("again")).after(result.Session).succeed().Text)
}

func TestASlowObserverAndHugeEventsLoseNothing(t *testing.T) {
	b := newBench(t)
	huge := strings.Repeat("a long line of a reply\n", 100_000)
	release := make(chan struct{})
	slow := b.task(model.Reply{Text: huge, Usage: model.Usage{Input: 1, Output: 1}})
	slow.Observe = func(Event) { <-release }
	wait := slow.start(b.ctx)
	slow.request(0)
	require.Equal(t, "meanwhile", b.task(say("meanwhile")).succeed().Text)
	close(release)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, len(huge), len(result.Text))
}

func TestAnIdleClientHoldsNoConnection(t *testing.T) {
	b := newBench(t)
	b.limits.idle = time.Millisecond
	var first *link
	require.NoError(t, b.do(b.ctx, func(_ context.Context, l *link) error { first = l; return nil }))
	b.await("the link to be dropped", first.done)
	b.requireWorking()
}

func TestCloseStopsRunsAndWithdrawsTools(t *testing.T) {
	b := newBench(t).apart(nil)
	k := b.task(forever).with(OnlyOurs, fixed("read", ""))
	wait := k.start(b.ctx)
	k.request(0)
	b.Close()
	_, err := wait()
	require.ErrorIs(t, err, errClosed)
	b.await("the request to be dropped", k.request(0).Dropped)
	next := benchOn(t, b.box, b.dir, b.opts)
	require.Eventually(t, func() bool { return len(next.offers()) == 0 }, patience, poll)
	_, err = k.run()
	require.ErrorIs(t, err, errClosed)
}

const victimVariable = "OPENCODE_LSP_TEST_VICTIM"

type victimsJob struct {
	Options     Options
	Dir, Prompt string
}

// victim is the test binary as a server that is about to be killed.
func victim() {
	var job victimsJob
	err := json.Unmarshal([]byte(os.Getenv(victimVariable)), &job)
	_, runErr := New(job.Options).Run(context.Background(), Request{Dir: job.Dir, Prompt: job.Prompt, Tools: []Tool{fixed("read", "")}})
	fmt.Println(errors.Join(err, runErr))
	os.Exit(1)
}

// startVictim returns once its run has reached the model.
func (b *bench) startVictim(k *task) (kill func()) {
	job, err := json.Marshal(victimsJob{b.opts, b.dir, k.Prompt})
	require.NoError(b.t, err)
	cmd := exec.CommandContext(b.ctx, os.Args[0])
	cmd.Env, cmd.Stdout = []string{victimVariable + "=" + string(job)}, os.Stdout
	require.NoError(b.t, cmd.Start())
	k.request(0)
	return func() {
		require.NoError(b.t, cmd.Process.Kill())
		require.Error(b.t, cmd.Wait())
	}
}

func TestTheNextServerClearsWhatAKilledOneLeft(t *testing.T) {
	b := newBench(t).apart(nil)
	k := b.task(forever)
	kill := b.startVictim(k)
	require.Len(t, b.offers(), 1)
	require.Empty(t, b.journal.leftovers(), "a live server's work is left alone")
	kill()

	next := benchOn(t, b.box, b.dir, b.opts)
	_, err := next.Connect(b.ctx, nil)
	require.NoError(t, err)
	next.requireQuiet(k)
	require.Empty(t, b.offers())
	next.Close()
	files, err := filepath.Glob(b.opts.State.Path("runs/*/*"))
	require.NoError(t, err)
	require.Empty(t, files)
}

func TestAPrivateServerDiesWithAKilledOwner(t *testing.T) {
	b := ownBench(t, opencodetest.Options{ModelURL: shared.llm.URL})
	if !b.box.V1 {
		require.NoError(t, b.box.Start())
	}
	b.startVictim(b.task(forever))()
	require.Eventually(t, func() bool {
		pids, err := b.box.PIDs()
		return err == nil && b.box.V1 == (len(pids) == 0)
	}, patience, poll)
}
