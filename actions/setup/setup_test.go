package setup_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/backend"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/actions/setup"
	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/fake"
)

// A hub has one provider, to which the user signs in on a page.
type hub struct {
	agent.Agent
	agent.Authenticator
	page     string
	approved chan struct{}
}

func (hub) Connect(context.Context, func()) (agent.Info, error) { return agent.Info{}, nil }

func (hub) Providers(context.Context, string) ([]agent.Provider, error) {
	return []agent.Provider{{ID: "hub", Name: "Hub", Methods: []agent.LoginMethod{{Label: "Key", NeedsKey: true}, {Label: "Browser"}}}}, nil
}

func (h hub) SignIn(ctx context.Context, _ string, login agent.Login) error {
	if err := login.Open(ctx, h.page, "Enter the code 12-34."); err != nil {
		return err
	}
	select {
	case <-h.approved:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type outcome struct {
	provider string
	err      error
}

// signIn picks the last option of each question, and returns once the sign-in waits or has ended.
func signIn(t *testing.T, h hub) (*fake.Engine, *setup.Guide, <-chan outcome) {
	e, ended := fake.New(t), make(chan outcome, 1)
	e.OnAsk = func(q editor.Question) ([]string, error) { return q.Options[len(q.Options)-1:], nil }
	pool := &backend.Pool{Driver: fake.Driver(h), Settings: e.Settings, Display: e.Editor, Connected: func(agent.Agent, string, agent.Info) error { return nil }}
	g := &setup.Guide{Backends: pool, Questions: e.Questions, Editor: e.Editor}
	go func() {
		provider, err := g.SignIn(t.Context(), document.Workspace(e.Root), "")
		ended <- outcome{provider, err}
	}()
	synctest.Wait()
	return e, g, ended
}

func TestABrowsersSignInShowsItsPageAndCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hub{page: "https://hub.invalid/device", approved: make(chan struct{})}
		e, g, ended := signIn(t, h)
		require.Equal(t, []string{h.page}, e.Seen().Browsed)
		require.Contains(t, e.Seen().Messages, "Sign in at https://hub.invalid/device Enter the code 12-34.")
		_, err := g.SignIn(t.Context(), document.Workspace(e.Root), "")
		require.ErrorContains(t, err, "still under way")
		close(h.approved)
		require.Equal(t, outcome{provider: "hub"}, <-ended)
		require.Empty(t, g.Offers())
	})
}

func TestASignInEndsWhenCancelledOrLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hub{page: "https://hub.invalid/device"}
		_, g, ended := signIn(t, h)
		require.False(t, g.Cancel("a task's id"))
		require.True(t, g.Cancel(""))
		require.Equal(t, outcome{}, <-ended)

		_, _, ended = signIn(t, h)
		require.ErrorContains(t, (<-ended).err, "given up after 15 minutes")
	})
}

func TestOnlyAWebPageIsOpened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _, ended := signIn(t, hub{page: "file:///a/program"})
		require.ErrorContains(t, (<-ended).err, "not a web page")
		require.Empty(t, e.Seen().Browsed)
	})
}
