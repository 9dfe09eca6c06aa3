package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
)

func TestARunSeesAndCallsOnlyItsOwnTools(t *testing.T) {
	b := newBench(t).apart(nil)
	failing := tool("edit", func(context.Context, Rules) (string, error) { return "", errors.New("No such text.") })
	k := b.task(use("read"), use("edit"), say("done")).with(OnlyOurs, fixed("read", "the buffer"), failing)
	result := k.succeed()

	require.Equal(t, "done", result.Text)
	require.Equal(t, 3, result.Usage.Steps)
	require.Len(t, k.request(0).Tools, 2)
	require.Equal(t, "the buffer", k.request(1).Result())
	require.Contains(t, k.request(2).Result(), "No such text.")
	require.Equal(t, []Event{{Kind: ToolStarted, Tool: "read", Text: "a.go"}, {Kind: ToolStarted, Tool: "edit", Text: "a.go"}}, k.seen(ToolStarted))
	require.Equal(t, []Event{{Kind: ToolEnded, Tool: "read", Text: "the buffer"}, {Kind: ToolEnded, Tool: "edit", Text: "No such text.", Failed: true}}, k.seen(ToolEnded))
	require.Eventually(t, func() bool { return len(b.offers()) == 0 }, patience, poll)
	servers, err := b.Servers(b.ctx, b.dir)
	require.NoError(t, err)
	require.Empty(t, servers)
}

func TestTasksOfTwoEditorsNeverShareATool(t *testing.T) {
	editors := []*bench{newBench(t), sharedBench(t)}
	const count = 4
	var together sync.WaitGroup // every tool is offered while every subagent starts
	together.Add(count)
	var helpers []*task
	var waits []func() (Result, error)
	for i := range count {
		b := editors[i%2]
		helper := b.task(use("read"), say("helped"))
		k := b.taskFor(func(r model.Request) model.Reply {
			if r.Step > 0 {
				return say("done")
			}
			together.Done()
			together.Wait()
			return b.delegate(helper)
		}).with(Everything, fixed("read", fmt.Sprint("draft ", i)))
		helpers, waits = append(helpers, helper), append(waits, k.start(b.ctx))
	}
	for i, helper := range helpers {
		_, err := waits[i]()
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint("draft ", i), helper.request(1).Result())
		editorTools := slices.DeleteFunc(helper.request(0).Tools, func(name string) bool { return shortName(name) == name })
		require.Len(t, editorTools, 1)
	}
}

func TestEverythingLeavesOutWhatReachesPastTheEditor(t *testing.T) {
	b := newBench(t)
	k := b.task(say("done")).with(Everything, fixed("read", ""))
	k.succeed()
	harmless := []string{k.request(0).Tool("read"), "execute", "question", "skill", "subagent", "task", "todowrite", "webfetch", "websearch"}
	require.Subset(t, harmless, k.request(0).Tools)
	require.Subset(t, k.request(0).Tools, []string{"question", "skill", "webfetch"})
	require.NotContains(t, k.request(0).Text(), "session_move({")
}

func TestSubagentsAnswerToTheirAncestorsRules(t *testing.T) {
	for agent, want := range map[string]string{"build": `by "general", may edit: true`, "careful": `by "general", may edit: false`} {
		t.Run(agent, func(t *testing.T) {
			b := newBench(t)
			billed := model.Usage{Input: 1000}
			helper := b.task(model.Reply{Calls: use("read").Calls, Usage: billed}, model.Reply{Text: "helped", Usage: billed})
			k := b.task(model.Reply{Calls: b.delegate(helper).Calls, Usage: billed}, model.Reply{Text: "done", Usage: billed}).with(Everything, reporter("read"))
			k.Agent = agent
			result := k.succeed()
			require.Equal(t, want, helper.request(1).Result())
			require.Equal(t, "done", result.Text)
			require.Equal(t, 4, result.Usage.Steps)
			require.InDelta(t, 0.012, result.Usage.Cost, 1e-9)
			require.Contains(t, k.seen(ToolStarted), Event{Kind: ToolStarted, Subagent: "general", Tool: "read", Text: "a.go"})
		})
	}
}

