package tools

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/project/projecttest"
)

func TestRealRunnersTestUnsavedText(t *testing.T) {
	for command, c := range map[string]struct {
		project                         files
		source, unsaved, test, testText string
	}{
		"go test ./...": {
			files{"go.mod": "module m\n\ngo 1.22\n", "add.go": "package m\n"},
			"add.go", "package m\n\nfunc Add(a, b int) int { return a - b }\n",
			"add_test.go", "package m\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
		},
		// The test reaches the source through a workspace's link, and the runner is an installed program.
		"npm test": {
			files{"package.json": `{"scripts": {"test": "runner"}}`, ".gitignore": "node_modules\n", "packages/add/index.js": "", "node_modules/@my/add": "-> ../../packages/add",
				"node_modules/.bin/runner": "-> ../runner/cli.js", "node_modules/runner/cli.js": "#!/usr/bin/env node\nrequire(process.cwd() + '/test.js')\n"},
			"packages/add/index.js", "module.exports = (a, b) => a - b\n",
			"test.js", "require('assert').equal(require('@my/add')(1, 2), 3)\n",
		},
	} {
		t.Run(command, func(t *testing.T) {
			t.Setenv("npm_config_update_notifier", "false")
			f := newFixture(t, c.project)
			f.keepsDisk()
			f.open(c.source, c.unsaved)
			expect := func(want Ran) {
				ran, _ := f.LastCommand()
				assert.Equal(t, want, ran)
			}
			f.ok("write", args{"path": c.test, "content": c.testText})
			assert.Regexp(t, "FAIL: TestAdd|-1 == 3", f.sh(command))
			f.ok("edit", args{"path": c.source, "oldString": "a - b", "newString": "a + b"})
			expect(Ran{Command: command, ExitCode: 1, Stale: true})
			assert.Contains(t, f.sh(command), "Exit code 0.")
			expect(Ran{Command: command})
			assert.Len(t, f.changes(), 2)
		})
	}
}

func TestACommandsChangesJoinTheDraft(t *testing.T) {
	f := newFixture(t, files{"disk": "1\n", "typed": "0\n", "crlf": "1\r\n", "locked": "1\n", "gone": "1\n", "bin": "\x00", "build/own": "", ".gitignore": "*.tmp\nbuilt/\n", "old.tmp": "1\n"},
		rule{agent.ActionEdit, "locked", agent.Deny})
	f.keepsDisk()
	f.open("typed", "1\n")
	f.open("crlf", "1\n2\n")
	assert.Equal(t, "1\r\n2\r\n1\nExit code 0.", f.sh("cat crlf old.tmp; touch bin disk"))
	out := f.sh(`for f in disk typed locked new build/new x.tmp old.tmp; do echo 2 > $f; done; rm gone
		mkdir built dist; echo 2 | tee built/x dist/x cover.out; printf '\0' > app; pwd > where`)
	assert.Contains(t, out, "deny editing locked")
	assert.Contains(t, f.prompts[len(f.prompts)-1].Message, "delete gone")
	assert.Equal(t, files{"disk": "1\n => 2\n", "typed": "1\n => 2\n", "new": " => 2\n", "build/new": " => 2\n", "gone": "1\n => ", "where": " => " + f.root + "\n"}, f.changes())
	ran, _ := f.LastCommand()
	assert.True(t, ran.Stale, "the change to locked is not delivered")
	assert.Equal(t, "1\n2\n2\n2\napp\nExit code 0.", f.sh("cat locked disk dist/x old.tmp; ls app"))

	f.nextTask()
	f.gate.Ask = func(_ context.Context, p policy.Prompt) policy.Reply {
		if strings.Contains(p.Message, "wants to delete") {
			return policy.Reject
		}
		return policy.Once
	}
	assert.Contains(t, f.sh("rm disk"), "did not allow")
	assert.Equal(t, "1\n1\n1\nbin build built crlf disk gone locked old.tmp typed x.tmp\nExit code 0.", f.sh("cat disk typed old.tmp; echo *"))
	assert.Contains(t, f.ok("shell", args{"command": "echo 2 > disk; sleep 60", "timeout": 300}), "timeout")
	assert.Equal(t, "1\nExit code 0.", f.sh("cat disk"))
	assert.Contains(t, f.sh("for i in $(seq 600); do echo > f$i; done"), "at most 500 files")
	assert.Empty(t, f.changes())
}

