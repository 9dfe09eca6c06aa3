package opencode

import (
	"bytes"
	"context"
	"encoding/base64"
	"image"
	"image/png"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/tools"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestQuickLaneIsOneRequestWithNoTools(t *testing.T) {
	f := newFixture(t)
	job := f.task(model.Reply{Reasoning: "let me see", Text: "the answer 界", Rate: 200, Usage: model.Usage{Input: 1000, Output: 100}})
	job.Variant = "high"
	result := job.succeed()

	require.Equal(t, "the answer 界", result.Text)
	require.Equal(t, opencodetest.Model, result.Model)
	require.InDelta(t, 0.0045, result.Usage.Cost, 1e-9)
	require.Equal(t, agent.Usage{Cost: result.Usage.Cost, Steps: 1, Context: 1100, ContextLimit: 200000}, result.Usage)
	require.Equal(t, result.Session, job.text(agent.Started))
	require.Equal(t, result.Text, job.text(agent.Wrote))
	require.Equal(t, "let me see", job.text(agent.Reasoned))
	require.Equal(t, []agent.Event{{Kind: agent.Stepped, Text: opencodetest.Model, Usage: result.Usage}}, job.seen(agent.Stepped))
	require.Len(t, job.route.Requests(), 1)
	require.Empty(t, job.request(0).Tools)
	require.Equal(t, "high", job.request(0).Effort)
}

func TestWarmQuickLaneMakesTwoCalls(t *testing.T) {
	f := sharedFixture(t) // not in parallel, since other workspaces' events would empty the cache
	var mu sync.Mutex
	var calls []string
	f.trace = func(method, path string, _, _ any) {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, method+" "+path)
	}
	for range 3 { // the first ones load the workspace
		calls = nil
		_, err := f.Rules(f.ctx, f.dir, "")
		require.NoError(t, err)
		f.task(say("done")).succeed()
	}
	require.Len(t, calls, 2)
	require.NotContains(t, strings.Join(calls, " "), "experimental")
}

func TestBadChoicesAreRefusedBeforeAnythingIsSpent(t *testing.T) {
	f := newFixture(t)
	for want, change := range map[string]func(*agent.Request){
		`no model "test/none"`:                 func(r *agent.Request) { r.Model = "test/none" },
		`no agent "nobody"`:                    func(r *agent.Request) { r.Agent = "nobody" },
		`no variant "max"; choose one of: non`: func(r *agent.Request) { r.Variant = "max" },
		`no command "nothing"`:                 func(r *agent.Request) { r.Command = &agent.Invocation{Name: "nothing"} },
		"could not find":                       func(r *agent.Request) { r.Session = "ses_missing" },
	} {
		job := f.task(say("never"))
		change(&job.Request)
		result, err := job.run()
		requireSentence(t, err, want)
		require.Equal(t, job.Session, result.Session)
		require.Empty(t, job.route.Requests())
	}
}

func TestProviderFaultsEndWithASentence(t *testing.T) {
	for name, c := range map[string]struct {
		reply model.Reply
		kind  error
		words string
	}{
		"401":     {model.Reply{Status: http.StatusUnauthorized}, agent.ErrModel, "opencode auth login"},
		"402":     {model.Reply{Status: http.StatusPaymentRequired}, agent.ErrModel, "add credit"},
		"429":     {model.Reply{Status: http.StatusTooManyRequests}, agent.ErrModel, "a rate limit"},
		"500":     {model.Reply{Status: http.StatusInternalServerError}, agent.ErrModel, "an error at the provider"},
		"cut":     {model.Reply{Text: "half a re", Cut: true}, agent.ErrModel, "a broken connection"},
		"silence": {model.Reply{Silent: true}, agent.ErrModel, "sent nothing for"},
		"length":  {model.Reply{Text: "half a re", Finish: "length"}, errCutOff, "cut off"},
		"filter":  {model.Reply{Text: "half a re", Finish: "content_filter"}, agent.ErrModel, "content filter"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.limits.retry = 0
			if c.reply.Silent {
				f.limits.silence = 3 * time.Second
			}
			job := f.task(c.reply)
			result, err := job.run()
			require.ErrorIs(t, err, c.kind)
			requireSentence(t, err, c.words)
			if c.reply.Silent {
				f.await("the request to be dropped", job.request(0).Dropped)
				f.limits.silence = timeout
			}
			require.Empty(t, f.journal.leftovers(), "OpenCode confirmed that the run has ended")
			require.Equal(t, "again", f.task(say("again")).after(result.Session).succeed().Text)
		})
	}
}

