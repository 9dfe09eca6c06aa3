package opencode

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func fullSoak() bool { return os.Getenv("SOAK") == "full" }

// counted gives the replies in order, whatever a compaction does to the history.
func counted(replies ...model.Reply) model.Handler {
	var n atomic.Int64
	return summarising(func(model.Request) model.Reply { return replies[min(int(n.Add(1)), len(replies))-1] })
}

// compacting is an agent's task that fills the context after its first step.
func compacting(f *fixture) *task {
	full := model.Reply{Calls: callTool("read").Calls, Usage: model.Usage{Input: 31000, Output: 500}}
	job := f.inOwnWorkspace(nil).taskFor(nil)
	script := counted(full, callTool("read"), say("done"))
	// A summary drops the prompt, but each request names the folder.
	job.route = shared.llm.Handle(f.dir, script)
	job.Prompt = agent.Text("Work in " + f.dir)
	job.Model = opencodetest.OtherModel
	return job.with(agent.Everything, fixed("read", "text"))
}

func TestATaskGoesOnAfterACompaction(t *testing.T) {
	job := compacting(newFixture(t))
	result := job.succeed()
	require.Equal(t, "done", result.Text)
	require.Equal(t, 3, result.Usage.Steps)
	requests := job.route.Requests()
	require.Contains(t, requests[len(requests)-1].Text(), summary)
}

func TestAllOfManyParallelCallsRun(t *testing.T) {
	f := newFixture(t)
	tasks, batches, size := 1, 10, 22
	if fullSoak() {
		tasks, f.ctx = 100, t.Context()
	}
	var ran atomic.Int64
	edit := fixed("edit", "")
	edit.Call = func(_ context.Context, _ agent.Rules, arguments json.RawMessage) (agent.Content, error) {
		ran.Add(1)
		return agent.Text("edited"), nil
	}
	var batch model.Reply
	for i := range size { // some are alike, though never three in a row, which 1.x would ask about
		batch.Calls = append(batch.Calls, model.Call{Name: "edit", Arguments: model.Args{"path": fmt.Sprint(i % 8)}})
	}
	for range tasks {
		job := f.task(append(slices.Repeat([]model.Reply{batch}, batches), say("done"))...).with(agent.OnlyOurs, edit)
		job.succeed()
		require.Equal(t, slices.Repeat([]string{"edited"}, batches*size), job.request(batches).Results)
	}
	require.EqualValues(t, tasks*batches*size, ran.Load())
}

func TestTheAgentsOwnLimitOfStepsIsReported(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(map[string]string{"opencode.json": `{"agent": {"build": {"steps": 3}}}`})
	read := fixed("read", "text")
	job := f.taskFor(model.Sequence(callTool("read"), callTool("read"), say("half is done"))).with(agent.Everything, read)
	result, err := job.run()
	require.ErrorIs(t, err, agent.ErrStepLimit)
	requireSentence(t, err, "3 steps")
	require.Contains(t, job.request(2).Text(), "MAXIMUM STEPS")
	require.Equal(t, "half is done", result.Text)
	require.Equal(t, 3, result.Usage.Steps)

	next := f.task(callTool("read"), say("all done")).with(agent.Everything, read).after(result.Session)
	require.Equal(t, "all done", next.succeed().Text)
	require.NotContains(t, next.request(1).Text(), "MAXIMUM STEPS")
}

// proxied returns a client that reaches the shared OpenCode through a proxy.
func proxied(t *testing.T) (*fixture, *opencodetest.Proxy) {
	oc := newFixture(t).oc
	proxy := oc.Proxy()
	t.Cleanup(proxy.Close)
	return fixtureOn(t, oc, "", Options{URL: proxy.URL, Env: append(oc.Env(), "OPENCODE_SERVER_PASSWORD="+oc.Password())}).inOwnWorkspace(nil), proxy
}

// awaitIdle waits until OpenCode itself has ended a task's run.
func (f *fixture) awaitIdle(job *task) {
	require.Eventually(f.t, func() bool {
		busy, err := f.conn.protocol.busy(f.ctx, sessionRef{f.dir, job.text(agent.Started)})
		return err == nil && !busy
	}, timeout, poll)
}

