package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestAConversationTakesEachRequestsToolsAndModel(t *testing.T) {
	b := newBench(t).apart(nil)
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(b.dir, alias))
	b.dir = alias
	first := b.task(model.Reply{Reasoning: "hm", Text: "one"})
	first.Prompt += "\r\n  @a.go !`true` 界\n"
	session := first.succeed().Session
	listed := func() Session {
		sessions, err := b.Sessions(b.ctx, b.dir)
		require.NoError(t, err)
		require.Len(t, sessions, 1)
		return sessions[0]
	}
	require.True(t, listed().Quick)

	helper := b.task(use("read"), say("helped"))
	second := b.task(model.Reply{Text: "looking", Calls: use("read").Calls}, b.delegate(helper), say("two")).with(Everything, reporter("read")).after(session)
	second.Agent = "careful"
	require.Equal(t, opencodetest.OtherModel, second.succeed().Model)
	require.Equal(t, `by "", may edit: false`, second.request(1).Result())
	require.Equal(t, `by "general", may edit: false`, helper.request(1).Result())
	got := listed()
	require.Equal(t, Session{session, "A title", opencodetest.OtherModel, "careful", got.Updated, got.Cost, false}, got)
	require.Positive(t, got.Cost)

	third := b.task(say("three")).after(session)
	require.Equal(t, opencodetest.Model, third.succeed().Model)
	require.Empty(t, third.request(0).Tools)
	require.True(t, listed().Quick)

	history, err := b.History(b.ctx, b.dir, session)
	require.NoError(t, err)
	require.Equal(t, 3, history[3].Usage.Steps)
	require.Equal(t, 32000, history[3].Usage.ContextLimit)
	for i := range history {
		require.Equal(t, !history[i].User, history[i].Usage.Cost > 0)
		history[i].Usage = Usage{}
	}
	tools := []Event{{Kind: ToolStarted, Tool: "read", Text: "a.go"}, {Kind: ToolStarted, Tool: "subagent", Text: "help"}}
	require.Equal(t, []Message{
		{User: true, Text: first.Prompt}, {Text: "one", Reasoning: "hm"},
		{User: true, Text: second.Prompt}, {Text: "looking\n\ntwo", Tools: tools},
		{User: true, Text: third.Prompt}, {Text: "three"},
	}, history)

	command, err := b.HandOver(b.ctx, b.dir, session)
	require.NoError(t, err)
	require.Equal(t, b.box.Path, command[0])
	require.Subset(t, command, []string{"--session", session, b.dir})
	terminal := b.task(say("four"))
	require.NoError(t, b.do(b.ctx, func(ctx context.Context, l *link) error {
		return l.server.send(ctx, turn{place: place{b.dir, session}, agent: "build", prompt: terminal.Prompt})
	}))
	require.Subset(t, terminal.request(0).Tools, []string{"read", "edit", "grep"})
}

func TestASessionFromTheTerminalKeepsItsOwnRules(t *testing.T) {
	b := newBench(t)
	terminal := b.task(say("one"))
	own := []rule{deny("edit"), deny("webfetch")}
	session := b.outsider(terminal, "build", own...)
	require.Contains(t, terminal.request(0).Tools, "read")
	b.limits.stop = patience // how long a session at work is waited for
	for range 2 {
		b.task(say("quick")).after(session).succeed()
		k := b.task(use("read"), say("two")).with(Everything, reporter("read")).after(session)
		k.succeed()
		require.NotContains(t, k.request(0).Tools, "read")
		require.NotContains(t, k.request(0).Tools, "webfetch")
		require.Equal(t, `by "", may edit: false`, k.request(1).Result())

		_, err := b.HandOver(b.ctx, b.dir, session)
		require.NoError(t, err)
		info, err := b.link.server.session(b.ctx, place{b.dir, session})
		require.NoError(t, err)
		require.Equal(t, own, info.rules)
	}
}

func TestHistoryReadsEveryPage(t *testing.T) {
	b := newBench(t)
	session := b.task(say("first")).succeed().Session
	const more = 205
	for i := range more {
		path, body := v2{}.at(place{b.dir, session})+"/prompt", object{"text": fmt.Sprint(i), "resume": false}
		if b.box.V1 {
			path, body = v1{}.at(place{b.dir, session}, "/message"), object{"noReply": true, "parts": []object{{"type": "text", "text": fmt.Sprint(i)}}}
		}
		require.NoError(t, b.box.Call(b.ctx, "POST", path, body, nil))
	}
	b.task(say("last")).after(session).succeed()
	history, err := b.History(b.ctx, b.dir, session)
	require.NoError(t, err)
	require.Len(t, history, more+4)
	require.Equal(t, []string{"204", "last"}, []string{history[more+1].Text, history[more+3].Text})
}

func TestCompact(t *testing.T) {
	b := newBench(t)
	session := b.taskFor(summarising(model.Say("one"))).succeed().Session
	require.NoError(t, b.Compact(b.ctx, b.dir, session))
	next := b.task(say("two")).after(session)
	require.Equal(t, "two", next.succeed().Text)
	require.Contains(t, next.request(0).Text(), summary)
	history, err := b.History(b.ctx, b.dir, session)
	require.NoError(t, err)
	require.Len(t, history, 4)
}