func TestARetryThatSucceedsGivesOnlyTheWholeReply(t *testing.T) {
	f := newFixture(t)
	seen := make(chan struct{})
	job := f.taskFor(func(r model.Request) model.Reply {
		switch {
		case r.Index == 0:
			return model.Reply{Text: "half a re", Hold: seen, Cut: true}
		case r.Step > 0: // it is told to continue, and does so loosely
			return say("...a reply")
		}
		return say("a whole reply")
	})
	wait := job.start(f.ctx)
	require.Eventually(t, func() bool { return job.text(agent.Wrote) != "" }, timeout, poll)
	close(seen)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "a whole reply", result.Text)
	require.Equal(t, "a broken connection", job.text(agent.Retrying))
	require.Equal(t, "a whole reply", written(job.events))
	require.Len(t, job.seen(agent.Started), 1)
	history, err := f.History(f.ctx, f.dir, result.Session)
	require.NoError(t, err)
	require.Equal(t, "a whole reply", history[len(history)-1].Text)
}

// summary is what OpenCode takes for a good compaction.
const summary = "## Objective\n- go on\n\n## Goal\n- go on"

// summarising answers OpenCode's requests for a summary, and leaves the others to h.
func summarising(h model.Handler) model.Handler {
	return func(r model.Request) model.Reply {
		if strings.Contains(r.Prompt(), "## ") && !strings.Contains(r.Prompt(), summary) {
			return say(summary)
		}
		return h(r)
	}
}

func TestAPromptThatIsSummarisedYieldsNothing(t *testing.T) {
	f := newFixture(t)
	job := f.taskFor(summarising(model.Say("from a summary")))
	if f.oc.V1 { // it leaves the measuring to the provider
		job = f.task(model.Reply{Status: http.StatusBadRequest, Text: "This model's maximum context length is 32000 tokens"})
	}
	job.Model, job.Prompt = opencodetest.OtherModel, agent.Text(job.marker+strings.Repeat(" many words", 20000))
	_, err := job.run()
	require.ErrorIs(t, err, errTooLarge)
	requireSentence(t, err, "too large")
}

func TestOldHistoryMayBeSummarised(t *testing.T) {
	f := newFixture(t)
	first := f.taskFor(summarising(model.Script(model.Reply{Text: "long", Usage: model.Usage{Input: 31000, Output: 500}})))
	first.Model, first.Prompt = opencodetest.OtherModel, agent.Text(first.marker+strings.Repeat(" many words", 2000))
	result := first.succeed()
	require.Equal(t, "long", result.Text)

	second := f.taskFor(summarising(model.Say("still here"))).after(result.Session)
	second.Model = opencodetest.OtherModel
	require.Equal(t, "still here", second.succeed().Text)
	requests := second.route.Requests()
	require.Contains(t, requests[len(requests)-1].Text(), summary)
}

func TestCancelDropsTheRequestAndTheSessionGoesOn(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(f.ctx)
	job := f.task(model.Reply{Calls: callTool("read").Calls, Usage: model.Usage{Input: 1000}}, forever).with(agent.OnlyOurs, fixed("read", "text"))
	wait := job.start(ctx)
	held := job.request(1)
	require.Eventually(t, func() bool { return len(job.seen(agent.Stepped)) > 0 }, timeout, poll)
	cancel()
	result, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	require.InDelta(t, 0.003, result.Usage.Cost, 1e-9)
	f.await("the request to be dropped", held.Dropped)

	next := f.task(callTool("read"), say("finished")).with(agent.OnlyOurs, fixed("read", "more")).after(result.Session)
	require.Equal(t, "finished", next.succeed().Text)
	require.Contains(t, next.request(0).Text(), job.Prompt.String())
	require.Equal(t, "more", next.request(1).Result())
}

