package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
)

func listen(t *testing.T, network, address string) string {
	listener, err := (&net.ListenConfig{}).Listen(context.Background(), network, address)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	return listener.Addr().String()
}

func TestTheSandboxReachesOurListenersOnlyWithTheNetwork(t *testing.T) {
	sandboxtest.Use(t, sandbox.Bubblewrap)
	f := newFixture(t, files{"dial.py": `import socket, sys
for to in sys.argv[1:]:
    host, _, port = to.partition(":")
    s = socket.socket(socket.AF_INET if port else socket.AF_UNIX)
    print("refused" if s.connect_ex((host, int(port)) if port else to.replace("@", "\0")) else "reached")
`})
	dir, err := os.MkdirTemp("", "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	line := fmt.Sprint("python3 dial.py ", listen(t, "tcp", "127.0.0.1:0"), " ", listen(t, "unix", filepath.Join(dir, "s")))
	abstract := listen(t, "unix", "@"+filepath.Base(dir))
	f.reply = policy.Wider
	assert.Equal(t, "refused\nrefused\nrefused\nExit code 0.", f.sh(line+" "+abstract))
	assert.Contains(t, f.sh(fmt.Sprint("test -e /proc/", os.Getpid(), "/exe")), "Exit code 1.\n"+sandboxLacks)
	assert.Equal(t, f.root+"\nExit code 0.", f.sh("pwd -P; sleep 600 &"))
	assert.Len(t, f.prompts, 1)
	for range 2 {
		assert.Equal(t, "reached\nrefused\nExit code 0.", f.ok("shell", args{"command": line, "network": true}))
	}
	require.Len(t, f.prompts, 3)
	assert.Equal(t, policy.Prompt{Message: f.prompts[2].Message, Command: line}, f.prompts[2], "the network always asks")
}

func TestTheSandboxTakesNoToolsTemporaryFilesForTheUsers(t *testing.T) {
	sandboxtest.Use(t, sandbox.Bubblewrap)
	earlier, err := os.MkdirTemp("", "runner-of-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(earlier)) })
	projecttest.Write(t, earlier, files{"current": "-> 0", "0/data": "1\n"})
	f := newFixture(t, files{"check": "#!/bin/sh\ncd " + earlier + " && rm -rf 0 && mkdir -p 1/venv && echo > 1/venv/a && ln -sfn 1 current\n"})
	f.sh("./check")
	assert.Equal(t, Report{Ran: true, Checks: []Check{{Command: "./check"}}}, f.Report())
	f.sh("sh " + earlier + "/1/venv/a")
	assert.Contains(t, f.Report().Private, earlier+"/1/venv/a", "packages there count once a line uses them")
}

func TestAToolsCountersAmongMovedSettingsPutNoCheckInDoubt(t *testing.T) {
	sandboxtest.Use(t, sandbox.Bubblewrap)
	home := projecttest.New(t, files{"config/go/telemetry/count": "1\n"})
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home+"/config")
	f := newFixture(t, files{"check": "#!/bin/sh\necho 2 > \"$XDG_CONFIG_HOME/go/telemetry/count\"\n"})
	f.sh("./check")
	assert.Equal(t, Report{Ran: true, Checks: []Check{{Command: "./check"}}}, f.Report())
}

func TestTheSandboxHidesCredentialsAndDeniedFilesAndKeepsTheRest(t *testing.T) {
	sandboxtest.Use(t, sandbox.Bubblewrap)
	home := projecttest.New(t, files{
		".ssh/id": "hush", ".aws/credentials": "hush", ".netrc": "hush", ".config/gh/hosts.yml": "hush", ".local/share/opencode/auth.json": "hush", ".someday/state": "hush",
		".cargo/credentials.toml": "hush", ".cache/opencode-lsp/results/1": "hush", ".npmrc": "fund=false\n//example.invalid/:_authToken=hush\n", "taxes/2024/return": "hush",
		".gnupg/private-keys-v1.d/a": "hush", ".someday/py/pyvenv.cfg": "open", ".cargo/bin/tool": "open", ".cache/go-build/a": "open", "envs/a/pyvenv.cfg": "open", "code/app/a": "open", "code/app/.gitignore": "private\n.envrc\n",
		"code/app/private/deep/a": "hush", "code/app/.envrc": "hush", "code/app/.env": "hush", "code/other/a": "hush", "code/lib/a": "open",
	})
	projecttest.Commit(t, home)
	t.Setenv("HOME", home)
	t.Setenv("GNUPGHOME", home+"/.gnupg")
	t.Setenv("GH_CONFIG_DIR", home+"/.config/gh")
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GOCACHE"} {
		t.Setenv(name, "")
	}
	f := newFixture(t, nil)
	f.root = filepath.Join(home, "code/app")
	f.nextTask()
	before := projecttest.Read(t, home)
	written := policy.Written{Evaluator: policy.Evaluator{Shell: agent.ActionShell, Bases: []string{""}}, Lists: [][]policy.Rule{{
		{Action: "*", Resource: "*", Effect: "allow"}, {Action: "external_directory", Resource: "*", Effect: "ask"}, {Action: "read", Resource: "*.env", Effect: "ask"},
		{Action: "read", Resource: "private/*", Effect: "deny"}, {Action: "read", Resource: home + "/taxes/*", Effect: "deny"}, {Action: "external_directory", Resource: home + "/code/o*", Effect: "deny"},
	}}}
	run := func(line string) string {
		raw, err := json.Marshal(args{"command": line})
		require.NoError(t, err)
		out, err := f.Tools("shell")[0].Call(policy.WithWritten(t.Context(), written), written.Evaluator.Rules(written.Lists...), raw)
		require.NoError(t, err)
		return out.String()
	}
	f.reply = policy.Wider
	assert.NotContains(t, run("cd; grep -r hush .; git log -p"), "hush")
	assert.Equal(t, "./.cache/go-build/a ./.cargo/bin/tool ./.someday/py/pyvenv.cfg ./code/app/a ./code/lib/a ./envs/a/pyvenv.cfg fund=false Exit code 0.",
		strings.Join(strings.Fields(run("cd; grep -rl open . | LC_ALL=C sort; cat ~/.npmrc")), " "))
	run("cd; echo 2 | tee .cache/go-build/b new; rm -r envs")
	assert.Equal(t, "2\n2\nExit code 0.", run("cd; cat .cache/go-build/b new"))
	f.nextTask()
	assert.Equal(t, "2\nopenExit code 0.", strings.Replace(run("cd; cat .cache/go-build/b envs/a/*; test ! -e new"), "open\n", "open", 1), "only build caches outlive a task")
	assert.Empty(t, f.prompts, "OpenCode's default of asking about outside paths is not the user's rule")
	assert.Equal(t, before, projecttest.Read(t, home))
}
