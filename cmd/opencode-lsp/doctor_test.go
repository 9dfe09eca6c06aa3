package main

import (
	"strings"
	"testing"

	"opencode-lsp/internal/rig"
	"opencode-lsp/internal/rig/model"
	"opencode-lsp/internal/rig/sandbox"
)

func TestDoctor(t *testing.T) {
	binary, err := rig.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const secret = "hunter2"
	check := func(name string, stage *rig.Stage, settings rig.Settings, env []string, code int, want ...string) {
		t.Run(name, func(t *testing.T) {
			user := stage.NewUser(t, rig.Setup{Env: env})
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
	stage, err := rig.NewStage(binary, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stage.Close() })
	calls := stage.Model.Handle("", model.Say("Hello."))

	v := sandbox.Version()
	check("healthy", stage, nil, nil, 0, "ok OpenCode "+v+" (generation "+v[:1]+".x)", "ok Service started at 127.0.0.1:", "ok Model "+sandbox.Model, "Ready.")
	check("not installed", stage, nil, []string{"PATH=" + t.TempDir(), "HOME=" + t.TempDir(), "XDG_STATE_HOME=" + t.TempDir()}, 1, "FAIL OpenCode", "install")
	check("a mistake", stage, rig.Settings{"maxTasks": "two"}, nil, 1, `FAIL Settings Skipped "maxTasks" in `, "ok Model")
	check("unknown choices", stage, rig.Settings{"model": "test/gone", "actions": rig.Settings{
		"edit":    rig.Settings{"model": sandbox.OtherModel},
		"explain": rig.Settings{"model": sandbox.Model, "variant": "huge"},
		"fix":     rig.Settings{"model": sandbox.Model, "agent": "nobody"},
	}}, nil, 1, `FAIL Model OpenCode has no model "test/gone"`, "ok Model actions.edit: "+sandbox.OtherModel,
		`actions.explain: The model test/main has no variant "huge"`, `actions.fix: OpenCode has no agent "nobody"`)
	if len(calls.Requests()) > 0 {
		t.Error("a model was called")
	}
	if err := stage.Start(); err != nil {
		t.Fatal(err)
	}
	withPassword := strings.Replace(stage.OpenCode.URL, "//", "//opencode:"+secret+"@", 1)
	check("wrong password", stage, rig.Settings{"opencodeUrl": stage.OpenCode.URL}, []string{"OPENCODE_SERVER_PASSWORD=" + secret}, 1, "FAIL OpenCode", "OPENCODE_SERVER_PASSWORD")
	check("password in the URL", stage, rig.Settings{"opencodeUrl": withPassword}, []string{"OPENCODE_SERVER_PASSWORD="}, 1, "FAIL OpenCode")

	box, err := sandbox.New(sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	check("no model", &rig.Stage{Binary: binary, OpenCode: box}, nil, nil, 1, "ok Service", "FAIL Model", "opencode auth login")
}
