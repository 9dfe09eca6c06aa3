// Package e2e_test drives the built server as a user would: a fake editor on
// one side, and the real OpenCode with a scripted model on the other.
//
// The tests share one OpenCode, of the version in OPENCODE_LSP_TEST_VERSION.
// Those with Core in their name are the ones that CI also runs against older releases.
package e2e_test

import (
	"context"
	"errors"
	"flag"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

// patience bounds every wait. It is met only when a test fails.
const patience = 45 * time.Second

var shared *testenv.Env

func TestMain(m *testing.M) {
	testenv.Program{}.Run(func() (err error) {
		// The tests mostly wait, so more of them than there are cores can run at once.
		if err := flag.Set("test.parallel", "4"); err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "opencode-lsp-e2e-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		binary, err := testenv.Build(dir)
		if err != nil {
			return err
		}
		if shared, err = testenv.NewEnv(binary, nil); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, shared.Close()) }()
		if err := shared.Start(); err != nil {
			return err
		}
		m.Run()
		return nil
	})
}

// ownEnv is for a test that must see OpenCode start, or must stop it.
func ownEnv(t *testing.T) *testenv.Env {
	t.Helper()
	env, err := testenv.NewEnv(shared.Binary, nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, env.Close()) })
	return env
}

// newUser returns a user with no editor yet. The project is the shop, unless the setup has files.
func newUser(t *testing.T, env *testenv.Env, setup testenv.Setup) *testenv.User {
	t.Helper()
	if setup.Files == nil {
		setup.Files = shop()
	}
	setup.Editor.Timeout = patience
	u := env.NewUser(t, setup)
	t.Cleanup(func() {
		require.NoError(t, u.Close())
		if env == shared && env.OpenCode.V1 { // it keeps tens of MB for each folder that it has seen
			require.NoError(t, env.OpenCode.Call(context.Background(), "POST", "/instance/dispose?directory="+url.QueryEscape(u.Dir), nil, nil))
		}
	})
	return u
}

// launch returns a user of the shared OpenCode, with their editor running.
func launch(t *testing.T, setup testenv.Setup) *testenv.User {
	t.Helper()
	return newUser(t, shared, setup).Launch()
}

// openShop starts an editor on the shop and any more files, with shop.go open.
func openShop(t *testing.T, options editor.Options, namesAndTexts ...string) (*testenv.User, *editor.Buffer) {
	t.Helper()
	u := launch(t, testenv.Setup{Editor: options, Files: shop(namesAndTexts...)})
	return u, u.Open("shop.go")
}

// inEach runs a test in parallel for each profile given, or else for all four.
func inEach(t *testing.T, test func(*testing.T, editor.Options), profiles ...editor.Profile) {
	t.Parallel()
	if profiles == nil {
		profiles = editor.Profiles()
	}
	for _, profile := range profiles {
		t.Run(string(profile), func(t *testing.T) {
			t.Parallel()
			test(t, editor.Options{Profile: profile})
		})
	}
}
