package opencode

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/model"
)

func TestARunSeesAndCallsOnlyItsOwnTools(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	failing := tool("edit", func(context.Context, agent.Rules) (string, error) { return "", errors.New("No such text.") })
	job := f.task(callTool("read"), callTool("edit"), say("done")).with(agent.OnlyOurs, fixed("read", "the buffer"), failing)
	result := job.succeed()

	require.Equal(t, "done", result.Text)
	require.Equal(t, 3, result.Usage.Steps)
	require.Len(t, job.request(0).Tools, 2)
	require.Equal(t, "the buffer", job.request(1).Result())
	require.Contains(t, job.request(2).Result(), "No such text.")
	require.Equal(t, []agent.Event{{Kind: agent.ToolStarted, Tool: "read", Text: "a.go"}, {Kind: agent.ToolStarted, Tool: "edit", Text: "a.go"}}, job.seen(agent.ToolStarted))
	require.Equal(t, []agent.Event{{Kind: agent.ToolEnded, Tool: "read", Text: "the buffer"}, {Kind: agent.ToolEnded, Tool: "edit", Text: "No such text.", Failed: true}}, job.seen(agent.ToolEnded))
	require.Eventually(t, func() bool { return len(f.toolsets()) == 0 }, timeout, poll)
	servers, err := f.Servers(f.ctx, f.dir)
	require.NoError(t, err)
	require.Empty(t, servers)
}

func TestTasksOfTwoEditorsNeverShareATool(t *testing.T) {
	editors := []*fixture{newFixture(t), sharedFixture(t)}
	const count = 4
	var together sync.WaitGroup // every tool is offered while every subagent starts
	together.Add(count)
	var helpers []*task
	var waits []func() (agent.Result, error)
	for i := range count {
		f := editors[i%2]
		helper := f.task(callTool("read"), say("helped"))
		job := f.taskFor(func(r model.Request) model.Reply {
			if r.Step > 0 {
				return say("done")
			}
			together.Done()
			together.Wait()
			return f.delegate(helper)
		}).with(agent.Everything, fixed("read", fmt.Sprint("draft ", i)))
		helpers, waits = append(helpers, helper), append(waits, job.start(f.ctx))
	}
	for i, helper := range helpers {
		_, err := waits[i]()
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint("draft ", i), helper.request(1).Result())
		editorTools := slices.DeleteFunc(helper.request(0).Tools, func(name string) bool { return shortName(name) == name })
		require.Len(t, slices.DeleteFunc(editorTools, func(name string) bool { return shortName(name) == todoTool }), 1)
	}
}

func TestEverythingLeavesOutWhatReachesPastTheEditor(t *testing.T) {
	f := newFixture(t)
	job := f.task(say("done")).with(agent.Everything, fixed("read", ""))
	job.succeed()
	harmless := []string{job.request(0).Tool("read"), job.request(0).Tool(todoTool), "question", "subagent", "task", "webfetch", "websearch"}
	require.Subset(t, harmless, job.request(0).Tools)
	require.Subset(t, job.request(0).Tools, []string{"question", "webfetch"})
	require.NotContains(t, job.request(0).Text(), "session_move({")
}

func TestSubagentsAnswerToTheirAncestorsRules(t *testing.T) {
	for agentName, want := range map[string]string{"build": `by "general", may edit: true`, "careful": `by "general", may edit: false`} {
		t.Run(agentName, func(t *testing.T) {
			f := newFixture(t)
			billed := model.Usage{Input: 1000}
			helper := f.task(model.Reply{Calls: callTool("read").Calls, Usage: billed}, model.Reply{Text: "helped", Usage: billed})
			job := f.task(model.Reply{Calls: f.delegate(helper).Calls, Usage: billed}, model.Reply{Text: "done", Usage: billed}).with(agent.Everything, reporter("read"))
			job.Agent = agentName
			result := job.succeed()
			require.Equal(t, want, helper.request(1).Result())
			require.Equal(t, "done", result.Text)
			require.Equal(t, 4, result.Usage.Steps)
			require.InDelta(t, 0.012, result.Usage.Cost, 1e-9)
			require.Contains(t, job.seen(agent.ToolStarted), agent.Event{Kind: agent.ToolStarted, Subagent: "general", Tool: "read", Text: "a.go"})
		})
	}
}

