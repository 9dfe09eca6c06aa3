package opencode

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestCatalogIsWholeAtOnceAndFollowsTheConfiguration(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(map[string]string{"opencode.json": `{"permission": {"edit": "ask"}}`})
	cat, err := f.Catalog(f.ctx, f.dir)
	require.NoError(t, err)
	require.Equal(t, opencodetest.Model, cat.DefaultModel)
	require.Len(t, cat.Models, 2)
	require.Contains(t, cat.Models, agent.Model{ID: opencodetest.Model, Name: "Scripted", Variants: []string{"high", "low"}, ContextLimit: 200000})
	require.Contains(t, cat.Agents, agent.Profile{Name: "careful", Model: opencodetest.OtherModel})
	require.NotContains(t, cat.Agents, agent.Profile{Name: "title"})
	require.Contains(t, cat.Commands, agent.Command{Name: "plain", Description: "A plain one"})
	chosen, err := f.Check(f.ctx, agent.Request{Dir: f.dir, Agent: "careful"})
	require.NoError(t, err)
	require.Equal(t, opencodetest.OtherModel, chosen)
	editing := func() agent.Effect {
		rules, err := f.Rules(f.ctx, f.dir, "")
		require.NoError(t, err)
		return rules(agent.ActionEdit, "a.go")
	}
	require.Equal(t, agent.Ask, editing())

	require.NoError(t, os.WriteFile(filepath.Join(f.dir, "opencode.json"), []byte(`{"permission": {"edit": "deny"}}`), 0o600))
	if f.oc.V1 { // it does not watch its files
		require.NoError(t, f.oc.Call(f.ctx, "POST", "/instance/dispose"+v1{}.dirQuery(f.dir), nil, nil))
	}
	require.Eventually(t, func() bool { return editing() == agent.Deny }, timeout, poll)
}

func TestACommandNeverExpandsTheBuffer(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	job := f.task(say("done"))
	job.Command, job.Prompt = &agent.Invocation{Name: "plain", Arguments: "these words"}, agent.Text(job.marker+" !`echo ran > evidence` 界")
	require.Equal(t, "done", job.succeed().Text)
	require.Contains(t, job.request(0).Text(), "Template says these words")
	require.Contains(t, job.request(0).Text(), job.Prompt.String())
	require.Empty(t, job.request(0).Tools)
	require.NoFileExists(t, filepath.Join(f.dir, "evidence"))
}

func TestACommandsShellIsAskedAboutFirst(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	folder := filepath.Join(f.dir, ".opencode")
	require.NoError(t, f.oc.ConfigFolder(folder))
	require.NoError(t, os.Mkdir(filepath.Join(folder, "commands"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "commands", "file.md"), []byte("---\r\ndescription: d\r\n---\r\n!`echo ran-x > evidence`"), 0o600))
	for _, command := range []agent.Invocation{{Name: "shell", Arguments: "x"}, {Name: "plain", Arguments: "!`echo ran-x > evidence`"}, {Name: "file", Arguments: ""}} {
		job := f.task(say("done"))
		job.Command = &command
		job.Permit = func(_ context.Context, p agent.Permission) error {
			require.Equal(t, agent.Permission{Action: agent.ActionTemplate, Resources: []string{"echo ran-x > evidence"}}, p)
			return errors.New("no")
		}
		result, err := job.run()
		requireSentence(t, err, "not allowed")
		require.Empty(t, result.Session)
	}
	job := f.task(say("done"))
	job.Command, job.Permit = &agent.Invocation{Name: "shell", Arguments: "x"}, func(context.Context, agent.Permission) error { return nil }
	require.Equal(t, "done", job.succeed().Text)
}

func TestACommandsAgentWidensNothing(t *testing.T) {
	f := newFixture(t)
	job := f.task(callTool("read"), say("done")).with(agent.Everything, reporter("read"))
	job.Agent, job.Command = "careful", &agent.Invocation{Name: "lax"}
	job.succeed()
	require.NotContains(t, job.request(0).Tools, "webfetch")
	require.Equal(t, `by "", may edit: false`, job.request(1).Result())
}

func TestACommandInASubagentIsFollowedToItsEnd(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(nil)
	helper := f.task(callTool("read"), say("helped"))
	job := f.task(say("never")).with(agent.Everything, reporter("read"))
	job.Agent, job.Command, job.Prompt = "careful", &agent.Invocation{Name: "apart", Arguments: helper.marker}, agent.Text("context")
	shared.llm.Handle("Working directory: "+f.dir, model.Say("done"))
	require.Equal(t, "done", job.succeed().Text)
	require.Equal(t, `by "general", may edit: false`, helper.request(1).Result())
	require.NotContains(t, helper.request(0).Tools, "edit")
}

func TestAFolderThatLooksEscapedIsNeverTakenForAnother(t *testing.T) {
	f := newFixture(t).inOwnWorkspace(map[string]string{"a%41/AGENTS.md": "the right one", "aA/AGENTS.md": "the wrong one"})
	f.dir = filepath.Join(f.dir, "a%41")
	job := f.task(say("done"))
	if _, err := job.run(); f.oc.V1 {
		requireSentence(t, err, "rename it")
		return
	}
	require.Contains(t, job.request(0).Text(), "the right one")
}

func TestExpansions(t *testing.T) {
	for _, c := range []struct {
		template, arguments string
		want                []string
	}{
		{"no `shell` here!", "nor here", []string{}},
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
