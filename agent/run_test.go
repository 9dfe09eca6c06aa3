package agent

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestQuickLaneIsOneRequestWithNoTools(t *testing.T) {
	b := newBench(t)
	k := b.task(model.Reply{Reasoning: "let me see", Text: "the answer 界", Rate: 200, Usage: model.Usage{Input: 1000, Output: 100}})
	k.Variant = "high"
	result := k.succeed()

	require.Equal(t, "the answer 界", result.Text)
	require.Equal(t, opencodetest.Model, result.Model)
	require.InDelta(t, 0.0045, result.Usage.Cost, 1e-9)
	require.Equal(t, Usage{result.Usage.Cost, 1, 1100, 200000}, result.Usage)
	require.Equal(t, result.Session, k.text(Started))
	require.Equal(t, result.Text, k.text(Wrote))
	require.Equal(t, "let me see", k.text(Reasoned))
	require.Equal(t, []Event{{Kind: Stepped, Text: opencodetest.Model, Usage: result.Usage}}, k.seen(Stepped))
	require.Len(t, k.route.Requests(), 1)
	require.Empty(t, k.request(0).Tools)
	require.Equal(t, "high", k.request(0).Effort)
}

func TestWarmQuickLaneMakesTwoCalls(t *testing.T) {
	b := sharedBench(t) // not in parallel, since other workspaces' events would empty the cache
	var mu sync.Mutex
	var calls []string
	b.trace = func(method, path string, _, _ any) {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, method+" "+path)
	}
	for range 3 { // the first ones load the workspace
		calls = nil
		_, err := b.Rules(b.ctx, b.dir, "")
		require.NoError(t, err)
		b.task(say("done")).succeed()
	}
	require.Len(t, calls, 2)
	require.NotContains(t, strings.Join(calls, " "), "experimental")
}

func TestBadChoicesAreRefusedBeforeAnythingIsSpent(t *testing.T) {
	b := newBench(t)
	for words, change := range map[string]func(*Request){
		`no model "test/none"`:                 func(r *Request) { r.Model = "test/none" },
		`no agent "nobody"`:                    func(r *Request) { r.Agent = "nobody" },
		`no variant "max"; choose one of: non`: func(r *Request) { r.Variant = "max" },
		`no command "nothing"`:                 func(r *Request) { r.Command = &Invocation{Name: "nothing"} },
		"could not find":                       func(r *Request) { r.Session = "ses_missing" },
	} {
		k := b.task(say("never"))
		change(&k.Request)
		result, err := k.run()
		requireSentence(t, err, words)
		require.Equal(t, k.Session, result.Session)
		require.Empty(t, k.route.Requests())
	}
}

func TestProviderFaultsEndWithASentence(t *testing.T) {
	for name, c := range map[string]struct {
		reply model.Reply
		kind  error
		words string
	}{
		"401":     {model.Reply{Status: http.StatusUnauthorized}, ErrModel, "opencode auth login"},
		"402":     {model.Reply{Status: http.StatusPaymentRequired}, ErrModel, "add credit"},
		"429":     {model.Reply{Status: http.StatusTooManyRequests}, ErrModel, "a rate limit"},
		"500":     {model.Reply{Status: http.StatusInternalServerError}, ErrModel, "an error at the provider"},
		"cut":     {model.Reply{Text: "half a re", Cut: true}, ErrModel, "a broken connection"},
		"silence": {model.Reply{Silent: true}, ErrModel, "sent nothing for"},
		"length":  {model.Reply{Text: "half a re", Finish: "length"}, ErrIncomplete, "cut off"},
		"filter":  {model.Reply{Text: "half a re", Finish: "content_filter"}, ErrModel, "content filter"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.limits.retry = 0
			if c.reply.Silent {
				b.limits.silence = 3 * time.Second
			}
			k := b.task(c.reply)
			result, err := k.run()
			require.ErrorIs(t, err, c.kind)
			requireSentence(t, err, c.words)
			if c.reply.Silent {
				b.await("the request to be dropped", k.request(0).Dropped)
				b.limits.silence = patience
			}
			require.Empty(t, b.journal.leftovers(), "OpenCode confirmed that the run has ended")
			require.Equal(t, "again", b.task(say("again")).after(result.Session).succeed().Text)
		})
	}
}

