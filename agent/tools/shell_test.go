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
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
)

func TestACommandsChangesJoinTheDraft(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
		f := newFixture(t, files{"disk": "1\n", "typed": "0\n", "crlf": "1\r\n", "locked": "1\n", "gone": "1\n", "bin": "\x00", "build/own": "", ".gitignore": "*.tmp\nbuilt/\n", "old.tmp": "1\n"},
			rule{agent.ActionEdit, "locked", agent.Deny})
		f.keepsDisk()
		f.open("typed", "1\n")
		f.open("crlf", "1\n2\n")
		assert.Equal(t, "1\r\n2\r\n1\nExit code 0.", f.sh("cat crlf old.tmp; touch bin disk"))
		out := f.sh(`for f in disk typed locked new build/new x.tmp old.tmp; do echo 2 > $f; done; rm gone
		mkdir built dist; echo 2 | tee built/x dist/x cover.out; cp /bin/true app; pwd > where`)
		assert.Contains(t, out, "deny editing locked")
		assert.Contains(t, f.prompts[len(f.prompts)-1].Message, "delete gone")
		assert.Equal(t, files{"disk": "1\n => 2\n", "typed": "1\n => 2\n", "new": " => 2\n", "build/new": " => 2\n", "gone": "1\n => ", "where": " => " + f.root + "\n"}, f.changes())
		assert.Equal(t, []string{"locked"}, f.Report().Lost)
		assert.Equal(t, "1\n2\n2\n2\napp\nExit code 0.", f.sh("cat locked disk dist/x old.tmp; ls app"))

		f.nextTask()
		f.gate.Ask = func(_ context.Context, p policy.Prompt) policy.Reply {
			if strings.Contains(p.Message, "wants to delete") {
				return policy.Reject
			}
			return policy.Once
		}
		assert.Contains(t, f.sh("rm disk"), "did not allow")
		assert.Equal(t, "1\n1\n1\nbin build crlf disk gone locked old.tmp typed\nExit code 0.", f.sh("cat disk typed old.tmp; echo *"))
		assert.Contains(t, f.ok("shell", args{"command": "echo 2 > disk; sleep 60", "timeout": 300}), "timeout")
		assert.Equal(t, "1\nExit code 0.", f.sh("cat disk"))
		assert.Contains(t, f.sh("for i in $(seq 600); do echo > f$i; done"), "at most 500 files")
		assert.Empty(t, f.changes())
	})
}

func TestOrdinaryCommandsCannotReachTheUsersFiles(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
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
		for _, line := range []string{"echo 2 > absolute", "echo 2 > out", "git commit -am x", "git commit --allow-empty -m x", `cd "` + f.root + `" && echo 3 > a`, "echo 4 > " + escaped + "/sub/b",
			"mkdir -p node_modules/.cache && echo 2 > node_modules/.cache/c", "rm -rf node_modules/*"} {
			f.sh(line)
		}
		assert.Equal(t, files{"a": "1\n => 3\n", "sub/b": "1\n => 4\n"}, f.changes())
		f.nextTask()
		assert.Equal(t, "1\ntyped\nExit code 0.", f.sh("cat absolute node_modules/p/i.js"))
	})
}

func TestAMoveIsARenameWhereverItLeads(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, level sandbox.Level) {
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
	})
}

