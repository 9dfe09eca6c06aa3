package policy

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/store"
)

func TestAYesLastsForAStepInTheUsersSessionButNeverForCode(t *testing.T) {
	asked, root := 0, t.TempDir()
	g := &Gate{Root: root, Mode: config.Build, Grants: OpenGrants(store.Dir(t.TempDir()), root), Ask: func(context.Context, Prompt) Reply { asked++; return Always }}
	rules := func(_, line string) agent.Effect {
		if strings.HasPrefix(line, "debug evaluate os.") {
			return agent.Deny
		} else if line == "debug out" {
			return agent.Ask
		}
		return agent.Allow
	}
	for _, c := range []struct {
		Control
		asks int
	}{{Control{Verb: "over"}, 1}, {Control{Verb: "over", Code: "n > 1"}, 2}, {Control{Verb: "evaluate", Code: "n"}, 2}, {Control{Verb: "out"}, 2}} {
		asked = 0
		require.NoError(t, g.Control(t.Context(), rules, c.Control))
		require.NoError(t, g.Control(t.Context(), rules, c.Control))
		require.Equal(t, c.asks, asked, c.Control)
	}
	require.ErrorContains(t, g.Control(t.Context(), rules, Control{Verb: "evaluate", Code: "os.remove(p)"}), "rules deny")
	g.Mode = config.Plan
	require.ErrorIs(t, g.Control(t.Context(), rules, Control{Verb: "over"}), errPlan)
}