func TestCancelBeforeTheRunHasBegunStillStopsIt(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(f.ctx)
	job := f.task(forever)
	job.Observe = func(agent.Event) { cancel() }
	result, err := f.Run(ctx, job.Request)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, "free", f.task(say("free")).after(result.Session).succeed().Text)
	for _, req := range job.route.Requests() {
		f.await("the request to be dropped", req.Dropped)
	}
}

func TestSteering(t *testing.T) {
	f := newFixture(t)
	release := make(chan struct{})
	job, steered := f.task(model.Reply{Text: "first", Hold: release}), f.task(say("steered"))
	wait := job.start(f.ctx)
	job.request(0)
	session := job.text(agent.Started)
	_, err := f.task(say("never")).after(session).run()
	require.ErrorIs(t, err, errBusy)
	err = f.Steer(f.ctx, f.dir, session, steered.Prompt)
	close(release)
	result, runErr := wait()
	require.NoError(t, runErr)
	if f.oc.V1 {
		requireSentence(t, err, "cannot add a message")
		return
	}
	require.NoError(t, err)
	require.Equal(t, "steered", result.Text)
	require.Equal(t, 2, result.Usage.Steps)
	require.True(t, job.seen(agent.Stepped)[0].More)
	require.ErrorIs(t, f.Steer(f.ctx, f.dir, session, agent.Text("late")), errTooLate)
}

// picture returns a PNG of its own size.
func picture(t *testing.T, size int) agent.Part {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, size, size))))
	return agent.Part{Image: &agent.Image{Name: "shot.png", MediaType: "image/png", Data: data.Bytes()}}
}

func requireSent(t *testing.T, req model.Request, part agent.Part) {
	t.Helper()
	require.Contains(t, string(req.Body), `"image_url":{"url":"data:image/png;base64,`+base64.StdEncoding.EncodeToString(part.Image.Data))
}

func TestImagesReachTheModel(t *testing.T) {
	f := newFixture(t)
	inPrompt, inResult := picture(t, 8), picture(t, 9)
	screenshot := tools.Define("screenshot", "Takes one.", func(context.Context, agent.Rules, struct{}) (agent.Content, error) {
		return append(agent.Text("the window"), inResult), nil
	})
	for _, command := range []*agent.Invocation{nil, {Name: "plain"}} {
		job := f.task(callTool("screenshot"), say("seen")).with(agent.OnlyOurs, screenshot)
		job.Command, job.Prompt = command, append(job.Prompt, inPrompt)
		require.Equal(t, "seen", job.succeed().Text)
		requireSent(t, job.request(0), inPrompt)
		requireSent(t, job.request(1), inResult)
		require.Contains(t, job.request(1).Result(), "the window")
	}
}

func TestAPanicLeavesNoRunWaiting(t *testing.T) {
	f := newFixture(t)
	inTool := f.task(callTool("read"), say("done")).with(agent.OnlyOurs, tool("read", func(context.Context, agent.Rules) (string, error) { panic("tool") }))
	require.Equal(t, "done", inTool.succeed().Text)
	require.Contains(t, inTool.request(1).Result(), safe.ErrPanic.Error())

	inPermit, inObserve := f.task(fetch()).with(agent.Everything), f.task(forever)
	inPermit.Permit = func(context.Context, agent.Permission) error { panic("permit") }
	inObserve.Observe = func(agent.Event) { panic("observe") }
	for _, job := range []*task{inPermit, inObserve} {
		result, err := job.run()
		require.ErrorIs(t, err, safe.ErrPanic)
		require.Equal(t, "free", f.task(say("free")).after(result.Session).succeed().Text)
	}
}