func TestAReplyThatEndsWhileTheStreamIsCutIsWhole(t *testing.T) {
	f, proxy := proxied(t)
	before := f.task(say("an earlier turn")).succeed()
	release := make(chan struct{})
	job := f.task(model.Reply{Reasoning: "hm", Text: "the first half, ", Hold: release, Rest: "and the second", Usage: model.Usage{Input: 1000}}).after(before.Session)
	wait := job.start(f.ctx)
	require.Eventually(t, func() bool { return job.text(agent.Wrote) != "" }, timeout, poll)
	proxy.Cut()
	close(release)
	f.awaitIdle(job)
	proxy.Mend()
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "the first half, and the second", result.Text)
	require.Equal(t, result.Text, job.text(agent.Wrote))
	require.Equal(t, "hm", job.text(agent.Reasoned))
	require.InDelta(t, 0.003, result.Usage.Cost, 1e-9)
}

func TestAFailureWhileTheStreamIsCutIsReported(t *testing.T) {
	f, proxy := proxied(t)
	job := f.taskFor(func(model.Request) model.Reply {
		proxy.Cut()
		return model.Reply{Status: http.StatusUnauthorized}
	})
	wait := job.start(f.ctx)
	job.request(0)
	f.awaitIdle(job)
	proxy.Mend()
	_, err := wait()
	require.ErrorIs(t, err, agent.ErrSignIn)
}

func TestASubagentAndItsQuestionThatBeginWhileTheStreamIsCutAreFound(t *testing.T) {
	f, proxy := proxied(t)
	listable := fetch()
	listable.Calls[0].Arguments["timeout"] = 5
	helper := f.task(listable, callTool("read"), say("helped"))
	job := f.taskFor(func(r model.Request) model.Reply {
		if r.Step > 0 {
			return say("done")
		}
		proxy.Cut()
		return f.delegate(helper)
	}).with(agent.Everything, reporter("read"))
	var asked atomic.Int64
	job.Permit = func(context.Context, agent.Permission) error { asked.Add(1); return errCannotAsk }
	wait := job.start(f.ctx)
	helper.request(0)
	require.Eventually(t, func() bool {
		var open any
		path := map[bool]string{false: "/api/permission/request" + v2{}.dirQuery(f.dir), true: "/permission" + v1{}.dirQuery(f.dir)}[f.oc.V1]
		return f.oc.Call(f.ctx, "GET", path, nil, &open) == nil && strings.Contains(fmt.Sprint(open), "webfetch")
	}, timeout, poll)
	proxy.Mend()
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "done", result.Text)
	require.Equal(t, 5, result.Usage.Steps)
	require.EqualValues(t, 1, asked.Load())
	require.Contains(t, helper.request(2).Result(), `by "general"`)
}

// 1.x cannot list a question about a call that leaves out an argument.
func TestAQuestionThatIsLostWithTheStreamLeavesNoRunWaiting(t *testing.T) {
	f, proxy := proxied(t)
	job := f.taskFor(func(r model.Request) model.Reply {
		if r.Step > 0 {
			return say("done")
		}
		proxy.Cut()
		return fetch()
	}).with(agent.Everything)
	wait := job.start(f.ctx)
	job.request(0)
	require.Eventually(t, func() bool {
		open, err := f.conn.protocol.asked(f.ctx, sessionRef{f.dir, job.text(agent.Started)})
		return err != nil || len(open) > 0
	}, timeout, poll)
	proxy.Mend()
	if _, err := wait(); f.oc.V1 {
		require.ErrorIs(t, err, errQuestionLost)
	} else {
		require.NoError(t, err)
	}
}

// Wherever the stream breaks, the run is the same as one that saw every event.
func TestACutAtEveryEventChangesNothing(t *testing.T) {
	f, proxy := proxied(t)
	whole := compacting(f)
	want := whole.succeed()
	job := compacting(f)
	observe := job.Observe
	job.Observe = func(e agent.Event) {
		observe(e)
		proxy.Cut()
		proxy.Mend()
	}
	got := job.succeed()
	require.Equal(t, want.Text, got.Text)
	require.Equal(t, want.Usage.Steps, got.Usage.Steps)
	require.InDelta(t, want.Usage.Cost, got.Usage.Cost, 1e-3)
	require.Equal(t, whole.seen(agent.ToolEnded), job.seen(agent.ToolEnded))
	require.Equal(t, "done", written(job.events))
}