func TestChecksAreJudgedOneByOneOnTheFinalText(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"locked": "1\n", "a": "1\n", "sub/b": "", "check": "#!/bin/sh\necho checked; exit $1\n", "fix": "#!/bin/sh\necho 3 > a\n"}, rule{agent.ActionEdit, "locked", agent.Deny})
		fails, passes := Check{Command: "./check 3", ExitCode: 3}, Check{Command: "./check 0"}
		stale := func(c Check) Check { c.Stale = true; return c }
		for lines, want := range map[string][]Check{
			"./check 3; echo $?":                  {fails},
			"./check 3 ## ls":                     {fails},
			"./check 3 || true":                   {fails},
			"! ./check 3":                         {fails},
			"if ./check 3; then :; fi":            {fails},
			"echo $(./check 3)":                   {fails},
			"(./check 3; :) | tail":               {fails},
			"bash -c -- './check 3; echo done'":   {fails},
			"timeout 9 sh -c './check 3; ls'":     {{Command: "timeout 9 sh -c './check 3; ls'", Masked: true}},
			"eval './check 3 || :'; ls":           {{Command: "eval './check 3 || :'", Masked: true}},
			"sh <<E\n./check 3\nls\nE":            {{Command: "sh <<E\n./check 3\nls\nE", Masked: true}},
			"./check 3 & wait":                    {fails},
			"./check 0; ./check 3; ls":            {fails, passes},
			"./check 0 ## ./check 3 ## ./check 0": {fails, passes},
			"./check 3 2>&1 | tail -30; true":     {{Command: "./check 3 2>&1", ExitCode: 3}},
			"for i in 3 0; do ./check $i; done":   {{Command: "./check $i", ExitCode: 3}},
			"cd sub && ../check 3; true":          {{Command: "../check 3", Dir: "sub", ExitCode: 3}},
			"set -e; ./check 3; ls":               {{Command: "set -e; ./check 3; ls", ExitCode: 3}},
			"sh -c yes | head -1":                 {{Command: "sh -c yes", Cut: true}},
			"./check 0 | grep FAIL":               {passes},
			"./check 0 | grep -v checked | tail":  {passes},
			"./check 3 | grep checked":            {fails},
			"./check 0 | tee out.txt":             {passes},
			"sh -c './check 3 | cat'":             {fails},
			"cat <<E | ./check 3 | tail\nx\nE":    {fails},
			"./check 0; grep FAIL a":              {passes},
			"./check 0 | grep -q other":           {{Command: "./check 0 | grep -q other", ExitCode: 1}, passes},
			"set -e; grep x a || :; ./check 1":    {{Command: "set -e; grep x a || :; ./check 1", ExitCode: 1}},
			`find a -exec ./check 3 \;`:           {{Command: `find a -exec ./check 3 \;`, Masked: true}},
			`find a -execdir false {} ';'`:        nil,
			"find a -exec ./check 3 {} +":         {{Command: "find a -exec ./check 3 {} +", ExitCode: 1}},
			"go env GOWORK; tar c a | tar t; ls | xargs grep x; ./check --help; command -v go": nil,
			"ls; grep missing a":               nil,
			"f() { ./check 3; :; }; f":         {fails},
			"./fix && ./check 0":               {{Command: "./fix"}, passes},
			"echo 3 > a && ./check 0":          {passes},
			"./check 0; echo 2 > a":            {stale(passes)},
			"./check 0 ## echo 2 > a":          {stale(passes)},
			"./check 3 ## ./fix":               {stale(fails), {Command: "./fix"}},
			"echo 2 > locked; ./check 0":       {stale(passes)},
			"ln -s a link; ./check 0":          {stale(passes)},
			"printf '\\0' > data; ./check 0":   {stale(passes)},
			"printf '\\0' > data ## ./check 0": {passes},
			"mkdir -p node_modules/p; echo > node_modules/p/i.js ## ./check 0": {{Command: "./check 0", Private: true}},
		} {
			f.nextTask()
			for line := range strings.SplitSeq(lines, " ## ") {
				f.sh(line)
			}
			assert.Equal(t, want, f.Report().Checks, lines)
		}
		assert.Equal(t, "checked\n3\nExit code 0. But `./check 3` failed with exit code 3.", strings.Split(f.sh("./check 3; echo $?"), "\n"+sandboxLacks)[0])
		assert.Equal(t, "a $b\nchecked\nExit code 0.", f.sh("sh <<'E' && ./check 0 # note\necho 'a $b'\nE"))
	})
}

func TestACheckOnTextThatALinePutsBackHidesNoFailure(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"a": "good\n", "check": "#!/bin/sh\ntest -e skip || ! grep -q bad a\n"})
		projecttest.Commit(t, f.root)
		projecttest.Git(t, f.root, "config", "user.name", "a")
		projecttest.Git(t, f.root, "config", "user.email", "a@example.invalid")
		for _, lines := range []string{
			"git stash -q && ./check; git stash pop -q",
			"git stash -q ## ./check ## git stash pop -q",
			"git checkout -q a; ./check && echo bad > a",
			"trap 'git stash pop -q' EXIT; git stash -q; ./check",
			"back() { git stash pop -q; }; git stash -q; ./check; back",
			"timeout 9 sh -c 'git stash -q && ./check && git stash pop -q'",
			"git checkout -q a; timeout 9 sh -c './check && echo bad > a'",
			"touch skip; ./check; rm skip",
			"mv a a.off; ./check; mv a.off a",
		} {
			f.nextTask()
			f.ok("edit", args{"path": "a", "oldString": "good", "newString": "bad"})
			f.sh("./check")
			for line := range strings.SplitSeq(lines, " ## ") {
				require.Contains(t, f.sh(line), "Exit code 0.", lines)
			}
			assert.Equal(t, files{"a": "good\n => bad\n"}, f.changes(), lines)
			assert.Equal(t, []Check{{Command: "./check", ExitCode: 1}}, f.Report().Checks, lines)
		}
		f.sh("./check; echo fine > a; ./check")
		assert.Equal(t, []Check{{Command: "./check"}}, f.Report().Checks)
	})
}

