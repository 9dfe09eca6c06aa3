package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

// signInToConsole gives OpenCode an account at a Console of the test's, whose weekly allowance is nearly gone.
func signInToConsole(t *testing.T, env *testenv.Env) {
	const resets = "2099-01-02T03:04:00Z"
	mux := http.NewServeMux()
	allowance := func(percent int) model.Args {
		return model.Args{"status": "ok", "percent": percent, "resetsAt": resets}
	}
	serveJSON(mux, "/zen/go/v1/usage", model.Args{"usage": model.Args{"rolling": allowance(10), "weekly": allowance(93), "monthly": allowance(40)}})
	serveJSON(mux, "/api/policies/current-budgets", []model.Args{{
		"ruleID": "r", "limitDollars": 50, "spentDollars": 12.5, "scope": "each", "per": "set", "coverage": "all",
		"models": []string{}, "vendors": []string{}, "picked": false, "shared": false, "resetsAt": resets,
	}})
	console := httptest.NewServer(mux)
	t.Cleanup(console.Close)
	require.NoError(t, env.OpenCode.Call(t.Context(), "POST", "/api/credential", model.Args{
		"integrationID": "opencode", "value": model.Args{"type": "key", "key": "k", "metadata": model.Args{"server": console.URL, "orgID": "org"}},
	}, nil))
}

func TestCoreUsageIsOpenCodesOwn(t *testing.T) {
	t.Parallel()
	env := ownEnv(t)
	require.NoError(t, env.Start())
	hasQuotas := !env.OpenCode.V1 && !strings.HasPrefix(env.OpenCode.Version, "2.1.")
	u := newUser(t, env, testenv.Setup{Env: []string{"TZ=Asia/Tokyo"}, Editor: editor.Options{Profile: editor.VSCode, Settings: testenv.Settings{
		"actions": testenv.Settings{"review": testenv.Settings{"model": opencodetest.OtherModel}},
	}}})
	printed, err := u.Command("usage").Output()
	require.NoError(t, err)
	require.Regexp(t, "^OpenCode has counted nothing this month in .*\n\nOpenCode reports no usage limit for your providers.\n$", string(printed))
	if hasQuotas {
		signInToConsole(t, env)
	}

	b := u.Launch().Open("shop.go")
	u.Script(model.Reply{Text: "It halves.", Usage: model.Usage{Input: 10_000, Output: 2000}})
	for _, action := range []string{"explain", "explain", "review"} {
		b.Select("n / 2").Run(action, "")
		u.AwaitEnd()
	}
	u.Run("status")
	status := u.AwaitShown("OpenCode status")
	require.Regexp(t, `\| \w+ +\| test/main +\| +20,000 \| +0 \| +4,000 \| +\$0.12 \|\n\| +\| test/other +\| +10,000 .*\n\| +\| all +\| +30,000 \| +0 \| +6,000 \| +\$0.18 \|\n\n`, status)
	if !hasQuotas {
		require.Contains(t, status, "OpenCode reports no usage limit for your providers.")
		return
	}
	require.Contains(t, status, "- Your budget for all Console models has $37.50 of $50.00 left, until 2 Jan 12:04.\n")
	const warning = "OpenCode Go's weekly allowance has 7% left, until 2 Jan 12:04."
	u.AwaitTold(warning)
	require.Len(t, slices.DeleteFunc(u.State().Messages, func(m editor.Message) bool { return !strings.Contains(m.Text, "left, until") }), 1)
}