func TestASlowSteerHoldsUpNothing(t *testing.T) {
	f, proxy := proxied(t)
	release, arrived, pass := make(chan struct{}), make(chan struct{}), make(chan struct{})
	job, steered := f.task(model.Reply{Text: "first", Hold: release}), f.task(say("steered"))
	wait := job.start(f.ctx)
	job.request(0)
	if f.oc.V1 {
		close(release)
		requireSentence(t, f.Steer(f.ctx, f.dir, job.text(agent.Started), steered.Prompt), "cannot add a message")
		return
	}
	proxy.Before(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/prompt") {
			close(arrived)
			<-pass
		}
	})
	sent := make(chan error, 1)
	go func() { sent <- f.Steer(f.ctx, f.dir, job.text(agent.Started), steered.Prompt) }()
	f.await("the message", arrived)
	close(release)
	require.Eventually(t, func() bool { return len(job.seen(agent.Stepped)) == 1 }, timeout, poll, "the run is followed meanwhile")
	f.awaitIdle(job)
	close(pass)
	require.NoError(t, <-sent)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "steered", result.Text)
}

func TestASteerThatIsLostLeavesTheRunToEnd(t *testing.T) {
	f, proxy := proxied(t)
	release := make(chan struct{})
	job := f.task(model.Reply{Text: "first", Hold: release})
	wait := job.start(f.ctx)
	job.request(0)
	proxy.Before(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/prompt") {
			panic(http.ErrAbortHandler)
		}
	})
	require.Error(t, f.Steer(f.ctx, f.dir, job.text(agent.Started), agent.Text("lost")))
	close(release)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "first", result.Text)
}

// The sleep is longer than every limit of the sleeper's: a minute, or with shortened limits a few seconds.
func TestARunOutlivesASleepOfTheMachine(t *testing.T) {
	f := ownFixture(t, opencodetest.Options{ModelURL: shared.llm.URL})
	require.NoError(t, f.oc.Start())
	f.opts = attach(t, f.oc)
	release, length, limit := make(chan struct{}), 4*time.Second, 3*time.Second
	if fullSoak() {
		length, limit, f.ctx = time.Minute, 0, t.Context()
	}
	job := f.task(model.Reply{Text: "looking", Hold: release, Calls: callTool("read").Calls}, say("done"))
	sleeper, output := f.startVictim(job, victimsJob{Limit: limit})
	signal := func(name string) {
		require.NoError(t, exec.Command("kill", name, strconv.Itoa(sleeper.Process.Pid)).Run())
	}
	signal("-STOP")
	require.NoError(t, f.oc.Pause())
	time.Sleep(length)
	close(release)
	signal("-CONT")
	require.NoError(t, f.oc.Resume())
	require.NoError(t, sleeper.Wait(), output)
	require.Equal(t, "done", output.String())
}

func TestAKilledServersRunIsInterrupted(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	f.opts.State = "" // it needs no cache folder
	job := f.task(forever)
	victim, _ := f.startVictim(job, victimsJob{})
	kill(t, victim)
	f.await("the request to be dropped", job.request(0).Dropped)
	require.Eventually(t, func() bool { return len(f.toolsets()) == 0 }, timeout, poll)
}

// speaking returns the files of a project whose model has a provider's wire format.
func speaking(provider string) map[string]string {
	return map[string]string{"opencode.json": `{"provider": {"test": {"npm": "` + provider + `"}}}`}
}

func TestEachWireFormatCarriesARun(t *testing.T) {
	for _, provider := range []string{opencodetest.Anthropic, opencodetest.Responses, opencodetest.Gemini} {
		t.Run(provider, func(t *testing.T) {
			f := newFixture(t).inOwnWorkspace(speaking(provider))
			last := model.Reply{Reasoning: "hm. ", Text: "done 界", Rate: 100}
			if provider == opencodetest.Responses {
				last.Commentary = "I will now say so."
			}
			job := f.task(model.Reply{Calls: slices.Concat(callTool("read").Calls, callTool("read").Calls)}, last).with(agent.Everything, fixed("read", "text"))
			result := job.succeed()
			require.NotContains(t, string(job.request(0).Body), "stream_options", "it is not chat completions")
			require.Equal(t, []string{"text", "text"}, job.request(1).Results)
			require.Equal(t, last.Text, result.Text)
			require.Equal(t, last.Text, written(job.events))
			require.Equal(t, last.Reasoning+last.Commentary, job.text(agent.Reasoned))
			require.Positive(t, result.Usage.Cost)
			history, err := f.History(f.ctx, f.dir, result.Session)
			require.NoError(t, err)
			require.Equal(t, last.Text, history[len(history)-1].Text)

			_, err = f.task(model.Reply{Text: "half a re", Finish: "length"}).run()
			require.ErrorIs(t, err, errCutOff)
		})
	}
}
