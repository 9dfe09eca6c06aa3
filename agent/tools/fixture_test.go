package tools

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/scratch"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/workspace"
)

type (
	files = projecttest.Files
	args  = map[string]any
)

type rule struct {
	action, pattern string // a pattern may start or end with *
	effect          agent.Effect
}

// A fixture is a task on a project, with a user who gives one reply to all.
type fixture struct {
	*testing.T
	*Set
	root    string
	ws      projecttest.Buffers
	own     []rule
	reply   policy.Reply
	prompts []policy.Prompt
}

func newFixture(t *testing.T, project files, own ...rule) *fixture {
	f := &fixture{T: t, root: projecttest.New(t, project), ws: projecttest.Buffers{}, own: own, reply: policy.Once}
	cache := store.Dir(filepath.Join(t.TempDir(), "a cache"))
	f.Set = NewSet(&policy.Gate{Mode: config.Build, Grants: policy.OpenGrants(cache.Sub("grants"), f.root)}, nil, scratch.NewPool(cache.Sub("scratch")))
	f.nextTask()
	t.Cleanup(func() { f.Close(); f.pool.Close() })
	return f
}

func (f *fixture) nextTask() {
	f.Close()
	f.prompts = nil
	f.Set = NewSet(&policy.Gate{Root: f.root, Mode: f.gate.Mode, Grants: f.gate.Grants, Ask: func(_ context.Context, p policy.Prompt) policy.Reply {
		f.prompts = append(f.prompts, p)
		return f.reply
	}}, workspace.NewDraft(f.ws), f.pool)
}

func (f *fixture) rules(action, resource string) (effect agent.Effect) {
	for _, rule := range append([]rule{{agent.ActionRead, "*.env", agent.Ask}}, f.own...) {
		prefix, isPrefix := strings.CutSuffix(rule.pattern, "*")
		suffix, isSuffix := strings.CutPrefix(rule.pattern, "*")
		if rule.action == action && (rule.pattern == resource || isPrefix && strings.HasPrefix(resource, prefix) || isSuffix && strings.HasSuffix(resource, suffix)) {
			effect = rule.effect
		}
	}
	return effect
}

func (f *fixture) confirmAutoMode() {
	gate := &policy.Gate{Root: f.root, Mode: config.Auto, Grants: f.gate.Grants, Ask: func(context.Context, policy.Prompt) policy.Reply { return policy.Always }}
	require.NoError(f, gate.Command(f.Context(), func(string, string) agent.Effect { return agent.Allow }, policy.Command{Line: "true", Folder: f.root}))
}

func (f *fixture) open(name, content string) {
	f.ws[filepath.Join(f.root, name)] = content
}

func (f *fixture) call(tool string, a args) (string, error) {
	raw, err := json.Marshal(a)
	require.NoError(f, err)
	content, err := f.Tools(tool)[0].Call(f.Context(), f.rules, raw)
	return content.String(), err
}

func (f *fixture) ok(tool string, a args) string {
	f.Helper()
	out, err := f.call(tool, a)
	require.NoError(f, err)
	return out
}

func (f *fixture) fails(tool string, a args, message string) {
	f.Helper()
	_, err := f.call(tool, a)
	assert.ErrorContains(f, err, message, "%s %v", tool, a)
}

func (f *fixture) sh(command string) string {
	f.Helper()
	return f.ok("shell", args{"command": command})
}

// changes returns the draft as "base => text" by name.
func (f *fixture) changes() files {
	found := files{}
	for _, c := range f.draft.Changes() {
		name, _ := workspace.Rel(f.root, c.Path)
		found[name] = c.Base + " => " + c.Text
	}
	return found
}

// keepsDisk checks, at the end of the test, that the user's files are as they are now.
func (f *fixture) keepsDisk() {
	before := projecttest.Read(f, filepath.Dir(f.root))
	f.Cleanup(func() { assert.Equal(f, before, projecttest.Read(f, filepath.Dir(f.root))) })
}
