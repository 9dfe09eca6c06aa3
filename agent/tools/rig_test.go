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

// A rig is a task on a project, with a user who gives one reply to all.
type rig struct {
	*testing.T
	*Set
	root    string
	ws      projecttest.Buffers
	own     []rule
	reply   Reply
	prompts []Prompt
}

func newRig(t *testing.T, project files, own ...rule) *rig {
	r := &rig{T: t, root: projecttest.New(t, project), ws: projecttest.Buffers{}, own: own, reply: Once}
	cache := store.Dir(filepath.Join(t.TempDir(), "a cache"))
	r.Set = NewSet(&Gate{Mode: config.Build, Grants: OpenGrants(cache.Sub("grants"), r.root)}, nil, scratch.NewPool(cache.Sub("scratch")))
	r.nextTask()
	t.Cleanup(func() { r.Close(); r.pool.Close() })
	return r
}

func (r *rig) nextTask() {
	r.Close()
	r.prompts = nil
	r.Set = NewSet(&Gate{Root: r.root, Mode: r.gate.Mode, Grants: r.gate.Grants, Ask: func(_ context.Context, p Prompt) Reply {
		r.prompts = append(r.prompts, p)
		return r.reply
	}}, workspace.NewDraft(r.ws), r.pool)
}

func (r *rig) rules(action, resource string) (effect agent.Effect) {
	for _, rule := range append([]rule{{agent.ActionRead, "*.env", agent.Ask}}, r.own...) {
		prefix, isPrefix := strings.CutSuffix(rule.pattern, "*")
		suffix, isSuffix := strings.CutPrefix(rule.pattern, "*")
		if rule.action == action && (rule.pattern == resource || isPrefix && strings.HasPrefix(resource, prefix) || isSuffix && strings.HasSuffix(resource, suffix)) {
			effect = rule.effect
		}
	}
	return effect
}

func (r *rig) open(name, content string) {
	r.ws[filepath.Join(r.root, name)] = content
}

func (r *rig) call(tool string, a args) (string, error) {
	raw, err := json.Marshal(a)
	require.NoError(r, err)
	return r.Tools(tool)[0].Call(r.Context(), r.rules, raw)
}

func (r *rig) ok(tool string, a args) string {
	r.Helper()
	out, err := r.call(tool, a)
	require.NoError(r, err)
	return out
}

func (r *rig) fails(tool string, a args, message string) {
	r.Helper()
	_, err := r.call(tool, a)
	assert.ErrorContains(r, err, message, "%s %v", tool, a)
}

func (r *rig) sh(command string) string {
	r.Helper()
	return r.ok("shell", args{"command": command})
}

// changes returns the draft as "base => text" by name.
func (r *rig) changes() files {
	found := files{}
	for _, c := range r.draft.Changes() {
		name, _ := workspace.Rel(r.root, c.Path)
		found[name] = c.Base + " => " + c.Text
	}
	return found
}

// keepsDisk checks, at the end of the test, that the user's files are as they are now.
func (r *rig) keepsDisk() {
	before := projecttest.Read(r, filepath.Dir(r.root))
	r.Cleanup(func() { assert.Equal(r, before, projecttest.Read(r, filepath.Dir(r.root))) })
}