func TestASubagentsPermissionReachesTheUserWhoMayTakeTheirTime(t *testing.T) {
	f := newFixture(t)
	f.task(say("warm")).succeed()
	f.limits.silence = 4 * time.Second
	helper := f.task(fetch(), fetch(), say("helped"))
	job := f.task(f.delegate(helper), say("done")).with(agent.Everything, fixed("read", ""))
	asked := make(chan agent.Permission, 2)
	job.Permit = func(ctx context.Context, p agent.Permission) error {
		if asked <- p; len(asked) == 1 {
			return errors.Join(sleep(ctx, f.limits.silence+time.Second), errors.New("Not that page."))
		}
		return nil
	}
	require.Equal(t, "done", job.succeed().Text)
	require.Len(t, asked, 2, "a yes or a no holds for one call")
	require.Equal(t, agent.Permission{Action: "webfetch", Resources: []string{shared.llm.URL}, Subagent: "general"}, <-asked)
	require.Contains(t, helper.request(1).Result(), "Not that page.")
	require.Contains(t, helper.request(2).Result(), "400", "the page was fetched from the scripted model")
}

func TestQuestionsReachTheUser(t *testing.T) {
	f := newFixture(t)
	question := func(text string, multiple bool) model.Reply {
		return model.Use("question", model.Args{"question": text, "options": []string{"Red", "Blue"}, "multiple": multiple})
	}
	helper := f.task(question("May I?", false), say("helped"))
	job := f.task(question("Which one?", false), question("Which ones?", true), question("Sure?", false), f.delegate(helper), say("done")).with(agent.Everything)
	var questions []agent.Question
	job.Answer = func(_ context.Context, q agent.Question) ([]string, error) {
		switch questions = append(questions, q); len(questions) {
		case 1:
			return []string{"Green"}, nil
		case 2:
			return q.Options, nil
		}
		return nil, errors.New("The user dismissed it.")
	}
	require.Equal(t, "done", job.succeed().Text)
	require.Equal(t, agent.Question{Text: "Which ones?", Options: []string{"Red", "Blue"}, Multiple: true, FreeText: true}, questions[1])
	require.NotContains(t, job.request(0).Tools, "question", "ours stands in for it")
	require.Equal(t, "The user answered: Green", job.request(1).Result())
	require.Equal(t, "The user answered: Red, Blue", job.request(2).Result())
	require.Contains(t, job.request(3).Result(), "The user dismissed it.")
	require.Contains(t, helper.request(1).Result(), "not for this agent")
	require.Len(t, questions, 3)
}

func TestACallWaitsForTheEditsBeforeItInItsStep(t *testing.T) {
	f := newFixture(t)
	var edited atomic.Bool
	early := make(chan struct{}, 1)
	edit := tool("edit", func(context.Context, agent.Rules) (string, error) {
		select { // only a fault ends this sooner
		case <-early:
		case <-time.After(300 * time.Millisecond):
		}
		edited.Store(true)
		return "edited", nil
	})
	edit.Edits = true
	job := f.task(model.Reply{Calls: slices.Concat(callTool("edit").Calls, callTool("shell").Calls)}, say("done")).
		with(agent.OnlyOurs, edit, tool("shell", func(context.Context, agent.Rules) (string, error) {
			defer close(early)
			return fmt.Sprint("saw the edit: ", edited.Load()), nil
		}))
	job.succeed()
	require.Equal(t, []string{"edited", "saw the edit: true"}, job.request(1).Results)
}

func TestToolsKeepTheirNamesForTheNextProcessAndNoTwoShareThem(t *testing.T) {
	t.Parallel()
	opts := Options{State: store.Dir(t.TempDir())}
	name := func(c *Client) string { return c.toolsetName("dir", nil, 0) }
	first := New(opts)
	was := name(first)
	first.Close()
	next, meanwhile := New(opts), New(opts)
	defer meanwhile.Close()
	require.Equal(t, was, name(next))
	require.NotEqual(t, was, name(meanwhile))

	next.journal.entries[journalEntry{Dir: "dir", Toolset: was}] = time.Now()
	next.Close()
	last := New(opts)
	defer last.Close()
	require.NotEqual(t, was, name(last), "whoever clears the leftover would withdraw the new tools")
}

func TestAToDoListReachesTheUserWhereOpenCodeHasOne(t *testing.T) {
	f := newFixture(t)
	todos := []model.Args{{"content": "Read", "status": "completed"}, {"content": "Edit", "status": "pending"}}
	job := f.task(model.Use(todoTool, model.Args{"todos": todos}), say("done")).with(agent.Everything)
	job.succeed()
	if require.NotContains(t, job.request(0).Tools, todoTool); f.oc.V1 {
		require.Equal(t, "Shown.", job.request(1).Result())
		require.Equal(t, []agent.Event{{Kind: agent.Planned, Text: "- [x] Read\n- [ ] Edit\n"}}, job.seen(agent.Planned))
	}
}