func TestOrdinaryCommandsCannotReachTheUsersFiles(t *testing.T) {
	f := newFixture(t, files{"a": "1\n", "sub/b": "1\n", "../outside": "1\n", "out": "-> ../outside", ".gitignore": "node_modules\n", "node_modules/p/i.js": "1\n", "node_modules/.cache/c": "1\n"})
	projecttest.Write(t, f.root, files{"absolute": "-> " + f.root + "/a"})
	projecttest.Commit(t, f.root)
	f.keepsDisk()
	t.Setenv("GIT_DIR", f.root+"/.git")
	t.Setenv("OPENCODE_SERVER_PASSWORD", "hush")
	f.open("node_modules/p/i.js", "typed\n")
	assert.NotContains(t, f.sh("env"), "hush")
	assert.Equal(t, f.root+"/sub\nExit code 0.", f.ok("shell", args{"command": "pwd", "workdir": "sub"}))
	escaped := strings.ReplaceAll(f.root, " ", `\ `)
	for _, line := range []string{"echo 2 > absolute", "echo 2 > out", "git commit --allow-empty -m x", `cd "` + f.root + `" && echo 3 > a`, "echo 4 > " + escaped + "/sub/b",
		"mkdir -p node_modules/.cache && echo 2 > node_modules/.cache/c", "rm -rf node_modules/*"} {
		f.sh(line)
	}
	assert.Equal(t, files{"a": "1\n => 3\n", "sub/b": "1\n => 4\n"}, f.changes())
	f.nextTask()
	assert.Equal(t, "1\n1\nExit code 0.", f.sh("cat absolute node_modules/p/i.js"))
}

func TestAMoveIsARenameWhereverItLeads(t *testing.T) {
	const source = "package a\n\nvar x = 1\n"
	f := newFixture(t, files{"src/builder/a.go": source, "src/builder/empty": "", "run.sh": "#!/bin/sh\r\n", ".gitignore": "hidden/\n*.tmp\nvendor\n", "old.tmp": "1\n", "vendor/p/i": ""},
		rule{agent.ActionEdit, "locked", agent.Deny})
	f.keepsDisk()
	moves := func() files {
		found := files{}
		for _, c := range f.draft.Changes() {
			if c.Created {
				found[strings.TrimPrefix(c.From, f.root+"/")] = strings.TrimPrefix(c.Path, f.root+"/")
			}
		}
		return found
	}
	for _, to := range []string{"src/build", "coverage", "hidden", "vendor/q", "plain"} {
		f.nextTask()
		assert.NotContains(t, f.sh("mv src/builder "+to), "Left out")
		assert.Equal(t, files{"src/builder/a.go": to + "/a.go", "src/builder/empty": to + "/empty"}, moves())
		assert.Len(t, f.changes(), 4)
		assert.Len(t, f.prompts, 1, "only the command asks")
		assert.Equal(t, source+"Exit code 0.", f.sh("cat "+to+"/a.go"))
	}

	f.nextTask()
	assert.Contains(t, f.sh("mv src/builder out; echo 'var y = 2' >> out/a.go; echo b > out/b.go; mkdir hidden; echo c > hidden/c.go; echo > x.log"), "should get): hidden/c.go, out/b.go")
	assert.Equal(t, " => "+source+"var y = 2\n", f.changes()["out/a.go"])
	assert.Contains(t, f.prompts[1].Message, "rename src/builder/a.go to out/a.go")
	assert.Equal(t, "Exit code 0.", f.sh("true"))

	f.nextTask()
	f.sh("mkdir bin; mv run.sh bin/")
	info, err := os.Stat(filepath.Join(f.root, "run.sh"))
	require.NoError(t, err)
	moved := f.draft.Changes()[0]
	assert.Equal(t, []any{info.Mode().Perm(), "#!/bin/sh\r\n"}, []any{moved.Mode, moved.Like})

	for _, to := range []string{"locked", "old.tmp"} {
		f.nextTask()
		assert.Contains(t, f.sh("mv run.sh "+to), "Changes dropped")
		assert.Empty(t, f.changes(), "half a move")
	}
	f.sh("mkdir hidden; cp run.sh hidden")
	f.sh("cp run.sh vendor; rm run.sh")
	assert.Equal(t, files{"run.sh": "#!/bin/sh\n => "}, f.changes(), "neither an earlier build's copy nor an installed one is a move")
}

func TestTheVerdictIsOfTheWholeLineAndTheDeliveredText(t *testing.T) {
	f := newFixture(t, files{"locked": "1\n", "a": "1\n"}, rule{agent.ActionEdit, "locked", agent.Deny})
	f.gate.Ask = func(_ context.Context, p policy.Prompt) policy.Reply {
		if strings.Contains(p.Message, "wants to delete") {
			return policy.Reject
		}
		return policy.Once
	}
	for _, want := range []Ran{
		{Command: "(exit 3) 2>&1 | tail -30", ExitCode: 3},
		{Command: "yes | head -1", Cut: true},
		{Command: "false || true"},
		{Command: "echo 2 > locked", Stale: true},
		{Command: "rm a", Stale: true},
		{Command: "for i in $(seq 600); do echo > f$i; done", Stale: true},
		{Command: "echo 2 > a"},
	} {
		f.sh(want.Command)
		ran, _ := f.LastCommand()
		assert.Equal(t, want, ran)
	}
}

func TestAnInstallGetsItsOwnPackages(t *testing.T) {
	f := newFixture(t, files{".gitignore": "node_modules\n", "web/node_modules/p/i.js": "1\n"})
	f.keepsDisk()
	assert.Equal(t, "Exit code 0.", f.sh("yarn() { echo 2 > node_modules/p/i.js; }; cd web && yarn"))
}