func TestASubagentsPermissionReachesTheUserWhoMayTakeTheirTime(t *testing.T) {
	b := newBench(t)
	b.task(say("warm")).succeed()
	b.limits.silence = 4 * time.Second
	helper := b.task(fetch(), fetch(), say("helped"))
	k := b.task(b.delegate(helper), say("done")).with(Everything, fixed("read", ""))
	asked := make(chan Permission, 2)
	k.Permit = func(ctx context.Context, p Permission) error {
		if asked <- p; len(asked) == 1 {
			return errors.Join(pause(ctx, b.limits.silence+time.Second), errors.New("Not that page."))
		}
		return nil
	}
	require.Equal(t, "done", k.succeed().Text)
	require.Len(t, asked, 2, "a yes or a no holds for one call")
	require.Equal(t, Permission{Action: "webfetch", Resources: []string{shared.llm.URL}, Subagent: "general"}, <-asked)
	require.Contains(t, helper.request(1).Result(), "Not that page.")
	require.Contains(t, helper.request(2).Result(), "400", "the page was fetched from the scripted model")
}

func TestQuestionsReachTheUser(t *testing.T) {
	b := newBench(t)
	options := []model.Args{{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}}
	question := model.Use("question", model.Args{"questions": []model.Args{
		{"question": "Which one?", "header": "One", "options": options},
		{"question": "Which ones?", "header": "Many", "options": options, "multiple": true},
	}})
	k := b.task(question, question, say("done")).with(Everything)
	var questions []Question
	k.Answer = func(_ context.Context, q Question) ([]string, error) {
		switch questions = append(questions, q); len(questions) {
		case 1:
			return []string{"Green"}, nil
		case 2:
			return q.Options, nil
		}
		return nil, errors.New("The user dismissed it.")
	}
	require.Equal(t, "done", k.succeed().Text)
	require.Equal(t, Question{Text: "Which ones?", Options: []string{"Red", "Blue"}, Multiple: true, FreeText: true}, questions[1])
	require.Contains(t, k.request(1).Result(), `"Which one?"="Green", "Which ones?"="Red, Blue"`)
	require.Contains(t, k.request(2).Result(), "The user dismissed it.")
}

func TestCancelEndsACallAndWithdrawsAQuestion(t *testing.T) {
	b := newBench(t)
	var entered, left sync.WaitGroup
	entered.Add(2)
	left.Add(2)
	block := func(ctx context.Context) error {
		defer left.Done()
		entered.Done()
		<-ctx.Done()
		return ctx.Err()
	}
	slow := tool("shell", func(ctx context.Context, _ Rules) (string, error) { return "", block(ctx) })
	k := b.task(model.Reply{Calls: slices.Concat(use("shell").Calls, fetch().Calls)}).with(Everything, slow)
	k.Permit = func(ctx context.Context, _ Permission) error { return block(ctx) }
	ctx, cancel := context.WithCancel(b.ctx)
	wait := k.start(ctx)
	entered.Wait()
	cancel()
	result, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	left.Wait()
	require.Equal(t, "free", b.task(say("free")).after(result.Session).succeed().Text)
	require.Len(t, k.route.Requests(), 1)
}

func TestCancelInACallCostsNoFurtherStep(t *testing.T) {
	b := newBench(t)
	ctx, cancel := context.WithCancel(b.ctx)
	b.trace = func(_, path string, _, _ any) {
		if strings.Contains(path, "/interrupt") || strings.Contains(path, "/abort") {
			time.Sleep(500 * time.Millisecond) // a slow interrupt, which the call's answer could overtake
		}
	}
	k := b.task(use("shell")).with(OnlyOurs, tool("shell", func(context.Context, Rules) (string, error) {
		cancel()
		return "stopped", nil
	}))
	_, err := b.Run(ctx, k.Request)
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, k.route.Requests(), 1)
}