func TestCancelEndsACallAndWithdrawsAQuestion(t *testing.T) {
	f := newFixture(t)
	var entered, left sync.WaitGroup
	entered.Add(2)
	left.Add(2)
	block := func(ctx context.Context) error {
		defer left.Done()
		entered.Done()
		<-ctx.Done()
		return ctx.Err()
	}
	slow := tool("shell", func(ctx context.Context, _ agent.Rules) (string, error) { return "", block(ctx) })
	job := f.task(model.Reply{Calls: slices.Concat(callTool("shell").Calls, fetch().Calls)}).with(agent.Everything, slow)
	job.Permit = func(ctx context.Context, _ agent.Permission) error { return block(ctx) }
	ctx, cancel := context.WithCancel(f.ctx)
	wait := job.start(ctx)
	entered.Wait()
	cancel()
	result, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	left.Wait()
	require.Equal(t, "free", f.task(say("free")).after(result.Session).succeed().Text)
	require.Len(t, job.route.Requests(), 1)
}

func TestCancelInACallCostsNoFurtherStep(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(f.ctx)
	f.trace = func(_, path string, _, _ any) {
		if strings.Contains(path, "/interrupt") || strings.Contains(path, "/abort") {
			time.Sleep(500 * time.Millisecond) // a slow interrupt, which the call's answer could overtake
		}
	}
	job := f.task(callTool("shell")).with(agent.OnlyOurs, tool("shell", func(context.Context, agent.Rules) (string, error) {
		cancel()
		return "stopped", nil
	}))
	_, err := f.Run(ctx, job.Request)
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, job.route.Requests(), 1)
}

func TestABackgroundSubagentIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	release := make(chan struct{})
	helper := f.task(model.Reply{Calls: callTool("read").Calls, Hold: release}, say("helped"))
	start := f.delegate(helper)
	start.Calls[0].Arguments["background"] = !f.oc.V1 // there it is an experiment, and off
	job := f.task(start, say("waiting"), say("done")).with(agent.Everything, fixed("read", "text"))
	wait := job.start(f.ctx)
	require.Eventually(t, func() bool { return f.oc.V1 || len(job.seen(agent.Stepped)) >= 2 }, timeout, poll)
	close(release)
	result, err := wait()
	require.NoError(t, err)
	require.Equal(t, "text", helper.request(1).Result())
	require.Equal(t, len(job.route.Requests())+2, result.Usage.Steps)
}

func TestASubagentOfAnEarlierRunCanBeTakenUpAgain(t *testing.T) {
	f := newFixture(t)
	first := f.task(f.delegate(f.task(say("helped"))), say("done")).with(agent.Everything, reporter("again"))
	session := first.succeed().Session
	helper := f.task(callTool("again"), say("helped"))
	resume := f.delegate(helper)
	key := map[bool]string{false: "sessionID", true: "task_id"}[f.oc.V1]
	resume.Calls[0].Arguments[key] = regexp.MustCompile(`ses_\w+`).FindString(first.request(1).Result())
	result := f.task(resume, say("done")).with(agent.Everything, reporter("again")).after(session).succeed()
	require.Equal(t, `by "general", may edit: true`, helper.request(1).Result())
	require.Equal(t, 4, result.Usage.Steps)
}

func TestAStrangerCannotUseATasksTools(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	job := f.task(forever).with(agent.OnlyOurs, fixed("read", "the draft"))
	job.start(f.ctx)
	job.request(0)
	stranger := f.task(callTool("read"), say("done"))
	f.runInTerminal(stranger, "build")
	require.Contains(t, stranger.request(1).Result(), errWrongSession.Error())
}

func TestBridge(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	err := f.Bridge(f.ctx, f.dir, []agent.Tool{reporter("selection")})
	if f.oc.V1 {
		requireSentence(t, err, "needs OpenCode 2")
		return
	}
	require.NoError(t, err)
	terminal := f.task(callTool("selection"), say("done"))
	f.runInTerminal(terminal, "careful")
	require.Equal(t, `by "", may edit: false`, terminal.request(1).Result())

	ours := f.task(say("done")).with(agent.Everything, fixed("read", ""))
	ours.succeed()
	require.Empty(t, ours.request(0).Tool("selection"))

	require.NoError(t, f.Bridge(f.ctx, f.dir, []agent.Tool{fixed("open", "opened")}))
	terminal = f.task(callTool("open"), say("done"))
	f.runInTerminal(terminal, "build")
	require.Equal(t, "opened", terminal.request(1).Result())
	require.Empty(t, terminal.request(0).Tool("selection"))

	require.NoError(t, f.Bridge(f.ctx, f.dir, nil))
	require.Eventually(t, func() bool { return len(f.toolsets()) == 0 }, timeout, poll)
}

func TestTodosBecomeMarkdown(t *testing.T) {
	input := `{"todos":[{"content":"Write\nit","status":"completed"},{"content":"Test it","status":"pending"}]}`
	require.Equal(t, "- [x] Write it\n- [ ] Test it\n", todoList([]byte(input)))
}
