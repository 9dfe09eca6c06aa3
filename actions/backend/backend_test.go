package backend

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/config"
)

type bareAgent struct{ agent.Agent }

func (bareAgent) Connect(context.Context, func()) (agent.Info, error) {
	return agent.Info{Version: "9"}, nil
}

func TestWorkspacesShareAnAgentUntilTheSettingsNameAnother(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	var made []string
	p := &Pool{Settings: config.NewStore(nil, func(config.Problem) {}), Connected: func(agent.Agent, string, agent.Info) error { return nil }}
	p.Driver.New = func(_, url string) agent.Agent {
		made = append(made, url)
		return bareAgent{}
	}
	require.True(t, p.Add("/a"))
	require.False(t, p.Add("/a"))
	require.Empty(t, made, "opening a folder contacts nothing")
	for _, root := range []string{"/a", "/b"} {
		_, err := p.Connect(t.Context(), root, nil)
		require.NoError(t, err)
	}
	p.Settings.SetEditor([]byte(`{"opencodeUrl": "http://127.0.0.1:1"}`))
	_, err := As[agent.Steerer](t.Context(), p, "/a")
	require.ErrorContains(t, err, "cannot do that")
	require.Equal(t, []string{"", "http://127.0.0.1:1"}, made)
	require.Equal(t, "9", p.Known("/b").Info.Version)
}