func TestABackgroundSubagentIsWaitedFor(t *testing.T) {
	b := newBench(t)
	release := make(chan struct{})
	helper := b.task(model.Reply{Calls: use("read").Calls, Hold: release}, say("helped"))
	start := b.delegate(helper)
	start.Calls[0].Arguments["background"] = !b.box.V1 // there it is an experiment, and off
	k := b.task(start, say("waiting"), say("done")).with(Everything, fixed("read", "text"))
	wait := k.start(b.ctx)
	require.Eventually(t, func() bool { return b.box.V1 || len(k.seen(Stepped)) >= 2 }, patience, poll)
	close(release)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "text", helper.request(1).Result())
	require.Equal(t, len(k.route.Requests())+2, result.Usage.Steps)
}

func TestASubagentOfAnEarlierRunCanBeTakenUpAgain(t *testing.T) {
	b := newBench(t)
	first := b.task(b.delegate(b.task(say("helped"))), say("done")).with(Everything, reporter("again"))
	session := first.succeed().Session
	helper := b.task(use("again"), say("helped"))
	resume := b.delegate(helper)
	key := map[bool]string{false: "sessionID", true: "task_id"}[b.box.V1]
	resume.Calls[0].Arguments[key] = regexp.MustCompile(`ses_\w+`).FindString(first.request(1).Result())
	result := b.task(resume, say("done")).with(Everything, reporter("again")).after(session).succeed()
	require.Equal(t, `by "general", may edit: true`, helper.request(1).Result())
	require.Equal(t, 4, result.Usage.Steps)
}

func TestAStrangerCannotUseATasksTools(t *testing.T) {
	b := newBench(t).apart(nil)
	k := b.task(forever).with(OnlyOurs, fixed("read", "the draft"))
	k.start(b.ctx)
	k.request(0)
	stranger := b.task(use("read"), say("done"))
	b.outsider(stranger, "build")
	require.Contains(t, stranger.request(1).Result(), errStranger.Error())
}

func TestBridge(t *testing.T) {
	b := newBench(t).apart(nil)
	err := b.Bridge(b.ctx, b.dir, []Tool{reporter("selection")})
	if b.box.V1 {
		requireSentence(t, err, "needs OpenCode 2")
		return
	}
	require.NoError(t, err)
	terminal := b.task(use("selection"), say("done"))
	b.outsider(terminal, "careful")
	require.Equal(t, `by "", may edit: false`, terminal.request(1).Result())

	ours := b.task(say("done")).with(Everything, fixed("read", ""))
	ours.succeed()
	require.Empty(t, ours.request(0).Tool("selection"))

	require.NoError(t, b.Bridge(b.ctx, b.dir, []Tool{fixed("open", "opened")}))
	terminal = b.task(use("open"), say("done"))
	b.outsider(terminal, "build")
	require.Equal(t, "opened", terminal.request(1).Result())
	require.Empty(t, terminal.request(0).Tool("selection"))

	require.NoError(t, b.Bridge(b.ctx, b.dir, nil))
	require.Eventually(t, func() bool { return len(b.offers()) == 0 }, patience, poll)
}

func TestEndpointGuards(t *testing.T) {
	var e endpoint
	defer e.close()
	url, token, err := e.serve("name", []Tool{fixed("read", "")}, nil)
	require.NoError(t, err)
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`
	for _, c := range []struct {
		token, origin, body string
		want                int
	}{
		{token, "", hello, http.StatusOK},
		{"", "", hello, http.StatusUnauthorized},
		{"wrong", "", hello, http.StatusUnauthorized},
		{token, "null", hello, http.StatusForbidden},
		{token, e.url, hello, http.StatusForbidden},
		{token, "", strings.Repeat(" ", maxCall) + hello, http.StatusRequestEntityTooLarge},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(c.body))
		require.NoError(t, err)
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if c.token != "" {
			req.Header.Set("Authorization", "Bearer "+c.token)
		}
		if c.origin != "" {
			req.Header.Set("Origin", c.origin)
		}
		resp, err := newTransport().RoundTrip(req)
		require.NoError(t, err)
		resp.Body.Close()
		require.Equal(t, c.want, resp.StatusCode)
	}
}

func TestTodosBecomeMarkdown(t *testing.T) {
	input := `{"todos":[{"content":"Write\nit","status":"completed"},{"content":"Test it","status":"pending"}]}`
	require.Equal(t, "- [x] Write it\n- [ ] Test it\n", todoList([]byte(input)))
}
