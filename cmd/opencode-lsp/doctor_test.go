package main

import (
	"strings"
	"testing"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/model"
	"opencode-lsp/internal/testenv/opencodetest"
)

func TestDoctor(t *testing.T) {
	binary, err := testenv.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const secret = "hunter2"
	check := func(name string, stage *testenv.Env, settings testenv.Settings, env []string, code int, want ...string) {
		t.Run(name, func(t *testing.T) {
			user := stage.NewUser(t, testenv.Setup{Env: env})
			user.WriteSettings(settings)
			cmd := user.Command("doctor")
			out, _ := cmd.CombinedOutput()
			report := strings.Join(strings.Fields(string(out)), " ")
			if got := cmd.ProcessState.ExitCode(); got != code {
				t.Errorf("exit code %d, want %d", got, code)
			}
			for _, part := range want {
				if !strings.Contains(report, part) {
					t.Errorf("no %q", part)
				}
			}
			if password := stage.OpenCode.Password(); strings.Contains(report, secret) || password != "" && strings.Contains(report, password) {
				t.Error("a password was printed")
			}
			t.Logf("the report:\n%s", out)
		})
	}
	stage, err := testenv.NewEnv(binary, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stage.Close() })
	calls := stage.Model.Handle("", model.Say("Hello."))

	v := opencodetest.Version()
	check("healthy", stage, nil, nil, 0, "ok OpenCode "+v+" (generation "+v[:1]+".x)", "ok Service started at 127.0.0.1:", "ok Model "+opencodetest.Model, "Ready.")
	check("not installed", stage, nil, []string{"PATH=" + t.TempDir(), "HOME=" + t.TempDir(), "XDG_STATE_HOME=" + t.TempDir()}, 1, "FAIL OpenCode", "install")
	check("a misspelled level", stage, nil, []string{"OPENCODE_LSP_SANDBOX=landlok"}, 0, `OPENCODE_LSP_SANDBOX="landlok" is ignored`, "Ready.")
	check("no sandbox", stage, nil, []string{"OPENCODE_LSP_SANDBOX=off"}, 0, "note Commands run in a copy of the project, with your rights", "Unset it.", "Ready.")
	check("a mistake", stage, testenv.Settings{"maxTasks": "two"}, nil, 1, `FAIL Settings Skipped "maxTasks" in `, "ok Model")
	check("unknown choices", stage, testenv.Settings{"model": "test/gone", "actions": testenv.Settings{
		"edit":    testenv.Settings{"model": opencodetest.OtherModel},
		"explain": testenv.Settings{"model": opencodetest.Model, "variant": "huge"},
		"fix":     testenv.Settings{"model": opencodetest.Model, "agent": "nobody"},
	}}, nil, 1, `FAIL Model OpenCode has no model "test/gone"`, "ok Model actions.edit: "+opencodetest.OtherModel,
		`actions.explain: The model test/main has no variant "huge"`, `actions.fix: OpenCode has no agent "nobody"`)
	if len(calls.Requests()) > 0 {
		t.Error("a model was called")
	}
	if err := stage.Start(); err != nil {
		t.Fatal(err)
	}
	withPassword := strings.Replace(stage.OpenCode.URL, "//", "//opencode:"+secret+"@", 1)
	check("wrong password", stage, testenv.Settings{"opencodeUrl": stage.OpenCode.URL}, []string{"OPENCODE_SERVER_PASSWORD=" + secret}, 1, "FAIL OpenCode", "OPENCODE_SERVER_PASSWORD")
	check("password in the URL", stage, testenv.Settings{"opencodeUrl": withPassword}, []string{"OPENCODE_SERVER_PASSWORD="}, 1, "FAIL OpenCode")

	box, err := opencodetest.New(opencodetest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	check("no model", &testenv.Env{Binary: binary, OpenCode: box}, nil, nil, 1, "ok Service", "FAIL Model", "opencode auth login")

	free, err := opencodetest.New(opencodetest.Options{Config: map[string]any{"disabled_providers": []string{}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = free.Close() })
	check("the free tier", &testenv.Env{Binary: binary, OpenCode: free}, nil, []string{"OPENCODE_DISABLE_FREE_MODELS=0"}, 1,
		"FAIL Model Your default model is of the free tier.", "refuses", "opencode auth login")
}