func TestACheckIsBehindWhatTheUserHasChangedSince(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"a": "1\n", "open": "1\n", "later": "1\n", "viewed": "1\n", "d/saved": "1\n", "gone": "1\n", "check": "#!/bin/sh\n", ".gitignore": "*.tmp\n"})
		f.open("open", "unsaved\n")
		f.ok("edit", args{"path": "a", "oldString": "1", "newString": "2"})
		f.ok("write", args{"path": "made", "content": "1\n"})
		f.sh("./check")
		f.open("viewed", "1\n")
		projecttest.Write(t, f.root, files{"a": "2\n", "made": "1\n", "open": "unsaved\n", "x.tmp": "", ".a.swp": ""})
		assert.Equal(t, []Check{{Command: "./check"}}, f.Report().Checks, "landing, saving and opening change no text")

		for _, name := range []string{"a", "open", "later"} {
			f.open(name, "typed\n")
		}
		projecttest.Write(t, f.root, files{"d/saved": "2\n", "new": ""})
		require.NoError(t, os.Remove(filepath.Join(f.root, "gone")))
		assert.Equal(t, []Check{{Command: "./check", Behind: []string{"a", "d/saved", "gone", "later", "new", "open"}}}, f.Report().Checks)
		f.sh("./check")
		assert.Equal(t, []Check{{Command: "./check", Behind: []string{"a"}}}, f.Report().Checks, "typing in a changed file is merged only as it lands")
	})
}

func TestModesJoinAndWhatCannotIsNamed(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"run": "echo ran\n", "image": "\x00"})
		f.keepsDisk()
		out := f.sh(`chmod 755 run image; echo 'echo new' > new; chmod 755 new; ln -s run link; printf '\0' > data`)
		assert.Contains(t, out, "link cannot be used: it is a symlink")
		assert.Equal(t, []string{"data", "image", "link"}, f.Report().Lost)
		var modes []os.FileMode
		for _, c := range f.draft.Changes() {
			modes = append(modes, c.Mode, c.OldMode)
		}
		assert.Equal(t, []os.FileMode{0o755, 0, 0o755, 0o644}, modes)
		f.ok("edit", args{"path": "run", "oldString": "ran", "newString": "edited"})
		assert.Equal(t, "edited\nnew\nimage new run\nExit code 0.", f.sh("./run && ./new && test ! -x image && echo *"))
	})
}

func TestRemovedFoldersComeBackUnlessTheUserAgrees(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"d/a": "1\n", "d/e/b": "2\n", "d/x.env": "hush", "f": "3\n"})
		f.keepsDisk()
		const show = "find . -type f | sort | xargs cat"
		for _, line := range []string{"rm -r d", "rm -r d; mkdir d", "rm -r d; mkdir -p d/e; echo 1 > d/a", "rm -r d f"} {
			for reply, want := range map[policy.Reply]string{policy.Reject: "1\n2\n3\n", policy.Once: "2"} {
				f.nextTask()
				f.gate.Ask = func(_ context.Context, p policy.Prompt) policy.Reply {
					if strings.Contains(p.Message, "wants to delete") {
						return reply
					}
					return policy.Once
				}
				f.sh(line)
				if out := f.sh(show); reply == policy.Reject {
					assert.Equal(t, want+"Exit code 0.", out, line)
				} else {
					assert.NotRegexp(t, "2|hush", out, line)
					assert.Equal(t, "2\n => ", f.changes()["d/e/b"], line)
				}
			}
		}
	})
}

func TestHistoryIsNoWayRoundADeniedFile(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		const everything = "git show HEAD:vault; git show HEAD~:vault; git show HEAD~:old.env; git log -p --all; git cat-file --batch-all-objects --batch; cat .git/config;" +
			" git checkout HEAD -- vault; cat vault; git -C inner cat-file --batch-all-objects --batch"
		f := newFixture(t, files{"vault": "hush 1\n", "old.env": "hush 2\n", "a": "open\n", ".gitignore": "inner\n.npmrc\n", "inner/vault": "hush 3\n", ".npmrc": "hush 4"}, rule{agent.ActionRead, "*vault", agent.Deny})
		projecttest.Commit(t, filepath.Join(f.root, "inner"))
		projecttest.Commit(t, f.root)
		require.NoError(t, os.Remove(filepath.Join(f.root, "old.env")))
		projecttest.Write(t, f.root, files{"vault": "hush 5\n"})
		projecttest.Commit(t, f.root)
		projecttest.Git(t, f.root, "remote", "add", "origin", "https://me:hush@example.invalid/a.git")
		projecttest.Git(t, f.root, "add", "-f", ".npmrc")
		projecttest.Git(t, f.root, "reset", "-q")
		assert.Equal(t, "All\nAll\nopen\nExit code 0.", f.sh("git log --format=%s && git status --short && git show HEAD~:a"))
		assert.NotContains(t, f.sh(everything), "hush")

		projecttest.Write(t, f.root, files{"late/x.env": "hush 6\n"})
		projecttest.Commit(t, f.root)
		assert.NotContains(t, f.sh(everything+"; cat late/*"), "hush")
		assert.Empty(t, f.changes())
	})
}

