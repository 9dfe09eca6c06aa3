package opencode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestAConversationTakesEachRequestsToolsAndModel(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(f.dir, alias))
	f.dir = alias
	first := f.task(model.Reply{Reasoning: "hm", Text: "one"})
	first.Prompt = agent.Text(first.marker + "\r\n  @a.go !`true` 界\n")
	session := first.succeed().Session
	listed := func() agent.Session {
		sessions, err := f.Sessions(f.ctx, f.dir)
		require.NoError(t, err)
		require.Len(t, sessions, 1)
		return sessions[0]
	}
	require.True(t, listed().Quick)

	helper := f.task(callTool("read"), say("helped"))
	second := f.task(model.Reply{Text: "looking", Calls: callTool("read").Calls}, f.delegate(helper), say("two")).with(agent.Everything, reporter("read")).after(session)
	second.Agent = "careful"
	require.Equal(t, opencodetest.OtherModel, second.succeed().Model)
	require.Equal(t, `by "", may edit: false`, second.request(1).Result())
	require.Equal(t, `by "general", may edit: false`, helper.request(1).Result())
	got := listed()
	require.Equal(t, agent.Session{ID: session, Title: "A title", Model: opencodetest.OtherModel, Agent: "careful", Updated: got.Updated, Cost: got.Cost}, got)
	require.Positive(t, got.Cost)

	third := f.task(say("three")).after(session)
	require.Equal(t, opencodetest.Model, third.succeed().Model)
	require.Empty(t, third.request(0).Tools)
	require.True(t, listed().Quick)

	history, err := f.History(f.ctx, f.dir, session)
	require.NoError(t, err)
	require.Equal(t, 1, history[3].Usage.Steps)
	require.Equal(t, 32000, history[3].Usage.ContextLimit)
	for i := range history {
		require.Equal(t, !history[i].User, history[i].Usage.Cost > 0)
		require.Equal(t, history[i].User, time.Since(history[i].Time) < time.Hour)
		history[i].Usage, history[i].Time = agent.Usage{}, time.Time{}
	}
	tools := []agent.Event{{Kind: agent.ToolStarted, Tool: "read", Text: "a.go"}, {Kind: agent.ToolStarted, Tool: "subagent", Text: "help"}}
	require.Equal(t, []agent.Message{
		{User: true, Text: first.Prompt.String()}, {Text: "one", Reasoning: "hm"},
		{User: true, Text: second.Prompt.String()}, {Text: "looking", Tools: tools[:1]}, {Tools: tools[1:]}, {Text: "two"},
		{User: true, Text: third.Prompt.String()}, {Text: "three"},
	}, history)

	command, err := f.HandOver(f.ctx, f.dir, session)
	require.NoError(t, err)
	require.Equal(t, f.oc.Path, command[0])
	require.Subset(t, command, []string{"--session", session, f.dir})
	terminal := f.task(say("four"))
	require.NoError(t, f.do(f.ctx, func(ctx context.Context, conn *connection) error {
		return conn.protocol.send(ctx, runSpec{sessionRef: sessionRef{f.dir, session}, agent: "build", prompt: terminal.Prompt})
	}))
	require.Subset(t, terminal.request(0).Tools, []string{"read", "edit", "grep"})
}

func TestASessionFromTheTerminalKeepsItsOwnRules(t *testing.T) {
	f := newFixture(t)
	terminal := f.task(say("one"))
	own := []policy.Rule{deny("edit"), deny("webfetch")}
	session := f.runInTerminal(terminal, "build", own...)
	require.Contains(t, terminal.request(0).Tools, "read")
	f.limits.stop = timeout // how long a session at work is waited for
	for range 2 {
		f.task(say("quick")).after(session).succeed()
		job := f.task(callTool("read"), say("two")).with(agent.Everything, reporter("read")).after(session)
		job.succeed()
		require.NotContains(t, job.request(0).Tools, "read")
		require.NotContains(t, job.request(0).Tools, "webfetch")
		require.Equal(t, `by "", may edit: false`, job.request(1).Result())

		_, err := f.HandOver(f.ctx, f.dir, session)
		require.NoError(t, err)
		info, err := f.conn.protocol.session(f.ctx, sessionRef{f.dir, session})
		require.NoError(t, err)
		require.Equal(t, own, info.rules)
	}
}

func TestHistoryReadsEveryPage(t *testing.T) {
	f := newFixture(t)
	session := f.task(say("first")).succeed().Session
	const more = 205
	for i := range more {
		path, body := v2{}.sessionPath(sessionRef{f.dir, session})+"/prompt", object{"text": fmt.Sprint(i), "resume": false}
		if f.oc.V1 {
			path, body = v1{}.sessionPath(sessionRef{f.dir, session}, "/message"), object{"noReply": true, "parts": []object{{"type": "text", "text": fmt.Sprint(i)}}}
		}
		require.NoError(t, f.oc.Call(f.ctx, "POST", path, body, nil))
	}
	f.task(say("last")).after(session).succeed()
	history, err := f.History(f.ctx, f.dir, session)
	require.NoError(t, err)
	require.Len(t, history, more+4)
	require.Equal(t, []string{"204", "last"}, []string{history[more+1].Text, history[more+3].Text})
}

func TestCompact(t *testing.T) {
	f := newFixture(t)
	session := f.taskFor(summarising(model.Say("one"))).succeed().Session
	require.NoError(t, f.Compact(f.ctx, f.dir, session))
	next := f.task(say("two")).after(session)
	require.Equal(t, "two", next.succeed().Text)
	require.Contains(t, next.request(0).Text(), summary)
	history, err := f.History(f.ctx, f.dir, session)
	require.NoError(t, err)
	require.Len(t, history, 4)
}