func TestARetryThatSucceedsGivesOnlyTheWholeReply(t *testing.T) {
	b := newBench(t)
	seen := make(chan struct{})
	k := b.taskFor(model.Sequence(model.Reply{Text: "half a re", Hold: seen, Cut: true}, say("a whole reply")))
	wait := k.start(b.ctx)
	require.Eventually(t, func() bool { return k.text(Wrote) != "" }, patience, poll)
	close(seen)
	result, err := wait()
	if len(k.request(1).Messages) > len(k.request(0).Messages) {
		require.ErrorIs(t, err, ErrIncomplete, "the model was told to continue")
		return
	}
	require.NoError(t, err)
	require.Equal(t, "a whole reply", result.Text)
	require.Equal(t, "a broken connection", k.text(Retrying))
	require.Len(t, k.seen(Restarted), 1)
	history, err := b.History(b.ctx, b.dir, result.Session)
	require.NoError(t, err)
	require.Equal(t, "a whole reply", history[1].Text)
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
	b := newBench(t)
	k := b.taskFor(summarising(model.Say("from a summary")))
	if b.box.V1 { // it leaves the measuring to the provider
		k = b.task(model.Reply{Status: http.StatusBadRequest, Text: "This model's maximum context length is 32000 tokens"})
	}
	k.Model, k.Prompt = opencodetest.OtherModel, k.Prompt+strings.Repeat(" many words", 20000)
	_, err := k.run()
	require.ErrorIs(t, err, ErrIncomplete)
	requireSentence(t, err, "too large")
}

func TestOldHistoryMayBeSummarised(t *testing.T) {
	b := newBench(t)
	first := b.taskFor(summarising(model.Script(model.Reply{Text: "long", Usage: model.Usage{Input: 31000, Output: 500}})))
	first.Model, first.Prompt = opencodetest.OtherModel, first.Prompt+strings.Repeat(" many words", 2000)
	result := first.succeed()
	require.Equal(t, "long", result.Text)

	second := b.taskFor(summarising(model.Say("still here"))).after(result.Session)
	second.Model = opencodetest.OtherModel
	require.Equal(t, "still here", second.succeed().Text)
	requests := second.route.Requests()
	require.Contains(t, requests[len(requests)-1].Text(), summary)
}

func TestCancelDropsTheRequestAndTheSessionGoesOn(t *testing.T) {
	b := newBench(t)
	ctx, cancel := context.WithCancel(b.ctx)
	k := b.task(model.Reply{Calls: use("read").Calls, Usage: model.Usage{Input: 1000}}, forever).with(OnlyOurs, fixed("read", "text"))
	wait := k.start(ctx)
	held := k.request(1)
	require.Eventually(t, func() bool { return len(k.seen(Stepped)) > 0 }, patience, poll)
	cancel()
	result, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	require.InDelta(t, 0.003, result.Usage.Cost, 1e-9)
	b.await("the request to be dropped", held.Dropped)

	next := b.task(use("read"), say("finished")).with(OnlyOurs, fixed("read", "more")).after(result.Session)
	require.Equal(t, "finished", next.succeed().Text)
	require.Contains(t, next.request(0).Text(), k.Prompt)
	require.Equal(t, "more", next.request(1).Result())
}

func TestCancelBeforeTheRunHasBegunStillStopsIt(t *testing.T) {
	b := newBench(t)
	ctx, cancel := context.WithCancel(b.ctx)
	k := b.task(forever)
	k.Observe = func(Event) { cancel() }
	result, err := b.Run(ctx, k.Request)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, "free", b.task(say("free")).after(result.Session).succeed().Text)
	for _, req := range k.route.Requests() {
		b.await("the request to be dropped", req.Dropped)
	}
}

func TestSteering(t *testing.T) {
	b := newBench(t)
	release := make(chan struct{})
	k, steered := b.task(model.Reply{Text: "first", Hold: release}), b.task(say("steered"))
	wait := k.start(b.ctx)
	k.request(0)
	session := k.text(Started)
	_, err := b.task(say("never")).after(session).run()
	require.ErrorIs(t, err, errBusy)
	err = b.Steer(b.ctx, b.dir, session, steered.Prompt)
	close(release)
	result, runErr := wait()
	require.NoError(t, runErr)
	if b.box.V1 {
		requireSentence(t, err, "cannot add a message")
		return
	}
	require.NoError(t, err)
	require.Equal(t, "steered", result.Text)
	require.Equal(t, 2, result.Usage.Steps)
	require.True(t, k.seen(Stepped)[0].More)
	require.ErrorIs(t, b.Steer(b.ctx, b.dir, session, "late"), ErrNotRunning)
}
