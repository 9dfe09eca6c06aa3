package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestCatalogIsWholeAtOnceAndFollowsTheConfiguration(t *testing.T) {
	b := newBench(t).apart(map[string]string{"opencode.json": `{"permission": {"edit": "ask"}}`})
	cat, err := b.Catalog(b.ctx, b.dir)
	require.NoError(t, err)
	require.Equal(t, opencodetest.Model, cat.DefaultModel)
	require.Len(t, cat.Models, 2)
	require.Contains(t, cat.Models, Model{opencodetest.Model, "Scripted", []string{"high", "low"}, 200000})
	require.Contains(t, cat.Agents, Profile{Name: "careful"})
	require.NotContains(t, cat.Agents, Profile{Name: "title"})
	require.Contains(t, cat.Commands, Command{"plain", "A plain one"})
	chosen, err := b.Check(b.ctx, Request{Dir: b.dir, Agent: "careful"})
	require.NoError(t, err)
	require.Equal(t, opencodetest.OtherModel, chosen)
	editing := func() Effect {
		rules, err := b.Rules(b.ctx, b.dir, "")
		require.NoError(t, err)
		return rules(ActionEdit, "a.go")
	}
	require.Equal(t, Ask, editing())

	require.NoError(t, os.WriteFile(filepath.Join(b.dir, "opencode.json"), []byte(`{"permission": {"edit": "deny"}}`), 0o600))
	if b.box.V1 { // it does not watch its files
		require.NoError(t, b.box.Call(b.ctx, "POST", "/instance/dispose"+v1{}.in(b.dir), nil, nil))
	}
	require.Eventually(t, func() bool { return editing() == Deny }, patience, poll)
}

func TestACommandNeverExpandsTheBuffer(t *testing.T) {
	b := newBench(t).apart(nil)
	k := b.task(say("done"))
	k.Command, k.Prompt = &Invocation{"plain", "these words"}, k.Prompt+" !`echo ran > witness` 界"
	require.Equal(t, "done", k.succeed().Text)
	require.Contains(t, k.request(0).Text(), "Template says these words")
	require.Contains(t, k.request(0).Text(), k.Prompt)
	require.Empty(t, k.request(0).Tools)
	require.NoFileExists(t, filepath.Join(b.dir, "witness"))
}

func TestACommandsShellIsAskedAboutFirst(t *testing.T) {
	b := newBench(t).apart(nil)
	folder := filepath.Join(b.dir, ".opencode")
	require.NoError(t, b.box.ConfigFolder(folder))
	require.NoError(t, os.Mkdir(filepath.Join(folder, "commands"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "commands", "file.md"), []byte("---\r\ndescription: d\r\n---\r\n!`echo ran-x > witness`"), 0o600))
	for _, command := range []Invocation{{"shell", "x"}, {"plain", "!`echo ran-x > witness`"}, {"file", ""}} {
		k := b.task(say("done"))
		k.Command = &command
		k.Permit = func(_ context.Context, p Permission) error {
			require.Equal(t, Permission{Action: ActionTemplate, Resources: []string{"echo ran-x > witness"}}, p)
			return errors.New("no")
		}
		result, err := k.run()
		requireSentence(t, err, "not allowed")
		require.Empty(t, result.Session)
	}
	k := b.task(say("done"))
	k.Command, k.Permit = &Invocation{"shell", "x"}, func(context.Context, Permission) error { return nil }
	require.Equal(t, "done", k.succeed().Text)
}

func TestACommandsAgentWidensNothing(t *testing.T) {
	b := newBench(t)
	k := b.task(use("read"), say("done")).with(Everything, reporter("read"))
	k.Agent, k.Command = "careful", &Invocation{Name: "lax"}
	k.succeed()
	require.NotContains(t, k.request(0).Tools, "webfetch")
	require.Equal(t, `by "", may edit: false`, k.request(1).Result())
}

func TestACommandInASubagentIsFollowedToItsEnd(t *testing.T) {
	b := newBench(t).apart(nil)
	helper := b.task(use("read"), say("helped"))
	k := b.task(say("never")).with(Everything, reporter("read"))
	k.Agent, k.Command, k.Prompt = "careful", &Invocation{"apart", helper.Prompt}, "context"
	shared.llm.Handle("Working directory: "+b.dir, model.Say("done"))
	require.Equal(t, "done", k.succeed().Text)
	require.Equal(t, `by "general", may edit: false`, helper.request(1).Result())
	require.NotContains(t, helper.request(0).Tools, "edit")
}

func TestAFolderThatLooksEscapedIsNeverTakenForAnother(t *testing.T) {
	b := newBench(t).apart(map[string]string{"a%41/AGENTS.md": "the right one", "aA/AGENTS.md": "the wrong one"})
	b.dir = filepath.Join(b.dir, "a%41")
	k := b.task(say("done"))
	if _, err := k.run(); b.box.V1 {
		requireSentence(t, err, "rename it")
		return
	}
	require.Contains(t, k.request(0).Text(), "the right one")
}

func TestExpansions(t *testing.T) {
	for _, c := range []struct {
		template, arguments string
		want                []string
	}{
		{"no `shell` here!", "nor here", nil},
		{"!`git log $ARGUMENTS`", "-3; rm x", []string{"git log -3; rm x"}},
		{"!`diff $1 $2` !`ls $3`", `"a b" c d e`, []string{"diff a b c", "ls d e"}},
		{"Look!$1", "`rm`", []string{"rm"}},
		{"$1$2", "! `rm x`", []string{"rm x"}},
		{"Open !`ls", "x`", []string{"ls\n\nx"}},
		{"", "!`id`", []string{"id"}},
	} {
		require.Equal(t, c.want, expansions(c.template, c.arguments), c.template)
	}
}