func TestCommandsGetTheKeysThatAreCommittedForTests(t *testing.T) {
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("Ab1", 20) + "\n-----END PRIVATE KEY-----\n"
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"_fixture/certs/key.pem": key, "tls_test.go": key, "deploy/key.pem": key + "1", "testdata/denied": key + "2", "check": "#!/bin/sh\ntest -s $1\n"},
			rule{agent.ActionRead, "*denied", agent.Deny})
		projecttest.Commit(t, f.root)
		projecttest.Write(t, f.root, files{"testdata/mine.pem": key + "3"})
		f.open("tls_test.go", key+"// typed\n")
		assert.Equal(t, "Exit code 0.", f.sh("./check _fixture/certs/key.pem && ./check tls_test.go"))
		assert.Empty(t, f.Report().Hidden)
		f.sh("./check deploy/key.pem")
		assert.Equal(t, []string{"deploy/key.pem", "testdata/denied", "testdata/mine.pem"}, f.Report().Hidden)

		f.gate.Ask = func(_ context.Context, p policy.Prompt) policy.Reply {
			if strings.Contains(p.Message, "private key") {
				return policy.Reject
			}
			return policy.Once
		}
		assert.Contains(t, f.sh("cat tls_test.go"), "is withheld")
		f.fails("read", args{"path": "_fixture/certs/key.pem"}, "did not allow")
	})
}

func TestGitWorksInAWorktreeAndBelowItsTop(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		for _, extra := range []string{"notes", "x.env"} {
			f := newFixture(t, files{"app/a": "1\n", extra: "hush\n"})
			projecttest.Commit(t, f.root)
			projecttest.Git(t, f.root, "tag", "-am", "One", "v1")
			projecttest.Git(t, f.root, "worktree", "add", "-q", "../linked")
			f.keepsDisk()
			for _, root := range []string{"linked/app", "my app/app"} {
				g := newFixture(t, nil)
				g.root = filepath.Join(filepath.Dir(f.root), root)
				g.nextTask()
				g.open("a", "2\n")
				assert.Equal(t, "v1\n M a\nExit code 0.", g.sh("git describe && git status --short"), root)
				assert.Equal(t, extra == "notes", strings.Contains(g.sh("cd ..; cat *; git show HEAD:"+extra), "hush"), root)
				assert.Contains(t, g.sh("cd ..; echo > new"), "outside the workspace")
			}
		}
	})
}

func TestKeysStayOutOfTheEnvironment(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		for _, name := range []string{"ANTHROPIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "OPENCODE_CONFIG_CONTENT"} {
			t.Setenv(name, "hush")
		}
		t.Setenv("MY_PROVIDER", "sk-hush1a2b3c4d5e6f7g8h9i0j1k2l3m")
		t.Setenv("DATABASE_URL", "postgres://me:hush@example.invalid/db")
		t.Setenv("GIT_AUTHOR_NAME", "Kept")
		out := newFixture(t, nil).sh("env")
		assert.False(t, strings.Contains(out, "hush"))
		assert.True(t, strings.Contains(out, "GIT_AUTHOR_NAME=Kept"))
	})
}

func TestAWorkspaceThatItsRepositoryIgnoresStillHasChanges(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{".gitignore": "trials/\n", "trials/one/a": "1\n"})
		projecttest.Commit(t, f.root)
		f.root = filepath.Join(f.root, "trials/one")
		f.nextTask()
		f.sh("echo 2 | tee a b")
		assert.Equal(t, files{"a": "1\n => 2\n", "b": " => 2\n"}, f.changes())
	})
}

func TestCommandsFollowTheUsersDiskAndKeepTheirOwnStash(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, _ sandbox.Level) {
		f := newFixture(t, files{"a": "1\n", "b": "1\n", "x.env": "hush", ".gitignore": "*.env\n"})
		projecttest.Commit(t, f.root)
		f.ok("edit", args{"path": "a", "oldString": "1", "newString": "2"})
		assert.Contains(t, f.sh("git -c user.name=a -c user.email=a@example.invalid stash"), "Exit code 0.")
		assert.Empty(t, f.changes())
		projecttest.Write(t, f.root, files{"b": "saved\n", "c/d": "new\n"})
		assert.Contains(t, f.sh("git stash pop -q; cat a b c/d"), "2\nsaved\nnew\nExit code 0.")
		assert.Equal(t, files{"a": "1\n => 2\n"}, f.changes())
		assert.Empty(t, projecttest.Git(t, f.root, "stash", "list"))
	})
}
